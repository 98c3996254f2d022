/* What the codes that CUDA's runtime, its driver and OpenCL return are called, and what they mean
 * for the run. `api` is the name of the function that returned one, and may be NULL. */
#ifndef GPUANALYZE_ERROR_CODES_H
#define GPUANALYZE_ERROR_CODES_H

#include "analyzer/run/run.h"

/* Rows that the recorder adds, with these for names: a fault that no call of the program's met, and
 * an OpenCL command that was accepted but ended in an error. */
#define UNCHECKED_FAULT "cuCtx:fault"
#define FAILED_COMMAND "clEnqueue:status"

enum error_kind {
    ERROR_REFUSAL,    /* this call did nothing, and later ones can work */
    ERROR_HARMLESS,   /* an answer: not ready yet, so already, or the process is ending */
    ERROR_STALE,      /* what the call names is gone, as after a reset */
    ERROR_NO_CONTEXT, /* the context was destroyed, or none is current */
    ERROR_FATAL,      /* the context is dead */
    ERROR_UNCLEAR,    /* it may be: only what follows can tell */
};

/* An ABSENT code is unclear. */
enum error_kind error_kind_of(const char *api, int32_t code);

/* Whether the call queues device work, or stands for such work. */
bool is_about_work(const struct run *run, const struct call *call);

/* "cudaErrorIllegalAddress", or "error 1234" if it has no name here; NULL for ABSENT. The run owns
 * the result. */
const char *error_name(struct run *run, const char *api, int32_t code);

#endif
