/* The hardware counters in a run (docs/counters.md). Only a few launches of each large kernel are
 * read, and these stand for the rest. */
#ifndef GPUANALYZE_READINGS_H
#define GPUANALYZE_READINGS_H

#include "analyzer/run/run.h"

enum { MOST_READINGS = 4096 };

/* Checks the values and adds them to the run. False if that would pass MOST_READINGS. */
bool readings_add(struct run *run, const Gpuprof__Counters *counters);

/* The mean launch among the readings of one kernel and shape. Shares are weighed by time. */
struct mean_launch {
    size_t reading_count; /* 0 if the kernel was never read; the rest is then not set */
    /* Of the shape that was read. Where that is not the one asked for, the amounts are not scaled.
     */
    int64_t blocks, block_threads;
    double traced_ns; /* of those same launches, in this run */
    struct counts counts;
};

/* From the readings of this shape, or else of the same kernel's shape that is nearest in threads.
 */
struct mean_launch readings_mean(const struct run *run, const struct shape *shape);

#endif
