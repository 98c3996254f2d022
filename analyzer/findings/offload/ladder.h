/* What to try next, from basic to advanced. A rung comes from a finding, which prices it, or from
 * an attribute of the difficulty rating that is not easy. */
#ifndef GPUANALYZE_LADDER_H
#define GPUANALYZE_LADDER_H

#include "analyzer/findings/offload/difficulty.h"

/* The text is constant, or the diagnosis's. */
struct rung {
    enum tier tier;
    const char *id, *advice;
    const char *where; /* NULL if it is about the whole program */
    double saving_ns;  /* 0 if nothing prices it */
    double most_ns;    /* otherwise, the time that it is aimed at */
};

/* By tier, and then the largest saving first. free(ladder.items) releases it. */
typedef ARRAY(struct rung) ladder;

ladder ladder_at(const struct contest *contest, const struct contest_times *at,
                 const struct difficulty *difficulty);

const char *tier_name(enum tier tier);

#endif
