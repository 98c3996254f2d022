/* Kernel launches. */
#include <stdlib.h>
#include <string.h>

#include "shim/opencl/commands.h"
#include "shim/queues/definitions.h"

enum { USUAL_NAME_BYTES = 256 };

cl_int wrap_clSetKernelArg(cl_kernel kernel, cl_uint index, size_t bytes, const void *value)
{
    cl_int status = driver()->clSetKernelArg(kernel, index, bytes, value);
    if (status == CL_SUCCESS && value && bytes == sizeof(cl_mem)) {
        cl_mem memory;
        memcpy(&memory, value, bytes);
        memory_use(memory);
    }
    return call_record_if_failed(ID_clSetKernelArg, status);
}

cl_int wrap_clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index, const void *address)
{
    /* Some devices share all memory. How far the kernel reaches from there is not known. */
    if (address && !is_written_later(address, 1))
        note_queued_write(NULL, SIZE_MAX);
    return call_record_if_failed(ID_clSetKernelArgSVMPointer,
                                 driver()->clSetKernelArgSVMPointer(kernel, index, address));
}

cl_int wrap_clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info name, size_t bytes,
                                const void *value)
{
    return call_record_if_failed(ID_clSetKernelExecInfo,
                                 driver()->clSetKernelExecInfo(kernel, name, bytes, value));
}

/* A host function in the queue, which may write to any of the host's memory. */
cl_int wrap_clEnqueueNativeKernel(cl_command_queue queue, void (*function)(void *), void *arguments,
                                  size_t bytes, cl_uint memory_count, const cl_mem *memories,
                                  const void **places, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueNativeKernel, OP_OTHER, ORDERING(false));
    note_queued_write(NULL, SIZE_MAX);
    return command_end_plain(
        &command, driver()->clEnqueueNativeKernel(queue, function, arguments, bytes, memory_count,
                                                  memories, places, wait_count, wait_list, event));
}

/* Asked at every launch: a handle may belong to another kernel by the next. */
static int64_t kernel_name_id(cl_kernel kernel)
{
    char usual[USUAL_NAME_BYTES];
    size_t bytes;
    if (driver()->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &bytes) != CL_SUCCESS)
        return ABSENT;
    char *name = bytes <= sizeof usual ? usual : malloc(bytes);
    int64_t id = ABSENT;
    if (name &&
        driver()->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, bytes, name, NULL) == CL_SUCCESS)
        id = define_string(name);
    if (name != usual)
        free(name);
    return id;
}

static bool ask_about_groups(const struct command *command, cl_kernel kernel,
                             cl_kernel_work_group_info question, size_t capacity, void *answer)
{
    const struct device *device = command->facts.device;
    return device && driver()->clGetKernelWorkGroupInfo(kernel, device->handle, question, capacity,
                                                        answer, NULL) == CL_SUCCESS;
}

/* Where the program leaves the work-group size to the driver, the grid counts work-items. */
static void describe_launch(struct command *command, cl_kernel kernel, cl_uint dimensions,
                            const size_t *global_size, const size_t *group_size)
{
    struct work_row *work = &command->work;
    int64_t *grid[] = {&work->grid_x, &work->grid_y, &work->grid_z};
    int64_t *block[] = {&work->block_x, &work->block_y, &work->block_z};
    for (cl_uint axis = 0; axis < 3 && global_size; axis++) {
        size_t items = axis < dimensions ? global_size[axis] : 1;
        size_t group = axis < dimensions && group_size && group_size[axis] ? group_size[axis] : 1;
        *grid[axis] = (int64_t)((items + group - 1) / group);
        *block[axis] = group_size ? (int64_t)group : ABSENT;
    }
    work->name_id = kernel_name_id(kernel);
    cl_ulong local_bytes;
    if (ask_about_groups(command, kernel, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes,
                         &local_bytes))
        work->shared_bytes = (int64_t)local_bytes;
}

cl_int wrap_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                   const size_t *offset, const size_t *global_size,
                                   const size_t *group_size, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueNDRangeKernel, OP_LAUNCH, ORDERING(false));
    cl_int status =
        driver()->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global_size, group_size,
                                         wait_count, wait_list, command.event);
    if (command_stop(&command, status))
        describe_launch(&command, kernel, dimensions, global_size, group_size);
    return command_end(&command, status);
}

cl_int wrap_clEnqueueTask(cl_command_queue queue, cl_kernel kernel, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueTask, OP_LAUNCH, ORDERING(false));
    cl_int status = driver()->clEnqueueTask(queue, kernel, wait_count, wait_list, command.event);
    size_t one = 1;
    if (command_stop(&command, status))
        describe_launch(&command, kernel, 1, &one, &one);
    return command_end(&command, status);
}
