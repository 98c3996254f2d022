#include "analyzer/run/join.h"

#include <string.h>

#include "analyzer/base/merge_sort.h"

#define uthash_fatal(message) out_of_memory()
#include <uthash.h>

/* Work may seem to start before its call, since the two have different clocks. Once the calls are
 * this far past it, it has none. */
enum { LONGEST_SKEW_NS = 2000000000 };

/* Untimed work has none once its batch has been of no use for this many segments. */
enum { MOST_IDLE_SEGMENTS = 256 };

struct block {
    UT_hash_handle hh;
    int64_t address, bytes;
    uint32_t allocator;
};

/* A stack mostly queues what it did the last time. */
struct latest {
    uint32_t shape, origin_plus_one;
};

struct join {
    struct ids *ids;
    ARRAY(struct batch *) open, spare;
    int64_t next_number;
    struct block *blocks; /* that are allocated */

    /* Of the segment in hand. Its calls are chained by correlation: `heads` and `links` hold
     * indexes plus one. */
    ARRAY(struct loose_call) calls;
    ARRAY(struct call_detail) details;
    ARRAY(uint32_t) heads, links;

    ARRAY(struct latest) latest; /* by the origin of a call, plus one */
};

struct join *join_create(struct ids *ids)
{
    struct join *join = allocate(1, sizeof *join);
    join->ids = ids;
    return join;
}

