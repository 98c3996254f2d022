/* The thread that turns ticks and looks into the HostSamples table (docs/sampling.md). With
 * GPUPROF_SAMPLE=off there is none, and the rest does nothing. */
#ifndef GPUPROF_SAMPLER_H
#define GPUPROF_SAMPLER_H

#include <stdbool.h>
#include <stdint.h>

/* At the GPU's first use. `is_on` is false if recording begins with a pause, or not at all. */
void sampler_prepare(bool is_on);

/* When the trace is opened. Returns 0 or an errno value. */
int sampler_start(void);

/* For one thread at a time. After switching off, all rows are in their queue. */
void sampler_switch(bool is_on);

/* Takes no lock, and gives up at the deadline. */
void sampler_stop(int deadline_ms);

int64_t sampler_cpu_ns(void);

#endif
