/* Keeps the list of traces that GPUPROF_ANNOUNCE names, if any. For the program's threads only. */
#ifndef GPUPROF_ANNOUNCE_H
#define GPUPROF_ANNOUNCE_H

#include "proto/earlier_traces.h"

void announce(const char *path);

/* This process, for moving traces out of its way now. Those that were announced are announced again
 * under their new names. */
struct newcomer announcing_newcomer(void);

#endif