void join_destroy(struct join *join)
{
    FOR_EACH (batch, join->open)
        batch_destroy(*batch);
    FOR_EACH (batch, join->spare)
        batch_destroy(*batch);
    struct block *block = join->blocks;
    HASH_CLEAR(hh, join->blocks);
    for (struct block *next; block; block = next) {
        next = block->hh.next;
        free(block);
    }
    void *arrays[] = {(void *)join->open.items, (void *)join->spare.items, join->calls.items,
                      join->details.items,      join->heads.items,         join->links.items,
                      join->latest.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    free(join);
}

struct batch *join_spare_batch(struct join *join)
{
    return join->spare.count ? join->spare.items[--join->spare.count]
                             : allocate(1, sizeof(struct batch));
}

void join_add(struct join *join, struct batch *batch)
{
    APPEND(join->open) = batch;
}

size_t join_waiting_rows(const struct join *join)
{
    size_t rows = 0;
    FOR_EACH (batch, join->open)
        rows += (*batch)->calls.count + (*batch)->work.capacity;
    return rows;
}

void join_last_correlations(const struct join *join, int64_t until_ns, int64_t last[MOST_SERIES])
{
    FOR_EACH (batch, join->open) {
        const struct loose_call *calls = (*batch)->calls.items;
        for (size_t i = (*batch)->next_call;
             i < (*batch)->calls.count && calls[i].start_ns < until_ns; i++) {
            int64_t correlation = calls[i].correlation;
            if (correlation != NO_LINK && correlation > last[series_of(correlation)])
                last[series_of(correlation)] = correlation;
        }
    }
}

static void take_calls(struct join *join, struct batch *batch, int64_t until_ns)
{
    RESERVE(join->calls, join->calls.count + batch->calls.count);
    for (; batch->next_call < batch->calls.count; batch->next_call++) {
        struct loose_call call = batch->calls.items[batch->next_call];
        if (call.start_ns >= until_ns)
            break;
        if (call.detail != NONE) {
            APPEND(join->details) = batch->details.items[call.detail];
            call.detail = (uint32_t)join->details.count - 1;
        }
        join->calls.items[join->calls.count++] = call;
    }
}

static void follow_block(struct join *join, const struct loose_call *call,
                         struct call_detail *detail)
{
    struct block *block = NULL;
    HASH_FIND(hh, join->blocks, &detail->address, sizeof detail->address, block);
    if (is_release(call->operation)) {
        detail->bytes = block ? block->bytes : ABSENT;
        detail->allocator = block ? block->allocator : call->origin;
        if (block)
            HASH_DEL(join->blocks, block);
        free(block);
        return;
    }
    if (!block) {
        block = allocate(1, sizeof *block);
        block->address = detail->address;
        HASH_ADD(hh, join->blocks, address, sizeof block->address, block);
    }
    block->bytes = detail->bytes;
    block->allocator = detail->allocator = call->origin;
}

static void fill_calls(struct join *join, struct segment *segment)
{
    RESERVE(segment->calls, join->calls.count);
    FOR_EACH (call, join->calls) {
        if (call->detail != NONE) {
            struct call_detail *detail = &join->details.items[call->detail];
            if (is_memory_management(call->operation) && !(call->flags & CALL_FAILED))
                follow_block(join, call, detail);
            APPEND(segment->details) = *detail;
        }
        segment->calls.items[segment->calls.count++] =
            (struct call){.start_ns = call->start_ns,
                          .duration_ns = call->duration_ns,
                          .number = join->next_number++,
                          .detail = call->detail == NONE ? &absent_detail : NULL,
                          .origin = call->origin,
                          .thread = call->thread,
                          .operation = call->operation,
                          .flags = call->flags};
    }
}

/* Ids mostly count up, so they are their own hash. The high bits keep strides from piling up. */
static uint32_t *head_of(const struct join *join, int64_t correlation)
{
    uint64_t bits = (uint32_t)correlation;
    return &join->heads.items[(bits + (bits >> 12) * 4099) & (join->heads.count - 1)];
}

static bool has_id(const struct join *join, uint32_t link, int64_t correlation)
{
    return (uint32_t)join->calls.items[link - 1].correlation == (uint32_t)correlation;
}

static void chain_calls(struct join *join)
{
    for (join->heads.count = 1; join->heads.count < 2 * join->calls.count;)
        join->heads.count *= 2;
    RESERVE(join->heads, join->heads.count);
    RESERVE(join->links, join->calls.count);
    memset(join->heads.items, 0, join->heads.count * sizeof *join->heads.items);
    /* Of calls with the same id, the first gets the work. */
    for (size_t i = join->calls.count; i-- > 0;) {
        int64_t correlation = join->calls.items[i].correlation;
        if (correlation == NO_LINK)
            continue;
        uint32_t *head = head_of(join, correlation);
        bool repeats = *head && has_id(join, *head, correlation);
        join->links.items[i] = repeats ? join->links.items[*head - 1] : *head;
        *head = (uint32_t)i + 1;
    }
}

static int64_t link_of(const struct join *join, int64_t correlation)
{
    if (correlation == NO_LINK)
        return NO_LINK;
    for (uint32_t next = *head_of(join, correlation); next; next = join->links.items[next - 1]) {
        if (has_id(join, next, correlation))
            return next - 1;
    }
    return NO_LINK;
}

static bool has_no_call(const struct batch *batch, const struct work *work, int64_t until_ns)
{
    if (work->link == NO_LINK || until_ns == INT64_MAX || work_is_timed(work))
        return work->start_ns < until_ns - (work->link == NO_LINK ? 0 : LONGEST_SKEW_NS);
    return batch->idle_segments > MOST_IDLE_SEGMENTS;
}

static void take_work(const struct join *join, struct batch *batch, int64_t until_ns,
                      struct segment *segment)
{
    size_t left = 0;
    int64_t settled_ns = INT64_MAX;
    FOR_EACH (work, batch->work) {
        int64_t link = link_of(join, work->link);
        if (link != NO_LINK || has_no_call(batch, work, until_ns)) {
            segment_add_work(segment, work, link);
        } else {
            settled_ns = work_is_timed(work) ? min_i64(settled_ns, work->start_ns) : settled_ns;
            batch->work.items[left++] = *work;
        }
    }
    bool is_idle = left == batch->work.count && settled_ns == INT64_MAX &&
                   batch->next_call == batch->calls.count;
    batch->idle_segments = is_idle ? batch->idle_segments + 1 : 0;
    batch->work.count = left;
    segment->settled_ns = min_i64(segment->settled_ns, settled_ns);
}

void join_segment(struct join *join, int64_t until_ns, struct segment *segment)
{
    segment_clear(segment);
    segment->settled_ns = until_ns;
    join->calls.count = join->details.count = 0;
    FOR_EACH (batch, join->open)
        take_calls(join, *batch, until_ns);
    merge_sort(join->calls.items, join->calls.count, sizeof *join->calls.items, loose_call_order);
    fill_calls(join, segment);
    chain_calls(join);
    size_t open = 0;
    FOR_EACH (batch, join->open) {
        take_work(join, *batch, until_ns, segment);
        if ((*batch)->work.count || (*batch)->next_call < (*batch)->calls.count)
            join->open.items[open++] = *batch;
        else
            APPEND(join->spare) = *batch;
    }
    join->open.count = open;
    segment_sort_work(segment);
    segment_link(segment);
}

/* The origin of a call, made specific to the kernel or the kind of copy that it caused. */
static uint32_t specific_origin(struct ids *ids, uint32_t call_origin, const struct work *work,
                                bool may_add)
{
    struct run *run = ids->run;
    const struct shape *shape = run_shape(run, work);
    int64_t key[] = {call_origin, (int64_t)(intptr_t)shape->kernel, shape->operation,
                     shape->direction, shape->memory};
    uint32_t index = ids_number(ids, ID_ORIGIN, key, sizeof key, may_add);
    if (index == run->origins.count) {
        struct origin origin =
            work->call ? run->origins.items[call_origin] : (struct origin){.frame = NONE};
        origin.kernel = shape->kernel;
        origin.operation = shape->operation;
        origin.direction = shape->direction;
        origin.memory = shape->memory;
        APPEND(run->origins) = origin;
    }
    return index;
}

bool join_origins(struct join *join, struct segment *segment, bool may_add)
{
    EXTEND(join->latest, join->ids->run->origins.count + 1);
    FOR_EACH (work, segment->work) {
        size_t index = work->call ? (size_t)(work->call - segment->calls.items) : 0;
        uint32_t call_origin = work->call ? join->calls.items[index].origin : NONE;
        struct latest *last = &join->latest.items[call_origin + 1];
        if (!last->origin_plus_one || last->shape != work->shape)
            *last = (struct latest){work->shape,
                                    specific_origin(join->ids, call_origin, work, may_add) + 1};
        if (!last->origin_plus_one)
            return false;
        work->origin = last->origin_plus_one - 1;
        if (work->call && work->call->operation != OP_GRAPH_LAUNCH && work->call->work[0] == work)
            segment->calls.items[index].origin = work->origin;
    }
    return true;
}
