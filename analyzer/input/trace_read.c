#include "analyzer/input/trace_file.h"

#include <string.h>
#include <unistd.h>
#include <zstd_errors.h>

#include "analyzer/base/progress.h"
#include "analyzer/base/task.h"
#include "analyzer/input/trace_batch.h"
#include "analyzer/run/readings.h"
#include "proto/packet.h"
#include "proto/version.h"

enum {
    /* A file that does not start with a packet is a trace only if one follows this soon. */
    FIRST_PACKET_SEARCH_BYTES = 1 << 20,
    BYTES_BETWEEN_RESTS = 8 << 20,
    THROUGH_MARKER_BYTES = 15,
};

enum outcome { READ, UNREADABLE, REFUSED };

/* A packet, which is checked and decompressed while the one before it is read. */
struct unpacking {
    const uint8_t *data, *end; /* it starts at the first; the second is the file's */
    struct task_group task;
    ZSTD_DCtx *decompressor;

    enum packet_status status;
    ProtobufCBinaryData message, frame;
    size_t length; /* up to the next packet */
    byte_list plain;
    size_t room, plain_size; /* the latter may be one of zstd's errors */
    bool is_too_large;
};

struct reader {
    struct run *run;
    struct builder *builder;
    struct unpacking unpackings[2];
    struct correlations latest;
    struct allowance allowance;
    struct gaps recorder_losses;
};

static enum outcome refuse(const struct reader *reader, const char *cause)
{
    complain("%s: %s", reader->run->path, cause);
    return REFUSED;
}

static void decompress(struct unpacking *packet)
{
    ProtobufCBinaryData frame = packet->frame = batch_frame_in(packet->message);
    unsigned long long declared = ZSTD_getFrameContentSize(frame.data, frame.len);
    packet->is_too_large = declared > BATCH_MAX_BYTES && declared < ZSTD_CONTENTSIZE_ERROR;
    if (packet->is_too_large)
        return;
    packet->room = declared < BATCH_MAX_BYTES ? declared : frame.len ? BATCH_MAX_BYTES : 0;
    RESERVE(packet->plain, packet->room);
    packet->plain_size = ZSTD_decompressDCtx(packet->decompressor, packet->plain.items,
                                             packet->room, frame.data, frame.len);
    packet->is_too_large = packet->room == BATCH_MAX_BYTES &&
                           ZSTD_getErrorCode(packet->plain_size) == ZSTD_error_dstSize_tooSmall;
}

static void unpack(void *context)
{
    struct unpacking *packet = context;
    size_t size = (size_t)(packet->end - packet->data);
    packet->status = packet_check(packet->data, size, &packet->message);
    packet->length = packet->status == PACKET_INTACT
                         ? (size_t)(packet->message.data - packet->data) + packet->message.len
                         : packet_resynchronise(packet->data, size);
    if (packet->status == PACKET_INTACT)
        decompress(packet);
}

static enum outcome read_batch(struct reader *reader, const struct unpacking *packet)
{
    if (packet->is_too_large)
        return refuse(reader, "a batch would decompress to more than the limit of 32 MiB");
    size_t size = packet->plain_size;
    bool failed = ZSTD_isError(size);
    struct allowance *allowance = &reader->allowance;
    allowance->bytes -= (int64_t)(failed ? packet->room : size);
    struct batch_entry entry = {0};
    bool intact = !failed && batch_read(reader->builder, packet->plain.items, size, allowance,
                                        &entry, &reader->latest);
    entry.data = packet->frame.data;
    entry.size = packet->frame.len;
    entry.plain_size = size;
    if (entry.calls || entry.work)
        APPEND(builder_source(reader->builder)->entries) = entry;
    if (allowance->exceeded || allowance->bytes < 0)
        return refuse(reader, unpacks_too_far);
    const char *limit = builder_passed_limit(reader->builder);
    return limit ? refuse(reader, limit) : intact ? READ : UNREADABLE;
}

static void decode_entry(const struct batch_entry *entry, struct translator *translator,
                         byte_list *room)
{
    RESERVE(*room, entry->plain_size);
    if (ZSTD_decompress(room->items, entry->plain_size, entry->data, entry->size) !=
        entry->plain_size) {
        complain("a trace was overwritten while it was being read");
        _exit(2);
    }
    batch_translate(translator, room->items, entry->plain_size);
}

