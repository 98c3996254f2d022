#include "analyzer/replay/excerpts.h"

enum {
    DRAWS = 100,
    MOST_FIRST_APPEARANCES = 32,
    KINDS_PER_DOUBLING = 2,
};

struct block {
    int64_t first_call, end_call;
    int64_t ns;        /* by which it moved the end of all calls and work so far */
    int64_t moving_ns; /* in copies and memory management, where most faults lie */
    double weight;
};

typedef ARRAY(struct block) block_list;

static block_list blocks_of(const struct run *run)
{
    block_list blocks = {0};
    int64_t end_ns = run->start_ns, appearances = 0;
    FOR_EACH (chunk, run->census.chunks) {
        bool counts_once = chunk->has_new_origin && appearances++ < MOST_FIRST_APPEARANCES;
        APPEND(blocks) = (struct block){chunk->first_call, chunk->end_call, chunk->end_ns - end_ns,
                                        chunk->moving_ns, counts_once};
        end_ns = chunk->end_ns;
    }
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
    SORT_BY(*blocks, first_call, RISING);
}

excerpt_list excerpts_of(const struct run *run)
{
    excerpt_list excerpts = {0};
    if (run->replays_whole ||
        max_i64(run->census.calls, run->census.joined_work) <= LONGEST_WHOLE_REPLAY)
        return excerpts;
    AUTO_FREE block_list blocks = blocks_of(run);
    if (blocks.count)
        LAST(blocks).weight = 1;
    double draw_ns = take_long_blocks(&blocks);
    if (draw_ns > 0)
        draw_blocks(&blocks, draw_ns);
    int64_t end_call = 0, place = 0;
    FOR_EACH (block, blocks) {
        if (block->weight == 0 && block[1].weight == 0)
            continue;
        APPEND(excerpts) = (struct excerpt){block->first_call, block->end_call, place,
                                            block->weight, block->first_call > end_call};
        end_call = block->end_call;
        place += end_call - block->first_call;
    }
    return excerpts;
}
