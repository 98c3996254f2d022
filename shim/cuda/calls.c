#include "shim/cuda/calls.h"

#include <errno.h>

#include "shim/base/clock.h"
#include "shim/cuda/activity.h"
#include "shim/cuda/contexts.h"
#include "shim/cuda/copies.h"
#include "shim/cuda/cost.h"
#include "shim/cuda/graph_capture.h"
#include "shim/cuda/libraries.h"
#include "shim/cuda/streams.h"
#include "shim/queues/definitions.h"
#include "shim/queues/threads.h"
#include "shim/recording/recorder.h"
#include "shim/recording/window.h"
#include "shim/stacks/stacks.h"

enum { SLOW_CALL_NS = 20000 };

static _Atomic int64_t driver_start_ns; /* 0 once its phase is recorded */

static _Atomic int64_t switched_ns;

/* The outermost call that the thread is in. Calls made from within it belong to it. */
static THREAD_LOCAL struct {
    struct function *function;
    struct call_row row;
    struct arguments copy_arguments;
    struct copy_watch copy;
    bool has_inner_call;
} open_call;

/* The thread's latest outermost call of those that are recorded only if they fail. The calls inside
 * it share its correlation id. */
static THREAD_LOCAL struct {
    const struct function *function;
    uint32_t correlation_id;
    int64_t launched_ns; /* 0 unless it is a launch whose cost is measured */
} watched_call;

static bool is_in_watched_call(const CUpti_CallbackData *data)
{
    return watched_call.function && watched_call.correlation_id == data->correlationId;
}

static void end_driver_start(void)
{
    int64_t start_ns = atomic_exchange(&driver_start_ns, 0);
    if (start_ns && !is_paused)
        record_span(PHASE_DRIVER_START, start_ns, now_ns());
}

static int64_t stream_id(CUcontext context, CUstream stream, bool is_per_thread)
{
    uint32_t id;
    if (cuda.cuptiGetStreamIdEx(context, stream, is_per_thread, &id) == CUPTI_SUCCESS)
        return id;
    /* A program may wait on a stream of another device's context. */
    if ((uintptr_t)stream > (uintptr_t)CU_STREAM_PER_THREAD &&
        cuda.cuptiGetStreamIdEx(NULL, stream, is_per_thread, &id) == CUPTI_SUCCESS)
        return id;
    return ABSENT;
}

static int64_t stream_id_of(const struct arguments *arguments, CUcontext context)
{
    if (!arguments->has_stream)
        return ABSENT;
    return stream_id(context, arguments->stream, arguments->traits & API_PER_THREAD_STREAM);
}

static bool queues_work(int64_t operation)
{
    return operation == OP_LAUNCH || operation == OP_COPY || operation == OP_MEMSET ||
           operation == OP_GRAPH_LAUNCH;
}

/* The stack is taken while the GPU has something to do: before a call that may wait for it, and
 * after any other. */
static bool may_wait(const struct api *api)
{
    return api->operation == OP_WAIT_DEVICE || api->operation == OP_WAIT_STREAM ||
           api->operation == OP_WAIT_EVENT ||
           (api->operation == OP_COPY && !(api->traits & API_ASYNC));
}

/* cuMemUnmap is among the other operations. */
static bool may_unpin(const struct api *api)
{
    return api->operation == OP_FREE_PINNED || api->operation == OP_UNPIN ||
           api->operation == OP_FREE_DEVICE || api->operation == OP_TEAR_DOWN ||
           (api->operation == OP_OTHER && !(api->traits & API_ONLY_IF_SLOW));
}

/* Launches, copies and the waits for a stream or an event need no device: their stream has it. */
static bool needs_device(const struct api *api)
{
    switch (api->operation) {
    case OP_EVENT_RECORD:
    case OP_STREAM_WAIT_EVENT:
        return !strchr(api->layout, 'q');
    case OP_OTHER:
    case OP_QUERY:
    case OP_WAIT_STREAM:
    case OP_WAIT_EVENT:
    case OP_EVENT_CREATE:
    case OP_EVENT_DESTROY:
        return false;
    default:
        return !queues_work(api->operation);
    }
}

static void enter_call(struct function *function, const CUpti_CallbackData *data)
{
    if (atomic_load_explicit(&driver_start_ns, memory_order_relaxed))
        end_driver_start();
    const struct api *api = &function->api;
    struct call_row *call = &open_call.row;
    open_call.function = function;
    open_call.has_inner_call = false;
    memset(call, 0xff, sizeof *call);
    call->correlation_id = data->correlationId;
    call->operation = api->operation;
    call->flags = api->traits & API_ASYNC ? CALL_ASYNC : 0;
    if (api->operation == OP_TEAR_DOWN)
        call->device_id = contexts_device(data->context);
    if (may_unpin(api))
        copies_forget_pinned_blocks();
    int64_t entered_ns = cost_is_measured(api->operation, data->correlationId) ? now_ns() : 0;
    if (entered_ns && watched_call.launched_ns && is_in_watched_call(data))
        call->handover_ns = entered_ns - watched_call.launched_ns;
    if (may_wait(api))
        call->stack_id = stack_capture();
    call->start_ns = now_ns();
    if (entered_ns)
        call->noting_ns = call->start_ns - entered_ns;
    if (api->operation == OP_COPY) {
        arguments_read(api, data->functionParams, false, &open_call.copy_arguments);
        copy_begin(&open_call.copy, call, &open_call.copy_arguments);
    }
}

