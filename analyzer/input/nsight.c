/* Reads the SQLite export of an Nsight Systems report, one process at a time. */
#include "analyzer/input/foreign.h"

#include <string.h>

#include "analyzer/base/units.h"
#include "analyzer/input/import_samples.h"
#include "analyzer/input/nsight_tables.h"

/* Nsight's times count from the session's start, and can be negative. A Run's cannot. */
#define TIME_OFFSET_NS (INT64_C(1) << 50)

#define WORK_COLUMNS "start! end! correlationId deviceId streamId "
enum { START, END, CORRELATION, DEVICE, STREAM, FIRST_OWN_COLUMN };

static const char kernel_table[] = "CUPTI_ACTIVITY_KIND_KERNEL";
static const char copy_table[] = "CUPTI_ACTIVITY_KIND_MEMCPY";
static const char memset_table[] = "CUPTI_ACTIVITY_KIND_MEMSET";
static const char graph_table[] = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE";
static const char call_table[] = "CUPTI_ACTIVITY_KIND_RUNTIME";

struct reader {
    struct nsight_file file;
    struct import import;
    struct interner chain_ids;
    ARRAY(int64_t) chain_frames;
};

typedef ARRAY(int64_t) process_list;

static int64_t time_of(int64_t ns)
{
    return ns == ABSENT ? ABSENT : ns + TIME_OFFSET_NS;
}

static int64_t text_id(struct reader *reader, int64_t string_id)
{
    const char *text = nsight_string(&reader->file, string_id);
    return *text ? import_text(&reader->import, text, strlen(text)) : ABSENT;
}

static struct work_row work_of(const int64_t *values, int64_t operation)
{
    struct work_row row;
    memset(&row, 0xff, sizeof row);
    row.operation = operation;
    row.correlation_id = values[CORRELATION];
    row.start_ns = time_of(values[START]);
    row.duration_ns = values[END] - values[START];
    row.device_id = values[DEVICE];
    row.stream_id = values[STREAM];
    return row;
}

static void read_kernels(struct reader *reader)
{
    enum {
        NAME = FIRST_OWN_COLUMN,
        GRID,
        BLOCK = GRID + 3,
        REGISTERS = BLOCK + 3,
        STATIC,
        DYNAMIC
    };
    const char *columns = WORK_COLUMNS "demangledName|mangledName|shortName gridX gridY gridZ "
                                       "blockX blockY blockZ registersPerThread "
                                       "staticSharedMemory dynamicSharedMemory";
    FOR_EACH_NSIGHT_ROW (rows, &reader->file, kernel_table, columns, "globalPid") {
        const int64_t *values = rows.values;
        struct work_row row = work_of(values, OP_LAUNCH);
        row.name_id = text_id(reader, values[NAME]);
        row.grid_x = values[GRID];
        row.grid_y = values[GRID + 1];
        row.grid_z = values[GRID + 2];
        row.block_x = values[BLOCK];
        row.block_y = values[BLOCK + 1];
        row.block_z = values[BLOCK + 2];
        row.registers = values[REGISTERS];
        row.shared_bytes = max_i64(values[STATIC], 0) + max_i64(values[DYNAMIC], 0);
        import_work(&reader->import, &row);
    }
}

/* By default, Nsight times a graph as a whole. */
static void read_graphs(struct reader *reader)
{
    static const char name[] = "CUDA graph";
    double count = 0;
    FOR_EACH_NSIGHT_ROW (rows, &reader->file, graph_table, WORK_COLUMNS, "globalPid") {
        count++;
        struct work_row row = work_of(rows.values, OP_LAUNCH);
        row.name_id = import_text(&reader->import, name, strlen(name));
        import_work(&reader->import, &row);
    }
    if (count > 0)
        notes_add(&reader->import.run->format_notes,
                  "Graphs timed as a whole, and counted as one kernel each: %s. To see inside, "
                  "record with --cuda-graph-trace=node.",
                  count_text(count).text);
}

static int64_t entry_or_absent(const int8_t *table, size_t count, int64_t index)
{
    return index >= 0 && (size_t)index < count ? table[index] : ABSENT;
}

