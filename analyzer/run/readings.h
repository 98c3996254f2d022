/* The hardware counters in a run (docs/counters.md). Only a few launches of each large kernel are
 * read, and these stand for the rest. */
#ifndef GPUANALYZE_READINGS_H
#define GPUANALYZE_READINGS_H

#include "analyzer/run/run.h"

enum { MOST_READINGS = 4096 };

/* Checks the values and adds them to the run. False if that would pass MOST_READINGS. */
bool readings_add(struct run *run, const Gpuprof__Counters *counters);

/* Gives a run those of another run of the same command. */
void readings_adopt(struct run *run, const struct run *repeat);

static inline bool is_reading_of(const struct counter_reading *reading, const struct shape *shape)
{
    return reading->kernel == shape->kernel && reading->blocks == shape->blocks &&
           reading->block_threads == shape->block_threads;
}

/* A kernel with few launches may lack the last passes. This asks for all kinds of arithmetic. */
static inline bool counts_are_full(const struct counts *counts)
{
    const double *busy = counts->values;
    return !isnan(busy[COUNTER_BUSY_INTEGER] + busy[COUNTER_BUSY_FP32] + busy[COUNTER_BUSY_FP64] +
                  busy[COUNTER_BUSY_TENSOR]);
}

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

/* Whether the launch's data may have been in L2 in this run, whatever the reading found there. */
bool counts_fit_l2(const struct run *run, const struct counts *counts);

/* A reading disturbs L2, and so slows a launch that otherwise finds its data there. Here the same
 * work of each unit is a share of the time that such a launch took in this run. */
struct counts counts_as_traced(const struct run *run, const struct mean_launch *mean);

#endif
