/* The calls of a run that failed, and whether a fault killed its context. Both are found before any
 * narrowing and stay those of the whole run: a part of a run that crashed is no sound measure. */
#ifndef GPUANALYZE_FAILURES_H
#define GPUANALYZE_FAILURES_H

#include "analyzer/run/run.h"

/* Sets `failures` and `lost_context`. The run must have its sites. */
void failures_find(struct run *run);

/* "cudaMalloc at app.c:7 main failed with cudaErrorMemoryAllocation". The caller frees it. */
char *failure_text(const struct failure *failure);

/* "A fault killed the GPU context: ...", with the call that met it and the launch that probably
 * caused it; NULL if none did. The run owns it. */
const char *lost_context_reason(const struct run *run);

#endif