static int64_t memory_kind(int64_t kind)
{
    /* In the order of the export's ENUM_CUDA_MEM_KIND. */
    static const int8_t kinds[] = {MEMORY_PAGEABLE, MEMORY_PINNED, MEMORY_DEVICE, MEMORY_DEVICE,
                                   MEMORY_MANAGED,  MEMORY_DEVICE, MEMORY_MANAGED};
    return entry_or_absent(kinds, COUNT_OF(kinds), kind);
}

static void read_copies(struct reader *reader)
{
    /* In the order of the export's ENUM_CUDA_MEMCPY_OPER. */
    static const int8_t directions[] = {ABSENT,
                                        DIRECTION_UPLOAD,
                                        DIRECTION_DOWNLOAD,
                                        DIRECTION_UPLOAD,
                                        DIRECTION_DOWNLOAD,
                                        DIRECTION_ON_DEVICE,
                                        DIRECTION_ON_DEVICE,
                                        DIRECTION_ON_DEVICE,
                                        DIRECTION_ON_DEVICE,
                                        DIRECTION_ON_HOST,
                                        DIRECTION_PEER,
                                        DIRECTION_UPLOAD,
                                        DIRECTION_DOWNLOAD,
                                        DIRECTION_PEER};
    enum { FIRST_MIGRATION_KIND = 11 };
    enum { BYTES = FIRST_OWN_COLUMN, KIND, SOURCE, DESTINATION, COUNT };
    const char *columns = WORK_COLUMNS "bytes! copyKind srcKind dstKind copyCount";
    FOR_EACH_NSIGHT_ROW (rows, &reader->file, copy_table, columns, "globalPid") {
        const int64_t *values = rows.values;
        struct work_row row = work_of(values, OP_COPY);
        row.bytes = values[BYTES];
        row.direction = entry_or_absent(directions, COUNT_OF(directions), values[KIND]);
        row.source_kind = memory_kind(values[SOURCE]);
        row.destination_kind = memory_kind(values[DESTINATION]);
        if (values[KIND] >= FIRST_MIGRATION_KIND && row.direction != ABSENT)
            row.source_kind = row.destination_kind = MEMORY_MANAGED;
        row.copy_count = values[COUNT];
        import_work(&reader->import, &row);
    }
}

static void read_memsets(struct reader *reader)
{
    FOR_EACH_NSIGHT_ROW (rows, &reader->file, memset_table, WORK_COLUMNS "bytes memKind",
                         "globalPid") {
        struct work_row row = work_of(rows.values, OP_MEMSET);
        row.bytes = rows.values[FIRST_OWN_COLUMN];
        row.destination_kind = memory_kind(rows.values[FIRST_OWN_COLUMN + 1]);
        import_work(&reader->import, &row);
    }
}

/* They replace those of the table before. */
static void read_call_chains(struct reader *reader, const char *table)
{
    interner_destroy(&reader->chain_ids);
    reader->chain_frames.count = 0;
    enum { CHAIN, DEPTH, MODULE, SYMBOL, UNRESOLVED };
    size_t depth = 0;
    FOR_EACH_NSIGHT_ROW (rows, &reader->file, table, "id stackDepth module symbol unresolved", NULL,
                         "1, 2 DESC") {
        const int64_t *values = rows.values;
        uint32_t chain = intern(&reader->chain_ids, &values[CHAIN], sizeof *values);
        if (chain >= reader->chain_frames.count) {
            APPEND(reader->chain_frames) = ABSENT;
            depth = 0;
        }
        /* Nsight's own library is on every stack, and "[Max depth]" is no module. */
        const char *path = nsight_string(&reader->file, values[MODULE]);
        if (!*path || *path == '[' || strstr(path, "ToolsInjection") ||
            values[DEPTH] >= IMPORT_MAX_DEPTH || ++depth > IMPORT_MAX_DEPTH)
            continue;
        Gpuprof__Module module = GPUPROF__MODULE__INIT;
        module.id = text_id(reader, values[MODULE]);
        module.path = (ProtobufCBinaryData){strlen(path), (uint8_t *)path};
        builder_add_module(reader->import.builder, &module);
        int64_t *frame_id = &reader->chain_frames.items[chain];
        *frame_id =
            import_native_frame(&reader->import.stacks, *frame_id, module.id,
                                values[UNRESOLVED] > 0 ? ABSENT : text_id(reader, values[SYMBOL]));
    }
}

