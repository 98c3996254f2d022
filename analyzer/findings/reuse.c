#include "analyzer/findings/reuse.h"

/* How many of the latest releases are searched for one of the same block. */
enum { SEARCHED_RELEASES = 64 };

static struct shared_block *block_at(struct reuse *reuse, int64_t address)
{
    uint32_t index = intern(&reuse->addresses, &address, sizeof address);
    if (index == reuse->in_use.count)
        APPEND(reuse->in_use) = (struct shared_block){.origin = NONE};
    return &reuse->in_use.items[index];
}

static struct shared_block take_freed(block_list *freed, const struct call *call, int64_t address)
{
    for (size_t back = 1; back <= freed->count && back <= SEARCHED_RELEASES; back++) {
        struct shared_block block = freed->items[freed->count - back];
        if (call->operation != OP_PIN || block.address == address) {
            freed->items[freed->count - back] = freed->items[freed->count - 1];
            freed->count--;
            return block;
        }
    }
    return (struct shared_block){0};
}

/* Returns the call that goes, or NULL. */
static const struct call *keep_one(struct staying_call *staying, struct staying_call newer,
                                   bool newer_stays)
{
    const struct call *older = staying->call;
    if (older && !newer_stays)
        return newer.call;
    *staying = newer;
    return older;
}

const struct call *reuse_allocate(struct reuse *reuse, const struct run *run,
                                  const struct step *step)
{
    if (!reuse->freed) {
        reuse->origin_count = run->origins.count;
        reuse->freed = allocate(reuse->origin_count, sizeof *reuse->freed);
    }
    int64_t address = run_detail(run, step->call)->address;
    struct shared_block *block = block_at(reuse, address);
    *block = take_freed(&reuse->freed[step->origin], step->call, address);
    block->origin = step->origin;
    block->address = address;
    block->bytes = run_call_bytes(run, step->call);
    return keep_one(&block->allocation, (struct staying_call){step->call, block->bytes},
                    block->bytes > block->allocation.bytes);
}

uint32_t reuse_release(struct reuse *reuse, const struct run *run, const struct step *step,
                       const struct call **needless)
{
    struct shared_block *in_use = block_at(reuse, run_detail(run, step->call)->address);
    struct shared_block block = *in_use;
    *needless = NULL;
    if (block.origin == NONE)
        return NONE;
    in_use->origin = NONE;
    *needless = keep_one(&block.release, (struct staying_call){step->call, block.bytes},
                         block.bytes >= block.release.bytes);
    APPEND(reuse->freed[block.origin]) = block;
    return block.origin;
}

void reuse_destroy(struct reuse *reuse)
{
    for (size_t i = 0; i < reuse->origin_count; i++)
        free(reuse->freed[i].items);
    free(reuse->freed);
    free(reuse->in_use.items);
    interner_destroy(&reuse->addresses);
}
