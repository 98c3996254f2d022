/* The sizes at which something changes: the largest cost class, and whether the data fits the
 * device. */
#ifndef GPUANALYZE_THRESHOLDS_H
#define GPUANALYZE_THRESHOLDS_H

#include "analyzer/predict/predictor.h"

struct bottleneck_change {
    struct params params;
    enum cost_class from, to;
};

struct thresholds {
    ARRAY(struct bottleneck_change) changes; /* the caller frees the items */
    bool never_runs_out;                     /* even at the high end of the range */
    bool runs_out;                           /* the device's memory, at... */
    struct params runs_out_at;               /* ...this size */
};

/* With two parameters, it searches along the line from the largest measured size through `target`.
 */
struct thresholds thresholds_of(const struct predictor *predictor, struct size target);

#endif
