/* The first pass over a run's events. It completes the catalogue, and finds what stays that of the
 * whole run under any filter: its bounds, gaps, peaks of memory, streams, sleep and ranges. */
#ifndef GPUANALYZE_SCAN_H
#define GPUANALYZE_SCAN_H

#include "analyzer/run/run.h"

void scan_run(struct run *run);

#endif
