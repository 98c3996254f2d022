/* How many cores and how much memory the process may use. Any thread may call. */
#ifndef GPUPROF_CORES_H
#define GPUPROF_CORES_H

#include <stdint.h>

/* The lowest of the first thread's affinity and the quotas of its control groups, rounded up.
 * ABSENT if none is known. */
int64_t usable_cores(void);

/* The lowest of the host's memory and the limits of its control groups. */
int64_t usable_memory_bytes(void);

/* The quotas alone, or INT64_MAX: of the groups that `listing` names, as /proc/self/cgroup does,
 * and of those above them under `root`. */
int64_t quota_cores(const char *listing, const char *root);
int64_t quota_memory_bytes(const char *listing, const char *root);

#endif
