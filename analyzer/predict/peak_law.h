/* The law of an amount of memory: a fixed part plus a growing one. A program that allocates what it
 * needs follows such a law exactly. Under a caching allocator the peaks lie above it, by a slack
 * that differs from size to size, and that a freer fit would take for the shape of the growth. */
#ifndef GPUANALYZE_PEAK_LAW_H
#define GPUANALYZE_PEAK_LAW_H

#include "analyzer/predict/amount_law.h"

/* Zeroed, it is 0 at every size. */
struct peak_law {
    point_list points;             /* up to the first at which the peak has stopped growing */
    ARRAY(struct scored_law) laws; /* the likeliest, and then its serious rivals */
    struct term data;
    struct size largest;
    bool is_level;   /* from the last of `points` on */
    bool may_resume; /* it is level, but that may be a pool with room to spare */
};

/* Points are smallest first. `buffers_grow` says that the largest size still had larger buffers
 * than the one before, whatever the peak did. */
struct peak_law peak_law_fit(const point_list *points, const struct amount_prior *prior,
                             bool buffers_grow);
void peak_law_destroy(struct peak_law *law);

/* At a measured size, the value is what was measured. */
struct estimate peak_law_at(const struct peak_law *law, struct size size);

/* The shape of the growing part at the largest size; the constant if it has none there. */
struct term peak_law_term(const struct peak_law *law);

/* The fixed part's share at the largest size, from 0 to 1. */
double peak_law_fixed_share(const struct peak_law *law);

#endif
