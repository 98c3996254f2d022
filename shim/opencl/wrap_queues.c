/* Queues, events and waits. The recorder turns profiling on in every queue, and hides that it has.
 */
#include <errno.h>
#include <string.h>

#include "shim/opencl/commands.h"
#include "shim/opencl/pending.h"
#include "shim/recording/recorder.h"

/* A queue on the device is filled by kernels, which the recorder does not see. */
static bool needs_profiling(cl_command_queue_properties bits)
{
    return is_recording && !(bits & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
}

static void end_queue_creation(struct call *call, cl_int status, cl_command_queue queue,
                               struct queue_facts *facts)
{
    bool is_made = call_stop(call, status);
    if (is_made && is_recording) {
        queue_register(queue, facts);
        call->row.stream_id = facts->stream_id;
        call->row.flags |= CALL_NON_BLOCKING;
    } else if (is_made) {
        /* It may have the handle of an old queue, whose profiling was hidden. */
        queue_remember(queue, facts);
    }
    call_record(call);
}

/* After a failure the program's own request is tried, so that the verdict is the one on that. */
cl_command_queue wrap_clCreateCommandQueue(cl_context context, cl_device_id device,
                                           cl_command_queue_properties bits, cl_int *status_out)
{
    cl_int status;
    cl_command_queue queue = NULL;
    struct call call = call_begin(ID_clCreateCommandQueue, OP_STREAM_CREATE, false);
    if (needs_profiling(bits))
        queue = driver()->clCreateCommandQueue(context, device, bits | CL_QUEUE_PROFILING_ENABLE,
                                               &status);
    struct queue_facts facts = {.hides_profiling = queue != NULL};
    if (!queue)
        queue = driver()->clCreateCommandQueue(context, device, bits, &status);
    end_queue_creation(&call, status, queue, &facts);
    pass_status(status, status_out);
    return queue;
}

/* Keeps the program's list in `facts`, and makes one that asks for profiling too. False if the
 * program's should be used as it is. */
static bool add_profiling(const cl_queue_properties *list, struct queue_facts *facts,
                          cl_queue_properties changed[MAX_QUEUE_PROPERTIES + 2])
{
    size_t end = 0;
    cl_queue_properties *bits = NULL;
    for (; list && list[end]; end += 2) {
        if (end + 2 >= MAX_QUEUE_PROPERTIES)
            return false;
        memcpy(&facts->properties[end], &list[end], 2 * sizeof *list);
        memcpy(&changed[end], &list[end], 2 * sizeof *list);
        if (list[end] == CL_QUEUE_PROPERTIES)
            bits = &changed[end + 1];
    }
    facts->has_property_list = true;
    facts->property_count = list ? end + 1 : 0;
    if (!bits) {
        changed[end] = CL_QUEUE_PROPERTIES;
        bits = &changed[end + 1];
    }
    bool is_needed = needs_profiling(*bits);
    *bits |= CL_QUEUE_PROFILING_ENABLE;
    return is_needed;
}

cl_command_queue wrap_clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                         const cl_queue_properties *list,
                                                         cl_int *status_out)
{
    cl_int status;
    cl_command_queue queue = NULL;
    struct queue_facts facts = {0};
    cl_queue_properties changed[MAX_QUEUE_PROPERTIES + 2] = {0};
    struct call call = call_begin(ID_clCreateCommandQueueWithProperties, OP_STREAM_CREATE, false);
    if (add_profiling(list, &facts, changed))
        queue = driver()->clCreateCommandQueueWithProperties(context, device, changed, &status);
    facts.hides_profiling = queue != NULL;
    if (!queue)
        queue = driver()->clCreateCommandQueueWithProperties(context, device, list, &status);
    end_queue_creation(&call, status, queue, &facts);
    pass_status(status, status_out);
    return queue;
}

/* Drivers differ in how they repeat a list: NVIDIA's drops an empty one. So the answer is that of a
 * queue which is made as the program asked. */
