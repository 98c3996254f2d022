#include "analyzer/replay/excerpts.h"

enum {
    BLOCK_STEPS = 1280, /* more than a device's queue holds */
    DRAWS = 100,
    MOST_FIRST_APPEARANCES = 32,
    KINDS_PER_DOUBLING = 2,
};

struct block {
    size_t first_call, end_call;
    int64_t ns;        /* by which it moved the end of all calls and work so far */
    int64_t moving_ns; /* in copies and memory management, where most faults lie */
    double weight;
};

typedef ARRAY(struct block) block_list;

static size_t add_call(const struct run *run, const struct call *call, struct block *block,
                       int64_t *end_ns)
{
    size_t count = run_work_count(run, call);
    prefetch_ahead(call);
    *end_ns = max_i64(*end_ns, call_end_ns(call));
    if (count) {
        const struct work *last = run_work_of(run, call, count - 1);
        prefetch_ahead(last);
        *end_ns = max_i64(*end_ns, work_end_ns(last));
        block->moving_ns += call->operation == OP_COPY ? max_i64(last->duration_ns, 0) : 0;
    } else if (is_memory_management(call->operation)) {
        block->moving_ns += call->duration_ns;
    }
    return count ? count : 1;
}

static block_list cut_into_blocks(const struct run *run)
{
    block_list blocks = {0};
    bool *seen = allocate(run->origins.count, sizeof *seen);
    int64_t end_ns = run->start_ns;
    for (size_t next = 0, appearances = 0; next < run->calls.count;) {
        struct block block = {.first_call = next, .ns = -end_ns};
        for (size_t steps = 0; steps < BLOCK_STEPS && next < run->calls.count; next++) {
            const struct call *call = &run->calls.items[next];
            steps += add_call(run, call, &block, &end_ns);
            if (!seen[call->origin] && appearances < MOST_FIRST_APPEARANCES)
                block.weight = 1;
            seen[call->origin] = true;
        }
        block.end_call = next;
        block.ns += end_ns;
        appearances += block.weight > 0;
        APPEND(blocks) = block;
    }
    free(seen);
    return blocks;
}

/* Takes the blocks that are longer than the time that one draw stands for, and returns that. */
static double take_long_blocks(block_list *blocks)
{
    double left_ns = 0;
    FOR_EACH (block, *blocks)
        left_ns += block->weight > 0 ? 0 : (double)block->ns;
    double long_ns = left_ns / DRAWS;
    FOR_EACH (block, *blocks) {
        if (block->weight == 0 && (double)block->ns > long_ns) {
            block->weight = 1;
            left_ns -= (double)block->ns;
        }
    }
    return left_ns / DRAWS;
}

static int64_t kind_of(const struct block *block)
{
    return round_i64(KINDS_PER_DOUBLING * log2(1 + (double)max_i64(block->moving_ns, 0)));
}

static int by_kind_and_time(const void *left_block, const void *right_block)
{
    const struct block *left = left_block, *right = right_block;
    int order = COMPARE(kind_of(left), kind_of(right));
    order = order ? order : COMPARE(left->ns, right->ns);
    return order ? order : COMPARE(left->first_call, right->first_call);
}

static int by_place(const void *left, const void *right)
{
    return COMPARE(((const struct block *)left)->first_call,
                   ((const struct block *)right)->first_call);
}

static void draw_blocks(block_list *blocks, double draw_ns)
{
    SORT(*blocks, by_kind_and_time);
    double position = 0.5;
    FOR_EACH (block, *blocks) {
        if (block->weight > 0 || block->ns <= 0)
            continue;
        double length = (double)block->ns / draw_ns;
        block->weight = (floor(position + length) - floor(position)) / length;
        position += length;
    }
    SORT(*blocks, by_place);
}

excerpt_list excerpts_of(const struct run *run)
{
    excerpt_list excerpts = {0};
    if (run->replays_whole || max_i64((int64_t)run->calls.count,
                                      (int64_t)run->work_by_call.count) <= LONGEST_WHOLE_REPLAY)
        return excerpts;
    block_list blocks = cut_into_blocks(run);
    if (blocks.count)
        blocks.items[blocks.count - 1].weight = 1;
    double draw_ns = take_long_blocks(&blocks);
    if (draw_ns > 0)
        draw_blocks(&blocks, draw_ns);
    size_t end_call = 0;
    FOR_EACH (block, blocks) {
        if (block->weight == 0 && block[1].weight == 0)
            continue;
        APPEND(excerpts) = (struct excerpt){block->first_call, block->end_call, block->weight,
                                            block->first_call > end_call};
        end_call = block->end_call;
    }
    free(blocks.items);
    return excerpts;
}
