/* Turns what is seen of one thread into rows. For the sampler's thread.
 *
 * Each kind of time has one fair sample, and a row's weight comes from that alone. The scheduler's
 * ticks sample the time on a core. Looks from outside, at random instants, sample the waits. The
 * thread's CPU clock then narrows down when a wait began and ended, but adds no weight: the time
 * between two sightings may hold short waits that no look met, and other looks stand for those. */
#ifndef GPUPROF_TIMELINE_H
#define GPUPROF_TIMELINE_H

#include <stdbool.h>

#include "proto/rows.h"
#include "shim/sampling/tick_clock.h"

enum { SLOWEST_FAULT_NS = 200000 }; /* to clear a huge page */

struct doing {
    int64_t activity, stack_id, awaited_thread_id;
};

/* A thread's clocks at an instant. Its time in the kernel is counted in the scheduler's ticks. */
struct reading {
    int64_t time_ns, cpu_ns, kernel_ns;
};

struct tick_sighting {
    struct reading at;
    int64_t weight_ns, stack_id;
    int64_t cost_ns, call_ns, calls_ns, ticked_ns, block_count, fault_count; /* as in struct tick */
    enum kernel_entry entry;
};

struct look {
    struct reading at;
    int64_t weight_ns;
    struct doing doing;
    bool is_unmoved;     /* the thread has not run since the look before */
    int64_t deadline_ns; /* at which its wait ends by itself, or 0 */
};

/* Sightings that have no row yet. */
struct sightings {
    int64_t count, first_ns, last_ns, weight_ns;
};

/* Starts zeroed but for the first two fields. */
struct timeline {
    int64_t thread_id, first_ns; /* nothing is said of the time before this */
    int64_t end_ns;              /* of the last row */
    int64_t watched_ns;          /* the first look, or 0 */
    bool has_run_on;             /* the tick at hand shows that it has not blocked since the last */
    double recent_cpu_ns, recent_ticked_ns; /* its time by the exact clock, and by ticks */
    double recent_kernel_ns; /* the kernel's part of the latter, outside wrapped calls */
    double exact_factor;     /* between the first two, for the tick at hand; or 0 */
    struct reading latest;
    int64_t running_stack_id; /* if that was a look that found it running; or ABSENT */

    struct sightings waits; /* at one wait, which may go on */
    struct doing wait;
    int64_t wait_start_ns, wait_cpu_ns, wait_deadline_ns, unchanged_since_ns;

    struct sightings kernel_ticks; /* whose stack is not known yet */
    int64_t kernel_tick_ns;        /* the last */
    int64_t kernel_until_cpu_ns;   /* when the next is due, by its CPU clock */
    int64_t calls_ns, kernel_ns;   /* its time in the kernel that has rows: in calls, and other */
    int64_t queued_ns; /* that the thread is known to have waited for a core, and that has no row */
    int64_t stalled_ns;        /* that looks have found it without a core since the last tick */
    struct tick_sighting tick; /* the last */
    struct entry {
        int64_t time_ns, stack_id;
    } entries[NO_ENTRY]; /* the last tick at each way into the kernel */
};

void timeline_add_tick(struct timeline *timeline, const struct tick_sighting *tick);

/* Whether the thread has just run in the kernel, where no tick could show it. Each
 * such tick gets the stack of the nearest look that has one. */
bool timeline_lacks_stack(const struct timeline *timeline, const struct reading *at);

/* A look a millisecond later would often find the code that follows a short stay in the kernel. So
 * such a thread is also looked at just after each of the scheduler's ticks: at these times. */
bool timeline_is_often_in_kernel(const struct timeline *timeline);
int64_t next_beat_ns(int64_t time_ns);

/* A look at a running thread is no sample, unless the thread has no timer. */
void timeline_add_look(struct timeline *timeline, const struct look *look, bool has_timer);

void timeline_flush(struct timeline *timeline);

#endif
