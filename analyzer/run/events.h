/* What a cursor (cursor.h) gives: calls, the device work that they caused, and the seams where a
 * filter has left time out. They come in segments, and point only into their own segment. */
#ifndef GPUANALYZE_EVENTS_H
#define GPUANALYZE_EVENTS_H

#include <stdbool.h>

#include "analyzer/base/memory.h"
#include "analyzer/base/numbers.h"
#include "proto/rows.h"

/* What only some calls have. A field may be NONE or ABSENT; trace.proto explains each. A call that
 * frees or unpins has the bytes of the call that it undoes. */
struct call_detail {
    uint32_t stream, event; /* numbered from 0 */
    uint32_t device;        /* into devices */
    uint32_t allocator;     /* the origin that allocated the block, or the call's own */
    int32_t error, handover_ns;
    int64_t source_address, address, bytes, content_hash, page_faults, recorder_ns;
    int64_t full_hash, changed_bytes, edited_bytes;
    int32_t noting_ns;
    int16_t callback_count, callback_ns;
};

extern const struct call_detail absent_detail;

struct call {
    int64_t start_ns, duration_ns;
    int64_t number;                   /* in the run, from 0 */
    const struct call_detail *detail; /* absent_detail if it has nothing to add */
    const struct work **work;         /* in order of their start */
    uint32_t work_count;
    uint32_t origin;
    uint32_t thread;   /* numbered from 0 */
    uint8_t operation; /* enum operation */
    uint8_t flags;     /* enum call_flag */
};

/* A flag that no trace holds: the call's device work should be there, and is not (missing_work.h).
 */
enum { CALL_LACKS_WORK = 32 };

/* Work starts within this of being free to, unless the delay has a cause of its own. */
enum { LONGEST_DELAY_NS = 50000 };

struct work {
    int64_t start_ns, duration_ns; /* both ABSENT if it was not timed */
    union {
        const struct call *call; /* NULL if that was not recorded */
        int64_t link;            /* what stands for it until the segment is linked */
    };
    uint32_t origin, shape, stream;
};

/* It lasts while work from before it runs on. */
struct seam {
    int64_t start_ns, end_ns;
    int64_t next_call;   /* a number */
    uint32_t thread;     /* of the call before */
    bool drains;         /* that work ends within it */
    bool hides;          /* the program did things in the time left out */
    bool hides_transfer; /* and left an asynchronous copy going */
};

/* The calls of a stretch of time, and their work, whenever that ran. Starts zeroed. */
struct segment {
    ARRAY(struct call) calls; /* by start */
    ARRAY(struct work) work;  /* by start, the untimed first; with some that has no call */
    ARRAY(struct seam) seams;
    int64_t settled_ns; /* nothing in a later segment starts before this; INT64_MAX in the last */

    ARRAY(struct call_detail) details;
    ARRAY(const struct work *) work_by_call;
};

/* To fill a segment: clear it, add calls and their work, sort the work unless it is in order, and
 * link it. */
#define NO_LINK INT64_MAX
void segment_clear(struct segment *segment);
void segment_sort_work(struct segment *segment);
void segment_link(struct segment *segment);
void segment_destroy(struct segment *segment);

/* Appends the call with its detail, and returns the copy. */
struct call *segment_add_call(struct segment *segment, const struct call *call);

/* `link` is the index of its call, or NO_LINK. */
static inline void segment_add_work(struct segment *segment, const struct work *work, int64_t link)
{
    APPEND(segment->work) = (struct work){work->start_ns, work->duration_ns, {.link = link},
                                          work->origin,   work->shape,       work->stream};
    if (link != NO_LINK)
        segment->calls.items[link].work_count++;
}

static inline bool segment_is_last(const struct segment *segment)
{
    return segment->settled_ns == INT64_MAX;
}

static inline int64_t call_end_ns(const struct call *call)
{
    return call->start_ns + call->duration_ns;
}

/* When the driver returned. What is left of the call after that is the recorder's hashing. */
static inline int64_t driver_return_ns(const struct call *call)
{
    return call_end_ns(call) - max_i64(call->detail->recorder_ns, 0);
}

static inline bool work_is_timed(const struct work *work)
{
    return work->duration_ns != ABSENT;
}

static inline int64_t work_end_ns(const struct work *work)
{
    return work->start_ns + work->duration_ns;
}

static inline bool call_has_timed_work(const struct call *call)
{
    return call->work_count && work_is_timed(call->work[call->work_count - 1]);
}

/* Launching, copying and setting. */
static inline bool is_device_work(int64_t operation)
{
    return operation >= OP_LAUNCH && operation <= OP_GRAPH_LAUNCH;
}

/* Whether it should have caused device work. */
static inline bool call_queues_work(const struct call *call)
{
    return is_device_work(call->operation) && !(call->flags & (CALL_FAILED | CALL_CAPTURED)) &&
           call->detail->bytes != 0;
}

#endif
