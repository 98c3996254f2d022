#include "analyzer/replay/call_order.h"

/* A call's work, and the last call in the segment that it is known to have come after. */
struct turn {
    const struct work *work; /* NULL if there has been none */
    uint32_t after;
    uint32_t number; /* among the overtaken ones */
    uint32_t call, overtaker;
};

struct device_turns {
    struct turn on_default, on_blocking;
};

typedef ARRAY(struct turn) turn_list;

static struct turn turn_before(const struct stream *stream, struct turn on_stream,
                               const struct device_turns *device)
{
    struct turn other = stream->is_default    ? device->on_blocking
                        : stream->is_blocking ? device->on_default
                                              : on_stream;
    return other.work && (!on_stream.work || other.work > on_stream.work) ? other : on_stream;
}

/* Work that ran first though it was called after the other's return shows no order at all, as on a
 * queue that runs out of order. Excerpts have no calls in between. */
static bool was_overtaken(const struct segment *segment, const struct turn *own,
                          const struct turn *before)
{
    const struct call *call = own->work->call, *last = &segment->calls.items[before->after];
    return before->work && before->after > own->call && own->work == call->work[0] &&
           last->start_ns < call_end_ns(call) && last->number - call->number == last - call;
}

static turn_list find_overtaken(const struct run *run, const struct segment *segment)
{
    turn_list overtaken = {0};
    AUTO_FREE struct turn *streams = allocate(run->streams.count, sizeof *streams);
    AUTO_FREE struct device_turns *devices = allocate(run->devices.count, sizeof *devices);
    FOR_EACH (work, segment->work) {
        if (!work->call || !work_is_timed(work))
            continue;
        const struct stream *stream = &run->streams.items[work->stream];
        struct device_turns *device = &devices[stream->device];
        uint32_t call = (uint32_t)(work->call - segment->calls.items);
        struct turn before = turn_before(stream, streams[work->stream], device);
        uint32_t after = before.work && before.call == call ? before.after : call;
        struct turn own = {work, after, (uint32_t)overtaken.count, call, before.call};
        if (was_overtaken(segment, &own, &before)) {
            own.after = before.after;
            APPEND(overtaken) = own;
        }
        streams[work->stream] = own;
        if (stream->is_default)
            device->on_default = own;
        else if (stream->is_blocking)
            device->on_blocking = own;
    }
    return overtaken;
}

struct served_call *call_order_of(const struct run *run, const struct segment *segment)
{
    if (run->thread_count < 2)
        return NULL;
    AUTO_FREE turn_list overtaken = find_overtaken(run, segment);
    if (!overtaken.count)
        return NULL;
    AUTO_FREE bool *is_overtaken = allocate(segment->calls.count, sizeof *is_overtaken);
    FOR_EACH (turn, overtaken)
        is_overtaken[turn->call] = true;
    SORT_BY_TWO(overtaken, after, RISING, number, RISING);
    struct served_call *order = allocate(segment->calls.count, sizeof *order), *next = order;
    size_t waiting = 0;
    for (uint32_t call = 0; call < segment->calls.count; call++) {
        if (!is_overtaken[call])
            *next++ = (struct served_call){call, NONE};
        for (; waiting < overtaken.count && overtaken.items[waiting].after == call; waiting++)
            *next++ = (struct served_call){overtaken.items[waiting].call,
                                           overtaken.items[waiting].overtaker};
    }
    return order;
}
