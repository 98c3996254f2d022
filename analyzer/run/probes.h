/* Tells the calls that are meant to fail, or whose failure the program makes good, from those that
 * went wrong. */
#ifndef GPUANALYZE_PROBES_H
#define GPUANALYZE_PROBES_H

#include "analyzer/run/run.h"

/* The indexes of calls, in order. free(calls.items) releases it. */
typedef ARRAY(uint32_t) call_list;

/* The calls that went wrong. The run's stacks must be classified. */
call_list calls_that_went_wrong(const struct run *run);

#endif
