/* The laws proposed for a count, or for bytes, blocks or memory. Programs round these, cap them and
 * pad them, so a plain sum of powers often fits only by accident, and then extrapolates wildly. */
#ifndef GPUANALYZE_AMOUNT_LAW_H
#define GPUANALYZE_AMOUNT_LAW_H

#include "analyzer/predict/scorer.h"

enum amount_kind {
    AMOUNT_OF_CALLS,       /* their count, bytes or blocks */
    AMOUNT_OF_MEMORY,      /* which a caching allocator holds more of than it needs */
    AMOUNT_OF_WORK,        /* instructions and the like, from a few launches */
    AMOUNT_OF_LIBRARY_WORK /* the same, of kernels that pad and tile it in another way at each size
                            */
};

struct amount_prior {
    const term_list *candidates;
    struct term data;   /* how the program's data grows: other growth needs evidence */
    struct term lonely; /* what to assume of an amount that only the largest size has */
    bool has_one_axis;
    enum amount_kind kind;
    struct term passes; /* as likely as the data: that of each call going over all of it */
    bool is_measured;   /* it differs a little in each run, so an exact fit is chance */
};

/* Takes the points, which are smallest first. */
struct rivals amount_law_fit(point_list points, const struct amount_prior *prior);

#endif
