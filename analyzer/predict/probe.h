/* One figure of a study's runs, over the repeats of a size. */
#ifndef GPUANALYZE_PREDICT_PROBE_H
#define GPUANALYZE_PREDICT_PROBE_H

#include "analyzer/predict/scorer.h"

enum figure {
    FIGURE_AMOUNT,       /* one group's quantity */
    FIGURE_IN_FUNCTIONS, /* of such an amount of host code */
    FIGURE_OUTSIDE_FUNCTIONS,
    FIGURE_WALL_NS, /* of one process, or with NONE of the one that the study follows */
    FIGURE_KERNEL_NS,
    FIGURE_COPY_NS,
    FIGURE_COPY_BYTES,
    FIGURE_HOST_BYTES,
    FIGURE_OWN_DEVICE_BYTES, /* of the process that the study follows */
    FIGURE_DEVICE_BYTES,     /* of one process, or with NONE of the fullest */
};

struct reading {
    enum figure figure;
    uint32_t index; /* of that group or process */
    enum quantity quantity;
    const uint32_t *functions;
    size_t function_count;
};

static inline struct reading amount_probe(uint32_t group, enum quantity quantity)
{
    return (struct reading){FIGURE_AMOUNT, group, .quantity = quantity};
}

static inline struct reading probe_of(enum figure figure, uint32_t process)
{
    return (struct reading){figure, .index = process};
}

/* The median, and as its noise the mean distance of the repeats from it. */
struct observation level_point(const struct level *level, struct reading probe);

static inline double level_amount(const struct level *level, uint32_t group, enum quantity quantity)
{
    return level_point(level, amount_probe(group, quantity)).value;
}

/* The smallest so many of a study's levels: a back-test leaves one out. */
struct sizes {
    const struct study *study;
    size_t count;
};

/* A point for each size. free(points.items) releases them. */
point_list points_of(struct sizes sizes, struct reading probe);

/* A constant, from the runs of all sizes together. */
struct rivals pooled_law(struct sizes sizes, struct reading probe);

/* How a time is expected to grow. Terms that are not known are constant. */
struct time_prior {
    const term_list *candidates;
    struct term data, kernels; /* the program's data, and the work of its longest kernel */
    struct term count, bytes;  /* those of the time's own group */
    double growth_surprise;    /* of any growth at all */
    double jump_surprise;      /* added for a constant that changes once */
};

#endif
