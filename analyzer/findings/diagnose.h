/* Searches a run for faults, and chooses the advice. */
#ifndef GPUANALYZE_DIAGNOSE_H
#define GPUANALYZE_DIAGNOSE_H

#include "analyzer/findings/diagnosis.h"

/* `machine` may be NULL. It and the report must outlive the result. */
struct diagnosis *diagnose(const struct report *report, const struct machine_profile *machine);

/* The same with report_create, in one pass over the run instead of two. */
struct diagnosis *diagnose_run(struct run *run, const struct machine_profile *machine,
                               struct report **report);
void diagnosis_destroy(struct diagnosis *diagnosis);

/* Adds a note if the profile and the trace name different GPUs. */
void note_profile_of_other_gpu(const struct diagnosis *diagnosis, note_list *notes);

#endif
