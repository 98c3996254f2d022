/* Whether a run and its baseline were given the same work. A run that was given less would meet
 * every limit over the baseline. */
#ifndef GPUANALYZE_BASELINE_H
#define GPUANALYZE_BASELINE_H

#include "analyzer/findings/diagnosed_job.h"

/* False, with a message, if they were not. `notes` gains what may be another workload after all.
 * Unless `turn_factor` is 1, the baseline has that many times the steps, and a number that says so
 * is no size. */
bool baseline_is_comparable(const struct diagnosed_job *baseline, const struct diagnosed_job *run,
                            double turn_factor, note_list *notes);

/* Whether a number of their commands or parameters accounts for `turn_factor` times the steps. */
bool baseline_sets_turns(const struct diagnosed_job *baseline, const struct diagnosed_job *run,
                         double turn_factor);

#endif
