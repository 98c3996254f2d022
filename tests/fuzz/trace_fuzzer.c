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

#include "analyzer/input/trace_file.h"
#include "analyzer/run/builder.h"
#include "proto/packet.h"
#include "tests/fuzz/reporting.h"

enum kind { PACKET_BODY, PLAIN_BATCH, RAW_BYTES, KINDS };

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
    if (trace_read(run, &file))
        fuzz_report(run, data[0]);
    else
        run_destroy(run);
    file_bytes_close(&file);
    free(bytes);
    return 0;
}
