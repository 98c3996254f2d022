#include "analyzer/replay/waits.h"

static bool is_opencl(const struct run *run, int64_t device)
{
    return (size_t)device < run->devices.count && run->devices.items[device].is_opencl;
}

enum wait documented_wait(const struct run *run, const struct step *step, bool polling)
{
    const struct call *call = step->call;
    if (call->flags & (CALL_FAILED | CALL_CAPTURED))
        return WAIT_NOTHING;
    if (call->operation == OP_QUERY && polling)
        return step->event == NONE ? WAIT_STREAM : WAIT_EVENT;
    if (call->operation == OP_WAIT_STREAM)
        return WAIT_STREAM;
    if (call->operation == OP_WAIT_EVENT)
        return WAIT_EVENT;
    /* OpenCL frees a buffer once the commands that use it are done, and does not wait for that. */
    bool drains = call->operation == OP_WAIT_DEVICE || call->operation == OP_TEAR_DOWN ||
                  (is_release(call->operation) && !(call->flags & CALL_ASYNC) &&
                   !is_opencl(run, step->device));
    return drains ? WAIT_DEVICE : WAIT_NOTHING;
}

enum signal documented_signal(const struct call *call)
{
    bool records = call->operation == OP_EVENT_RECORD;
    if ((!records && call->operation != OP_STREAM_WAIT_EVENT) ||
        call->flags & (CALL_FAILED | CALL_CAPTURED))
        return SIGNAL_NOTHING;
    const struct call_detail *detail = call->detail;
    if (detail->stream == NONE && detail->device != NONE)
        return records ? SIGNAL_RECORD_DEVICE : SIGNAL_DEVICE_AWAITS;
    return records ? SIGNAL_RECORD_EVENT : SIGNAL_AWAIT_EVENT;
}

static bool cuda_blocks(const struct call *call, const struct shape *shape, int64_t ready_ns)
{
    bool is_async = call->flags & CALL_ASYNC;
    if (shape->direction == DIRECTION_ON_HOST)
        return true;
    if (!is_transfer(shape->direction))
        return !is_async && (shape->memory == MEMORY_PINNED || shape->memory == MEMORY_MANAGED);
    if (shape->memory != MEMORY_PAGEABLE)
        return !is_async;
    /* The driver may wait for the stream even before a small upload, but seldom does. */
    return shape->direction == DIRECTION_DOWNLOAD || shape->bytes > INLINE_UPLOAD_BYTES ||
           (!is_async && ready_ns > call->start_ns + CLOCK_SLACK_NS);
}

bool blocks_on_work(const struct run *run, const struct call *call, const struct work *work,
                    int64_t ready_ns)
{
    if (call->operation != OP_COPY && call->operation != OP_MEMSET)
        return false;
    const struct shape *shape = run_shape(run, work);
    int64_t return_ns = driver_return_ns(call);
    bool began_in_call = work->start_ns < return_ns + CLOCK_SLACK_NS;
    if (!is_opencl(run, shape->device)) {
        /* A download cannot return before its data, whatever the two clocks say. */
        return cuda_blocks(call, shape, ready_ns) &&
               (began_in_call || shape->direction == DIRECTION_DOWNLOAD);
    }
    if (!(call->flags & CALL_ASYNC))
        return call->operation == OP_COPY && began_in_call;
    /* A driver may finish a transfer of pageable memory at once. */
    return is_transfer(shape->direction) && shape->memory == MEMORY_PAGEABLE &&
           work_end_ns(work) <= return_ns;
}

/* A device can be the one only if it was idle when the call returned. Programs wait for a device
 * that has had work since they last did, and the wait ends when the last such work does. */
uint32_t device_waited_for(const struct queues *queues, int64_t start_ns, int64_t end_ns,
                           uint32_t likely)
{
    const struct run *run = queues->run;
    double return_ns = (double)(end_ns - run->start_ns), best_ns = 0;
    const struct device_queues *own = &queues->devices[likely];
    if (own->all_ns > own->waited_ns && own->all_ns <= return_ns + CLOCK_SLACK_NS) {
        if (own->all_ns >= return_ns - CLOCK_SLACK_NS)
            return likely;
        best_ns = max_ns(own->all_ns, (double)(start_ns - run->start_ns));
    }
    uint32_t best = likely;
    for (uint32_t i = 0; i < run->devices.count; i++) {
        const struct device_queues *device = &queues->devices[i];
        if (device->all_ns > max_ns(best_ns, device->waited_ns) &&
            device->all_ns <= return_ns + CLOCK_SLACK_NS) {
            best = i;
            best_ns = device->all_ns;
        }
    }
    return best;
}