/* The runtime's and the driver's results are both an int that is 0 for success, and they have the
 * same code for work that is not done yet. */
static int result_of(const CUpti_CallbackData *data)
{
    return data->functionReturnValue ? *(const int *)data->functionReturnValue : CUDA_SUCCESS;
}

static void add_result(struct call_row *call, int result)
{
    if (result == CUDA_SUCCESS)
        return;
    call->flags |= CALL_FAILED;
    if (result != CUDA_ERROR_NOT_READY || call->operation != OP_QUERY) {
        call->error = result;
        contexts_note_error(result);
    }
}

static void add_arguments(struct call_row *call, const struct api *api,
                          const CUpti_CallbackData *data)
{
    bool follows_capture = atomic_load_explicit(&graph_captures_under_way, memory_order_relaxed) ||
                           api->traits & API_BEGINS_CAPTURE;
    if (api->operation == OP_LAUNCH && !follows_capture)
        return;
    int result = result_of(data);
    if (api->operation != OP_COPY || open_call.copy_arguments.is_scattered)
        arguments_read(api, data->functionParams, result == CUDA_SUCCESS,
                       &open_call.copy_arguments);
    struct arguments arguments = open_call.copy_arguments;
    call->flags |= arguments.call_flags;
    call->address = arguments.destination;
    call->source_address = arguments.source;
    call->bytes = arguments.bytes;
    call->event_id = arguments.event;
    if (result == CUDA_SUCCESS && (arguments.context || arguments.green_context))
        call->device_id = contexts_named_device(arguments.context, arguments.green_context);

    /* CUPTI follows a stream's handle, so it gets none that the driver may have refused. */
    bool is_stream_valid = result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY ||
                           (api->traits & API_ENDS_CAPTURE && result != CUDA_ERROR_INVALID_HANDLE);
    if (!is_stream_valid || (queues_work(api->operation) && !follows_capture))
        return;
    int64_t stream = stream_id_of(&arguments, data->context);
    if (!queues_work(api->operation))
        call->stream_id = stream;
    if (follows_capture && graph_capture_follow(call, &arguments, stream))
        call->flags |= CALL_CAPTURED;
}

static void follow_new_stream(const struct call_row *call, bool is_call_recorded)
{
    if (call->operation != OP_STREAM_CREATE || call->stream_id == ABSENT)
        return;
    enum phase_kind kind =
        call->flags & CALL_NON_BLOCKING ? PHASE_NON_BLOCKING_STREAM : PHASE_BLOCKING_STREAM;
    streams_add(open_call.copy_arguments.stream, call->stream_id, kind);
    if (!is_call_recorded)
        streams_declare(call->stream_id, kind);
}

/* Whether a call of the few kinds that are not always recorded is left out. */
static bool is_left_out(const struct api *api, const CUpti_CallbackData *data)
{
    struct call_row *call = &open_call.row;
    bool has_failed = call->flags & CALL_FAILED;
    if (api->traits & (API_STARTS_PROFILER | API_STOPS_PROFILER)) {
        bool was_paused = is_paused;
        window_request(api->traits & API_STARTS_PROFILER);
        if (was_paused || is_paused)
            return true;
    }
    /* A launch speaks for the runtime's call around it. Any other failure in there is the runtime's
     * own affair. */
    if (has_failed && is_in_watched_call(data)) {
        if (!queues_work(api->operation))
            return true;
        watched_call.function = NULL;
    }
    if (api->traits & API_ONLY_IF_SLOW) {
        /* Start-up and loading inside a launch of the runtime's must not claim its work. */
        if (api->operation != OP_OTHER)
            call->correlation_id = ABSENT;
        return call->duration_ns < SLOW_CALL_NS && !open_call.has_inner_call && !has_failed;
    }
    if (!api_is_watched_in_pause(api) || !is_paused)
        return false;
    add_arguments(call, api, data);
    follow_new_stream(call, false);
    return true;
}

