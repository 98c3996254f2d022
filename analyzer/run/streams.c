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

/* Calls that overlap, on different threads, may reach the device in either order. */
static bool overtakes(const struct call *call, const struct work *work, struct queued earlier)
{
    return earlier.returned_ns <= call->start_ns &&
           work->start_ns + CLOCK_SLACK_NS < earlier.end_ns;
}

static void check_order(struct run *run, const struct call *call, struct device_order *devices,
                        struct queued *latest)
{
    const struct work *work = run_work_of(run, call, 0);
    struct stream *stream = &run->streams.items[work->stream];
    struct device_order *device = &devices[stream->device];
    struct queued queued = {call_end_ns(call), work_end_ns(work), true};
    if (stream->is_default) {
        FOR_EACH (other, device->since_default) {
            run->streams.items[*other].is_blocking &= !overtakes(call, work, latest[*other]);
            latest[*other].is_listed = false;
        }
        device->since_default.count = 0;
        device->on_default = queued;
    } else if (!stream->is_known && stream->is_blocking) {
        stream->is_blocking = !overtakes(call, work, device->on_default);
        if (!latest[work->stream].is_listed)
            APPEND(device->since_default) = work->stream;
        latest[work->stream] = queued;
    }
}

void streams_settle(struct run *run)
{
    bool has_default = false, has_doubt = false;
    FOR_EACH (stream, run->streams)
        has_default |= stream->is_default;
    FOR_EACH (stream, run->streams) {
        if (has_default && !stream->is_default && !stream->is_known)
            has_doubt = stream->is_blocking = true;
    }
    if (!has_doubt)
        return;
    struct device_order *devices = allocate(run->devices.count, sizeof *devices);
    struct queued *latest = allocate(run->streams.count, sizeof *latest);
    FOR_EACH (call, run->calls) {
        if (run_work_count(run, call) && work_is_timed(run_work_of(run, call, 0)))
            check_order(run, call, devices, latest);
    }
    for (size_t i = 0; i < run->devices.count; i++)
        free(devices[i].since_default.items);
    free(devices);
    free(latest);
}
