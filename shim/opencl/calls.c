#include "shim/opencl/calls.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "shim/base/clock.h"
#include "shim/opencl/call_rows.h"
#include "shim/opencl/pending.h"
#include "shim/process/process.h"
#include "shim/queues/threads.h"
#include "shim/recording/recorder.h"
#include "shim/stacks/stacks.h"

enum { SLOW_CALL_NS = 20000, MAX_DRIVER_STARTS = 16 };

static atomic_bool has_started;
static struct {
    _Atomic int64_t start_ns, end_ns;
} driver_starts[MAX_DRIVER_STARTS];

static bool records_calls(void)
{
    return has_started && is_recording && !is_paused;
}

void call_take_stack(struct call *call)
{
    if (call->row.stack_id == ABSENT)
        call->row.stack_id = stack_capture();
}

struct call call_begin(enum function_id function, enum operation operation, bool may_wait)
{
    struct call call = {.function = function, .is_recorded = records_calls()};
    memset(&call.row, 0xff, sizeof call.row);
    call.row.operation = operation;
    call.row.flags = 0;
    if (call.is_recorded && may_wait) {
        int saved_errno = errno;
        call_take_stack(&call);
        errno = saved_errno;
    }
    call.row.start_ns = now_ns();
    return call;
}

bool call_stop(struct call *call, cl_int status)
{
    call->row.duration_ns = now_ns() - call->row.start_ns;
    call->driver_errno = errno;
    if (status != CL_SUCCESS) {
        call->row.flags |= CALL_FAILED;
        call->row.error = llabs(status);
    }
    return status == CL_SUCCESS;
}

/* Nothing polls any more, since the driver may have shut down. A wait that succeeds shows that it
 * has not. */
static void follow_late_call(const struct call_row *row)
{
    bool has_waited = row->operation == OP_WAIT_STREAM || row->operation == OP_WAIT_EVENT ||
                      row->operation == OP_QUERY;
    if (has_waited && !(row->flags & CALL_FAILED))
        pending_poll();
}

void call_record(struct call *call)
{
    if (call->is_recorded) {
        call_take_stack(call);
        call_rows_record(&call->row, call->function);
        if (is_exiting)
            follow_late_call(&call->row);
    }
    errno = call->driver_errno;
}

cl_int call_end(struct call *call, cl_int status)
{
    call_stop(call, status);
    call_record(call);
    return status;
}

cl_int call_end_if_slow(struct call *call, cl_int status)
{
    if (!call_stop(call, status) || call->row.duration_ns >= SLOW_CALL_NS)
        call_record(call);
    return status;
}

cl_int call_record_if_failed(enum function_id function, cl_int status)
{
    if (status == CL_SUCCESS)
        return status;
    struct call call = call_begin(function, OP_OTHER, false);
    return call_end(&call, status);
}

void call_record_extra(struct call *call, enum function_id name, enum operation operation,
                       int64_t time_ns, int64_t stream_id, cl_event event)
{
    if (!call->is_recorded)
        return;
    call_take_stack(call);
    struct call extra = {name, true, call->driver_errno, {0}};
    memset(&extra.row, 0xff, sizeof extra.row);
    extra.row.operation = operation;
    extra.row.flags = extra.row.duration_ns = 0;
    extra.row.start_ns = time_ns;
    extra.row.stack_id = call->row.stack_id;
    extra.row.stream_id = stream_id;
    extra.row.event_id = (intptr_t)event;
    call_record(&extra);
}

void calls_note_driver_start(int64_t start_ns)
{
    static atomic_uint count;
    int64_t end_ns = now_ns();
    if (has_started || end_ns - start_ns < SLOW_CALL_NS)
        return;
    unsigned index = count++;
    if (index < MAX_DRIVER_STARTS) {
        driver_starts[index].end_ns = end_ns;
        driver_starts[index].start_ns = start_ns;
    }
}

static void start_once(void)
{
    static const struct backend backend = {.poll = pending_poll,
                                           .settle = pending_poll,
                                           .finish = pending_finish,
                                           .drain = pending_drain};
    int64_t start_ns = now_ns();
    if (!recorder_start(&backend))
        return;
    for (int i = 0; i < MAX_DRIVER_STARTS; i++) {
        /* Earlier ones are unused, or were the parent's before a fork. */
        if (driver_starts[i].start_ns >= process.start_ns)
            record_span(PHASE_DRIVER_START, driver_starts[i].start_ns, driver_starts[i].end_ns);
    }
    record_span(PHASE_RECORDER, start_ns, now_ns());
    has_started = true;
}

void calls_start_recording(struct call *call)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
    call->is_recorded = records_calls();
}