static int64_t chain_frame(const struct reader *reader, int64_t chain_id)
{
    uint32_t chain = interner_find(&reader->chain_ids, &chain_id, sizeof chain_id);
    return chain == NONE ? ABSENT : reader->chain_frames.items[chain];
}

/* Those with no cycles mark a switch of threads, not a tick of the sampler. */
static void read_samples(struct reader *reader)
{
    read_call_chains(reader, "SAMPLING_CALLCHAINS");
    FOR_EACH_NSIGHT_ROW (rows, &reader->file, "COMPOSITE_EVENTS", "start globalTid id cpuCycles",
                         "globalTid") {
        const int64_t *values = rows.values;
        if (values[3] != 0)
            APPEND(reader->import.stacks.scopes) =
                (struct scope){values[1] & NSIGHT_ID_MASK, time_of(values[0]), time_of(values[0]),
                               .kind = SCOPE_SAMPLE, .frame_id = chain_frame(reader, values[2])};
    }
}

/* A short call did not wait, and Nsight keeps no stack for it. */
static void read_system_calls(struct reader *reader)
{
    enum { THREAD = END + 1, NAME, CHAIN, SHORTEST_WAIT_NS = 80000 };
    read_call_chains(reader, "OSRT_CALLCHAINS");
    FOR_EACH_NSIGHT_ROW (rows, &reader->file, "OSRT_API", "start end globalTid nameId callchainId",
                         "globalTid") {
        const int64_t *values = rows.values;
        if (values[END] - values[START] < SHORTEST_WAIT_NS)
            continue;
        enum thread_activity activity = import_activity(nsight_string(&reader->file, values[NAME]));
        if (activity != THREAD_RUNNING)
            APPEND(reader->import.stacks.scopes) =
                (struct scope){values[THREAD] & NSIGHT_ID_MASK,
                               time_of(values[START]),
                               time_of(values[END]),
                               (uint32_t)text_id(reader, values[NAME]),
                               SCOPE_SYSTEM_CALL,
                               (uint8_t)activity,
                               .frame_id = chain_frame(reader, values[CHAIN])};
    }
}

static void read_calls(struct reader *reader)
{
    enum { THREAD = CORRELATION + 1, NAME, RESULT, CHAIN };
    const char *columns = "start! end! correlationId globalTid nameId! returnValue callchainId";
    FOR_EACH_NSIGHT_ROW (rows, &reader->file, call_table, columns, "globalTid") {
        const int64_t *values = rows.values;
        struct import_call call = {
            .thread_id = values[THREAD] & NSIGHT_ID_MASK,
            .start_ns = time_of(values[START]),
            .duration_ns = values[END] - values[START],
            .correlation_id = values[CORRELATION],
            .frame_id = chain_frame(reader, values[CHAIN]),
            .api = import_api(&reader->import, nsight_string(&reader->file, values[NAME])),
            .error = values[RESULT]};
        import_call(&reader->import, &call);
    }
}

static void read_links(struct reader *reader, const char *table)
{
    FOR_EACH_NSIGHT_ROW (rows, &reader->file, table, "correlationId streamId eventId",
                         "globalPid") {
        const int64_t *values = rows.values;
        APPEND(reader->import.links) =
            (struct import_link){values[0], values[1] == UINT32_MAX ? ABSENT : values[1],
                                 values[2] == UINT32_MAX ? ABSENT : values[2]};
    }
}

static void read_blocks(struct reader *reader)
{
    const char *columns = "start correlationId address bytes memoryOperationType";
    FOR_EACH_NSIGHT_ROW (rows, &reader->file, "CUDA_GPU_MEMORY_USAGE_EVENTS", columns,
                         "globalPid") {
        const int64_t *values = rows.values;
        APPEND(reader->import.blocks) = (struct import_block){time_of(values[0]), values[1],
                                                              values[2], values[3], values[4] == 1};
    }
}

static void read_overheads(struct reader *reader, const char *table)
{
    FOR_EACH_NSIGHT_ROW (rows, &reader->file, table, "start end globalTid nameId", "globalTid")
        import_overhead(&reader->import, rows.values[2] & NSIGHT_ID_MASK,
                        time_of(rows.values[START]), time_of(rows.values[END]),
                        nsight_string(&reader->file, rows.values[3]));
}