static void exit_call(struct function *function, const CUpti_CallbackData *data)
{
    const struct api *api = &function->api;
    struct call_row *call = &open_call.row;
    call->duration_ns = now_ns() - call->start_ns;
    if (may_unpin(api))
        copies_forget_pinned_blocks();
    add_result(call, result_of(data));
    if (is_left_out(api, data))
        return;
    call->name_id = define_string_once(&function->remembered_name, function->name);
    if (*api->layout && data->functionReturnValue)
        add_arguments(call, api, data);
    follow_new_stream(call, true);
    if (call->device_id == ABSENT && needs_device(api))
        call->device_id = contexts_device(data->context);
    if (!may_wait(api))
        call->stack_id = stack_capture();
    if (api->operation == OP_COPY)
        copy_end(&open_call.copy, call, &open_call.copy_arguments, data->context);
    else if (api->operation != OP_LAUNCH)
        copies_follow(api, data->functionParams, call, data->context);
    if (queues_work(api->operation) && !(call->flags & (CALL_FAILED | CALL_CAPTURED)))
        activity_expect(call);
    cost_note(call);
    record_call(call);
    if (is_exiting)
        recorder_note_late_call();
}

static bool is_in_call(void)
{
    return open_call.function &&
           open_call.row.start_ns > atomic_load_explicit(&switched_ns, memory_order_relaxed);
}

static void pass_call(void (*step)(struct function *, const CUpti_CallbackData *),
                      struct function *function, const CUpti_CallbackData *data)
{
    int saved_errno = errno;
    step(function, data);
    errno = saved_errno;
}

/* Its start was not timed, so its row takes no time. */
static void record_failure(struct function *function, const CUpti_CallbackData *data)
{
    enter_call(function, data);
    exit_call(function, data);
    open_call.function = NULL;
}

static void on_watched_call(struct function *function, const CUpti_CallbackData *data)
{
    if (is_in_call() || contexts_is_probing)
        return;
    bool is_inside = is_in_watched_call(data);
    if (data->callbackSite == CUPTI_API_ENTER && !is_inside) {
        watched_call.function = function;
        watched_call.correlation_id = data->correlationId;
        bool is_timed = function->api.operation == OP_LAUNCH &&
                        cost_is_measured(OP_LAUNCH, data->correlationId);
        watched_call.launched_ns = is_timed ? now_ns() : 0;
    } else if (data->callbackSite == CUPTI_API_EXIT && is_inside &&
               watched_call.function == function) {
        watched_call.function = NULL;
        if (result_of(data) != CUDA_SUCCESS)
            pass_call(record_failure, function, data);
    }
}

void cuda_calls_on_api(struct function *function, const CUpti_CallbackData *data)
{
    const struct api *api = &function->api;
    recorder_callbacks++;
    if (api->traits & API_ONLY_IF_FAILED) {
        on_watched_call(function, data);
    } else if (data->callbackSite == CUPTI_API_ENTER) {
        if (is_in_call())
            open_call.has_inner_call |= queues_work(api->operation);
        else
            pass_call(enter_call, function, data);
    } else if (!open_call.function || open_call.row.correlation_id != data->correlationId) {
        return;
    } else if (open_call.function == function) {
        pass_call(exit_call, function, data);
        open_call.function = NULL;
    } else if (open_call.function->api.traits & API_OPAQUE_CONTEXT &&
               api->operation == open_call.row.operation) {
        add_arguments(&open_call.row, api, data);
    }
}

/* A context's creation has no call of its own: it fills the start of the call that needed it. */
static void on_context_created(CUcontext context)
{
    recorder_open();
    contexts_add(context);
    int64_t end_ns = now_ns();
    /* In a pause the phase is empty, but still names the default stream. */
    int64_t start_ns = is_in_call() && !is_paused ? open_call.row.start_ns : end_ns;
    struct thread *thread = thread_self();
    int64_t default_stream = stream_id(context, NULL, false);
    streams_add(context, default_stream, PHASE_CONTEXT_START);
    record_phase(&(struct phase_row){PHASE_CONTEXT_START, start_ns, end_ns - start_ns,
                                     thread ? thread->id : ABSENT, ABSENT, default_stream});
    if (open_call.function && open_call.row.operation == OP_OTHER)
        open_call.row.operation = OP_START_UP;
}

void cuda_calls_on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    int saved_errno = errno;
    end_driver_start();
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED)
        on_context_created(data->context);
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        contexts_remove(data->context);
        streams_remove(data->context);
    }
    if (id == CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING)
        streams_remove(data->resourceHandle.stream);
    /* Before this the handle may be invalid, and after it the stream is gone. */
    if (id == CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING && open_call.function &&
        open_call.row.operation == OP_STREAM_DESTROY)
        open_call.row.stream_id = stream_id(data->context, data->resourceHandle.stream, false);
    errno = saved_errno;
}

void cuda_calls_note_switch(void)
{
    switched_ns = now_ns();
}

void cuda_calls_note_driver_start(int64_t start_ns)
{
    driver_start_ns = start_ns;
}
