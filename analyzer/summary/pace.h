/* What a loop's turns say about the same loop with more or fewer of them (docs/model.md). */
#ifndef GPUANALYZE_PACE_H
#define GPUANALYZE_PACE_H

#include "analyzer/summary/turns.h"

/* An amount of each steady turn, over the course of the loop. */
struct trend {
    double mean, error;        /* the second is the standard error of the first */
    double slope, slope_error; /* for each turn; both 0 unless the whole loop follows that line */
    /* Otherwise it may have changed once, by `shift`, after so many steady turns. */
    double shift, early_turns;
};

/* `amounts` has the sum over the steady turns of each of the stretches. */
struct trend trend_over(const struct turns *turns, const double *amounts);

/* Times are as recorded. Only 64-bit words, so that it can be stored; zeroed without a loop. */
struct pace {
    double turns, warm_up_turns;
    struct trend turn_ns;
    double lone_ns;    /* what one turn took beyond all others, which is not taken to recur */
    double openings;   /* of rounds: turn_walk.h */
    double opening_ns; /* what each of those takes beyond a steady turn */
    double round_turns;
};

struct pace pace_of(const struct turns *turns);

/* The sum over the turns after warm-up, had the loop run `turns` in all. An amount that fell or
 * shifted stays at its last level. */
double trend_sum(const struct pace *pace, struct trend trend, double turns);

/* The time of the same turns, with what recurs between them. */
double pace_loop_ns(const struct pace *pace, double turns);

/* The mean of those. */
static inline double pace_turn_ns(const struct pace *pace, double turns)
{
    turns = fmax(turns, pace->warm_up_turns + 1);
    return pace_loop_ns(pace, turns) / (turns - pace->warm_up_turns);
}

#endif
