#include "shim/opencl/commands.h"

#include <errno.h>
#include <string.h>

#include "shim/base/clock.h"
#include "shim/hashing/content.h"
#include "shim/opencl/pending.h"
#include "shim/process/settings.h"
#include "shim/recording/recorder.h"

void queue_register(cl_command_queue queue, struct queue_facts *facts)
{
    cl_device_id device;
    cl_command_queue_properties properties;
    facts->stream_id = new_stream_id();
    facts->device =
        ASK(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, &device) ? device_of(device) : NULL;
    if (!ASK(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, &facts->context))
        facts->context = NULL;
    facts->is_out_of_order = ASK(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, &properties) &&
                             properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    queue_remember(queue, facts);
}

void queue_facts_of(cl_command_queue queue, struct queue_facts *facts)
{
    if (queue_recall(queue, facts))
        return;
    *facts = (struct queue_facts){0};
    queue_register(queue, facts);
}

static bool has_work(const struct command *command)
{
    int64_t operation = command->call.row.operation;
    return operation == OP_LAUNCH || operation == OP_COPY || operation == OP_MEMSET;
}

void command_begin(struct command *command, enum function_id function, enum operation operation,
                   struct ordering ordering)
{
    command->ordering = ordering;
    command->event = ordering.event;
    command->own_event = NULL;
    memset(&command->work, 0xff, sizeof command->work);
    command->call = call_begin(function, operation, ordering.is_blocking);
    if (!ordering.event && command->call.is_recorded && has_work(command))
        command->event = &command->own_event;
}

bool command_stop(struct command *command, cl_int status)
{
    if (!call_stop(&command->call, status) || !command->call.is_recorded)
        return false;
    queue_facts_of(command->ordering.queue, &command->facts);
    return true;
}

/* A queue that runs in order needs no event to wait for its own commands. After a blocking command
 * the events are not asked: another thread may have completed and freed them meanwhile. */
static void record_wait_list(struct command *command)
{
    const struct ordering *ordering = &command->ordering;
    for (cl_uint i = 0; i < ordering->wait_count; i++) {
        cl_event event = ordering->wait_list[i];
        cl_command_queue queue;
        if (ordering->is_blocking || command->facts.is_out_of_order ||
            !ASK(clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE, &queue) || queue != ordering->queue)
            call_record_extra(&command->call, ID_WAIT_LIST, OP_STREAM_WAIT_EVENT,
                              command->call.row.start_ns, command->facts.stream_id, event);
    }
}

static void await_work(struct command *command)
{
    const struct call_row *call = &command->call.row;
    struct device *device = command->facts.device;
    command->work.correlation_id = call->correlation_id;
    command->work.operation = call->operation;
    command->work.stream_id = command->facts.stream_id;
    command->work.device_id = device ? device->id : ABSENT;
    if (command->ordering.event)
        driver()->clRetainEvent(*command->event);
    int64_t hashing_ns = call->recorder_ns == ABSENT ? 0 : call->recorder_ns;
    pending_add(&(struct pending){
        .event = *command->event,
        .context = command->facts.context,
        .device = device,
        .call_start_ns = call->start_ns,
        .call_end_ns = call->start_ns + call->duration_ns - hashing_ns,
        .stack_id = call->stack_id,
        /* A blocking write may return as soon as the driver has a copy of the data. */
        .ended_in_call =
            command->ordering.is_blocking && command->work.direction == DIRECTION_DOWNLOAD,
        .work = command->work});
}

static void record_command(struct command *command)
{
    struct call_row *call = &command->call.row;
    const cl_event *event = command->ordering.event;
    record_wait_list(command);
    if (!has_work(command))
        call->stream_id = command->facts.stream_id;
    if (call->operation == OP_EVENT_RECORD)
        call->event_id = (intptr_t)*event;
    call_record(&command->call);
    if (event && call->operation != OP_EVENT_RECORD)
        call_record_extra(&command->call, ID_EVENT, OP_EVENT_RECORD,
                          call->start_ns + call->duration_ns, command->facts.stream_id, *event);
    if (has_work(command))
        await_work(command);
    if (is_exiting && command->ordering.is_blocking)
        pending_poll();
}

cl_int command_end(struct command *command, cl_int status)
{
    struct call *call = &command->call;
    if (!command->ordering.is_blocking && has_work(command) && call->row.operation != OP_LAUNCH)
        call->row.flags |= CALL_ASYNC;
    if (status == CL_SUCCESS && call->is_recorded) {
        record_command(command);
    } else {
        call_record(call);
        /* A blocking command can fail after it has been given an event. */
        if (command->own_event)
            driver()->clReleaseEvent(command->own_event);
    }
    errno = call->driver_errno;
    return status;
}

cl_int command_end_plain(struct command *command, cl_int status)
{
    command_stop(command, status);
    return command_end(command, status);
}

int64_t region_bytes(cl_mem image, const size_t region[3])
{
    size_t element_bytes = 1;
    if (image && !ASK(clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE, &element_bytes))
        return ABSENT;
    return (int64_t)(element_bytes * region[0] * region[1] * region[2]);
}

size_t region_span_bytes(cl_mem image, const size_t *origin, const size_t region[3],
                         size_t row_pitch, size_t slice_pitch)
{
    const size_t none[3] = {0};
    origin = origin ? origin : none;
    /* In an array of 1D images, each row is a slice. */
    size_t slices = image && slice_pitch && region[2] == 1 ? region[1] : region[2];
    row_pitch = row_pitch ? row_pitch : (size_t)region_bytes(image, (size_t[]){region[0], 1, 1});
    slice_pitch = slice_pitch ? slice_pitch : row_pitch * region[1];
    return origin[0] + origin[1] * row_pitch + (origin[2] + slices) * slice_pitch;
}

void describe_transfer(struct call_row *call, struct work_row *work, enum direction direction,
                       const void *host, int64_t device_address, int64_t bytes)
{
    bool is_upload = direction == DIRECTION_UPLOAD;
    enum memory_kind host_kind = is_pinned(host) ? MEMORY_PINNED : MEMORY_PAGEABLE;
    call->source_address = is_upload ? (intptr_t)host : device_address;
    call->address = is_upload ? device_address : (intptr_t)host;
    call->bytes = work->bytes = bytes;
    work->direction = direction;
    work->source_kind = is_upload ? host_kind : MEMORY_DEVICE;
    work->destination_kind = is_upload ? MEMORY_DEVICE : host_kind;
}

void hash_content(struct call *call, const void *host)
{
    struct call_row *row = &call->row;
    if (settings.hashing == GPUPROF__HASHING__HASHING_OFF || row->bytes < CONTENT_MIN_BYTES)
        return;
    call_take_stack(call);
    content_hash_copy(row, host, row->source_address == (intptr_t)host);
    row->recorder_ns = now_ns() - row->start_ns - row->duration_ns;
    row->duration_ns += row->recorder_ns;
}
