#include "shim/queues/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "proto/columns.h"
#include "proto/packet.h"
#include "shim/base/clock.h"
#include "shim/base/worker.h"
#include "shim/output/output.h"
#include "shim/process/process.h"
#include "shim/queues/definitions.h"
#include "shim/queues/threads.h"

enum {
    BATCH_ROWS = 8192, /* of each table */
    BATCH_STRING_BYTES = 1 << 20,
    /* More than the queues hold: a busy thread cannot keep the turn going. */
    ROWS_PER_TURN = 64 * BATCH_ROWS,
    ROOM_BYTES_PER_ROW = 64, /* several times what a call and its work take */
    MIN_BATCH_ROWS = 32,
};

struct pending_device {
    struct pending_device *next;
    bool is_description; /* and not a reading of its state, which is for one trace only */
    size_t bytes;
    uint8_t encoded[];
};

static struct pending_device *_Atomic pending_devices;
static struct ending ending;

/* The rest is the writer thread's. Pages of these arrays cost nothing until they are used. */
static Gpuprof__Header *unwritten_header;
static struct packet_encoder encoder;
static struct definitions unwritten_definitions;
static struct pending_device *descriptions; /* that have been written */
static struct progress {
    int64_t first_ns; /* rows from before it were meant for an earlier capture */
    int last_error;
    bool is_at_cap, has_changed_tail;
    size_t strings_done, modules_done, frames_done; /* of the unwritten definitions */
    int64_t written_losses;
} trace;
static struct {
    struct call_row calls[BATCH_ROWS];
    struct work_row work[BATCH_ROWS];
    struct phase_row phases[BATCH_ROWS];
    struct sample_row samples[BATCH_ROWS];
    struct host_sample_row host_samples[BATCH_ROWS];
    struct frame_row frames[BATCH_ROWS];
} rows, columns;

static bool append(ProtobufCBinaryData packet, enum packet_place place)
{
    int error = output_append(packet, place);
    if (error)
        trace.last_error = error;
    trace.is_at_cap |= error == OUTPUT_AT_CAP;
    trace.has_changed_tail |= place == PLACE_BODY;
    return !error;
}

static bool write_header(void)
{
    Gpuprof__Packet packet = GPUPROF__PACKET__INIT;
    packet.body_case = GPUPROF__PACKET__BODY_HEADER;
    packet.header = unwritten_header;
    if (unwritten_header && append(packet_encode(&encoder, &packet), PLACE_BODY))
        unwritten_header = NULL;
    return !unwritten_header;
}

/* Once a packet has not fitted under the cap, smaller ones do not follow: the trace has no hole. */
static bool write_packet(Gpuprof__Packet *packet, enum packet_place place)
{
    return !(trace.is_at_cap && place == PLACE_BODY) && write_header() &&
           append(packet_encode(&encoder, packet), place);
}

static bool write_batch(const Gpuprof__Batch *batch)
{
    return !trace.is_at_cap && write_header() &&
           append(packet_encode_batch(&encoder, batch), PLACE_BODY);
}

static size_t next_part(const struct definition_list *list, size_t done, size_t limit)
{
    return list->count - done < limit ? list->count - done : limit;
}

static size_t next_strings(const struct definition_list *list, size_t done)
{
    Gpuprof__Text *const *strings = list->items;
    size_t count = 0, most = next_part(list, done, BATCH_ROWS);
    for (size_t bytes = 0; count < most && bytes < BATCH_STRING_BYTES; count++)
        bytes += strings[done + count]->text.len;
    return count;
}

/* Goes on from where a failed write stopped: rows may be lost, but never what later rows name.
 * At the cap there are no later rows. */
static bool write_taken_definitions(void)
{
    const struct definitions *taken = &unwritten_definitions;
    for (;;) {
        Gpuprof__Batch batch = GPUPROF__BATCH__INIT;
        Gpuprof__Frames frames = GPUPROF__FRAMES__INIT;
        size_t frame_count = next_part(&taken->frames, trace.frames_done, BATCH_ROWS);
        if ((batch.n_strings = next_strings(&taken->strings, trace.strings_done)))
            batch.strings = (Gpuprof__Text **)taken->strings.items + trace.strings_done;
        if ((batch.n_modules = taken->modules.count - trace.modules_done))
            batch.modules = (Gpuprof__Module **)taken->modules.items + trace.modules_done;
        if (frame_count) {
            columns_encode(&frames.base,
                           (struct frame_row *)taken->frames.items + trace.frames_done, frame_count,
                           (int64_t *)columns.frames);
            batch.frames = &frames;
        }
        if (!batch.n_strings && !batch.n_modules && !frame_count)
            break;
        if (!write_batch(&batch) && !trace.is_at_cap)
            return false;
        trace.strings_done += batch.n_strings;
        trace.modules_done += batch.n_modules;
        trace.frames_done += frame_count;
    }
    trace.strings_done = trace.modules_done = trace.frames_done = 0;
    definitions_clear(&unwritten_definitions);
    return true;
}

