/* For the headers of kernels before 5.9. Such a kernel fails the call, which the recorder expects.
 */
#ifndef GPUPROF_OLD_GLIBC_CLOSE_RANGE_H
#define GPUPROF_OLD_GLIBC_CLOSE_RANGE_H

#define SYS_close_range 436
#define CLOSE_RANGE_UNSHARE (1U << 1)

#endif
