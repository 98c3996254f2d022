/* Reads a decompressed Batch: first its definitions, and when they are needed, its calls and work.
 *
 * Columns are decoded straight from their bytes, a few rows at a time. protobuf-c would first make
 * an array of each, which takes three times as long, and eight bytes for each byte of the batch. */
#ifndef GPUANALYZE_TRACE_BATCH_H
#define GPUANALYZE_TRACE_BATCH_H

#include "analyzer/run/builder.h"

/* What a file may still unpack to, so that a small one cannot take minutes and all memory. */
struct allowance {
    int64_t bytes;   /* decompressed */
    int64_t records; /* rows, and bytes of names */
    bool exceeded;
};

struct allowance allowance_for(size_t file_bytes);

/* Gives the builder all but the calls and work, of which it fills in `entry`.
 * `*latest` goes from batch to batch. False if part
 * of the batch could not be read. It stops early once the allowance or a limit is passed. */
bool batch_read(struct builder *builder, const uint8_t *data, size_t size,
                struct allowance *allowance, struct batch_entry *entry,
                struct correlations *latest);

/* The compressed batch within a Packet's bytes. protobuf-c gives a copy, which would not last. */
ProtobufCBinaryData batch_frame_in(ProtobufCBinaryData packet);

void batch_translate(struct translator *translator, const uint8_t *data, size_t size);

#endif
