/* Making and releasing buffers, images and shared virtual memory. */
#include <errno.h>
#include <string.h>

#include "shim/opencl/commands.h"
#include "shim/opencl/pending.h"
#include "shim/queues/threads.h"
#include "shim/recording/recorder.h"

static struct memory_facts learn_about(cl_mem memory, cl_mem_flags flags)
{
    size_t bytes = 0, offset = 0;
    cl_mem parent = NULL;
    (void)ASK(clGetMemObjectInfo, memory, CL_MEM_SIZE, &bytes);
    (void)ASK(clGetMemObjectInfo, memory, CL_MEM_ASSOCIATED_MEMOBJECT, &parent);
    (void)ASK(clGetMemObjectInfo, memory, CL_MEM_OFFSET, &offset);
    struct memory_facts facts = {.address = parent ? address_at(memory_use(parent), offset)
                                                   : memory_new_address((int64_t)bytes),
                                 .bytes = (int64_t)bytes,
                                 .flags = flags,
                                 .is_view = parent != NULL,
                                 .is_used_by_device = parent != NULL,
                                 .references = 1};
    memory_remember(memory, &facts);
    return facts;
}

/* CL_MEM_COPY_HOST_PTR makes an upload that has no event. It gets the call's time, and a row of its
 * own after one for the allocation. */
static void record_first_upload(struct call *call, cl_context context, const void *host,
                                bool is_dense)
{
    struct call allocation = *call;
    allocation.row.duration_ns = 0;
    call_record(&allocation);
    const struct device *device = device_of_context(context);
    struct work_row work;
    memset(&work, 0xff, sizeof work);
    work.operation = call->row.operation = OP_COPY;
    work.start_ns = call->row.start_ns;
    work.duration_ns = call->row.duration_ns;
    work.device_id = device ? device->id : ABSENT;
    work.stream_id = device ? device->creation_stream_id : ABSENT;
    describe_transfer(&call->row, &work, DIRECTION_UPLOAD, host, call->row.address,
                      call->row.bytes);
    if (is_dense)
        hash_content(call, host);
    call->row.stack_id = allocation.row.stack_id;
    call_record(call);
    work.correlation_id = call->row.correlation_id;
    if (!try_record_work(&work))
        losses.device_work++;
    errno = call->driver_errno;
}

struct creation {
    struct call call;
    cl_context context;
    cl_mem_flags flags;
    const void *host;
    bool is_buffer;
    cl_int status;
};

static struct creation begin_creation(enum function_id function, cl_context context,
                                      cl_mem_flags flags, const void *host)
{
    enum operation operation =
        flags & CL_MEM_ALLOC_HOST_PTR ? OP_ALLOCATE_PINNED : OP_ALLOCATE_DEVICE;
    bool is_buffer = function == ID_clCreateBuffer || function == ID_clCreateBufferWithProperties;
    return (struct creation){
        call_begin(function, operation, false), context, flags, host, is_buffer, CL_SUCCESS};
}

static cl_mem end_creation(struct creation *creation, cl_mem memory, cl_int *status_out)
{
    struct call *call = &creation->call;
    pass_status(creation->status, status_out);
    if (!call_stop(call, creation->status) || !is_recording) {
        call_record(call);
        return memory;
    }
    struct memory_facts facts = learn_about(memory, creation->flags);
    call->row.address = facts.address;
    call->row.bytes = facts.bytes;
    if (facts.is_view)
        call->row.operation = OP_OTHER;
    /* The driver moves such memory when it sees fit, or lets kernels read it where it is. */
    if (creation->flags & CL_MEM_USE_HOST_PTR) {
        call->row.flags |= CALL_MAPPED;
        note_queued_write(creation->host, (size_t)facts.bytes);
    }
    if (creation->flags & CL_MEM_COPY_HOST_PTR && call->is_recorded)
        record_first_upload(call, creation->context, creation->host, creation->is_buffer);
    else
        call_record(call);
    return memory;
}

cl_mem wrap_clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host,
                           cl_int *status_out)
{
    struct creation creation = begin_creation(ID_clCreateBuffer, context, flags, host);
    cl_mem memory = driver()->clCreateBuffer(context, flags, bytes, host, &creation.status);
    return end_creation(&creation, memory, status_out);
}

cl_mem wrap_clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties,
                                         cl_mem_flags flags, size_t bytes, void *host,
                                         cl_int *status_out)
{
    struct creation creation =
        begin_creation(ID_clCreateBufferWithProperties, context, flags, host);
    cl_mem memory = driver()->clCreateBufferWithProperties(context, properties, flags, bytes, host,
                                                           &creation.status);
    return end_creation(&creation, memory, status_out);
}

cl_mem wrap_clCreateSubBuffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                              const void *region, cl_int *status_out)
{
    struct creation creation = begin_creation(ID_clCreateSubBuffer, NULL, 0, NULL);
    cl_mem memory = driver()->clCreateSubBuffer(parent, flags, type, region, &creation.status);
    return end_creation(&creation, memory, status_out);
}

