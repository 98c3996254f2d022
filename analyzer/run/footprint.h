/* The memory that a run's calls allocated. */
#ifndef GPUANALYZE_FOOTPRINT_H
#define GPUANALYZE_FOOTPRINT_H

#include "analyzer/run/run.h"

/* What the driver, a context and its code hold beyond the program's allocations: 562 MB was
 * measured on an H200, and libraries load more. */
#define CONTEXT_BYTES (768.0 * (1 << 20))
#define LIKELY_CONTEXT_BYTES 600e6

/* Of the whole run, even if it was narrowed: what a part uses was often allocated before it. */
struct footprint footprint_of(const struct run *run);

/* Other profilers' files may have no allocations, or none with a size. */
static inline bool footprint_is_known(const struct run *run, const struct footprint *footprint)
{
    return !run->is_foreign || footprint->peak_device_bytes > 0;
}

#endif
