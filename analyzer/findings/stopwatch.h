/* A replay that is timed twice: as a whole, and within the steady turns of the run's loop. */
#ifndef GPUANALYZE_STOPWATCH_H
#define GPUANALYZE_STOPWATCH_H

#include "analyzer/replay/report.h"

struct timing {
    double wall_ns;
    double turn_ns;   /* the mean; 0 if there is no loop */
    double rounds_ns; /* in all, of the turns that open an outer loop's later rounds */
};

static inline struct timing timing_saved(struct timing before, struct timing after)
{
    return (struct timing){before.wall_ns - after.wall_ns, before.turn_ns - after.turn_ns,
                           before.rounds_ns - after.rounds_ns};
}

/* The report must outlive it. */
struct stopwatch *stopwatch_create(const struct report *report);
void stopwatch_step(void *stopwatch, const struct step *step);

/* Frees the stopwatch. */
struct timing stopwatch_finish(struct stopwatch *stopwatch);

#endif
