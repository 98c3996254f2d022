/* Measures what recording costs the program's threads, so that the analyzer can take it out
 * (docs/replay.md). Any thread may call. */
#ifndef GPUPROF_CUDA_COST_H
#define GPUPROF_CUDA_COST_H

#include <stdbool.h>

#include "proto/rows.h"
#include "shim/base/map.h"

/* Reading the clock for every call would add to the cost. The hash keeps step with no loop. A
 * graph costs so much that a run of a few launches must have some measured. */
static inline bool cost_is_measured(int64_t operation, uint32_t correlation_id)
{
    enum { MEASURED_ONE_IN = 16 };
    return operation == OP_GRAPH_LAUNCH || map_mix(0, correlation_id) % MEASURED_ONE_IN == 0;
}

/* For each call, just before it is recorded. A measured one has the time before its start in
 * noting_ns already. */
void cost_note(struct call_row *call);

/* For the polling thread, while calls are followed. It queues no work on the device. */
void cost_time_callbacks(void);

#endif
