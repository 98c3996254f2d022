/* Makes the level that was chosen the run's loop (loop.h): where it starts, how long it warms up,
 * and what each origin is to it. */
#ifndef GPUANALYZE_LOOP_BOUNDS_H
#define GPUANALYZE_LOOP_BOUNDS_H

#include "analyzer/run/loop_levels.h"

struct loop loop_of(const struct run *run, const struct alphabet *alphabet,
                    const struct level *level);

#endif
