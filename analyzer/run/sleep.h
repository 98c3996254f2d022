/* Tells running, waiting for a core and sleeping apart in host code, from readings of the process's
 * CPU clock and of its time in the scheduler's queues. */
#ifndef GPUANALYZE_SLEEP_H
#define GPUANALYZE_SLEEP_H

#include "analyzer/run/run.h"

/* Sets `shares` in each of the run's CPU samples. Its calls and samples must be in order. */
void sleep_measure(struct run *run);

#endif