/* After the calls and the work, because a range that was never closed lasts as long as they do. */
static void read_ranges(struct reader *reader)
{
    enum { TYPE = END + 1, THREAD, TEXT, TEXT_ID };
    enum { PUSH_POP = 59, START_END = 60, EXTENDED_PUSH_POP = 70, EXTENDED_START_END = 71 };
    const char *columns = "start end eventType globalTid text textId";
    FOR_EACH_NSIGHT_ROW (rows, &reader->file, "NVTX_EVENTS", columns, "globalTid") {
        const int64_t *values = rows.values;
        bool is_nested = values[TYPE] == PUSH_POP || values[TYPE] == EXTENDED_PUSH_POP;
        if (!is_nested && values[TYPE] != START_END && values[TYPE] != EXTENDED_START_END)
            continue;
        const char *name = nsight_text(&rows, TEXT);
        import_range(&reader->import, is_nested ? values[THREAD] & NSIGHT_ID_MASK : ABSENT,
                     time_of(values[START]),
                     values[END] == ABSENT ? reader->import.last_ns : time_of(values[END]),
                     *name ? name : nsight_string(&reader->file, values[TEXT_ID]));
    }
}

/* The processes that did GPU work or, if none did, those that made calls. */
static process_list list_processes(struct nsight_file *file)
{
    static const char *const tables[] = {kernel_table, copy_table, memset_table, graph_table,
                                         call_table};
    process_list processes = {0};
    struct interner known = {0};
    for (size_t i = 0; i < COUNT_OF(tables) && !(tables[i] == call_table && processes.count); i++) {
        FOR_EACH_NSIGHT_ROW (rows, file, tables[i], "globalPid|globalTid") {
            int64_t id = rows.values[0] >> NSIGHT_ID_BITS;
            if (rows.values[0] != ABSENT && intern(&known, &id, sizeof id) == processes.count)
                APPEND(processes) = id;
        }
    }
    interner_destroy(&known);
    SORT(processes, ascending_i64);
    return processes;
}

static bool choose_process(struct nsight_file *file, size_t index, size_t *count)
{
    process_list processes = list_processes(file);
    bool has_any = processes.count > 0;
    *count = has_any ? processes.count : 1;
    file->process = index < processes.count ? processes.items[index] : 0;
    file->is_first_process = index == 0;
    free(processes.items);
    enum { MOST_PROCESSES = 1024 }; /* each takes a pass over the file */
    if (*count > MOST_PROCESSES && !file->failed)
        file->failed = !complain("%s: it has more than the limit of 1,024 processes", file->path);
    return has_any;
}

static void read_session_start(struct reader *reader)
{
    const struct import *import = &reader->import;
    FOR_EACH_NSIGHT_ROW (rows, &reader->file, "TARGET_INFO_SESSION_START_TIME", "utcEpochNs") {
        if (rows.values[0] > 0 && import->first_ns <= import->last_ns)
            import->run->start_unix_ns = rows.values[0] + import->first_ns - TIME_OFFSET_NS;
    }
}

bool nsight_read(struct run *run, size_t index, size_t *count)
{
    struct reader reader = {0};
    nsight_open(&reader.file, run->path);
    if (!choose_process(&reader.file, index, count))
        notes_add(&run->format_notes,
                  "This export has no CUDA events: nsys records them with --trace=cuda.");
    import_begin(&reader.import, run);
    nsight_import_target(&reader.file, &reader.import);
    read_kernels(&reader);
    read_graphs(&reader);
    read_copies(&reader);
    read_memsets(&reader);
    read_call_chains(&reader, "CUDA_CALLCHAINS");
    read_calls(&reader);
    read_samples(&reader);
    read_system_calls(&reader);
    read_links(&reader, "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION");
    read_links(&reader, "CUPTI_ACTIVITY_KIND_CUDA_EVENT");
    read_blocks(&reader);
    read_overheads(&reader, "CUPTI_ACTIVITY_KIND_OVERHEAD");
    read_overheads(&reader, "PROFILER_OVERHEAD");
    read_ranges(&reader);
    read_session_start(&reader);

    bool ok = import_finish(&reader.import, "An Nsight export") && !reader.file.failed;
    nsight_close(&reader.file);
    interner_destroy(&reader.chain_ids);
    free(reader.chain_frames.items);
    return ok;
}