static cl_int give_property_list(cl_command_queue queue, const struct queue_facts *facts,
                                 size_t capacity, void *answer, size_t *answer_bytes)
{
    cl_device_id device;
    if (!ASK(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, &device))
        return CL_INVALID_COMMAND_QUEUE;
    cl_int status;
    int program_errno = errno;
    cl_command_queue twin = driver()->clCreateCommandQueueWithProperties(
        facts->context, device, facts->property_count ? facts->properties : NULL, &status);
    if (twin) {
        status = driver()->clGetCommandQueueInfo(twin, CL_QUEUE_PROPERTIES_ARRAY, capacity, answer,
                                                 answer_bytes);
        driver()->clReleaseCommandQueue(twin);
    }
    errno = program_errno;
    return status;
}

cl_int wrap_clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info question,
                                  size_t capacity, void *answer, size_t *answer_bytes)
{
    struct queue_facts facts;
    bool is_known = queue_recall(queue, &facts), hides = is_known && facts.hides_profiling;
    if (is_known && question == CL_QUEUE_REFERENCE_COUNT)
        pending_collect(facts.context);
    if (hides && question == CL_QUEUE_PROPERTIES_ARRAY && facts.has_property_list)
        return give_property_list(queue, &facts, capacity, answer, answer_bytes);
    cl_int status =
        driver()->clGetCommandQueueInfo(queue, question, capacity, answer, answer_bytes);
    if (hides && question == CL_QUEUE_PROPERTIES && answer && status == CL_SUCCESS)
        *(cl_command_queue_properties *)answer &= ~CL_QUEUE_PROFILING_ENABLE;
    return call_record_if_failed(ID_clGetCommandQueueInfo, status);
}

cl_int wrap_clReleaseCommandQueue(cl_command_queue queue)
{
    struct queue_facts facts;
    if (queue_recall(queue, &facts))
        pending_collect_if_idle(facts.context);
    struct call call = call_begin(ID_clReleaseCommandQueue, OP_OTHER, false);
    return call_end_if_slow(&call, driver()->clReleaseCommandQueue(queue));
}

cl_int wrap_clFlush(cl_command_queue queue)
{
    struct call call = call_begin(ID_clFlush, OP_OTHER, false);
    return call_end_if_slow(&call, driver()->clFlush(queue));
}

cl_int wrap_clFinish(cl_command_queue queue)
{
    struct call call = call_begin(ID_clFinish, OP_WAIT_STREAM, true);
    cl_int status = driver()->clFinish(queue);
    if (call_stop(&call, status) && call.is_recorded) {
        struct queue_facts facts;
        queue_facts_of(queue, &facts);
        call.row.stream_id = facts.stream_id;
    }
    call_record(&call);
    return status;
}

static cl_uint last_to_end(cl_uint count, const cl_event *events)
{
    cl_uint last = 0;
    cl_ulong latest = 0, ended;
    for (cl_uint i = 0; count > 1 && i < count; i++) {
        if (ASK(clGetEventProfilingInfo, events[i], CL_PROFILING_COMMAND_END, &ended) &&
            ended > latest) {
            latest = ended;
            last = i;
        }
    }
    return last;
}

/* A row names one event. The one that the call ended up waiting for gets the time. */
cl_int wrap_clWaitForEvents(cl_uint count, const cl_event *events)
{
    struct call call = call_begin(ID_clWaitForEvents, OP_WAIT_EVENT, true);
    cl_int status = driver()->clWaitForEvents(count, events);
    bool has_events = call_stop(&call, status) && call.is_recorded && count > 0;
    cl_uint last = has_events ? last_to_end(count, events) : 0;
    if (has_events)
        call.row.event_id = (intptr_t)events[last];
    call_record(&call);
    for (cl_uint i = 0; has_events && i < count; i++) {
        if (i != last)
            call_record_extra(&call, ID_clWaitForEvents, OP_WAIT_EVENT,
                              call.row.start_ns + call.row.duration_ns, ABSENT, events[i]);
    }
    return status;
}

