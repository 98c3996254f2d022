/* The kinds of the program's live streams, for a trace that lacks the calls that made them. Any
 * thread may call. */
#ifndef GPUPROF_CUDA_STREAMS_H
#define GPUPROF_CUDA_STREAMS_H

#include "proto/rows.h"

/* `handle` is the stream's or, with PHASE_CONTEXT_START for a default stream, its context's. */
void streams_add(const void *handle, int64_t stream_id, enum phase_kind kind);
void streams_remove(const void *handle);

/* Records a row of Phases that takes no time: for one stream, or for each that is alive. */
void streams_declare(int64_t stream_id, enum phase_kind kind);
void streams_declare_all(void);

#endif
