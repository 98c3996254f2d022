/* Gives a sample's stack its id, in the same tree as the stacks of calls. For the sampler's thread.
 */
#ifndef GPUPROF_SAMPLED_STACKS_H
#define GPUPROF_SAMPLED_STACKS_H

#include "shim/python/snapshots.h"
#include "shim/stacks/copies.h"

/* Libraries may have come or gone, or a new trace begun. */
void sampled_stacks_expire(void);

/* `caller_id` is the Python frame of another thread's that this one works for, or ABSENT. `trail`
 * may be NULL, and is added to if the stack has no frames of Python's. */
int64_t sampled_stack_id(const struct stack_copy *native, const struct python_snapshot *python,
                         int64_t caller_id, struct trail *trail);

/* Of a thread that is running now, as trails.h finds it; or ABSENT. */
int64_t sampled_stack_from_trail(const struct trail *trail, bool is_faulting);

#endif