cl_int wrap_clGetEventInfo(cl_event event, cl_event_info question, size_t capacity, void *answer,
                           size_t *answer_bytes)
{
    if (question == CL_EVENT_REFERENCE_COUNT)
        return pending_count_references(event, capacity, answer, answer_bytes);
    if (question != CL_EVENT_COMMAND_EXECUTION_STATUS || !answer)
        return call_record_if_failed(
            ID_clGetEventInfo,
            driver()->clGetEventInfo(event, question, capacity, answer, answer_bytes));
    struct call call = call_begin(ID_clGetEventInfo, OP_QUERY, false);
    cl_int status = driver()->clGetEventInfo(event, question, capacity, answer, answer_bytes);
    if (call_stop(&call, status) && *(cl_int *)answer > CL_COMPLETE)
        call.row.flags |= CALL_FAILED;
    call.row.event_id = (intptr_t)event;
    call_record(&call);
    return status;
}

cl_int wrap_clGetEventProfilingInfo(cl_event event, cl_profiling_info question, size_t capacity,
                                    void *answer, size_t *answer_bytes)
{
    cl_command_queue queue;
    struct queue_facts facts;
    if (event && ASK(clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE, &queue) &&
        queue_recall(queue, &facts) && facts.hides_profiling)
        return call_record_if_failed(ID_clGetEventProfilingInfo, CL_PROFILING_INFO_NOT_AVAILABLE);
    return call_record_if_failed(
        ID_clGetEventProfilingInfo,
        driver()->clGetEventProfilingInfo(event, question, capacity, answer, answer_bytes));
}

cl_event wrap_clCreateUserEvent(cl_context context, cl_int *status_out)
{
    cl_int status;
    cl_event event = driver()->clCreateUserEvent(context, &status);
    note_user_events(event != NULL);
    pass_status(call_record_if_failed(ID_clCreateUserEvent, status), status_out);
    return event;
}

cl_int wrap_clSetUserEventStatus(cl_event event, cl_int new_status)
{
    struct call call = call_begin(ID_clSetUserEventStatus, OP_OTHER, false);
    call.row.event_id = (intptr_t)event;
    cl_int status = driver()->clSetUserEventStatus(event, new_status);
    note_user_events(-(status == CL_SUCCESS));
    return call_end(&call, status);
}

static void begin_marker(struct command *command, enum function_id function,
                         struct ordering ordering)
{
    command_begin(command, function, ordering.event ? OP_EVENT_RECORD : OP_OTHER, ordering);
}

cl_int wrap_clEnqueueMarker(cl_command_queue queue, cl_event *event)
{
    struct command command;
    begin_marker(&command, ID_clEnqueueMarker, (struct ordering){queue, false, 0, NULL, event});
    return command_end_plain(&command, driver()->clEnqueueMarker(queue, event));
}

cl_int wrap_clEnqueueWaitForEvents(cl_command_queue queue, cl_uint wait_count,
                                   const cl_event *wait_list)
{
    struct command command;
    begin_marker(&command, ID_clEnqueueWaitForEvents,
                 (struct ordering){queue, false, wait_count, wait_list, NULL});
    return command_end_plain(&command,
                             driver()->clEnqueueWaitForEvents(queue, wait_count, wait_list));
}

cl_int wrap_clEnqueueMarkerWithWaitList(cl_command_queue queue, ORDERING_PARAMETERS)
{
    struct command command;
    begin_marker(&command, ID_clEnqueueMarkerWithWaitList, ORDERING(false));
    return command_end_plain(
        &command, driver()->clEnqueueMarkerWithWaitList(queue, wait_count, wait_list, event));
}

cl_int wrap_clEnqueueBarrierWithWaitList(cl_command_queue queue, ORDERING_PARAMETERS)
{
    struct command command;
    begin_marker(&command, ID_clEnqueueBarrierWithWaitList, ORDERING(false));
    return command_end_plain(
        &command, driver()->clEnqueueBarrierWithWaitList(queue, wait_count, wait_list, event));
}
