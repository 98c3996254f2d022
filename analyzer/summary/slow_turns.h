/* What the slowest turns (turns.h) did differently. */
#ifndef GPUANALYZE_SLOW_TURNS_H
#define GPUANALYZE_SLOW_TURNS_H

#include "analyzer/summary/turns.h"

/* The slowest steady turn, and those of the next slowest that are slow in the same way. */
struct slowdown {
    size_t count;                /* 0 if none stands out */
    int64_t numbers[SLOW_TURNS]; /* the slowest first */

    /* Of the slowest. */
    int64_t duration_ns;
    enum part part; /* that grew most */
    int64_t part_excess_ns;
    enum load load;     /* the first in which it stands out too, or LOAD_COUNT */
    double load_factor; /* over the mean */
    uint32_t rare_site; /* a site that few turns have, or NONE */
    uint32_t frame;     /* a sample's, of the host function that took the time, or NONE */
};

struct slowdown slowdown_of(const struct run *run, const struct turns *turns);

#endif
