/* What recording added to each step, from what the recorder measured in the run (docs/replay.md).
 */
#ifndef GPUANALYZE_RECORDER_COST_H
#define GPUANALYZE_RECORDER_COST_H

#include "analyzer/base/span_list.h"
#include "analyzer/replay/step.h"

/* `elsewhere` is the time that counts as start-up, or as the recorder's already. */
struct recorder_costs *recorder_costs_create(const struct run *run, const span_list *elsewhere);
void recorder_costs_destroy(struct recorder_costs *costs);

/* For each step in turn. `owed_ns` is its thread's, and starts at 0: what the recorder did after
 * the thread's last call, which is in this step's gap. */
void recorder_costs_remove(const struct recorder_costs *costs, struct step *step, double *owed_ns);

#endif
