/* Finds where a thread is whose registers are not known, as while it runs in the kernel. Its stack
 * holds the return address of each call that is under way, among those of calls that have ended. So
 * this starts from the frames that an earlier sample has shown and that are still there, and
 * follows each call inward to the function that it names. For the thread that uses code_map.h. */
#ifndef GPUPROF_TRAILS_H
#define GPUPROF_TRAILS_H

#include <stdbool.h>

#include "shim/stacks/copies.h"

/* Copies the stack around the trail as it is now. */
void trail_copy_stack(const struct trail *trail, struct stack_copy *copy);

/* Cuts that copy down to the frames that seem to be in use, for stack_copy_unwind. The innermost
 * call may just have ended. For a thread that `is_faulting`, which needs no call, one into another
 * module is taken to have. False if nothing is learnt. */
bool trail_follow(const struct trail *trail, bool is_faulting, struct stack_copy *copy);

#endif
