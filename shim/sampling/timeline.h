/* Turns what is seen of one thread into rows that do not overlap. For the sampler's thread.
 *
 * The scheduler's ticks are a fair sample of when the thread runs, so each keeps all its time.
 * Looks from outside are rarer, and only say what the time between ticks was spent on. */
#ifndef GPUPROF_TIMELINE_H
#define GPUPROF_TIMELINE_H

#include <stdbool.h>

#include "proto/rows.h"
#include "shim/sampling/tick_clock.h"

struct sighting {
    int64_t time_ns, activity, stack_id, awaited_thread_id;
};

struct tick_sighting {
    int64_t time_ns, weight_ns, stack_id;
    int64_t cpu_ns, kernel_ns, block_count, fault_count; /* as in struct tick */
    enum kernel_entry entry;
};

/* The time that looks which met this activity stand for, less the time that it has been given. */
struct credit {
    struct sighting look; /* the last */
    int64_t ns;
};

enum { MAX_CREDITS = 8 };

/* Starts zeroed but for the first two fields. */
struct timeline {
    int64_t thread_id, first_ns; /* nothing is said of the time before this */
    int64_t end_ns;              /* of the last row */
    int64_t queued_ns; /* that the thread is known to have waited for a core, and that has no row */
    int64_t kernel_ns; /* likewise, that it has run in the kernel */
    int64_t cpu_ns;    /* how far the rows account for the thread's CPU clock */
    struct sighting look;
    struct tick_sighting tick, entries[NO_ENTRY]; /* the last, and the last at each kind of entry */
    struct credit credits[MAX_CREDITS];
    struct host_sample_row open_row; /* which may grow; has no duration if there is none */
    int64_t unchanged_since_ns;
};

/* `period_ns` is the time since threads were last looked at. */
void timeline_add_tick(struct timeline *timeline, const struct tick_sighting *tick,
                       int64_t period_ns);
void timeline_add_look(struct timeline *timeline, struct sighting look, int64_t cpu_ns,
                       int64_t period_ns);

/* For a thread without a timer, whose looks are the fair sample. `has_rested` if it has not run for
 * a while. */
void timeline_add_lone_look(struct timeline *timeline, struct sighting look, bool has_rested,
                            int64_t period_ns);

void timeline_flush(struct timeline *timeline);

#endif
