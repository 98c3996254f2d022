/* Correlation ids have 32 bits, and wrap. CUDA and OpenCL each count a series of their own. Calls
 * and work are joined by those 32 bits; unwrapped, they say which batches that needs. */
#ifndef GPUANALYZE_CORRELATION_H
#define GPUANALYZE_CORRELATION_H

#include "analyzer/run/events.h"

enum { MOST_SERIES = 4, SERIES_SHIFT = 56 };

/* An unwrapped id of each series so far. Starts zeroed. */
struct correlations {
    int64_t near[MOST_SERIES];
    size_t count;
};

static inline size_t series_of(int64_t correlation)
{
    return (size_t)(correlation >> SERIES_SHIFT) % MOST_SERIES;
}

/* The id in the series that it is nearest to; NO_LINK if it is ABSENT. One that is far from all
 * begins another. */
static inline int64_t unwrapped(struct correlations *known, int64_t id)
{
    enum { FAR = 1 << 29 };
    if (id == ABSENT)
        return NO_LINK;
    int64_t best = 0, distance = INT64_MAX;
    for (size_t i = 0; i < known->count; i++) {
        int64_t step = (int32_t)((uint32_t)id - (uint32_t)known->near[i]);
        best = labs(step) < distance ? known->near[i] + step : best;
        distance = min_i64(distance, labs(step));
    }
    if (distance < FAR || known->count == MOST_SERIES)
        return best;
    int64_t middle = (int64_t)(2 * known->count + 1) << (SERIES_SHIFT - 1);
    return known->near[known->count++] = middle + (uint32_t)id;
}

#endif
