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

/* An allocation that waits for the driver may get an address whose free, on another thread, began
 * later. Until that comes, the address has two blocks. */
static struct shared_block *displaced_at(struct reuse *reuse, int64_t address)
{
    return block_at(reuse, ~address);
}

static struct shared_block take_freed(block_list *freed, const struct call *call, int64_t address)
{
    for (size_t back = 1; back <= freed->count && back <= SEARCHED_RELEASES; back++) {
        struct shared_block block = freed->items[freed->count - back];
        if (call->operation != OP_PIN || block.address == address) {
            freed->items[freed->count - back] = LAST(*freed);
            freed->count--;
            return block;
        }
    }
    return (struct shared_block){0};
}

/* Returns the call that goes, if any. */
static struct noted_call keep_one(struct noted_call *staying, const struct call *call,
                                  int64_t bytes, bool newer_stays)
{
    struct noted_call older = *staying, newer = {true, call->number, call->duration_ns, bytes};
    if (older.is_set && !newer_stays)
        return newer;
    *staying = newer;
    return older;
}

struct noted_call reuse_allocate(struct reuse *reuse, const struct run *run,
                                 const struct step *step)
{
    if (!reuse->freed) {
        reuse->origin_count = run->origins.count;
        reuse->freed = allocate(reuse->origin_count, sizeof *reuse->freed);
    }
    int64_t address = step->call->detail->address;
    struct shared_block earlier = *block_at(reuse, address);
    if (earlier.origin != NONE && run->thread_count > 1)
        *displaced_at(reuse, address) = earlier;
    struct shared_block *block = block_at(reuse, address);
    *block = take_freed(&reuse->freed[step->origin], step->call, address);
    block->origin = step->origin;
    block->address = address;
    block->bytes = run_call_bytes(run, step->call);
    return keep_one(&block->allocation, step->call, block->bytes,
                    block->bytes > block->allocation.bytes);
}

uint32_t reuse_release(struct reuse *reuse, const struct step *step, struct noted_call *needless)
{
    struct shared_block *in_use = displaced_at(reuse, step->call->detail->address);
    if (in_use->origin == NONE)
        in_use = block_at(reuse, step->call->detail->address);
    struct shared_block block = *in_use;
    *needless = (struct noted_call){0};
    if (block.origin == NONE)
        return NONE;
    in_use->origin = NONE;
    *needless =
        keep_one(&block.release, step->call, block.bytes, block.bytes >= block.release.bytes);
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
