/* Fuzzes the readers of other profilers' files, and all that the report does with their runs.
 *
 * Mutating a file's own bytes would mostly test YAJL and SQLite. So an input is a byte of options,
 * one for the format, and then rows, each a byte for its kind and six 16-bit numbers, of which the
 * harness makes a PyTorch trace or an Nsight export. Texts are numbered, and come from the words
 * below. */
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/input/foreign.h"
#include "tests/fuzz/reporting.h"

enum { START, LENGTH, THREAD, NAME, LINK, OTHER, FIELDS };
enum { ROW_BYTES = 1 + 2 * FIELDS, WORD_BITS = 5, PID = 7 };

static const char *const words[1 << WORD_BITS] = {"",
                                                  "cudaLaunchKernel",
                                                  "cudaDeviceSynchronize",
                                                  "cudaMemcpy",
                                                  "sem_wait",
                                                  "read",
                                                  "sleep",
                                                  "aten::",
                                                  "autograd::engine::evaluate_function: ",
                                                  "MulBackward0",
                                                  "nn.Module: ",
                                                  "Optimizer.step#",
                                                  "enumerate(DataLoader)#",
                                                  "ProfilerStep#",
                                                  "<built-in ",
                                                  "method acquire",
                                                  " of ",
                                                  "_thread.lock",
                                                  "torch/",
                                                  "_dynamo/convert_frame.py",
                                                  "<frozen importlib._bootstrap>",
                                                  "queue.py",
                                                  "/lib/",
                                                  "a.py",
                                                  "(1): ",
                                                  "<module>",
                                                  "forward",
                                                  "_",
                                                  " ",
                                                  "operator",
                                                  "<",
                                                  "\xc3\xa9"};

/* Each has the fields in their order, under the names that it gives them. */
static const struct {
    const char *name, *columns;
} tables[] = {
    {"CUPTI_ACTIVITY_KIND_RUNTIME", "start, end, globalTid, nameId, correlationId, callchainId"},
    {"CUPTI_ACTIVITY_KIND_KERNEL", "start, end, globalPid, demangledName, correlationId, streamId"},
    {"NVTX_EVENTS", "start, end, globalTid, textId, domainId, eventType"},
    {"COMPOSITE_EVENTS", "start, end, globalTid, cpu, cpuCycles, id"},
    {"OSRT_API", "start, end, globalTid, nameId, returnValue, callchainId"},
    {"SAMPLING_CALLCHAINS", "stackDepth, end, unused, symbol, module, id"},
    {"OSRT_CALLCHAINS", "stackDepth, end, unused, symbol, module, id"},
    {"CUDA_CALLCHAINS", "stackDepth, end, unused, symbol, module, id"},
};

static const char *const categories[] = {"cuda_runtime",    "kernel",          "cpu_op",
                                         "python_function", "user_annotation", "gpu_memcpy",
                                         "cuda_sync",       "overhead"};

struct fuzzed_row {
    size_t kind;
    long long fields[FIELDS];
    char name[160];
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The largest few numbers stand for the edges of what a file can hold. */
static struct fuzzed_row row_at(const uint8_t *at)
{
    static const long long edges[] = {-1, -(1LL << 61), 1LL << 61, 1LL << 40};
    struct fuzzed_row row = {.kind = at[0]};
    for (size_t i = 0; i < FIELDS; i++) {
        unsigned value = at[1 + 2 * i] | at[2 + 2 * i] << 8, rank = UINT16_MAX - value;
        row.fields[i] = rank < COUNT_OF(edges) && i != NAME ? edges[rank] : value;
    }
    char *end = row.name;
    for (long long left = row.fields[NAME]; left; left >>= WORD_BITS)
        end = stpcpy(end, words[left % COUNT_OF(words)]);
    return row;
}

static void write_pytorch(const char *path, const uint8_t *at, const uint8_t *end)
{
    FILE *file = fopen(path, "w");
    fputs("{\"schemaVersion\":1,\"traceEvents\":[{}", file);
    for (; end - at >= ROW_BYTES; at += ROW_BYTES) {
        struct fuzzed_row row = row_at(at);
        const long long *fields = row.fields;
        fprintf(file,
                ",{\"ph\":\"X\",\"cat\":\"%s\",\"name\":\"%s\",\"pid\":%d,\"tid\":%lld,\"ts\":%lld,"
                "\"dur\":%lld,\"args\":{\"correlation\":%lld,\"stream\":%lld}}",
                categories[row.kind % COUNT_OF(categories)], row.name, PID,
                PID + fields[THREAD] % 4, fields[START], fields[LENGTH], fields[LINK] % 64,
                fields[OTHER] % 4);
    }
    fputs("]}", file);
    fclose(file);
}

static void execute(sqlite3 *database, char *statement)
{
    if (sqlite3_exec(database, statement, NULL, NULL, NULL) != SQLITE_OK)
        abort();
    free(statement);
}

static void write_nsight(const char *path, const uint8_t *at, const uint8_t *end)
{
    sqlite3 *database = NULL;
    sqlite3_open(path, &database);
    execute(database, format_string("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; BEGIN;"
                                    "CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value)"));
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        execute(database, format_string("CREATE TABLE %s (%s)", tables[i].name, tables[i].columns));
    for (; end - at >= ROW_BYTES; at += ROW_BYTES) {
        struct fuzzed_row row = row_at(at);
        const long long *fields = row.fields;
        execute(database,
                format_string("INSERT OR IGNORE INTO StringIds VALUES (%lld, '%s'); INSERT INTO %s "
                              "VALUES (%lld * 1000, (%lld + %lld) * 1000, %lld, %lld, %lld, %lld)",
                              fields[NAME], row.name, tables[row.kind % COUNT_OF(tables)].name,
                              fields[START], fields[START], fields[LENGTH],
                              (PID << 24) + PID + fields[THREAD] % 4, fields[NAME],
                              fields[LINK] % 64, fields[OTHER] % 64));
    }
    execute(database, format_string("COMMIT"));
    sqlite3_close(database);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[] = "/tmp/gpuprof-fuzz-XXXXXX";
    if (size < 2)
        return 0;
    close(mkstemp(path));
    (data[1] % 2 ? write_nsight : write_pytorch)(path, data + 2, data + size);
    struct file_bytes file = {0};
    struct run *run = run_create(path);
    run->is_foreign = file_bytes_open(path, &file) &&
                      foreign_read(run, &file, &(struct foreign_process){0, 1}) == FOREIGN_READ;
    file_bytes_close(&file);
    unlink(path);
    if (run->is_foreign)
        fuzz_report(run, data[0]);
    else
        run_destroy(run);
    return 0;
}
