/* A run's activity over time, in a fixed number of bins however long it is. */
#ifndef GPUANALYZE_TIMELINE_H
#define GPUANALYZE_TIMELINE_H

#include "analyzer/run/run.h"

enum lane {
    LANE_KERNELS,
    LANE_COLLECTIVES,
    LANE_UPLOADS,
    LANE_DOWNLOADS,
    LANE_DEVICE_MEMORY,
    LANE_SET_UP, /* start-up, loading and tear-down */
    LANE_CALLS,  /* waiting included */
    LANE_HOST,   /* nothing else happens: the accounting's host class */
    LANE_COUNT
};

enum { TIMELINE_BINS = 400 };

/* Lanes may overlap each other. Within one, an instant counts once. */
struct timeline {
    int64_t wall_ns;
    struct activity {
        int64_t busy_ns;
        double shares[TIMELINE_BINS]; /* of each bin, from 0 to 1 */
    } lanes[LANE_COUNT];
};

/* The caller frees it. */
struct timeline *timeline_of(const struct run *run);

#endif
