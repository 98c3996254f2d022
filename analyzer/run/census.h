/* Counts a run's events in one pass, so that few questions need another. */
#ifndef GPUANALYZE_CENSUS_H
#define GPUANALYZE_CENSUS_H

#include "analyzer/run/run.h"

struct census_taker;

/* Replaces the run's census. Give it each segment in turn. */
struct census_taker *census_begin(struct run *run);
void census_add(struct census_taker *taker, const struct segment *segment);
void census_end(struct census_taker *taker);

#endif
