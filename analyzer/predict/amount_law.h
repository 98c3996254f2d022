/* The law of a count, or of bytes or blocks. Programs round these, cap them and pad them, so a
 * plain sum of powers often fits only by accident, and then extrapolates wildly. */
#ifndef GPUANALYZE_AMOUNT_LAW_H
#define GPUANALYZE_AMOUNT_LAW_H

#include "analyzer/predict/law.h"

struct amount_prior {
    const term_list *candidates;
    struct term data;   /* how the program's data grows: faster growth needs evidence */
    struct term lonely; /* what to assume of an amount that only the largest size has */
    bool has_one_axis;
};

/* The greatest, of the points' values. */
double common_divisor(const point_list *points);

/* Points are smallest first. */
struct law amount_law_fit(const point_list *points, const struct amount_prior *prior);

#endif
