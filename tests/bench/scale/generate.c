/* Writes the made-up trace that `make bench-scale` analyses: a training loop under a framework.
 *
 *   generate OPERATIONS PATH [DEPTH [RANK WORLD_SIZE]]
 *
 * An operation is a call and its device work. Each step uploads a batch and the same table from
 * pageable memory, runs a model's layers forwards on one thread and backwards on another, with
 * collectives on a second stream, allocates a scratch block, and reads a scalar back. Durations
 * vary from call to call, and device records come late and stream by stream, as CUPTI's do.
 * DEPTH makes each step that many times as long. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/columns.h"
#include "proto/packet.h"
#include "proto/rows.h"
#include "proto/version.h"

enum {
    BATCH_ROWS = 8192, /* as the recorder's */
    LAYERS = 100,
    LINES = 1000, /* each with a stack of its own; steps take turns among four models */
    KERNELS = 60,
    LIBRARY_FRAMES = 12,
    MEBIBYTE = 1 << 20,
    MAIN_THREAD = 100,
    BACKWARD_THREAD = 101,
    MAIN_STREAM = 7,
    COLLECTIVE_STREAM = 20,
};

enum text {
    LAUNCH,
    MEMCPY,
    MEMSET,
    MALLOC,
    FREE,
    RECORD,
    AWAIT,
    SYNCHRONIZE,
    STEP,
    FORWARD,
    BACKWARD,
    SOURCE,
    FUNCTION,
    COLLECTIVE,
    FIRST_KERNEL
};

static const char *const texts[FIRST_KERNEL] = {"cudaLaunchKernel",
                                                "cudaMemcpy",
                                                "cudaMemsetAsync",
                                                "cudaMalloc",
                                                "cudaFree",
                                                "cudaEventRecord",
                                                "cudaStreamWaitEvent",
                                                "cudaDeviceSynchronize",
                                                "step",
                                                "forward",
                                                "backward",
                                                "train.py",
                                                "train",
                                                "ncclDevKernel_AllReduce"};

/* The lines of the calls that are not a layer's. */
enum line { BATCH_LINE = LINES - 10, TABLE_LINE, LOSS_LINE, SCRATCH_LINE, WAIT_LINE, REDUCE_LINE };

static struct {
    FILE *file;
    struct packet_encoder encoder;
    struct call_row calls[BATCH_ROWS];
    struct work_row work[BATCH_ROWS];
    struct phase_row phases[BATCH_ROWS];
    struct sample_row samples[BATCH_ROWS];
    size_t call_count, work_count, phase_count, sample_count;
    int64_t storage[4][BATCH_ROWS * sizeof(struct work_row) / sizeof(int64_t)];
} out;

static struct {
    int64_t now_ns, sampled_ns, operations, thread, main_done_ns, collective_done_ns;
    int64_t depth;
    unsigned short random[3];
} program = {.now_ns = 1000000000, .thread = MAIN_THREAD};

static void write_bytes(ProtobufCBinaryData bytes)
{
    if (!bytes.data || fwrite(bytes.data, 1, bytes.len, out.file) != bytes.len) {
        perror("generate");
        exit(EXIT_FAILURE);
    }
}

