/* Kernel time at another size. One launch takes
 *
 *     floor + work(size) x load(blocks)
 *
 * where the load is the blocks that the busiest multiprocessor gets, but no less than the number
 * that it needs to run at full speed. Every combination of floor, that number and a shape of
 * work(size) is fixed to the measured size nearest the target, and weighed by how well it then
 * explains the other sizes. */
#ifndef GPUANALYZE_KERNEL_LAW_H
#define GPUANALYZE_KERNEL_LAW_H

#include "analyzer/predict/term.h"

/* One size at which the kernel ran. */
struct kernel_point {
    struct size size;
    const struct usage *usage;
    double device_ns;       /* the median over repeats */
    double footprint_bytes; /* of the whole run */
};

struct kernel_history {
    const struct device *device;
    const struct kernel_point *points; /* smallest first */
    size_t count;
    const term_list *candidates;
    struct term data; /* how the program's data grows */
    bool changes_kernel;
    bool grid_is_capped; /* it has stopped growing, so its threads loop over the data */
};

struct kernel_target {
    struct size size;
    double launches, blocks, footprint_bytes;
};

struct kernel_forecast {
    struct estimate device_ns;
    struct term work;  /* the likeliest shape of work(size) */
    bool ignores_grid; /* `work` is that of all launches together, not of a block */
    double fill;       /* the share of a full device that the nearest size's launches reached */
    bool leaves_l2;
};

struct kernel_forecast kernel_forecast(const struct kernel_history *history,
                                       const struct kernel_target *target);

/* From one run alone: the time of its launches with `grid_factor` times the blocks. */
double kernel_scaled_ns(const struct device *device, const struct usage *usage, double grid_factor);

/* The blocks that a multiprocessor typically needs to run the kernel at full speed. */
double typical_saturation(const struct usage *usage);

/* The part of the step out of L2 that lies behind a run. The step is gradual, and starts before
 * the cache is full. */
double l2_missed_share(double l2_bytes, double footprint_bytes);

/* As `fill` above; 1 where the trace does not say. */
double kernel_fill(const struct device *device, const struct usage *usage);

#endif
