#include "shim/queues/queue.h"

#include <stdlib.h>

enum {
    MAX_SPARE_CHUNKS =
        2 * CHUNKS_PER_WAKE, /* to fill while the writer empties those that woke it */
};

struct worker queue_reader;

static struct chunk *allocate_chunk(struct queue *queue)
{
    /* A queue always keeps one chunk. That one is free, or many idle threads would starve the rest.
     */
    int cost = queue->tail ? 1 : 0;
    struct chunk *chunk = NULL;
    if (atomic_fetch_sub(&queue->budget->chunks_left, cost) > 0 || !cost)
        chunk = aligned_alloc(_Alignof(struct chunk), sizeof *chunk);
    if (!chunk)
        queue->budget->chunks_left += cost;
    return chunk;
}

static void free_chunks(struct queue_budget *budget, struct chunk *chunk)
{
    while (chunk) {
        struct chunk *next = chunk->next;
        free(chunk);
        budget->chunks_left++;
        chunk = next;
    }
}

bool queue_grow(struct queue *queue)
{
    if (!queue->spares)
        queue->spares = atomic_exchange(&queue->returned, NULL);
    struct chunk *chunk = queue->spares;
    if (chunk) {
        queue->spares = chunk->next;
        queue->spare_count--;
    } else if (!(chunk = allocate_chunk(queue))) {
        return false;
    }
    atomic_init(&chunk->next, NULL);
    atomic_init(&chunk->filled_bytes, 0);
    atomic_store(queue->tail ? &queue->tail->next : &queue->first, chunk);
    queue->tail = chunk;
    if (++queue->chunks_started % CHUNKS_PER_WAKE == 0)
        worker_wake(&queue_reader);
    return true;
}

static void return_chunk(struct queue *queue, struct chunk *chunk)
{
    /* An idle thread's spares must not use up the budget of the busy ones. */
    if (queue->spare_count >= MAX_SPARE_CHUNKS ||
        queue->budget->chunks_left < 4 * MAX_SPARE_CHUNKS) {
        chunk->next = NULL;
        free_chunks(queue->budget, chunk);
        return;
    }
    queue->spare_count++;
    struct chunk *others = queue->returned;
    do
        chunk->next = others;
    while (!atomic_compare_exchange_weak(&queue->returned, &others, chunk));
}

size_t queue_take(struct queue *queue, void *rows, size_t max_bytes)
{
    if (!queue->head)
        queue->head = queue->first;
    size_t total = 0;
    while (queue->head && total < max_bytes) {
        /* In this order: once a chunk has a successor, its size is final. */
        struct chunk *next = queue->head->next;
        size_t waiting = queue->head->filled_bytes - queue->taken_bytes;
        size_t bytes = waiting < max_bytes - total ? waiting : max_bytes - total;
        memcpy((char *)rows + total, queue->head->rows + queue->taken_bytes, bytes);
        total += bytes;
        queue->taken_bytes += bytes;
        if (!next || bytes < waiting)
            break;
        return_chunk(queue, queue->head);
        queue->head = next;
        queue->taken_bytes = 0;
    }
    return total;
}

void queue_destroy(struct queue *queue)
{
    if (queue->first)
        queue->budget->chunks_left--;
    free_chunks(queue->budget, queue->head ? queue->head : queue->first);
    free_chunks(queue->budget, queue->spares);
    free_chunks(queue->budget, queue->returned);
}
