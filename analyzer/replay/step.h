/* A step is one call as the replay sees it: durations and dependencies, with no timestamps. A
 * schedule (schedule.h) turns a run into steps; a model may change, drop, repeat or add to them; a
 * replay (replay.h) turns them back into a time. In order, a step's thread
 *
 *   1. runs host code (gap_ns) and start-up (start_up_ns),
 *   2. waits, if `wait` is the device, a stream or an event,
 *   3. waits for the driver (held_ns), and works inside the call (load_ns, then cost_ns),
 *   4. records an event, or makes its stream wait for one,
 *   5. queues its device work, if it has an `engine`,
 *   6. with WAIT_OWN_WORK, waits for that work, and then for tail_ns,
 *   7. sits out the recorder's hashing (hashing_ns), which is 0 in a walk without the recorder.
 *
 * A call that queues several operations, as a graph does, goes on in further steps that cost the
 * host nothing. Work that was queued before the recording comes first, in such steps of the first
 * call. The last step of a run is its exit, where cost_ns is the tear-down. */
#ifndef GPUANALYZE_STEP_H
#define GPUANALYZE_STEP_H

#include "analyzer/run/run.h"

enum wait { WAIT_NOTHING, WAIT_DEVICE, WAIT_STREAM, WAIT_EVENT, WAIT_OWN_WORK };

/* An event is recorded in, or awaited by, one stream or all the streams of a device. */
enum signal {
    SIGNAL_NOTHING,
    SIGNAL_RECORD_EVENT,
    SIGNAL_AWAIT_EVENT,
    SIGNAL_RECORD_DEVICE,
    SIGNAL_DEVICE_AWAITS
};

/* Work on one engine of a device takes turns; work on different engines can overlap. */
enum engine {
    ENGINE_NONE,
    ENGINE_KERNELS,
    ENGINE_UPLOADS,
    ENGINE_DOWNLOADS,
    ENGINE_OTHER,
    ENGINE_COUNT
};

/* Streams share this many queues to the device, unless CUDA_DEVICE_MAX_CONNECTIONS says otherwise.
 * So no more chains of small kernels run side by side. */
enum { HARDWARE_QUEUES = 8 };

/* Pageable uploads up to this size travel with the command, and their call returns at once. */
enum { INLINE_UPLOAD_BYTES = 64 << 10 };

/* fmax is a call into libm, for the sake of NaNs: a tenth of a replay's time. */
static inline double max_ns(double left_ns, double right_ns)
{
    return left_ns > right_ns ? left_ns : right_ns;
}

static inline double min_ns(double left_ns, double right_ns)
{
    return left_ns < right_ns ? left_ns : right_ns;
}

/* The kinds of call that get into the driver before one that waits for it. */
enum passer { PASSER_MEMORY, PASSER_BLOCKING_COPY, PASSER_LAUNCH, PASSER_COUNT };

/* Calls of a long run that count `weight` times: excerpts.h. */
struct excerpt {
    int64_t first_call, end_call; /* numbers */
    int64_t first_place;          /* among the calls of all excerpts */
    double weight;
    bool follows_gap;
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): grouped by meaning
struct step {
    /* Where it came from, for the models. The replay reads only the call's number. */
    const struct call *call; /* NULL in a seam and in the exit */
    const struct seam *seam; /* NULL in any other step */
    const struct work *work; /* NULL if it has none */
    uint32_t origin;         /* of its work, call or seam; NONE in the exit */
    double bytes;
    bool pageable;    /* it copies to or from pageable memory */
    bool fresh_pages; /* it downloads into pages that were never touched */
    bool ran_alone;   /* in the middle of its work, no other ran; only a survey says */
    bool added;       /* by a fix, beside the call's own step */

    bool continues_call;
    bool fits_with_all;            /* engines.h */
    const struct excerpt *excerpt; /* NULL where the whole run is replayed */
    uint32_t thread;
    uint32_t after_thread; /* the gap counts from this thread's last call, which is often its own */
    bool after_start;      /* from another thread's call's start, and not its end */
    uint32_t device, event;
    uint32_t stream; /* a number past the run's streams makes a new, non-blocking one */
    /* For unnamed_waits.h, indexes into the segment's work, or NONE: its own, and that which its
     * stream or its wait also waits for. */
    uint32_t mark, awaited_mark;
    /* Allocations, frees and blocking copies keep other threads' calls out of the driver. held_ns
     * passes only if the holder's last call still does, which a fix may change. The driver is not
     * fair. A call that is overtaken (call_order.h) waits for its holder's last call, however long
     * that takes. Calls that come later may get in first too: passed_ns counts as
     * far as the fixes keep those of that kind. */
    uint32_t holder; /* a thread, or NONE */
    bool holds_driver, is_overtaken;
    uint8_t passed_by; /* enum passer */
    bool could_pass;   /* takes_driver(), before any fix */
    bool has_team;     /* its thread is one of several that run the same code side by side */
    enum wait wait;
    enum signal signal;
    enum engine engine;

    double gap_ns, start_up_ns, held_ns, passed_ns, load_ns, cost_ns, hashing_ns;
    double tail_ns;        /* negative where a pageable upload returns once it has been staged */
    double per_byte_share; /* of cost, tail and a copy's duration: for the classes only */

    double duration_ns;
    double hold_ns;     /* how long it keeps other streams off its engine */
    double queue_share; /* of its duration in which it keeps them off its hardware queue instead */
    double idle_delay_ns; /* from being queued to starting, on an idle device */
    double busy_delay_ns; /* from the end of what it had to wait for to starting */
    double stall_ns;      /* a pause of its own after both; negative if it overlaps earlier work */
};

extern const struct step blank_step;

static inline bool locks_driver(const struct call *call)
{
    return is_memory_management(call->operation) && !(call->flags & CALL_ASYNC);
}

/* PASSER_COUNT if it is none. */
static inline enum passer passer_of(const struct call *call)
{
    return call->operation == OP_LAUNCH                                ? PASSER_LAUNCH
           : locks_driver(call)                                        ? PASSER_MEMORY
           : call->operation == OP_COPY && !(call->flags & CALL_ASYNC) ? PASSER_BLOCKING_COPY
                                                                       : PASSER_COUNT;
}

static inline bool takes_driver(const struct step *step)
{
    return step->holds_driver || (step->engine == ENGINE_KERNELS && step->cost_ns > 0);
}

/* Such an upload goes past the copies that other streams have queued. */
static inline bool travels_inline(enum engine engine, bool pageable, double bytes)
{
    return pageable && engine == ENGINE_UPLOADS && bytes <= INLINE_UPLOAD_BYTES;
}

static inline bool is_inline_upload(const struct step *step)
{
    return travels_inline(step->engine, step->pageable, step->bytes);
}

/* The place of the step's call among those that are replayed. */
static inline int64_t step_place(const struct step *step)
{
    const struct excerpt *excerpt = step->excerpt;
    return step->call->number + (excerpt ? excerpt->first_place - excerpt->first_call : 0);
}

static inline double step_weight(const struct step *step)
{
    return step->excerpt ? step->excerpt->weight : 1;
}

#endif
