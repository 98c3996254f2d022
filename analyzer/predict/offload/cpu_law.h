/* The CPU's time at any size, from timings at a few. Simple laws are weighed by how well they fit,
 * and each is then bent to pass through the measured medians. So between those it interpolates, and
 * beyond them it extrapolates from the nearest, downwards as well as upwards. */
#ifndef GPUANALYZE_CPU_LAW_H
#define GPUANALYZE_CPU_LAW_H

#include "analyzer/input/cpu_timings.h"
#include "analyzer/predict/law.h"

enum { MAX_CPU_SIZES = 2000 };

struct weighed_law {
    struct law law;
    double weight;
};

struct cpu_law {
    point_list points; /* the median at each size, smallest first */
    size_t run_count, axis_count;
    ARRAY(struct weighed_law) laws; /* the likeliest first */

    /* The simplest law that passes through all medians; it has no terms if none does. It gives the
     * value, and the others only the range. */
    struct law exact;
    double exact_residual;
};

/* `expected` is how the GPU's work grows, which is preferred where the timings allow it. False,
 * with a message, beyond MAX_CPU_SIZES; the law must be destroyed either way. */
bool cpu_law_fit(const struct cpu_timings *timings, struct term expected, struct cpu_law *law);
void cpu_law_destroy(struct cpu_law *law);

struct estimate cpu_law_at(const struct cpu_law *law, struct size size);

/* The likeliest law's leading term at the largest size. */
struct term cpu_law_growth(const struct cpu_law *law);

#endif
