/* The process's descendants, such as a loader's workers, and the CPU time that they use. */
#ifndef GPUPROF_CHILDREN_H
#define GPUPROF_CHILDREN_H

#include <stdint.h>

/* For one thread, with descriptors of its own. */
void children_read(void);

/* Any thread may call these. They give the last reading, or ABSENT until there is a child. Only
 * those count that have run in the last few seconds, which leaves out idle helpers. */
int64_t children_count(void);
int64_t children_cpu_ns(void);

#endif
