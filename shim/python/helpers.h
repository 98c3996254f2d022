/* Frameworks' own threads work for a Python thread that waits, and have no frames that say which.
 * This finds that thread's. A helper belongs to one thread. */
#ifndef GPUPROF_PYTHON_HELPERS_H
#define GPUPROF_PYTHON_HELPERS_H

#include "shim/python/snapshots.h"

struct helper {
    /* The waiting thread's innermost frame is in a file under this. NULL for other threads. */
    const char *waiting_folder;
    int (*backward_pass)(void); /* PyTorch's number for the one that this thread is in, or -1 */
    int last_pass;
    int64_t last_id, last_call_ns;
    struct snapshot_room *room; /* NULL until the first search */
    struct map ids;
};

/* Finds out from its native stack whether the calling thread is a helper. */
void helper_start(struct helper *helper, size_t (*backtrace)(void **, size_t));
void helper_stop(struct helper *helper);

/* The id of the waiting thread's innermost frame. ABSENT if none waits, or if several do and their
 * stacks differ: no line is better than a wrong one. */
int64_t helper_waiting_stack(struct helper *helper);

/* That of the last backward pass in which this thread has called the GPU, or ABSENT. Any thread may
 * call. */
int64_t helper_last_stack(pid_t thread_id);

#endif
