/* Rows on their way from one thread to the writer, with no lock. A queue is a chain of chunks. The
 * writer hands emptied chunks back, so a steady flow allocates nothing, and a burst grows the chain
 * as far as a budget that all queues of its table share. */
#ifndef GPUPROF_QUEUE_H
#define GPUPROF_QUEUE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "shim/base/worker.h"

enum {
    CHUNK_BYTES = 32 << 10,
    CHUNKS_PER_WAKE = 32, /* a producer wakes the writer after this many */
};

/* The writer's thread, which a growing queue wakes. */
extern struct worker queue_reader;

struct chunk {
    struct chunk *_Atomic next;
    _Atomic size_t filled_bytes;
    _Alignas(64) unsigned char rows[CHUNK_BYTES];
};

struct queue_budget {
    _Atomic int chunks_left;
};

/* Starts zeroed but for `budget`. */
struct queue {
    struct queue_budget *budget;
    /* The producer's. */
    struct chunk *tail, *spares;
    unsigned chunks_started;
    /* Shared. */
    struct chunk *_Atomic first, *_Atomic returned;
    _Atomic int spare_count;
    /* The writer's. */
    struct chunk *head;
    size_t taken_bytes;
};

/* For the producer: adds a chunk. False if the budget or memory ran out. */
bool queue_grow(struct queue *queue);

/* For the producer. All rows of a queue have one size. False if there is no room. */
static inline bool queue_push(struct queue *queue, const void *row, size_t row_bytes)
{
    size_t filled = queue->tail
                        ? atomic_load_explicit(&queue->tail->filled_bytes, memory_order_relaxed)
                        : CHUNK_BYTES;
    if (filled + row_bytes > CHUNK_BYTES) {
        if (!queue_grow(queue))
            return false;
        filled = 0;
    }
    memcpy(queue->tail->rows + filled, row, row_bytes);
    atomic_store_explicit(&queue->tail->filled_bytes, filled + row_bytes, memory_order_release);
    /* The writer's core has the next row's lines. Fetched now, they stall nothing later. */
    for (size_t at = 0; at < row_bytes; at += 64)
        __builtin_prefetch(queue->tail->rows + filled + row_bytes + at, true);
    return true;
}

/* For the writer: moves out up to `max_bytes`, a multiple of the row size. Returns how many. */
size_t queue_take(struct queue *queue, void *rows, size_t max_bytes);

/* For the writer, once the producer has gone. */
void queue_destroy(struct queue *queue);

#endif
