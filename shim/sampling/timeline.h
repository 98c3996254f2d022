/* Turns what is seen of one thread into rows that do not overlap. For the sampler's thread.
 *
 * The scheduler's ticks are a fair sample of when the thread runs, so each keeps all its time.
 * Looks from outside are rarer, and only say what the time between ticks was spent on. */
#ifndef GPUPROF_TIMELINE_H
#define GPUPROF_TIMELINE_H

#include <stdbool.h>

#include "proto/rows.h"

struct sighting {
    int64_t time_ns, activity, stack_id, awaited_thread_id;
};

struct tick_sighting {
    int64_t time_ns, weight_ns, stack_id;
    int64_t cpu_ns, block_count; /* the thread's, so far */
};

/* Starts zeroed but for the first two fields. */
struct timeline {
    int64_t thread_id, first_ns; /* nothing is said of the time before this */
    int64_t end_ns;              /* of the last row */
    int64_t queued_ns; /* that the thread is known to have waited for a core, and that has no row */
    struct sighting look;
    struct tick_sighting tick;
    struct host_sample_row open_row; /* which may grow; has no duration if there is none */
    int64_t unchanged_since_ns;
};

/* A look speaks for no more than `reach_ns` on either side. */
void timeline_add_tick(struct timeline *timeline, const struct tick_sighting *tick,
                       int64_t reach_ns);
void timeline_add_look(struct timeline *timeline, const struct sighting *look, int64_t reach_ns);

void timeline_flush(struct timeline *timeline);

#endif
