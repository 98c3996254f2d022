/* What the census keeps for the search for the loop (loop_search.h): how often each origin recurs,
 * and a bounded sample of the order in which they come.
 *
 * Only *beats* count: calls that queue work or wait for it. Polls and queries come in any number,
 * and a captured call runs nothing. An origin beats on one device only, the first that it used, so
 * that a step which is spread over several devices is still one. */
#ifndef GPUANALYZE_TAPE_H
#define GPUANALYZE_TAPE_H

#include "analyzer/run/events.h"

/* The tape has the first TAPE_HEAD beats, and TAPE_WINDOW more each time that their number has
 * doubled. */
enum { TAPE_HEAD = 1 << 19, TAPE_WINDOW = 1 << 16 };

struct beat {
    int64_t done_ns; /* when the call and its work had ended */
    int64_t call;    /* its number */
    uint32_t origin, thread;
};

/* An origin's beats in the whole run. */
struct recurrence {
    int64_t beats;
    int64_t first_ns, last_ns; /* the start of the first, and when the last was done */
    int64_t first_call, last_call;
    int64_t busy_ns;        /* of their work */
    int64_t stream_changes; /* from one to the next */
    int64_t meetings;       /* beats that began while another thread was in such a call */
    int64_t called_until_ns;
    uint32_t caller;     /* the thread whose call ended then */
    uint32_t stream;     /* of the latest's work */
    uint32_t device;     /* NONE if it only waits */
    uint32_t graph_size; /* its pieces of work, if it launches a graph; otherwise 0 */
};

/* Starts zeroed. */
struct tape {
    ARRAY(struct beat) beats;
    ARRAY(struct recurrence) origins;
    int64_t seen, next_window;
};

static inline bool can_beat(const struct call *call)
{
    return call_queues_work(call) ||
           (call->operation >= OP_WAIT_DEVICE && call->operation <= OP_WAIT_EVENT &&
            !(call->flags & CALL_FAILED));
}

static inline int64_t call_done_ns(const struct call *call)
{
    int64_t ns = call_end_ns(call);
    return call->work_count ? max_i64(ns, work_end_ns(call->work[call->work_count - 1])) : ns;
}

/* `device` is that of the call's work, or NONE. `origins` must reach to the call's. */
static inline void tape_add(struct tape *tape, const struct call *call, uint32_t device)
{
    struct recurrence *origin = &tape->origins.items[call->origin];
    if (!origin->beats)
        *origin = (struct recurrence){
            .first_ns = call->start_ns,
            .first_call = call->number,
            .device = device,
            .graph_size = call->operation == OP_GRAPH_LAUNCH ? call->work_count : 0};
    if (origin->device != device)
        return;
    uint32_t stream = call->work_count ? call->work[0]->stream : NONE;
    origin->stream_changes += origin->beats++ && stream != origin->stream;
    origin->stream = stream;
    origin->meetings += call->start_ns < origin->called_until_ns && call->thread != origin->caller;
    if (call_end_ns(call) > origin->called_until_ns) {
        origin->called_until_ns = call_end_ns(call);
        origin->caller = call->thread;
    }
    int64_t done_ns = call_done_ns(call);
    if (call_has_timed_work(call) && work_is_timed(call->work[0]))
        origin->busy_ns += work_end_ns(call->work[call->work_count - 1]) - call->work[0]->start_ns;
    origin->last_ns = max_i64(origin->last_ns, done_ns);
    origin->last_call = call->number;
    if (tape->seen == tape->next_window + TAPE_WINDOW)
        tape->next_window = 2 * max_i64(tape->next_window, TAPE_HEAD);
    if (tape->seen < TAPE_HEAD || tape->seen >= tape->next_window)
        APPEND(tape->beats) = (struct beat){done_ns, call->number, call->origin, call->thread};
    tape->seen++;
}

/* The first place of the unbroken stretch that holds this one. */
static inline uint32_t tape_window_of(uint32_t place)
{
    return place < TAPE_HEAD ? 0 : place - place % TAPE_WINDOW;
}

static inline void tape_destroy(struct tape *tape)
{
    free(tape->beats.items);
    free(tape->origins.items);
    *tape = (struct tape){0};
}

#endif