static bool write_definitions(void)
{
    if (!write_taken_definitions())
        return false;
    definitions_take(&unwritten_definitions);
    return write_taken_definitions();
}

static void *encode_table(ProtobufCMessage *table, const void *from, size_t count, void *storage)
{
    if (!count)
        return NULL;
    columns_encode(table, from, count, storage);
    return table;
}

/* The rows were taken before the definitions, so everything that they name is among those. */
static void write_rows(const size_t counts[TABLE_COUNT])
{
    Gpuprof__Batch batch = GPUPROF__BATCH__INIT;
    Gpuprof__Calls calls = GPUPROF__CALLS__INIT;
    Gpuprof__Work work = GPUPROF__WORK__INIT;
    Gpuprof__Phases phases = GPUPROF__PHASES__INIT;
    Gpuprof__Samples samples = GPUPROF__SAMPLES__INIT;
    Gpuprof__HostSamples host_samples = GPUPROF__HOST_SAMPLES__INIT;
    batch.calls = encode_table(&calls.base, rows.calls, counts[TABLE_CALLS], columns.calls);
    batch.work = encode_table(&work.base, rows.work, counts[TABLE_WORK], columns.work);
    batch.phases = encode_table(&phases.base, rows.phases, counts[TABLE_PHASES], columns.phases);
    batch.samples =
        encode_table(&samples.base, rows.samples, counts[TABLE_SAMPLES], columns.samples);
    batch.host_samples = encode_table(&host_samples.base, rows.host_samples,
                                      counts[TABLE_HOST_SAMPLES], columns.host_samples);
    size_t events = counts[TABLE_CALLS] + counts[TABLE_WORK] + counts[TABLE_PHASES];
    if ((events || batch.samples || batch.host_samples) &&
        !(write_definitions() && write_batch(&batch)))
        losses.unwritten += (int64_t)events;
}

/* The totals stay at the end of the file, so they take no more room however often they change.
 * False if there are losses that the trace does not admit to. */
static bool write_losses(enum packet_place place)
{
    Gpuprof__Losses counts = GPUPROF__LOSSES__INIT;
    SET_FIELD(&counts, calls, losses.calls);
    SET_FIELD(&counts, device_work, losses.device_work);
    SET_FIELD(&counts, stacks, losses.stacks);
    SET_FIELD(&counts, unwritten, losses.unwritten);
    SET_FIELD(&counts, flush_timeout, place == PLACE_ENDING && ending.flush_timed_out);
    SET_FIELD(&counts, size_limit, trace.is_at_cap);
    const char *stopped_by = losses.tracing_stopped_by;
    if (stopped_by) {
        SET_FIELD(&counts, tracing_stopped_ns, losses.tracing_stopped_ns);
        SET_FIELD(&counts, tracing_stopped_by, text_bytes(stopped_by));
    }
    int64_t total = counts.calls + counts.device_work + counts.stacks + counts.unwritten +
                    counts.flush_timeout + counts.size_limit + (stopped_by != NULL);
    if (!total || (place == PLACE_NOTE && total == trace.written_losses && !trace.has_changed_tail))
        return true;
    Gpuprof__Packet packet = GPUPROF__PACKET__INIT;
    packet.body_case = GPUPROF__PACKET__BODY_LOSSES;
    packet.losses = &counts;
    trace.has_changed_tail = !write_packet(&packet, place);
    trace.written_losses = total;
    return !trace.has_changed_tail;
}

/* Batches shrink as the cap comes near, so that the room under it is used. */
static size_t rows_per_batch(void)
{
    int64_t fitting = output_room() / ROOM_BYTES_PER_ROW;
    return trace.is_at_cap || fitting > BATCH_ROWS ? BATCH_ROWS
           : fitting < MIN_BATCH_ROWS              ? MIN_BATCH_ROWS
                                                   : (size_t)fitting;
}

/* Returns how many rows are left. */
static size_t drop_earlier_rows(enum table table, char *first, size_t count, size_t row_bytes)
{
    static const size_t time_offsets[TABLE_COUNT] = {
        [TABLE_CALLS] = offsetof(struct call_row, start_ns),
        [TABLE_WORK] = offsetof(struct work_row, start_ns),
        [TABLE_PHASES] = offsetof(struct phase_row, start_ns),
        [TABLE_SAMPLES] = offsetof(struct sample_row, time_ns),
        [TABLE_HOST_SAMPLES] = offsetof(struct host_sample_row, start_ns),
    };
    size_t kept = 0;
    for (const char *row = first; count--; row += row_bytes) {
        int64_t time_ns;
        memcpy(&time_ns, row + time_offsets[table], sizeof time_ns);
        if (time_ns == ABSENT || time_ns >= trace.first_ns)
            memmove(first + kept++ * row_bytes, row, row_bytes);
    }
    return kept;
}

