/* The program's live contexts: the device of each, and whether a kernel has killed it without any
 * call having said so. Any thread may call. */
#ifndef GPUPROF_CUDA_CONTEXTS_H
#define GPUPROF_CUDA_CONTEXTS_H

#include <cuda.h>

#include "shim/queues/threads.h"

/* Set while the thread's calls to the driver are the recorder's. */
extern THREAD_LOCAL bool contexts_is_probing;

void contexts_add(CUcontext context);

/* For a context that is about to be destroyed. Records its fault, if that is news. */
void contexts_remove(CUcontext context);

/* ABSENT unless the context is alive. Takes any value, and no lock. */
int64_t contexts_device(CUcontext context);

/* Of the one that is not NULL, which the driver has just accepted. */
int64_t contexts_named_device(CUcontext context, void *green_context);

bool contexts_use_device(int64_t device_id);

/* Notes that a recorded call has returned this error. */
void contexts_note_error(int error);

/* Records the faults that are news. Waits for no work, and clears no error. */
void contexts_find_faults(void);

#endif
