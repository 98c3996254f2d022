/* Reads, writes, copies and fills. */
#include "shim/opencl/commands.h"

/* A rectangle's or an image's place in its object is not an address range, so only linear copies
 * have a device address. */
static void describe_linear_read(struct command *command, cl_mem buffer, size_t offset,
                                 size_t bytes, const void *host)
{
    describe_transfer(&command->call.row, &command->work, DIRECTION_DOWNLOAD, host,
                      address_at(memory_use(buffer), offset), (int64_t)bytes);
    if (command->ordering.is_blocking)
        hash_content(&command->call, host);
}

/* A write that does not block moves what its memory holds later. That is what it holds now, unless
 * something that the write waits for may fill it. */
static void describe_linear_write(struct command *command, cl_mem buffer, size_t offset,
                                  size_t bytes, const void *host)
{
    describe_transfer(&command->call.row, &command->work, DIRECTION_UPLOAD, host,
                      address_at(memory_use(buffer), offset), (int64_t)bytes);
    if (command->ordering.is_blocking ||
        (!command->ordering.wait_count && !may_change_later(host, bytes)))
        hash_content(&command->call, host);
}

static void describe_region(struct command *command, enum direction direction, cl_mem memory,
                            const void *host, int64_t bytes)
{
    memory_use(memory);
    describe_transfer(&command->call.row, &command->work, direction, host, ABSENT, bytes);
}

static void describe_device_copy(struct command *command, int64_t source, int64_t destination,
                                 int64_t bytes)
{
    command->call.row.source_address = source;
    command->call.row.address = destination;
    command->call.row.bytes = command->work.bytes = bytes;
    command->work.direction = DIRECTION_ON_DEVICE;
    command->work.source_kind = command->work.destination_kind = MEMORY_DEVICE;
}

static void describe_region_copy(struct command *command, cl_mem source, cl_mem destination,
                                 int64_t bytes)
{
    memory_use(source);
    memory_use(destination);
    describe_device_copy(command, ABSENT, ABSENT, bytes);
}

static void describe_fill(struct command *command, int64_t address, int64_t bytes,
                          enum memory_kind kind)
{
    command->call.row.address = address;
    command->call.row.bytes = command->work.bytes = bytes;
    command->work.destination_kind = kind;
}

cl_int wrap_clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                size_t offset, size_t bytes, void *host, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueReadBuffer, OP_COPY, ORDERING(blocks));
    cl_int status = driver()->clEnqueueReadBuffer(queue, buffer, blocks, offset, bytes, host,
                                                  wait_count, wait_list, command.event);
    if (command_stop(&command, status))
        describe_linear_read(&command, buffer, offset, bytes, host);
    if (status == CL_SUCCESS && !blocks)
        note_queued_write(host, bytes);
    return command_end(&command, status);
}

cl_int wrap_clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                 size_t offset, size_t bytes, const void *host, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueWriteBuffer, OP_COPY, ORDERING(blocks));
    cl_int status = driver()->clEnqueueWriteBuffer(queue, buffer, blocks, offset, bytes, host,
                                                   wait_count, wait_list, command.event);
    if (command_stop(&command, status))
        describe_linear_write(&command, buffer, offset, bytes, host);
    return command_end(&command, status);
}

cl_int wrap_clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                    const size_t *origin, const size_t *host_origin,
                                    const size_t *region, size_t row_pitch, size_t slice_pitch,
                                    size_t host_row_pitch, size_t host_slice_pitch, void *host,
                                    ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueReadBufferRect, OP_COPY, ORDERING(blocks));
    cl_int status = driver()->clEnqueueReadBufferRect(
        queue, buffer, blocks, origin, host_origin, region, row_pitch, slice_pitch, host_row_pitch,
        host_slice_pitch, host, wait_count, wait_list, command.event);
    if (command_stop(&command, status))
        describe_region(&command, DIRECTION_DOWNLOAD, buffer, host, region_bytes(NULL, region));
    if (status == CL_SUCCESS && !blocks)
        note_queued_write(
            host, region_span_bytes(NULL, host_origin, region, host_row_pitch, host_slice_pitch));
    return command_end(&command, status);
}

cl_int wrap_clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                     const size_t *origin, const size_t *host_origin,
                                     const size_t *region, size_t row_pitch, size_t slice_pitch,
                                     size_t host_row_pitch, size_t host_slice_pitch,
                                     const void *host, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueWriteBufferRect, OP_COPY, ORDERING(blocks));
    cl_int status = driver()->clEnqueueWriteBufferRect(
        queue, buffer, blocks, origin, host_origin, region, row_pitch, slice_pitch, host_row_pitch,
        host_slice_pitch, host, wait_count, wait_list, command.event);
    if (command_stop(&command, status))
        describe_region(&command, DIRECTION_UPLOAD, buffer, host, region_bytes(NULL, region));
    return command_end(&command, status);
}

cl_int wrap_clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocks,
                               const size_t *origin, const size_t *region, size_t row_pitch,
                               size_t slice_pitch, void *host, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueReadImage, OP_COPY, ORDERING(blocks));
    cl_int status =
        driver()->clEnqueueReadImage(queue, image, blocks, origin, region, row_pitch, slice_pitch,
                                     host, wait_count, wait_list, command.event);
    if (command_stop(&command, status))
        describe_region(&command, DIRECTION_DOWNLOAD, image, host, region_bytes(image, region));
    if (status == CL_SUCCESS && !blocks)
        note_queued_write(host, region_span_bytes(image, NULL, region, row_pitch, slice_pitch));
    return command_end(&command, status);
}

