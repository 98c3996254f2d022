#include "shim/content.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "shim/settings.h"

/* A sample is a cache miss or two, and a pinned copy moves BYTES_PER_GROUP in about 40 µs. */
enum {
    SAMPLE_BYTES = 64,
    SAMPLES_PER_GROUP = 8,
    BYTES_PER_GROUP = 2 << 20,
    MAX_GROUPS = 64,
};

/* One sample from each equal part of the data. Its place in the part varies, or a power-of-two
 * stride would read the same column of a matrix in every row. */
static size_t sample_offset(size_t index, size_t count, size_t bytes)
{
    if (index == count - 1)
        return bytes - SAMPLE_BYTES;
    size_t part_bytes = bytes / count;
    uint64_t fraction = index * 0x9e37 & 0xffff; /* multiples of the golden ratio, in 16 bits */
    size_t offset = index * part_bytes + ((part_bytes - SAMPLE_BYTES) * fraction >> 16);
    return offset / SAMPLE_BYTES * SAMPLE_BYTES;
}

static uint64_t sampled_hash(const unsigned char *data, size_t bytes)
{
    size_t groups = bytes / BYTES_PER_GROUP;
    groups = groups < 1 ? 1 : groups > MAX_GROUPS ? MAX_GROUPS : groups;
    size_t count = groups * SAMPLES_PER_GROUP;
    /* Gathered before they are hashed, so that the cache misses overlap. */
    struct {
        uint64_t hash;
        unsigned char samples[SAMPLES_PER_GROUP][SAMPLE_BYTES];
    } group;
    group.hash = bytes;
    for (size_t first = 0; first < count; first += SAMPLES_PER_GROUP) {
        for (size_t i = 0; i < SAMPLES_PER_GROUP; i++)
            memcpy(group.samples[i], data + sample_offset(first + i, count, bytes), SAMPLE_BYTES);
        group.hash = XXH3_64bits(&group, sizeof group);
    }
    return group.hash;
}

void content_hash_copy(struct call_row *call, const void *host, bool is_upload)
{
    (void)is_upload;
    if (settings.hashing == GPUPROF__HASHING__HASHING_OFF || call->bytes < CONTENT_MIN_BYTES)
        return;
    size_t bytes = (size_t)call->bytes;
    uint64_t hash = settings.hashing == GPUPROF__HASHING__HASHING_FULL ? XXH3_64bits(host, bytes)
                                                                       : sampled_hash(host, bytes);
    call->content_hash = (int64_t)(hash >> 1);
}
