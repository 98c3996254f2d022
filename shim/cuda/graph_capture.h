/* Follows stream captures, to tell the calls that were recorded into a graph from those that ran.
 * Any thread may call. It takes a lock, but is not called while no capture is under way. */
#ifndef GPUPROF_CUDA_GRAPH_CAPTURE_H
#define GPUPROF_CUDA_GRAPH_CAPTURE_H

#include <stdatomic.h>

#include "shim/cuda/arguments.h"

extern _Atomic int graph_captures_under_way;

/* Takes note of a finished call on a stream. True if it was captured. */
bool graph_capture_follow(const struct call_row *call, const struct arguments *arguments,
                          int64_t stream_id);

#endif