cl_int wrap_clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocks,
                                const size_t *origin, const size_t *region, size_t row_pitch,
                                size_t slice_pitch, const void *host, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueWriteImage, OP_COPY, ORDERING(blocks));
    cl_int status =
        driver()->clEnqueueWriteImage(queue, image, blocks, origin, region, row_pitch, slice_pitch,
                                      host, wait_count, wait_list, command.event);
    if (command_stop(&command, status))
        describe_region(&command, DIRECTION_UPLOAD, image, host, region_bytes(image, region));
    return command_end(&command, status);
}

cl_int wrap_clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                                size_t to_offset, size_t bytes, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueCopyBuffer, OP_COPY, ORDERING(false));
    cl_int status = driver()->clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, bytes,
                                                  wait_count, wait_list, command.event);
    if (command_stop(&command, status))
        describe_device_copy(&command, address_at(memory_use(from), from_offset),
                             address_at(memory_use(to), to_offset), (int64_t)bytes);
    return command_end(&command, status);
}

cl_int wrap_clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to,
                                    const size_t *from_origin, const size_t *to_origin,
                                    const size_t *region, size_t from_row_pitch,
                                    size_t from_slice_pitch, size_t to_row_pitch,
                                    size_t to_slice_pitch, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueCopyBufferRect, OP_COPY, ORDERING(false));
    cl_int status = driver()->clEnqueueCopyBufferRect(
        queue, from, to, from_origin, to_origin, region, from_row_pitch, from_slice_pitch,
        to_row_pitch, to_slice_pitch, wait_count, wait_list, command.event);
    if (command_stop(&command, status))
        describe_region_copy(&command, from, to, region_bytes(NULL, region));
    return command_end(&command, status);
}

cl_int wrap_clEnqueueCopyImage(cl_command_queue queue, cl_mem from, cl_mem to,
                               const size_t *from_origin, const size_t *to_origin,
                               const size_t *region, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueCopyImage, OP_COPY, ORDERING(false));
    cl_int status = driver()->clEnqueueCopyImage(queue, from, to, from_origin, to_origin, region,
                                                 wait_count, wait_list, command.event);
    if (command_stop(&command, status))
        describe_region_copy(&command, from, to, region_bytes(from, region));
    return command_end(&command, status);
}

cl_int wrap_clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                       const size_t *origin, const size_t *region, size_t offset,
                                       ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueCopyImageToBuffer, OP_COPY, ORDERING(false));
    cl_int status = driver()->clEnqueueCopyImageToBuffer(
        queue, image, buffer, origin, region, offset, wait_count, wait_list, command.event);
    if (command_stop(&command, status))
        describe_region_copy(&command, image, buffer, region_bytes(image, region));
    return command_end(&command, status);
}

cl_int wrap_clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image,
                                       size_t offset, const size_t *origin, const size_t *region,
                                       ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueCopyBufferToImage, OP_COPY, ORDERING(false));
    cl_int status = driver()->clEnqueueCopyBufferToImage(
        queue, buffer, image, offset, origin, region, wait_count, wait_list, command.event);
    if (command_stop(&command, status))
        describe_region_copy(&command, buffer, image, region_bytes(image, region));
    return command_end(&command, status);
}

cl_int wrap_clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                                size_t pattern_bytes, size_t offset, size_t bytes,
                                ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueFillBuffer, OP_MEMSET, ORDERING(false));
    cl_int status = driver()->clEnqueueFillBuffer(queue, buffer, pattern, pattern_bytes, offset,
                                                  bytes, wait_count, wait_list, command.event);
    if (command_stop(&command, status))
        describe_fill(&command, address_at(memory_use(buffer), offset), (int64_t)bytes,
                      MEMORY_DEVICE);
    return command_end(&command, status);
}

cl_int wrap_clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *colour,
                               const size_t *origin, const size_t *region, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueFillImage, OP_MEMSET, ORDERING(false));
    cl_int status = driver()->clEnqueueFillImage(queue, image, colour, origin, region, wait_count,
                                                 wait_list, command.event);
    if (command_stop(&command, status)) {
        memory_use(image);
        describe_fill(&command, ABSENT, region_bytes(image, region), MEMORY_DEVICE);
    }
    return command_end(&command, status);
}

/* Where shared virtual memory lies at the moment is the driver's secret, so there is no direction.
 */
cl_int wrap_clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocks, void *to, const void *from,
                               size_t bytes, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueSVMMemcpy, OP_COPY, ORDERING(blocks));
    cl_int status = driver()->clEnqueueSVMMemcpy(queue, blocks, to, from, bytes, wait_count,
                                                 wait_list, command.event);
    if (command_stop(&command, status)) {
        command.call.row.source_address = (intptr_t)from;
        describe_fill(&command, (intptr_t)to, (int64_t)bytes, MEMORY_MANAGED);
    }
    if (status == CL_SUCCESS && !blocks)
        note_queued_write(to, bytes);
    return command_end(&command, status);
}

cl_int wrap_clEnqueueSVMMemFill(cl_command_queue queue, void *address, const void *pattern,
                                size_t pattern_bytes, size_t bytes, ORDERING_PARAMETERS)
{
    struct command command;
    command_begin(&command, ID_clEnqueueSVMMemFill, OP_MEMSET, ORDERING(false));
    cl_int status = driver()->clEnqueueSVMMemFill(queue, address, pattern, pattern_bytes, bytes,
                                                  wait_count, wait_list, command.event);
    if (command_stop(&command, status))
        describe_fill(&command, (intptr_t)address, (int64_t)bytes, MEMORY_MANAGED);
    if (status == CL_SUCCESS)
        note_queued_write(address, bytes);
    return command_end(&command, status);
}