static ProtobufCBinaryData bytes_of(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

static void write_header(char **rank)
{
    ProtobufCBinaryData command[] = {bytes_of("python3"), bytes_of("train.py")};
    Gpuprof__Header header = GPUPROF__HEADER__INIT;
    header.magic = TRACE_MAGIC;
    header.command = command;
    header.n_command = 2;
    SET_FIELD(&header, format_version, TRACE_FORMAT_VERSION);
    SET_FIELD(&header, start_ns, program.now_ns);
    SET_FIELD(&header, hashing, GPUPROF__HASHING__HASHING_SAMPLED);
    if (rank) {
        SET_FIELD(&header, rank, strtoll(rank[0], NULL, 10));
        SET_FIELD(&header, world_size, strtoll(rank[1], NULL, 10));
    }
    Gpuprof__Packet packet = GPUPROF__PACKET__INIT;
    packet.body_case = GPUPROF__PACKET__BODY_HEADER;
    packet.header = &header;
    write_bytes(packet_encode(&out.encoder, &packet));

    Gpuprof__Device device = GPUPROF__DEVICE__INIT;
    SET_FIELD(&device, name, bytes_of("Simulated GPU"));
    SET_FIELD(&device, multiprocessors, 132);
    SET_FIELD(&device, threads_per_multiprocessor, 2048);
    SET_FIELD(&device, blocks_per_multiprocessor, 32);
    SET_FIELD(&device, registers_per_multiprocessor, 65536);
    SET_FIELD(&device, link_generation_max, 5);
    SET_FIELD(&device, link_width_max, 16);
    packet.body_case = GPUPROF__PACKET__BODY_DEVICE;
    packet.device = &device;
    write_bytes(packet_encode(&out.encoder, &packet));
}

static void write_names(void)
{
    static char names[KERNELS][32];
    static Gpuprof__Text strings[FIRST_KERNEL + KERNELS], *pointers[FIRST_KERNEL + KERNELS];
    for (int i = 0; i < FIRST_KERNEL + KERNELS; i++) {
        if (i >= FIRST_KERNEL)
            snprintf(names[i - FIRST_KERNEL], sizeof *names, "_Z5layerILi%dEEvPf", i);
        gpuprof__text__init(pointers[i] = &strings[i]);
        SET_FIELD(&strings[i], id, i);
        SET_FIELD(&strings[i], text,
                  bytes_of(i < FIRST_KERNEL ? texts[i] : names[i - FIRST_KERNEL]));
    }
    Gpuprof__Module module = GPUPROF__MODULE__INIT, *modules = &module;
    SET_FIELD(&module, path, bytes_of("/opt/site-packages/libtorch_cuda.so"));
    Gpuprof__Batch batch = GPUPROF__BATCH__INIT;
    batch.strings = pointers;
    batch.n_strings = FIRST_KERNEL + KERNELS;
    batch.modules = &modules;
    batch.n_modules = 1;
    write_bytes(packet_encode_batch(&out.encoder, &batch));
}

static int64_t stack_of(int64_t line)
{
    return (line + 1) * (LIBRARY_FRAMES + 1) - 1;
}

static void write_stack(int64_t line)
{
    struct frame_row rows[LIBRARY_FRAMES + 1];
    int64_t first = stack_of(line) - LIBRARY_FRAMES;
    rows[0] = (struct frame_row){first, ABSENT, ABSENT, ABSENT, SOURCE, FUNCTION, line + 1};
    for (int64_t i = 1; i <= LIBRARY_FRAMES; i++)
        rows[i] = (struct frame_row){first + i, first + i - 1, 0,     4096 * i + line % KERNELS,
                                     ABSENT,    ABSENT,        ABSENT};
    Gpuprof__Frames frames = GPUPROF__FRAMES__INIT;
    columns_encode(&frames.base, rows, LIBRARY_FRAMES + 1, out.storage[0]);
    Gpuprof__Batch batch = GPUPROF__BATCH__INIT;
    batch.frames = &frames;
    write_bytes(packet_encode_batch(&out.encoder, &batch));
}

static int by_stream(const void *left_row, const void *right_row)
{
    const struct work_row *left = left_row, *right = right_row;
    if (left->stream_id != right->stream_id)
        return left->stream_id < right->stream_id ? -1 : 1;
    return left->start_ns < right->start_ns ? -1 : 1;
}

static void flush(void)
{
    Gpuprof__Calls calls = GPUPROF__CALLS__INIT;
    Gpuprof__Work work = GPUPROF__WORK__INIT;
    Gpuprof__Phases phases = GPUPROF__PHASES__INIT;
    Gpuprof__Samples samples = GPUPROF__SAMPLES__INIT;
    static struct call_row by_thread[BATCH_ROWS];
    size_t count = 0;
    for (int64_t thread = MAIN_THREAD; thread <= BACKWARD_THREAD; thread++) {
        for (size_t i = 0; i < out.call_count; i++) {
            if (out.calls[i].thread_id == thread)
                by_thread[count++] = out.calls[i];
        }
    }
    qsort(out.work, out.work_count, sizeof *out.work, by_stream);
    columns_encode(&calls.base, by_thread, count, out.storage[0]);
    columns_encode(&work.base, out.work, out.work_count, out.storage[1]);
    columns_encode(&phases.base, out.phases, out.phase_count, out.storage[2]);
    columns_encode(&samples.base, out.samples, out.sample_count, out.storage[3]);
    Gpuprof__Batch batch = GPUPROF__BATCH__INIT;
    batch.calls = &calls;
    batch.work = &work;
    batch.phases = &phases;
    batch.samples = &samples;
    write_bytes(packet_encode_batch(&out.encoder, &batch));
    out.call_count = out.work_count = out.phase_count = out.sample_count = 0;
}

/* Within a tenth of `ns`. */
static int64_t about(int64_t ns)
{
    return ns - ns / 10 + nrand48(program.random) % (ns / 5 + 1);
}

static int64_t later(int64_t left_ns, int64_t right_ns)
{
    return left_ns > right_ns ? left_ns : right_ns;
}

static struct call_row *call(enum operation operation, enum text name, int64_t line, int64_t ns)
{
    enum { SAMPLE_EVERY_NS = 20000000, DISPATCH_NS = 3000 };
    if (out.call_count == BATCH_ROWS)
        flush();
    program.now_ns += about(DISPATCH_NS);
    if (program.now_ns - program.sampled_ns > SAMPLE_EVERY_NS) {
        out.samples[out.sample_count++] =
            (struct sample_row){program.now_ns, program.now_ns, 0, 0, 0, ABSENT};
        program.sampled_ns = program.now_ns;
    }
    struct call_row *row = memset(&out.calls[out.call_count++], ABSENT, sizeof *row);
    row->correlation_id = ++program.operations;
    row->thread_id = program.thread;
    row->start_ns = program.now_ns;
    program.now_ns += row->duration_ns = about(ns);
    row->operation = operation;
    row->flags = 0;
    row->name_id = name;
    row->stack_id = stack_of(line);
    return row;
}

static void block(struct call_row *row, int64_t until_ns)
{
    program.now_ns = later(program.now_ns, until_ns + about(2000));
    row->duration_ns = program.now_ns - row->start_ns;
}

static struct work_row *queue(enum operation operation, int64_t stream, int64_t ns)
{
    int64_t *done_ns = stream == MAIN_STREAM ? &program.main_done_ns : &program.collective_done_ns;
    struct work_row *row = memset(&out.work[out.work_count++], ABSENT, sizeof *row);
    row->correlation_id = program.operations;
    row->operation = operation;
    row->start_ns = later(program.now_ns, *done_ns) + about(1000);
    row->duration_ns = about(ns);
    *done_ns = row->start_ns + row->duration_ns;
    row->device_id = 0;
    row->stream_id = stream;
    return row;
}

static void launch(int64_t line, int64_t kernel, int64_t stream, int64_t ns)
{
    call(OP_LAUNCH, LAUNCH, line, 4000);
    struct work_row *row = queue(OP_LAUNCH, stream, ns);
    row->name_id = kernel;
    row->grid_x = stream == MAIN_STREAM ? 64 << line % 8 : 16;
    row->block_x = 256;
    row->grid_y = row->grid_z = row->block_y = row->block_z = 1;
    row->registers = 32 + 8 * (kernel % 4);
    row->shared_bytes = 0;
}

static void copy(enum direction direction, int64_t line, int64_t bytes, int64_t hash)
{
    bool uploads = direction == DIRECTION_UPLOAD;
    int64_t host = line << 32, device = line << 40;
    struct call_row *made = call(OP_COPY, MEMCPY, line, 4000);
    made->source_address = uploads ? host : device;
    made->address = uploads ? device : host;
    made->bytes = bytes;
    made->content_hash = hash;
    struct work_row *row = queue(OP_COPY, MAIN_STREAM, 2000 + bytes / 10);
    row->bytes = bytes;
    row->direction = direction;
    row->source_kind = uploads ? MEMORY_PAGEABLE : MEMORY_DEVICE;
    row->destination_kind = uploads ? MEMORY_DEVICE : MEMORY_PAGEABLE;
    block(made, program.main_done_ns);
}

static void reduce(void)
{
    struct call_row *row = call(OP_EVENT_RECORD, RECORD, REDUCE_LINE, 1000);
    row->stream_id = MAIN_STREAM;
    row->event_id = 1;
    row = call(OP_STREAM_WAIT_EVENT, AWAIT, REDUCE_LINE, 1000);
    row->stream_id = COLLECTIVE_STREAM;
    row->event_id = 1;
    program.collective_done_ns = later(program.collective_done_ns, program.main_done_ns);
    launch(REDUCE_LINE, COLLECTIVE, COLLECTIVE_STREAM, 30000);
}

static void end_range(enum text name, int64_t start_ns)
{
    out.phases[out.phase_count++] = (struct phase_row){
        PHASE_RANGE, start_ns, program.now_ns - start_ns, MAIN_THREAD, name, ABSENT};
}

static void run_layers(enum text range, int64_t first_line)
{
    int64_t start_ns = program.now_ns;
    program.thread = range == BACKWARD ? BACKWARD_THREAD : MAIN_THREAD;
    for (int64_t layer = 0; layer < program.depth * LAYERS; layer++) {
        int64_t line = first_line + layer % LAYERS;
        launch(line, FIRST_KERNEL + line % KERNELS, MAIN_STREAM, line % 4 ? 3000 : 25000);
        if (range == BACKWARD && line % 20 == 0)
            reduce();
        if (line % 25 == 0) {
            call(OP_MEMSET, MEMSET, line, 3000)->flags = CALL_ASYNC;
            queue(OP_MEMSET, MAIN_STREAM, 2000)->bytes = MEBIBYTE;
        }
    }
    program.thread = MAIN_THREAD;
    end_range(range, start_ns);
}

static void run_step(int64_t step)
{
    int64_t start_ns = program.now_ns, first_line = step % 4 * 2 * LAYERS;
    copy(DIRECTION_UPLOAD, BATCH_LINE, program.depth * 4 * MEBIBYTE,
         nrand48(program.random) << 16 | step);
    copy(DIRECTION_UPLOAD, TABLE_LINE, program.depth * 2 * MEBIBYTE, 1);
    struct call_row *row = call(OP_ALLOCATE_DEVICE, MALLOC, SCRATCH_LINE, program.depth * 100000);
    row->address = row->bytes = 64 * MEBIBYTE;
    run_layers(FORWARD, first_line);
    copy(DIRECTION_DOWNLOAD, LOSS_LINE, 4, ABSENT);
    run_layers(BACKWARD, first_line + LAYERS);
    row = call(OP_WAIT_DEVICE, SYNCHRONIZE, WAIT_LINE, 1000);
    block(row, later(program.main_done_ns, program.collective_done_ns));
    call(OP_FREE_DEVICE, FREE, SCRATCH_LINE, 80000)->address = 64 * MEBIBYTE;
    end_range(STEP, start_ns);
}

int main(int argc, char **argv)
{
    int64_t operations = argc > 2 ? strtoll(argv[1], NULL, 10) : 0;
    program.depth = argc > 3 ? strtoll(argv[3], NULL, 10) : 1;
    if (operations <= 0 || program.depth <= 0 || !(out.file = fopen(argv[2], "wb"))) {
        fputs("usage: generate OPERATIONS PATH [DEPTH [RANK WORLD_SIZE]], where PATH can be "
              "written\n",
              stderr);
        return EXIT_FAILURE;
    }
    write_header(argc > 5 ? argv + 4 : NULL);
    write_names();
    for (int64_t line = 0; line < LINES; line++)
        write_stack(line);
    for (int64_t step = 0; program.operations < operations; step++)
        run_step(step);
    flush();
    Gpuprof__End end = GPUPROF__END__INIT;
    SET_FIELD(&end, end_ns, program.now_ns);
    Gpuprof__Packet packet = GPUPROF__PACKET__INIT;
    packet.body_case = GPUPROF__PACKET__BODY_END;
    packet.end = &end;
    write_bytes(packet_encode(&out.encoder, &packet));
    packet_encoder_destroy(&out.encoder);
    return fclose(out.file) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
