/* Kernel time by family, over the whole run. */
#ifndef GPUANALYZE_FAMILIES_H
#define GPUANALYZE_FAMILIES_H

#include "analyzer/run/kernel_kinds.h"
#include "analyzer/summary/accounting.h"

/* The longest first. */
struct family_times {
    struct family_time {
        enum kernel_family family;
        int64_t ns, launches;
    } rows[FAMILY_COUNT];
};

struct family_times family_times_of(const struct run *run, const struct accounting *accounting);

#endif
