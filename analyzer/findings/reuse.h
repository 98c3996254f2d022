/* Finds allocations that could take a block which the same stack allocated before and has freed.
 * Of the calls that could share a block, the largest allocation and the largest release stay. */
#ifndef GPUANALYZE_REUSE_H
#define GPUANALYZE_REUSE_H

#include "analyzer/replay/step.h"

struct noted_call {
    bool is_set;
    int64_t number, duration_ns, bytes;
};

struct shared_block {
    uint32_t origin;        /* that allocated it; NONE for no block */
    int64_t address, bytes; /* of its latest use */
    struct noted_call allocation, release;
};

typedef ARRAY(struct shared_block) block_list;

/* Starts zeroed. */
struct reuse {
    struct interner addresses;
    block_list in_use; /* by address */
    block_list *freed; /* by origin */
    size_t origin_count;
};

/* Notes an allocation. If it can share a block, returns the allocation that becomes needless: this
 * one or a smaller one. Registered memory is the program's own, so there it must be the same block.
 */
struct noted_call reuse_allocate(struct reuse *reuse, const struct run *run,
                                 const struct step *step);

/* Notes a release, and returns the origin that allocated the block, or NONE. `needless` gets the
 * release that can go, if any. */
uint32_t reuse_release(struct reuse *reuse, const struct step *step, struct noted_call *needless);

void reuse_destroy(struct reuse *reuse);

/* Fewer are phases of a program, not a loop. */
enum { LEAST_REPEATS = 3 };

#endif
