/* Pairs the sites of two runs of a program, across rebuilds, moved lines and renamed functions. */
#ifndef GPUANALYZE_MATCHING_H
#define GPUANALYZE_MATCHING_H

#include "analyzer/replay/report.h"

/* For each site of `before`, its site in `after`, or NONE. The caller frees the array. */
uint32_t *sites_match(const struct report *before, const struct report *after);

#endif
