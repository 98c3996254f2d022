/* Mapping and unmapping. On a device with memory of its own, a map downloads and the unmap of a
 * writable map uploads. Nothing moves on a device that shares the host's memory, nor for a buffer
 * that the device has never used: mapping one of those is how a program gets pinned memory. */
#include "shim/opencl/commands.h"
#include "shim/recording/recorder.h"

static bool has_device_copy(cl_command_queue queue, cl_mem memory)
{
    struct queue_facts queue_facts;
    struct memory_facts facts;
    if (!queue_recall(queue, &queue_facts) || !queue_facts.device ||
        queue_facts.device->shares_host_memory || !memory_recall(memory, &facts))
        return false;
    return facts.is_used_by_device ||
           !(facts.flags & (CL_MEM_ALLOC_HOST_PTR | CL_MEM_USE_HOST_PTR));
}

/* One that moves nothing may still wait for the queue. */
static enum operation map_operation(cl_command_queue queue, cl_mem memory, cl_bool blocks,
                                    cl_map_flags flags)
{
    if (!(flags & CL_MAP_WRITE_INVALIDATE_REGION) && has_device_copy(queue, memory))
        return OP_COPY;
    return blocks ? OP_WAIT_STREAM : OP_OTHER;
}

/* `offset` is ABSENT for an image. */
static void describe_map(struct command *command, cl_mem memory, cl_map_flags flags, void *host,
                         int64_t offset, int64_t bytes)
{
    struct memory_facts facts = {.address = ABSENT};
    memory_recall(memory, &facts);
    struct mapping mapping = {
        .memory = memory,
        .start = (uintptr_t)host,
        .bytes = bytes,
        .device_address = offset == ABSENT ? ABSENT : address_at(facts.address, (size_t)offset),
        .is_pinned = !(facts.flags & CL_MEM_USE_HOST_PTR),
        .is_written = flags != CL_MAP_READ};
    mapping_add(&mapping);
    if (!command->call.is_recorded || command->call.row.operation != OP_COPY)
        return;
    describe_transfer(&command->call.row, &command->work, DIRECTION_DOWNLOAD, host,
                      mapping.device_address, bytes);
    if (command->ordering.is_blocking && offset != ABSENT)
        hash_content(&command->call, host);
}

void *wrap_clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                              cl_map_flags flags, size_t offset, size_t bytes, ORDERING_PARAMETERS,
                              cl_int *status_out)
{
    cl_int status;
    struct command command;
    command_begin(&command, ID_clEnqueueMapBuffer, map_operation(queue, buffer, blocks, flags),
                  ORDERING(blocks));
    void *host = driver()->clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, bytes,
                                              wait_count, wait_list, command.event, &status);
    command_stop(&command, status);
    if (status == CL_SUCCESS && is_recording)
        describe_map(&command, buffer, flags, host, (int64_t)offset, (int64_t)bytes);
    if (status == CL_SUCCESS && !blocks)
        note_queued_write(host, bytes);
    pass_status(command_end(&command, status), status_out);
    return host;
}

void *wrap_clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocks,
                             cl_map_flags flags, const size_t *origin, const size_t *region,
                             size_t *row_pitch, size_t *slice_pitch, ORDERING_PARAMETERS,
                             cl_int *status_out)
{
    cl_int status;
    struct command command;
    command_begin(&command, ID_clEnqueueMapImage, map_operation(queue, image, blocks, flags),
                  ORDERING(blocks));
    void *host =
        driver()->clEnqueueMapImage(queue, image, blocks, flags, origin, region, row_pitch,
                                    slice_pitch, wait_count, wait_list, command.event, &status);
    command_stop(&command, status);
    if (status == CL_SUCCESS && is_recording)
        describe_map(&command, image, flags, host, ABSENT, region_bytes(image, region));
    if (status == CL_SUCCESS && !blocks)
        note_queued_write(host, region_span_bytes(image, NULL, region, row_pitch ? *row_pitch : 0,
                                                  slice_pitch ? *slice_pitch : 0));
    pass_status(command_end(&command, status), status_out);
    return host;
}

/* The upload has no hash: the memory may be gone by the time that the driver has accepted it. */
cl_int wrap_clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem memory, void *host,
                                    ORDERING_PARAMETERS)
{
    struct mapping mapping;
    bool uploads = mapping_recall(memory, host, &mapping) && mapping.is_written &&
                   has_device_copy(queue, memory);
    struct command command;
    command_begin(&command, ID_clEnqueueUnmapMemObject, uploads ? OP_COPY : OP_OTHER,
                  ORDERING(false));
    cl_int status = driver()->clEnqueueUnmapMemObject(queue, memory, host, wait_count, wait_list,
                                                      command.event);
    if (command_stop(&command, status) && uploads)
        describe_transfer(&command.call.row, &command.work, DIRECTION_UPLOAD, host,
                          mapping.device_address, mapping.bytes);
    if (status == CL_SUCCESS)
        mapping_remove(memory, host);
    return command_end(&command, status);
}

/* The rest move whatever happens to be in the wrong place, which the recorder cannot know. */

cl_int wrap_clEnqueueSVMMap(cl_command_queue queue, cl_bool blocks, cl_map_flags flags,
                            void *address, size_t bytes, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueSVMMap, blocks ? OP_WAIT_STREAM : OP_OTHER,
                  ORDERING(blocks));
    return command_end_plain(&command,
                             driver()->clEnqueueSVMMap(queue, blocks, flags, address, bytes,
                                                       wait_count, wait_list, event));
}

cl_int wrap_clEnqueueSVMUnmap(cl_command_queue queue, void *address, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueSVMUnmap, OP_OTHER, ORDERING(false));
    return command_end_plain(
        &command, driver()->clEnqueueSVMUnmap(queue, address, wait_count, wait_list, event));
}

cl_int wrap_clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                                       cl_mem_migration_flags flags, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueMigrateMemObjects, OP_OTHER, ORDERING(false));
    return command_end_plain(&command,
                             driver()->clEnqueueMigrateMemObjects(queue, count, objects, flags,
                                                                  wait_count, wait_list, event));
}

cl_int wrap_clEnqueueSVMMigrateMem(cl_command_queue queue, cl_uint count, const void **addresses,
                                   const size_t *sizes, cl_mem_migration_flags flags,
                                   ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueSVMMigrateMem, OP_OTHER, ORDERING(false));
    return command_end_plain(&command,
                             driver()->clEnqueueSVMMigrateMem(queue, count, addresses, sizes, flags,
                                                              wait_count, wait_list, event));
}
