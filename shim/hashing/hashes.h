/* Hashes of a range of memory: a quick one of samples, and one of every byte. No state. */
#ifndef GPUPROF_HASHES_H
#define GPUPROF_HASHES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Smaller copies cost their latency, whatever they hold. */
enum { CONTENT_MIN_BYTES = 4096 };

enum { MOST_BLOCKS = 1024 };

/* Hashes are never negative, so none reads as ABSENT. */
struct full_hash {
    int64_t whole;
    size_t hashed_bytes;
    uint32_t blocks[MOST_BLOCKS]; /* show how much of the data differs from another's */
};

/* Of at least CONTENT_MIN_BYTES. */
int64_t sampled_hash(const void *data, size_t bytes);

/* False if the clock passed `deadline_ns` first. */
bool hash_in_full(const void *data, size_t bytes, int64_t deadline_ns, struct full_hash *hash);

/* The size of the blocks that differ, in two finished hashes of one size. */
int64_t differing_bytes(const struct full_hash *left, const struct full_hash *right);

#endif
