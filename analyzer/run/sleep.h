/* Tells running, waiting for a core and sleeping apart in host code, from readings of the process's
 * CPU clock and of its time in the scheduler's queues. */
#ifndef GPUANALYZE_SLEEP_H
#define GPUANALYZE_SLEEP_H

#include "analyzer/run/run.h"

/* Give it each segment in turn. It sets `shares` in each of the run's CPU samples. */
struct sleep_watch *sleep_begin(struct run *run);
void sleep_add(struct sleep_watch *watch, const struct segment *segment);
void sleep_end(struct sleep_watch *watch);

#endif
