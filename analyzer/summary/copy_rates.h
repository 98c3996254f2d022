/* How fast a run's uploads and downloads were on the device, with copies of about the same size
 * taken together. */
#ifndef GPUANALYZE_COPY_RATES_H
#define GPUANALYZE_COPY_RATES_H

#include "analyzer/run/run.h"

enum host_memory { HOST_PAGEABLE, HOST_PINNED, HOST_OTHER, HOST_MEMORY_COUNT };

/* Rates are in bytes per nanosecond. */
struct copy_group {
    enum host_memory memory;
    double copies, bytes, ns; /* sums */
    double least_rate, most_rate;
};

/* Some hundreds at most. free(groups.items) releases it. */
typedef ARRAY(struct copy_group) copy_group_list;

/* Whether the work is a copy whose size is known, and whose time can be that of moving it. A copy
 * timed as faster than the link was partly moved before its clock started. */
bool copy_has_rate(const struct run *run, const struct work *work);

copy_group_list copy_rates_of(const struct run *run, enum direction direction);

#endif
