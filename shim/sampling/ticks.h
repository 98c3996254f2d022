/* What the signal handler copies from a running thread, and where that waits for the sampler's
 * thread. Until there is such a thread, the copies are thinned out evenly whenever they fill their
 * room, so a process pays less the longer it runs. */
#ifndef GPUPROF_TICKS_H
#define GPUPROF_TICKS_H

#include <signal.h>
#include <stdatomic.h>
#include <ucontext.h>

#include "shim/python/snapshots.h"
#include "shim/sampling/tick_clock.h"
#include "shim/stacks/copies.h"

enum { MAX_TICKS = 1024 };

/* A thread's own. */
struct tick_source {
    pid_t thread_id;
    uintptr_t stack_top;
    _Atomic int64_t stride; /* the intervals from one signal to the next */
    int64_t interval_count, lost_intervals;
    _Atomic int64_t affordable_stride; /* 0 until it is known */
    int64_t cost_ns, costed_count;     /* of the ticks since that was set */
    int64_t ticked_ns, kernel_ns;      /* its time at the last tick, and the kernel's part */
    int64_t calls_ns;                  /* ended calls' part of that */
    struct snapshot_room *room;
};

struct place_in_code {
    uintptr_t pc, sp, bp;
};

/* No signal comes for time in the kernel, so a read or write that is returning takes a tick for it.
 */
struct ended_call {
    struct place_in_code entry;
    int64_t ticked_ns; /* the scheduler's ticks that have passed since */
};

struct tick {
    pid_t thread_id;
    int64_t time_ns;
    int64_t cpu_ns, kernel_ns, calls_ns, block_count, fault_count; /* its thread's, so far */
    int64_t ticked_ns; /* all its time on a core, by the scheduler's ticks */
    int64_t cost_ns;   /* for which taking it held the thread up */
    int64_t call_ns;   /* the length of the call that took it, or 0 */
    enum kernel_entry entry;
    /* It covers the last `intervals` of its thread's `interval_count`, and is kept if a multiple of
     * the stride is among those. */
    int64_t interval_count, intervals, stride;
    struct python_snapshot python;
    struct stack_copy stack;
};

/* The CPU time that it stands for. */
int64_t tick_weight_ns(const struct tick *tick);

/* Back to the full rate, for a timer that is about to start. */
void tick_source_restart(struct tick_source *source);

/* For the signal handler. */
void tick_take(struct tick_source *source, const siginfo_t *timer, ucontext_t *context);

/* With signals blocked. */
void tick_take_for_call(struct tick_source *source, const struct ended_call *call);

/* For a forked child. */
void ticks_forget(void);

/* For the sampler's thread. The first ends the thinning. The second hands over each tick that is
 * waiting, oldest first. */
void ticks_begin_collecting(void);
void ticks_collect(void (*use)(const struct tick *tick));

#endif
