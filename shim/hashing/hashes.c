#include "shim/hashing/hashes.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "shim/base/clock.h"

/* A sample is a cache miss or two, and a pinned copy moves BYTES_PER_GROUP in about 40 µs. */
enum {
    SAMPLE_BYTES = 64,
    SAMPLES_PER_GROUP = 8,
    BYTES_PER_GROUP = 2 << 20,
    MAX_GROUPS = 64,
};

enum {
    LEAST_BLOCK_BYTES = 512,          /* XXH3 is slower on less */
    BYTES_BETWEEN_CLOCKS = 128 << 10, /* about 10 µs, and 2 ms of write-combined memory */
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

int64_t sampled_hash(const void *data, size_t bytes)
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
            memcpy(group.samples[i], (const char *)data + sample_offset(first + i, count, bytes),
                   SAMPLE_BYTES);
        group.hash = XXH3_64bits(&group, sizeof group);
    }
    return (int64_t)(group.hash >> 1);
}

static size_t block_bytes_of(size_t bytes)
{
    size_t units = (bytes - 1) / ((size_t)MOST_BLOCKS * LEAST_BLOCK_BYTES) + 1;
    return units * LEAST_BLOCK_BYTES;
}

static uint64_t chained(uint64_t earlier, uint64_t next)
{
    uint64_t both[] = {earlier, next};
    return XXH3_64bits(both, sizeof both);
}

bool hash_in_full(const void *data, size_t bytes, int64_t deadline_ns, struct full_hash *hash)
{
    size_t block_bytes = block_bytes_of(bytes), done = 0, checked = 0;
    uint64_t whole = bytes;
    for (uint32_t *block = hash->blocks; done < bytes; block++) {
        size_t block_end = bytes - done < block_bytes ? bytes : done + block_bytes;
        uint64_t of_block = 0;
        while (done < block_end) {
            if (done - checked >= BYTES_BETWEEN_CLOCKS) {
                hash->hashed_bytes = checked = done;
                if (now_ns() > deadline_ns)
                    return false;
            }
            size_t left = block_end - done;
            size_t piece = left < BYTES_BETWEEN_CLOCKS ? left : BYTES_BETWEEN_CLOCKS;
            of_block = chained(of_block, XXH3_64bits((const char *)data + done, piece));
            done += piece;
        }
        *block = (uint32_t)of_block;
        whole = chained(whole, of_block);
    }
    hash->hashed_bytes = bytes;
    hash->whole = (int64_t)(whole >> 1);
    return true;
}

int64_t differing_bytes(const struct full_hash *left, const struct full_hash *right)
{
    if (left->whole == right->whole)
        return 0;
    size_t bytes = left->hashed_bytes, block_bytes = block_bytes_of(bytes), blocks = 0;
    for (size_t i = 0; i * block_bytes < bytes; i++)
        blocks += left->blocks[i] != right->blocks[i];
    /* The blocks' hashes are short, and may miss what the whole's has seen. */
    size_t differing = (blocks ? blocks : 1) * block_bytes;
    return (int64_t)(differing < bytes ? differing : bytes);
}
