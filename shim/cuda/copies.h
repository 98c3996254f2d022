/* Looks at the host's side of a copy: its content hash, its page faults, and the load that it puts
 * on the link. It never waits for the GPU. Any thread may call. */
#ifndef GPUPROF_CUDA_COPIES_H
#define GPUPROF_CUDA_COPIES_H

#include "shim/cuda/arguments.h"

/* What is kept from a copy's entry to its exit. */
struct copy_watch {
    uintptr_t host_address; /* 0 if the copy is not watched */
    uintptr_t allocation;   /* the start of the pinned block; 0 for pageable memory */
    int64_t faults_before;
    bool is_upload;
};

/* `call` has its start time. Both add what they cost to its recorder_ns. */
void copy_begin(struct copy_watch *watch, struct call_row *call, const struct arguments *arguments);

/* `call` is complete but for the hashes and the faults. Its duration grows by the time taken. */
void copy_end(const struct copy_watch *watch, struct call_row *call,
              const struct arguments *arguments, CUcontext context);

/* Call at the end of every call but a copy or a launch: it may queue a write to pinned memory, or
 * have waited for a download, which is then hashed. Its duration grows by that time. */
void copies_follow(const struct api *api, const void *parameters, struct call_row *call,
                   CUcontext context);

/* Call before and after anything that may make pinned memory into something else. */
void copies_forget_pinned_blocks(void);

#endif
