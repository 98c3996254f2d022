/* Readings of the process's CPU clock, which become the Samples table. Of a stretch in which the
 * program only sleeps or only runs, few are kept, so that a service's trace hardly grows. For one
 * thread at a time. */
#ifndef GPUPROF_SAMPLES_H
#define GPUPROF_SAMPLES_H

#include <stdbool.h>
#include <stdint.h>

/* Records the readings from the start of the process and from now. `own_cpu_ns` gives what the
 * recorder's threads have used. */
void samples_start(int64_t (*own_cpu_ns)(void));

void samples_take(bool must_keep);

#endif
