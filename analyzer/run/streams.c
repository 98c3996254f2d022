#include "analyzer/run/streams.h"

/* The latest work on a stream, and when the call that queued it returned. */
struct queued {
    int64_t returned_ns, end_ns;
    bool is_listed;
};

struct device_order {
    struct queued on_default;
    ARRAY(uint32_t) since_default; /* the doubtful streams that got work after that */
};

struct stream_watch {
    struct run *run;
    ARRAY(struct device_order) devices;
    ARRAY(struct queued) latest;
    ARRAY(bool) is_out_of_turn;
};

struct stream_watch *streams_begin(struct run *run)
{
    return NEW(struct stream_watch, .run = run);
}

/* Calls that overlap, on different threads, may reach the device in either order. */
static bool overtakes(const struct call *call, const struct work *work, struct queued earlier)
{
    return earlier.returned_ns <= call->start_ns &&
           work->start_ns + CLOCK_SLACK_NS < earlier.end_ns;
}

static void check_order(struct stream_watch *watch, const struct call *call)
{
    const struct work *work = call->work[0];
    const struct stream *stream = &watch->run->streams.items[work->stream];
    struct device_order *device = &watch->devices.items[stream->device];
    struct queued queued = {call_end_ns(call), work_end_ns(work), true};
    struct queued *latest = watch->latest.items;
    bool *is_out_of_turn = watch->is_out_of_turn.items;
    if (stream->is_default) {
        FOR_EACH (other, device->since_default) {
            is_out_of_turn[*other] |= overtakes(call, work, latest[*other]);
            latest[*other].is_listed = false;
        }
        device->since_default.count = 0;
        device->on_default = queued;
    } else if (!stream->is_known && !is_out_of_turn[work->stream]) {
        is_out_of_turn[work->stream] = overtakes(call, work, device->on_default);
        if (!latest[work->stream].is_listed)
            APPEND(device->since_default) = work->stream;
        latest[work->stream] = queued;
    }
}

static void note_creation(struct run *run, const struct call *call)
{
    struct stream *stream = &run->streams.items[call->detail->stream];
    stream->is_known = true;
    stream->is_blocking = !(call->flags & CALL_NON_BLOCKING);
    stream->device = call->detail->device == NONE ? stream->device : call->detail->device;
}

void streams_add(struct stream_watch *watch, const struct segment *segment)
{
    struct run *run = watch->run;
    EXTEND(watch->devices, run->devices.count);
    EXTEND(watch->latest, run->streams.count);
    EXTEND(watch->is_out_of_turn, run->streams.count);
    FOR_EACH (call, segment->calls) {
        if (call->operation == OP_STREAM_CREATE && call->detail->stream != NONE)
            note_creation(run, call);
    }
    FOR_EACH (work, segment->work)
        run->streams.items[work->stream].device = (uint32_t)run_shape(run, work)->device;
    FOR_EACH (call, segment->calls) {
        if (call->work_count && work_is_timed(call->work[0]))
            check_order(watch, call);
    }
}

void streams_end(struct stream_watch *watch)
{
    struct run *run = watch->run;
    bool has_default = false;
    FOR_EACH (stream, run->streams)
        has_default |= stream->is_default;
    for (size_t i = 0; has_default && i < watch->is_out_of_turn.count; i++) {
        struct stream *stream = &run->streams.items[i];
        if (!stream->is_default && !stream->is_known)
            stream->is_blocking = !watch->is_out_of_turn.items[i];
    }
    FOR_EACH (device, watch->devices)
        free(device->since_default.items);
    free(watch->devices.items);
    free(watch->latest.items);
    free(watch->is_out_of_turn.items);
    free(watch);
}
