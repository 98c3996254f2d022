/* What the signal handler copies from a running thread, and where that waits for the sampler's
 * thread. Until there is such a thread, the copies are thinned out evenly whenever they fill their
 * room, so a process pays less the longer it runs. */
#ifndef GPUPROF_TICKS_H
#define GPUPROF_TICKS_H

#include <signal.h>
#include <stdatomic.h>
#include <ucontext.h>

#include "shim/python/snapshots.h"
#include "shim/stacks/copies.h"

enum { MAX_TICKS = 1024 };

/* A thread's own. */
struct tick_source {
    pid_t thread_id;
    uintptr_t stack_top;
    _Atomic int64_t stride; /* the intervals from one signal to the next */
    int64_t interval_count, lost_intervals;
    struct snapshot_room *room;
};

struct tick {
    pid_t thread_id;
    int64_t time_ns;
    int64_t cpu_ns, block_count; /* its thread's, so far */
    /* It covers the last `intervals` of its thread's `interval_count`, and is kept if a multiple of
     * the stride is among those. */
    int64_t interval_count, intervals, stride;
    struct python_snapshot python;
    struct stack_copy stack;
};

/* The CPU time that it stands for. */
int64_t tick_weight_ns(const struct tick *tick);

/* For the signal handler. */
void tick_take(struct tick_source *source, const siginfo_t *timer, const ucontext_t *context);

/* For a forked child. */
void ticks_forget(void);

/* For the sampler's thread. The first ends the thinning. The second hands over each tick that is
 * waiting, oldest first. */
void ticks_begin_collecting(void);
void ticks_collect(void (*use)(const struct tick *tick));

#endif
