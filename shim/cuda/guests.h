/* Lets a profiler inside the program, a guest, share CUPTI's activity records, of which a process
 * has only one stream. PyTorch's goes on when it cannot subscribe: left alone, it would install its
 * own buffers and clock, and turn kernels' records off when it stops. */
#ifndef GPUPROF_CUDA_GUESTS_H
#define GPUPROF_CUDA_GUESTS_H

/* From now on, the program's calls that would change the recorder's CUPTI go to relay.h. */
void guests_admit(void);

#endif