cl_mem wrap_clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                          const cl_image_desc *shape, void *host, cl_int *status_out)
{
    struct creation creation = begin_creation(ID_clCreateImage, context, flags, host);
    cl_mem memory = driver()->clCreateImage(context, flags, format, shape, host, &creation.status);
    return end_creation(&creation, memory, status_out);
}

cl_mem wrap_clCreateImageWithProperties(cl_context context, const cl_mem_properties *properties,
                                        cl_mem_flags flags, const cl_image_format *format,
                                        const cl_image_desc *shape, void *host, cl_int *status_out)
{
    struct creation creation = begin_creation(ID_clCreateImageWithProperties, context, flags, host);
    cl_mem memory = driver()->clCreateImageWithProperties(context, properties, flags, format, shape,
                                                          host, &creation.status);
    return end_creation(&creation, memory, status_out);
}

cl_mem wrap_clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                            size_t width, size_t height, size_t row_pitch, void *host,
                            cl_int *status_out)
{
    struct creation creation = begin_creation(ID_clCreateImage2D, context, flags, host);
    cl_mem memory = driver()->clCreateImage2D(context, flags, format, width, height, row_pitch,
                                              host, &creation.status);
    return end_creation(&creation, memory, status_out);
}

cl_mem wrap_clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                            size_t width, size_t height, size_t depth, size_t row_pitch,
                            size_t slice_pitch, void *host, cl_int *status_out)
{
    struct creation creation = begin_creation(ID_clCreateImage3D, context, flags, host);
    cl_mem memory = driver()->clCreateImage3D(context, flags, format, width, height, depth,
                                              row_pitch, slice_pitch, host, &creation.status);
    return end_creation(&creation, memory, status_out);
}

cl_int wrap_clRetainMemObject(cl_mem memory)
{
    cl_int status = driver()->clRetainMemObject(memory);
    if (status == CL_SUCCESS)
        memory_retain(memory);
    return call_record_if_failed(ID_clRetainMemObject, status);
}

/* The object is forgotten first: once it is gone, another thread may be given its handle. */
cl_int wrap_clReleaseMemObject(cl_mem memory)
{
    struct memory_facts facts;
    if (!memory_release(memory, &facts) || facts.is_view)
        return call_record_if_failed(ID_clReleaseMemObject, driver()->clReleaseMemObject(memory));
    bool is_on_host = facts.flags & CL_MEM_ALLOC_HOST_PTR;
    struct call call =
        call_begin(ID_clReleaseMemObject, is_on_host ? OP_FREE_PINNED : OP_FREE_DEVICE, false);
    call.row.address = facts.address;
    call.row.flags = CALL_ASYNC; /* unlike cudaFree, it does not wait for the device */
    return call_end(&call, driver()->clReleaseMemObject(memory));
}

cl_int wrap_clGetMemObjectInfo(cl_mem memory, cl_mem_info question, size_t capacity, void *answer,
                               size_t *answer_bytes)
{
    cl_context context;
    if (question == CL_MEM_REFERENCE_COUNT &&
        ASK(clGetMemObjectInfo, memory, CL_MEM_CONTEXT, &context))
        pending_collect(context);
    return call_record_if_failed(
        ID_clGetMemObjectInfo,
        driver()->clGetMemObjectInfo(memory, question, capacity, answer, answer_bytes));
}

void *wrap_clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t bytes, cl_uint alignment)
{
    struct call call = call_begin(ID_clSVMAlloc, OP_ALLOCATE_MANAGED, false);
    void *address = driver()->clSVMAlloc(context, flags, bytes, alignment);
    if (address)
        note_queued_write(address, bytes);
    call.row.address = address ? (intptr_t)address : ABSENT;
    call.row.bytes = (int64_t)bytes;
    call.row.flags = address ? 0 : CALL_FAILED; /* it gives no code */
    call_end(&call, CL_SUCCESS);
    return address;
}

void wrap_clSVMFree(cl_context context, void *address)
{
    struct call call = call_begin(ID_clSVMFree, OP_FREE_DEVICE, false);
    driver()->clSVMFree(context, address);
    call.row.address = (intptr_t)address;
    call.row.flags = CALL_ASYNC;
    call_end(&call, CL_SUCCESS);
}

typedef void svm_releaser(cl_command_queue queue, cl_uint count, void **addresses, void *data);

/* A row for each block. Where the program gives a function, that decides what is freed. */
cl_int wrap_clEnqueueSVMFree(cl_command_queue queue, cl_uint count, void **addresses,
                             svm_releaser *release, void *data, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueSVMFree, release ? OP_OTHER : OP_FREE_DEVICE,
                  ORDERING(false));
    struct call_row *row = &command.call.row;
    row->flags = CALL_ASYNC;
    cl_int status = driver()->clEnqueueSVMFree(queue, count, addresses, release, data, wait_count,
                                               wait_list, event);
    cl_uint freed = command_stop(&command, status) && !release ? count : 0;
    if (freed)
        row->address = (intptr_t)addresses[0];
    command_end(&command, status);
    row->start_ns += row->duration_ns;
    row->duration_ns = 0;
    for (cl_uint i = 1; i < freed; i++) {
        row->address = (intptr_t)addresses[i];
        call_record(&command.call);
    }
    return status;
}
