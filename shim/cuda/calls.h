/* CUPTI's callbacks on the program's threads: each outermost call becomes a row of Calls, and the
 * start of the driver and of each context a row of Phases. Any thread may call. */
#ifndef GPUPROF_CUDA_CALLS_H
#define GPUPROF_CUDA_CALLS_H

#include <cupti.h>

#include "shim/cuda/api.h"
#include "shim/cuda/hooks.h"

struct function {
    struct api api;
    struct hook hook;
    const char *name;                /* as programs write it; NULL if it is not recorded */
    _Atomic int64_t remembered_name; /* names go into the trace when they are first used */
};

void cuda_calls_on_api(struct function *function, const CUpti_CallbackData *data);
void cuda_calls_on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data);

/* Callbacks are being turned on or off, so a call that is open may never report its exit. */
void cuda_calls_note_switch(void);

/* The phase ends with the next callback. */
void cuda_calls_note_driver_start(int64_t start_ns);

#endif
