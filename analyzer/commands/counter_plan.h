/* Chooses the launches of a recorded run whose hardware counters are worth reading, and safe to
 * read: docs/counters.md. */
#ifndef GPUANALYZE_COUNTER_PLAN_H
#define GPUANALYZE_COUNTER_PLAN_H

#include "analyzer/run/run.h"

struct planned_launch {
    char *kernel; /* mangled */
    int64_t blocks, block_threads, ordinal, traced_ns, stands_for_ns;
    int64_t left_out; /* enum left_out, or ABSENT if it is to be read */
    struct like_launches {
        int64_t ordinals[MOST_PASSES - 1];
        size_t count;
    } like; /* later ones that took about as long, for the further passes */
};

/* What matters most comes first. */
typedef ARRAY(struct planned_launch) counter_plan;

/* It adds texts to the run, but does not point into it. */
counter_plan counter_plan_make(struct run *run);
void counter_plan_destroy(counter_plan *plan);

#endif
