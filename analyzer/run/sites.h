/* Groups a Run's origins into sites, once its symbols are resolved. */
#ifndef GPUANALYZE_SITES_H
#define GPUANALYZE_SITES_H

#include "analyzer/run/run.h"

void sites_build(struct run *run);

/* A hash of the user's frames that lead to an origin, equal in other runs of the program. Without
 * `with_lines` only function names count, so that it also holds across rebuilds. */
uint64_t sites_path_hash(const struct run *run, const struct origin *origin, bool with_lines);

#endif
