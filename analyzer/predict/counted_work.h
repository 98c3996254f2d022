/* What hardware counters say of a kernel's work, and of how that grows. Counts have none of the
 * noise of times, and do not change when the grid fills the GPU or the data leaves a cache. */
#ifndef GPUANALYZE_COUNTED_WORK_H
#define GPUANALYZE_COUNTED_WORK_H

#include "analyzer/predict/probe.h"

/* Of one of the level's runs, since only one has readings. NULL if none read most of the group. */
const struct counted *level_counted(const struct level *level, uint32_t group);

/* A shape that the kernel's work may have. */
struct counted_work {
    struct law law; /* of all launches together, in any unit. It never falls */
    double surprise;
    enum counted_kind kind;
};

typedef ARRAY(struct counted_work) counted_works;

/* From each count that enough sizes have, in the order of the kinds and the likeliest first.
 * free(works.items) releases them. */
counted_works counted_works_fit(struct sizes sizes, uint32_t group, const struct time_prior *prior,
                                struct term blocks);

/* The part of `work` that falls to one block, less what would shrink as `blocks` grow. */
struct law work_of_a_block(const struct law *work, const struct term *blocks);

#endif
