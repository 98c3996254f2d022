/* Whether a run and its baseline were given the same work. A run that was given less would meet
 * every limit over the baseline. */
#ifndef GPUANALYZE_BASELINE_H
#define GPUANALYZE_BASELINE_H

#include "analyzer/findings/diagnosed_job.h"

/* False, with a message, if they were not. `notes` gains what may be another workload after all. */
bool baseline_is_comparable(const struct diagnosed_job *baseline, const struct diagnosed_job *run,
                            note_list *notes);

#endif
