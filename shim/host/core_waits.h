/* The time for which the program's threads were ready to run and had no core: other work held it,
 * or their cgroup was throttled. A thread of its own adds up what Linux keeps for each thread,
 * and reads the children's time (children.h) too. */
#ifndef GPUPROF_CORE_WAITS_H
#define GPUPROF_CORE_WAITS_H

#include <stdint.h>

/* Call each once, in this order. The first takes a reading. The second returns 0 or an errno value.
 * The third does not wait, and takes no lock. */
void core_waits_prepare(void);
int core_waits_start(void);
void core_waits_stop(void);

/* Waits for a reading, since none is taken between captures. */
void core_waits_catch_up(void);

/* Any thread may call these. The total is that of the last reading, or ABSENT if the kernel does
 * not keep such times. */
int64_t core_waits_ns(void);
int64_t core_waits_own_cpu_ns(void);

#endif
