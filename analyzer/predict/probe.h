/* One figure of a study's runs, over the repeats of a size. */
#ifndef GPUANALYZE_PROBE_H
#define GPUANALYZE_PROBE_H

#include "analyzer/predict/law.h"

enum figure {
    FIGURE_AMOUNT,  /* one group's quantity */
    FIGURE_WALL_NS, /* of one process, or with NONE of the one that the study follows */
    FIGURE_KERNEL_NS,
    FIGURE_COPY_NS,
    FIGURE_COPY_BYTES,
    FIGURE_HOST_BYTES,
    FIGURE_OWN_DEVICE_BYTES, /* of the process that the study follows */
    FIGURE_DEVICE_BYTES,     /* of one process, or with NONE of the fullest */
};

struct probe {
    enum figure figure;
    uint32_t index; /* of that group or process */
    enum quantity quantity;
};

static inline struct probe probe_of(enum figure figure, uint32_t process)
{
    return (struct probe){figure, .index = process};
}

/* The median, and as its noise the mean distance of the repeats from it. */
struct observation level_point(const struct level *level, struct probe probe);

static inline double level_amount(const struct level *level, uint32_t group, enum quantity quantity)
{
    return level_point(level, (struct probe){FIGURE_AMOUNT, group, quantity}).value;
}

#endif
