/* What NVML tells of each device that is in use: its free memory, the state of its PCIe link, and
 * the NUMA nodes at the link's two ends. An idle link slows down to save power, so it is read only
 * while copies run. NVML is loaded at the first reading, if it is there. */
#ifndef GPUPROF_CUDA_LINK_H
#define GPUPROF_CUDA_LINK_H

#include <stdint.h>

#include <cuda.h>

/* Any thread may call these two. */
void link_note_device(uint32_t device_id, const CUuuid *uuid);
void link_note_copy(CUcontext context, int64_t bytes);

/* For the polling thread: forgets what was read for an earlier trace. */
void link_restart(void);

/* For the polling thread. The first also reads the links that have been busy since its last call.
 */
void link_sample(void);
void link_sample_free_memory(void);

#endif