static void write_queued_rows(void)
{
    bool has_more = true;
    for (size_t done = 0, most; has_more && done < ROWS_PER_TURN; done += most) {
        most = rows_per_batch();
        struct drained_rows tables[TABLE_COUNT] = {
            [TABLE_CALLS] = {rows.calls, 0, most * sizeof *rows.calls},
            [TABLE_WORK] = {rows.work, 0, most * sizeof *rows.work},
            [TABLE_PHASES] = {rows.phases, 0, most * sizeof *rows.phases},
            [TABLE_SAMPLES] = {rows.samples, 0, most * sizeof *rows.samples},
            [TABLE_HOST_SAMPLES] = {rows.host_samples, 0, most * sizeof *rows.host_samples},
        };
        has_more = threads_drain(tables);
        size_t counts[TABLE_COUNT];
        for (int i = 0; i < TABLE_COUNT; i++) {
            size_t row_bytes = tables[i].capacity_bytes / most;
            counts[i] = tables[i].bytes / row_bytes;
            if (trace.first_ns)
                counts[i] = drop_earlier_rows(i, tables[i].rows, counts[i], row_bytes);
        }
        write_rows(counts);
        write_losses(PLACE_NOTE);
    }
}

void writer_add_device(const Gpuprof__Device *device)
{
    size_t bytes = gpuprof__device__get_packed_size(device);
    struct pending_device *pending = malloc(sizeof *pending + bytes);
    if (!pending) {
        losses.unwritten++;
        return;
    }
    pending->is_description = device->has_api;
    pending->bytes = gpuprof__device__pack(device, pending->encoded);
    pending->next = pending_devices;
    while (!atomic_compare_exchange_weak(&pending_devices, &pending->next, pending))
        continue;
}

static void write_device(const struct pending_device *device)
{
    Gpuprof__Packet packet = GPUPROF__PACKET__INIT;
    packet.body_case = GPUPROF__PACKET__BODY_DEVICE;
    packet.device = gpuprof__device__unpack(NULL, device->bytes, device->encoded);
    if (!packet.device || !write_packet(&packet, PLACE_BODY))
        losses.unwritten++;
    gpuprof__device__free_unpacked(packet.device, NULL);
}

static void write_devices(void)
{
    struct pending_device *oldest = NULL, *next;
    for (struct pending_device *at = atomic_exchange(&pending_devices, NULL); at; at = next) {
        next = at->next;
        at->next = oldest;
        oldest = at;
    }
    struct pending_device **end = &descriptions;
    for (struct pending_device *at = oldest; at; at = next) {
        write_device(at);
        next = at->next;
        if (!at->is_description) {
            free(at);
            continue;
        }
        while (*end)
            end = &(*end)->next;
        at->next = NULL;
        *end = at;
    }
}

static void write_end(void)
{
    rows.phases[0] =
        (struct phase_row){PHASE_RECORDER,   ending.start_ns, now_ns() - ending.start_ns,
                           ending.thread_id, ABSENT,          ABSENT};
    write_rows((size_t[TABLE_COUNT]){[TABLE_PHASES] = ending.thread_id != ABSENT});
    if (!write_losses(PLACE_ENDING))
        return;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    Gpuprof__End end = GPUPROF__END__INIT;
    SET_FIELD(&end, end_ns, ending.run_end_ns);
    if (ending.exit_status != ABSENT)
        SET_FIELD(&end, exit_status, ending.exit_status);
    SET_FIELD(&end, peak_host_bytes, (int64_t)usage.ru_maxrss * 1024);
    SET_FIELD(&end, recorder_cpu_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID));
    Gpuprof__Packet packet = GPUPROF__PACKET__INIT;
    packet.body_case = GPUPROF__PACKET__BODY_END;
    packet.end = &end;
    write_packet(&packet, PLACE_ENDING);
}

static void run_writer(void)
{
    output_isolate();
    write_header();
    for (const struct pending_device *device = descriptions; device; device = device->next)
        write_device(device);
    for (bool is_running = true; is_running;) {
        is_running = worker_wait(&queue_reader, WRITE_PERIOD_MS);
        write_devices();
        write_queued_rows();
    }
    if (!ending.is_sudden)
        write_end();
    output_close();
}

int writer_start(Gpuprof__Header *header)
{
    unwritten_header = header;
    definitions_clear(&unwritten_definitions);
    trace = (struct progress){.first_ns = header->has_capture_number ? header->start_ns : 0};
    return worker_start(&queue_reader, "gpuprof-write", run_writer);
}

void writer_wake(void)
{
    worker_wake(&queue_reader);
}

bool writer_catch_up(int deadline_ms)
{
    return worker_await_turn(&queue_reader, deadline_ms);
}

int64_t writer_cpu_ns(void)
{
    return worker_cpu_ns(&queue_reader);
}

int writer_finish(const struct ending *how, int deadline_ms)
{
    ending = *how;
    return worker_stop(&queue_reader, deadline_ms) ? trace.last_error : ETIMEDOUT;
}
