/* Finds the loop (loop.h) from the order of a run's calls and kernels. Ranges play no part. */
#ifndef GPUANALYZE_LOOP_SEARCH_H
#define GPUANALYZE_LOOP_SEARCH_H

#include "analyzer/run/run.h"

/* Sets the run's loop, and uses up the census's tape. The run must have its sites, and its filter
 * if it is to have one. */
void loop_find(struct run *run);

#endif