static void rest_file(void *file)
{
    file_bytes_rest(file);
}

static void close_file(void *file)
{
    file_bytes_close(file);
    free(file);
}

static const char *optional_text(struct run *run, ProtobufCBinaryData bytes)
{
    return bytes.len ? run_text(run, bytes.data, bytes.len) : NULL;
}

#define VALUE_OR(message, field, otherwise)                                                        \
    ((message)->has_##field ? (message)->field : (otherwise))
#define TIME_OF(message, field)                                                                    \
    ((message)->has_##field && is_plausible_time((message)->field) ? (message)->field : ABSENT)

static enum outcome read_header(struct reader *reader, const Gpuprof__Header *header)
{
    struct run *run = reader->run;
    if (!header->magic || strcmp(header->magic, TRACE_MAGIC) != 0)
        return refuse(reader, "not a gpuprof trace");
    if (header->format_version > TRACE_FORMAT_VERSION) {
        complain(
            "%s: written in trace format %u by gpuprof %s; this release reads up to format %d. "
            "Use a newer gpuanalyze.",
            run->path, header->format_version,
            header->recorder_version ? header->recorder_version : "(unknown)",
            TRACE_FORMAT_VERSION);
        return REFUSED;
    }
    if (!run->gaps.no_header)
        return refuse(reader, "holds several traces joined together; give each as its own file");
    run->gaps.no_header = false;
    for (size_t i = 0; i < header->n_command; i++) {
        const char *word = run_text(run, header->command[i].data, header->command[i].len);
        APPEND(run->command) = word;
    }
    run->executable = optional_text(run, header->executable);
    run->host = optional_text(run, header->host);
    run->params = optional_text(run, header->params);
    run->pid = VALUE_OR(header, pid, ABSENT);
    run->rank = VALUE_OR(header, rank, ABSENT);
    run->world_size =
        header->has_world_size && header->world_size > 0 ? header->world_size : ABSENT;
    run->host_memory_bytes = max_i64(header->host_memory_bytes, 0);
    run->cores = header->cores > 0 ? amount_or_absent(header->cores) : ABSENT;
    run->job_id = optional_text(run, header->job_id);
    run->run_id = optional_text(run, header->run_id);
    run->is_capture = header->has_capture_number;
    run->unknown_interpreter = optional_text(run, header->unknown_interpreter);
    run->loaded_ns = TIME_OF(header, start_ns);
    run->start_unix_ns = TIME_OF(header, start_unix_ns);
    run->hashing = header->hashing;
    return READ;
}

static void read_device(struct reader *reader, const Gpuprof__Device *recorded)
{
    struct device *device = builder_device(reader->builder, recorded->id);
    if (recorded->name.len)
        device->name = optional_text(reader->run, recorded->name);
#define TAKE(field)                                                                                \
    device->field = recorded->has_##field && recorded->field >= 0 ? recorded->field : device->field
    TAKE(compute_major);
    TAKE(compute_minor);
    TAKE(multiprocessors);
    TAKE(threads_per_multiprocessor);
    TAKE(blocks_per_multiprocessor);
    TAKE(registers_per_multiprocessor);
    TAKE(shared_bytes_per_multiprocessor);
    TAKE(l2_bytes);
    TAKE(memory_bytes);
    TAKE(memory_bytes_per_second);
    TAKE(link_generation_max);
    TAKE(link_width_max);
    TAKE(link_generation_loaded);
    TAKE(link_width_loaded);
    TAKE(numa_node);
    TAKE(process_numa_node);
    TAKE(least_free_bytes);
    device->is_opencl |= recorded->api == GPUPROF__DEVICE_API__OPENCL;
    device->is_cpu |= recorded->is_cpu;
#undef TAKE
}

static void read_losses(struct reader *reader, const Gpuprof__Losses *losses)
{
    struct gaps *totals = &reader->recorder_losses;
    if (TIME_OF(losses, tracing_stopped_ns) > 0) {
        const char *cause = optional_text(reader->run, losses->tracing_stopped_by);
        totals->tracing_stopped_by = cause ? cause : "the cause is unknown";
        totals->tracing_stopped_ns = losses->tracing_stopped_ns;
    }
    totals->lost_calls = max_i64(totals->lost_calls, losses->calls);
    totals->lost_work = max_i64(totals->lost_work, losses->device_work);
    totals->lost_stacks = max_i64(totals->lost_stacks, losses->stacks);
    totals->unwritten_rows = max_i64(totals->unwritten_rows, losses->unwritten);
    totals->flush_timeout |= losses->flush_timeout;
    totals->size_limit |= losses->size_limit;
}

static void read_process(struct run *run, const Gpuprof__Process *process)
{
    run->start_ns = TIME_OF(process, spawn_ns);
    run->end_ns = TIME_OF(process, exit_ns);
    run->exit_status = VALUE_OR(process, exit_status, run->exit_status);
    run->signal = VALUE_OR(process, signal, ABSENT);
    run->command_status = process->command_status;
    run->recording_failed = process->recording_failed;
    run->peak_host_bytes = VALUE_OR(process, peak_host_bytes, run->peak_host_bytes);
    for (size_t i = 0; i < process->n_file_params; i++) {
        const char *name = run_text(run, process->file_params[i].data, process->file_params[i].len);
        APPEND(run->file_params) = name;
    }
}

static void read_end(struct run *run, const Gpuprof__End *end)
{
    run->gaps.no_end = false;
    run->exiting_ns = TIME_OF(end, end_ns);
    /* This is what the program gave to exit(), of which a parent sees the low byte. */
    if (run->exit_status == ABSENT && end->has_exit_status)
        run->exit_status = end->exit_status & 0xff;
    if (run->peak_host_bytes == ABSENT)
        run->peak_host_bytes = VALUE_OR(end, peak_host_bytes, ABSENT);
}

static enum outcome read_packet(struct reader *reader, const struct unpacking *unpacked)
{
    ProtobufCBinaryData message = unpacked->message;
    Gpuprof__Packet *packet = gpuprof__packet__unpack(NULL, message.len, message.data);
    if (!packet)
        return UNREADABLE;
    enum outcome outcome = READ;
    switch (packet->body_case) {
    case GPUPROF__PACKET__BODY_HEADER:
        outcome = read_header(reader, packet->header);
        break;
    case GPUPROF__PACKET__BODY_BATCH:
        outcome = read_batch(reader, unpacked);
        break;
    case GPUPROF__PACKET__BODY_DEVICE:
        read_device(reader, packet->device);
        break;
    case GPUPROF__PACKET__BODY_LOSSES:
        read_losses(reader, packet->losses);
        break;
    case GPUPROF__PACKET__BODY_PROCESS:
        read_process(reader->run, packet->process);
        break;
    case GPUPROF__PACKET__BODY_END:
        read_end(reader->run, packet->end);
        break;
    case GPUPROF__PACKET__BODY_COUNTERS:
        if (!readings_add(reader->run, packet->counters))
            outcome = refuse(reader, "it has more than the limit of 4,096 counter readings");
        break;
    default: /* from a later release */
        break;
    }
    gpuprof__packet__free_unpacked(packet, NULL);
    return outcome;
}

static void begin_unpacking(struct unpacking *packet, const struct file_bytes *file, size_t at)
{
    packet->data = file->data + at;
    packet->end = file->data + file->size;
    if (at < file->size)
        task_start(&packet->task, unpack, packet);
}

static bool read_packets(struct reader *reader, const struct file_bytes *file)
{
    size_t size = file->size;
    struct gaps *gaps = &reader->run->gaps;
    bool in_damage = false;
    begin_unpacking(reader->unpackings, file, 0);
    for (size_t at = 0, turn = 0, length; at < size; at += length, turn ^= 1) {
        progress_show("reading", at, size);
        struct unpacking *packet = &reader->unpackings[turn];
        tasks_await(&packet->task);
        length = packet->length;
        begin_unpacking(&reader->unpackings[turn ^ 1], file, at + length);
        enum packet_status status = packet->status;
        enum outcome outcome = status == PACKET_INTACT ? read_packet(reader, packet) : UNREADABLE;
        /* If only its length were damaged, other packets would start within it. */
        if (status == PACKET_TOO_LARGE && length > PACKET_MAX_BYTES)
            outcome = refuse(reader, "a packet is larger than the limit of 16 MiB");
        if (outcome == REFUSED)
            return false;
        if (status == PACKET_CUT && at + length == size) {
            gaps->cut = true;
        } else if (outcome == UNREADABLE) {
            gaps->damaged_places += !in_damage;
            gaps->damaged_bytes += (int64_t)length;
        }
        in_damage = outcome == UNREADABLE;
        if ((at + length) / BYTES_BETWEEN_RESTS > at / BYTES_BETWEEN_RESTS)
            file_bytes_rest(file);
    }
    return true;
}

/* Why the bytes are not a trace, or NULL if they are one, however damaged. */
static const char *foreign_cause(const uint8_t *data, size_t size)
{
    static const struct {
        const char *magic, *cause;
    } kinds[] = {
        {"\x1f\x8b", "not a gpuprof trace, but a gzip file: unpack it first"},
        {"\x7f"
         "ELF",
         "not a gpuprof trace, but a program: record it with gpuanalyze record -- PROGRAM"},
        {"version https://git-lfs", "not a gpuprof trace, but a Git LFS pointer: run git lfs pull"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        size_t length = strlen(kinds[i].magic);
        if (size >= length && memcmp(data, kinds[i].magic, length) == 0)
            return kinds[i].cause;
    }
    ProtobufCBinaryData message;
    if (packet_check(data, size, &message) != PACKET_FOREIGN)
        return size < THROUGH_MARKER_BYTES ? "too short to be a gpuprof trace" : NULL;
    size_t searched = size < FIRST_PACKET_SEARCH_BYTES ? size : FIRST_PACKET_SEARCH_BYTES;
    size_t at = packet_resynchronise(data, searched);
    bool follows = at < searched && packet_check(data + at, size - at, &message) == PACKET_INTACT;
    return follows ? NULL : "not a gpuprof trace";
}

bool trace_read(struct run *run, struct file_bytes *given)
{
    const char *cause = given->size ? foreign_cause(given->data, given->size) : "the file is empty";
    if (cause)
        return complain("%s: %s", run->path, cause);

    struct file_bytes *file = allocate(1, sizeof *file);
    *file = *given;
    *given = (struct file_bytes){0};
    struct reader reader = {run, builder_create(run, 200000 + file->size),
                            .allowance = allowance_for(file->size)};
    *builder_source(reader.builder) =
        (struct source){.decode = decode_entry, rest_file, close_file, file};
    for (size_t i = 0; i < COUNT_OF(reader.unpackings); i++) {
        if (!(reader.unpackings[i].decompressor = ZSTD_createDCtx()))
            out_of_memory();
    }
    run->gaps.no_header = run->gaps.no_end = true;
    bool accepted = read_packets(&reader, file);
    for (size_t i = 0; i < COUNT_OF(reader.unpackings); i++) {
        tasks_await(&reader.unpackings[i].task);
        ZSTD_freeDCtx(reader.unpackings[i].decompressor);
        free(reader.unpackings[i].plain.items);
    }
    progress_clear();
    run->gaps.size_limit = reader.recorder_losses.size_limit;
    if (!accepted) {
        builder_destroy(reader.builder);
        return false;
    }
    const char *limit = builder_finish(reader.builder);
    run->gaps.lost_calls += reader.recorder_losses.lost_calls;
    run->gaps.lost_work = reader.recorder_losses.lost_work;
    run->gaps.lost_stacks = reader.recorder_losses.lost_stacks;
    run->gaps.unwritten_rows = reader.recorder_losses.unwritten_rows;
    run->gaps.flush_timeout = reader.recorder_losses.flush_timeout;
    run->gaps.tracing_stopped_by = reader.recorder_losses.tracing_stopped_by;
    run->gaps.tracing_stopped_ns =
        max_i64(reader.recorder_losses.tracing_stopped_ns - run->start_ns, 0);
    return !limit || complain("%s: %s", run->path, limit);
}
