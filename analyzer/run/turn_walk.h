/* Cuts a cursor's calls into the turns of the run's loop (loop.h). */
#ifndef GPUANALYZE_TURN_WALK_H
#define GPUANALYZE_TURN_WALK_H

#include "analyzer/run/run.h"

enum turn_kind {
    TURN_WARM_UP,
    TURN_STEADY,
    /* The first of a round other than the first. It also holds what the outer loop did since the
     * round before, such as validation, or a new request's prompt. */
    TURN_OPENING,
};

/* Each begins where the one before ended. */
struct turn {
    enum turn_kind kind;
    uint32_t thread; /* of its closing call */
    int64_t start_ns, end_ns;
    int64_t first_call, end_call;
    int64_t done_ns; /* of its closing call: before end_ns, if another thread's earlier one lags */
};

struct turn_walk {
    const struct run *run;
    struct turn turn;
    struct turn_size size;
    int64_t closers;
};

static inline struct turn_walk turn_walk(const struct run *run)
{
    return (struct turn_walk){
        run, .turn = {.end_ns = run->loop.start_ns, .end_call = run->loop.first_call}};
}

/* Give it every call. It returns the turn that this one closes, valid until the next, or NULL. */
static inline const struct turn *turn_walk_add(struct turn_walk *walk, const struct call *call)
{
    const struct loop *loop = &walk->run->loop;
    if (call->number < loop->first_call || call->number >= loop->end_call || !can_beat(call))
        return NULL;
    unsigned roles = loop->roles[call->origin];
    turn_size_add(&walk->size, roles);
    if (!(roles & ROLE_CLOSER) || run_call_device(walk->run, call) != loop->device ||
        ++walk->closers < loop->period)
        return NULL;
    bool opens = loop->has_rounds && opens_round(loop, &walk->size);
    walk->size = (struct turn_size){0};
    walk->closers = 0;
    walk->turn = (struct turn){call->number < loop->steady_call ? TURN_WARM_UP
                               : opens                          ? TURN_OPENING
                                                                : TURN_STEADY,
                               call->thread,
                               walk->turn.end_ns,
                               clamp_i64(call_done_ns(call), walk->turn.end_ns, loop->end_ns),
                               walk->turn.end_call,
                               call->number + 1,
                               call_done_ns(call)};
    return &walk->turn;
}

#endif
