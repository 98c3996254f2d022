/* Pinned memory that queued work will write to. It must not be hashed before the data is there, so
 * a download's hash waits for the program's own wait. Any thread may call. */
#ifndef GPUPROF_CUDA_ARRIVALS_H
#define GPUPROF_CUDA_ARRIVALS_H

#include "shim/cuda/arguments.h"

/* A range of host memory. */
struct host_range {
    uintptr_t start, bytes;
    uintptr_t allocation; /* the start of its pinned block; 0 for pageable memory */
};

/* Queued work will write to the range, or if that is NULL, to pinned memory that is not known. */
void arrivals_note_write(const struct host_range *range);

/* Follows arrivals_note_write for a download that is to be hashed when it has arrived. */
void arrivals_await(struct host_range range, const struct arguments *arguments, CUcontext context);

/* Whether no queued work can be writing to the range. */
bool arrivals_are_over(struct host_range range);

/* Whether arrivals_follow has anything to do. */
bool arrivals_are_awaited(void);

/* Takes note of a call that has succeeded. True if it has spent time on hashing. */
bool arrivals_follow(const struct api *api, const struct arguments *arguments, CUcontext context);

/* Call before any pinned memory goes. Once it returns, none is being read or will be. */
void arrivals_forget(void);

#endif
