/* Works out which thread a wait for a lock, a condition or the GIL was for, where the recorder
 * could not tell. Whoever ends a wait must run as it ends. Of the threads that did, those come
 * first that then stopped; and it must be one alone, or a pool that runs the same function. */
#ifndef GPUANALYZE_HOST_WAITS_H
#define GPUANALYZE_HOST_WAITS_H

#include "analyzer/run/run.h"

/* Fills in the samples' `awaited`. They must have their places (host_places.h). It also adds a wait
 * wherever an import or a compilation went unseen, as waits do before the GPU's first use. */
void host_waits_resolve(struct host *host);

#endif
