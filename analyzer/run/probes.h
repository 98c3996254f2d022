/* Tells the calls that are meant to fail, or whose failure the program makes good, from those that
 * went wrong. */
#ifndef GPUANALYZE_PROBES_H
#define GPUANALYZE_PROBES_H

#include "analyzer/run/run.h"

struct probes;

/* NULL if no call went wrong. The run's stacks must be classified. */
struct probes *probes_create(const struct run *run);
void probes_destroy(struct probes *probes);

bool went_wrong(struct probes *probes, const struct call *call);

#endif
