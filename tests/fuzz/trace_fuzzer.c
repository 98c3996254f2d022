/* Fuzzes the trace reader and all that the report does with a run.
 *
 * Mutating a trace's own bytes would only ever test its checksums. So an input is a trace with the
 * armour off: a byte of options, then records of a kind, a 16-bit length and a payload, which the
 * harness compresses and frames. seeds.py makes such inputs from traces. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "analyzer/findings/diagnose.h"
#include "analyzer/findings/diagnosed_job.h"
#include "analyzer/input/load.h"
#include "analyzer/input/trace_file.h"
#include "analyzer/output/export_formats.h"
#include "analyzer/output/json.h"
#include "analyzer/output/show.h"
#include "analyzer/predict/predictor.h"
#include "analyzer/run/builder.h"
#include "analyzer/run/stack.h"
#include "analyzer/summary/job_settling.h"
#include "proto/packet.h"

enum kind { PACKET_BODY, PLAIN_BATCH, RAW_BYTES, KINDS };
enum option { BY_RANGE = 1, BY_TIME = 2 };

/* The tag of Packet.batch, and the start of a packet up to its checksum. */
enum { BATCH_TAG = 0x22, LENGTH_BYTES = 4 };
static const char marker[] = "\x09gpuprof\xa7\x11";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint8_t *put_length(uint8_t *at, size_t length)
{
    for (int i = 0; i < LENGTH_BYTES; i++)
        *at++ = (uint8_t)((length >> (7 * i) & 0x7f) | (i + 1 < LENGTH_BYTES ? 0x80 : 0));
    return at;
}

static void write_packet(FILE *trace, const uint8_t *body, size_t size)
{
    uint8_t head[1 + LENGTH_BYTES] = {0x0a};
    uint64_t checksum = XXH3_64bits(body, size);
    put_length(head + 1, strlen(marker) + sizeof checksum + size);
    fwrite(head, 1, sizeof head, trace);
    fputs(marker, trace);
    fwrite(&checksum, 1, sizeof checksum, trace);
    fwrite(body, 1, size, trace);
}

static void write_batch(FILE *trace, const uint8_t *plain, size_t size)
{
    enum { ROOM = ZSTD_COMPRESSBOUND(UINT16_MAX) };
    static uint8_t body[1 + LENGTH_BYTES + ROOM] = {BATCH_TAG};
    size_t length = ZSTD_compress(body + 1 + LENGTH_BYTES, ROOM, plain, size, 1);
    put_length(body + 1, length);
    write_packet(trace, body, 1 + LENGTH_BYTES + length);
}

static void write_trace(FILE *trace, const uint8_t *at, const uint8_t *end)
{
    while (end - at >= 3) {
        size_t size = (size_t)min_i64(at[1] | at[2] << 8, end - at - 3);
        if (at[0] % KINDS == PACKET_BODY)
            write_packet(trace, at + 3, size);
        else if (at[0] % KINDS == PLAIN_BATCH)
            write_batch(trace, at + 3, size);
        else
            fwrite(at + 3, 1, size, trace);
        at += 3 + size;
    }
}

/* Symbols are not resolved: that would open whatever files the input names. */
static void prepare(struct run *run, uint8_t options)
{
    stack_classify_modules(run);
    struct selection selection = {.by_time = options & BY_TIME};
    if (options & BY_RANGE)
        selection.range =
            run->ranges.count ? run->ranges.items[run->ranges.count - 1].name : "none";
    if (selection.by_time) {
        selection.from_ns = run_wall_ns(run) / 8 * (options >> 2 & 7);
        selection.to_ns = selection.from_ns + run_wall_ns(run) / 8 * (options >> 5) + 1;
    }
    run_prepare(run, &selection);
}

static void require(bool holds, const char *property)
{
    if (holds)
        return;
    fprintf(stderr, "broken: %s\n", property);
    abort();
}

static void check_parts(const struct accounting *accounting)
{
    int64_t sum_ns = 0;
    for (enum part part = 0; part < PART_COUNT; part++) {
        require(accounting->parts[part] >= 0, "no part is negative");
        sum_ns += accounting->parts[part];
    }
    require(sum_ns == accounting->wall_ns, "the parts add up to the wall time");
    require(accounting->idle.whole.named_ns <= 1.000001 * (double)accounting->parts[PART_HOST],
            "no more is charged to functions than the host's time");
}

static void render(const struct report_result *result)
{
    char *text = NULL;
    size_t size = 0;
    FILE *real = stdout;
    stdout = open_memstream(&text, &size);
    show_view(report_view(result, (struct view_options){.page_path = "/dev/null"}), true);
    json_print(json_report(result));
    folded_write(stdout, result->diagnosis->report);
    FOR_EACH (finding, result->job.findings) {
        show_view(explain_view(&result->job, finding, result->diagnosis), true);
        json_print(json_explanation(result->diagnosis, job_finding_index(finding)));
    }
    fclose(stdout);
    stdout = real;
    for (size_t i = 0; i < size; i++)
        require((uint8_t)text[i] >= ' ' || text[i] == '\n', "the output has no control codes");
    free(text);
}

static void report_on(struct run *run)
{
    struct report_result result = {0};
    struct report *report = NULL;
    result.diagnosis = diagnose_run(run, NULL, &report);
    check_parts(&report->accounting);
    job_add(&result.job, diagnosis_summarise(result.diagnosis, &result.job.texts), run->path);
    if (job_settle(&result.job, run->path)) {
        job_focus(&result.job, result.job.choice.process);
        /* The guess replays a short run thousands of times over, so only some inputs get one. */
        if (report->verdict != VERDICT_NO_GPU_WORK && report->run->census.calls % 16 == 1)
            result.first_guess_ns = first_guess_ns(report, FIRST_GUESS_SCALE);
        render(&result);
    }
    diagnosis_destroy(result.diagnosis);
    report_destroy(report);
    job_destroy(&result.job);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    char *bytes = NULL;
    size_t byte_count = 0;
    FILE *trace = open_memstream(&bytes, &byte_count);
    write_trace(trace, data + 1, data + size);
    fclose(trace);
    struct run *run = run_create("fuzzed.pb");
    /* Half of the inputs are read as long runs are, a batch at a time. */
    forced_segment_rows = size % 2;
    void *mapped =
        mmap(NULL, byte_count, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct file_bytes file = {byte_count ? memcpy(mapped, bytes, byte_count) : NULL, byte_count, 0};
    if (trace_read(run, &file)) {
        prepare(run, data[0]);
        report_on(run);
    } else {
        run_destroy(run);
    }
    file_bytes_close(&file);
    free(bytes);
    return 0;
}
