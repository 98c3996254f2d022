/* What an Nsight Systems export says about the process and its machine. */
#include "analyzer/input/nsight_tables.h"

#include <stdio.h>
#include <string.h>

static const char *kept_text(struct run *run, const char *text)
{
    return *text ? run_text(run, text, strlen(text)) : NULL;
}

/* The command that nsys started, which may be a launcher of this process. */
static void read_command(struct nsight_file *file, struct run *run)
{
    AUTO(interner_destroy) struct interner names = {0};
    AUTO_FREE ARRAY(const char *) values = {0};
    FOR_EACH_NSIGHT_ROW (rows, file, "META_DATA_CAPTURE", "name value") {
        const char *name = nsight_text(&rows, 0), *value = nsight_text(&rows, 1);
        if ((starts_with(name, "PROCESS_0:COMMAND") || starts_with(name, "PROCESS_0:ARGUMENT_")) &&
            intern(&names, name, strlen(name)) == values.count)
            APPEND(values) = run_text(run, value, strlen(value));
    }
    char name[64] = "PROCESS_0:COMMAND";
    for (uint32_t index;
         values.count && (index = interner_find(&names, name, strlen(name))) != NONE;) {
        snprintf(name, sizeof name, "PROCESS_0:ARGUMENT_%zu", run->command.count);
        APPEND(run->command) = values.items[index];
    }
}

static void read_process(struct nsight_file *file, struct run *run)
{
    FOR_EACH_NSIGHT_ROW (rows, file, "PROCESSES", "name", "globalPid")
        run->executable = kept_text(run, nsight_text(&rows, 0));
    read_command(file, run);
    if (!run->command.count && run->executable)
        APPEND(run->command) = run->executable;

    FOR_EACH_NSIGHT_ROW (rows, file, "MPI_RANKS", "rank", "globalTid")
        run->rank = rows.values[0];
    FOR_EACH_NSIGHT_ROW (rows, file, "TARGET_INFO_SYSTEM_ENV", "name value") {
        if (strcmp(nsight_text(&rows, 0), "Hostname") == 0)
            run->host = kept_text(run, nsight_text(&rows, 1));
    }
}

/* Work names a device by the process's own number for it, which CUDA_VISIBLE_DEVICES changes. Newer
 * files map those numbers to the machine's. ABSENT if the process cannot see this device. */
static int64_t cuda_id_of(struct nsight_file *file, int64_t pid, int64_t gpu_id, int64_t otherwise)
{
    int64_t found = ABSENT;
    FOR_EACH_NSIGHT_ROW (rows, file, "TARGET_INFO_CUDA_DEVICE", "pid gpuId cudaId") {
        if (rows.values[0] != pid || rows.values[1] == ABSENT)
            continue;
        otherwise = ABSENT;
        found = rows.values[1] == gpu_id ? rows.values[2] : found;
    }
    return found == ABSENT ? otherwise : found;
}

static void read_devices(struct nsight_file *file, struct import *import)
{
    enum {
        ID,
        CUDA_ID,
        NAME,
        SMS,
        WARPS,
        BLOCKS,
        REGISTERS,
        SHARED,
        L2,
        MEMORY,
        BANDWIDTH,
        MAJOR,
        MINOR
    };
    enum { WARP_THREADS = 32 };
    FOR_EACH_NSIGHT_ROW (rows, file, "TARGET_INFO_GPU",
                         "id cuDevice|id name smCount maxWarpsPerSm maxBlocksPerSm "
                         "maxRegistersPerSm maxShmemPerSm l2CacheSize totalMemory "
                         "memoryBandwidth computeMajor computeMinor") {
        const int64_t *values = rows.values;
        if (values[SMS] == 0) /* another maker's graphics */
            continue;
        struct device device = {.id =
                                    cuda_id_of(file, import->run->pid, values[ID], values[CUDA_ID]),
                                .name = kept_text(import->run, nsight_text(&rows, NAME)),
                                .compute_major = values[MAJOR],
                                .compute_minor = values[MINOR],
                                .multiprocessors = values[SMS],
                                .threads_per_multiprocessor = values[WARPS] * WARP_THREADS,
                                .blocks_per_multiprocessor = values[BLOCKS],
                                .registers_per_multiprocessor = values[REGISTERS],
                                .shared_bytes_per_multiprocessor = values[SHARED],
                                .l2_bytes = values[L2],
                                .memory_bytes = values[MEMORY],
                                .memory_bytes_per_second = values[BANDWIDTH]};
        APPEND(import->devices) = device;
    }
}

static void read_streams(struct nsight_file *file, struct import *import)
{
    enum { STREAM, PID, FLAG };
    enum { FLAG_BLOCKING = 1, FLAG_NON_BLOCKING, FLAG_NULL_STREAM };
    static const struct nsight_query queries[] = {
        {"TARGET_INFO_CUDA_CONTEXT_INFO", "nullStreamId processId", NULL, NULL},
        {"TARGET_INFO_CUDA_NULL_STREAM", "streamId processId", NULL, NULL},
        {"TARGET_INFO_CUDA_STREAM", "streamId processId flag", NULL, NULL}};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        for (struct nsight_rows rows = nsight_select(file, queries[i]); nsight_next(&rows);) {
            int64_t flag = i + 1 < COUNT_OF(queries) ? FLAG_NULL_STREAM : rows.values[FLAG];
            if (rows.values[PID] == import->run->pid)
                import_stream(import, rows.values[STREAM],
                              (struct stream){.is_default = flag == FLAG_NULL_STREAM,
                                              .is_blocking = flag == FLAG_BLOCKING,
                                              .is_known = flag == FLAG_BLOCKING ||
                                                          flag == FLAG_NON_BLOCKING});
        }
    }
}

void nsight_import_target(struct nsight_file *file, struct import *import)
{
    import->run->pid = file->process ? file->process & NSIGHT_ID_MASK : ABSENT;
    read_process(file, import->run);
    read_devices(file, import);
    read_streams(file, import);
}
