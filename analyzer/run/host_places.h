/* Names each sampled stack as its owner would: the innermost function and line of the user's, with
 * the library's function that it was in; or an import or a compilation, with the line that caused
 * it. */
#ifndef GPUANALYZE_HOST_PLACES_H
#define GPUANALYZE_HOST_PLACES_H

#include "analyzer/run/run.h"

/* Once the run has its sites. */
void host_places_build(struct run *run);

#endif
