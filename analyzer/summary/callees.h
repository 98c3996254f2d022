/* Chooses the library functions by which a line's time is told. One line can run a whole model, and
 * its innermost functions are then many and small. So each stack goes by its innermost function
 * that has a fair share of the line's time, with all that it calls. */
#ifndef GPUANALYZE_CALLEES_H
#define GPUANALYZE_CALLEES_H

#include "analyzer/run/host.h"

/* Takes a time for each place, and gives a name, or NULL, for each. The caller frees the array. */
const char **callees_choose(const struct host *host, const double *places_ns);

#endif
