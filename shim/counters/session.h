/* The range profiler on one context at a time, which must be current. Callers take turns. Each
 * function that fails has called note_problem. */
#ifndef GPUPROF_COUNTERS_SESSION_H
#define GPUPROF_COUNTERS_SESSION_H

#include "shim/counters/metrics.h"

/* Does nothing if it is open on this context already. */
bool session_open(CUcontext context);

/* `context` may be NULL, for whichever it is open on. */
void session_close(CUcontext context);

size_t session_passes(void);

/* The next launch is read. It runs once, as it would have anyway. */
bool session_start(size_t pass);

/* `tally` is NULL if the launch failed. False also if there was not exactly one kernel. */
bool session_stop(struct tally *tally);

#endif
