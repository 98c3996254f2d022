/* A run, and the whole diagnosis of one of its processes. */
#ifndef GPUANALYZE_DIAGNOSED_JOB_H
#define GPUANALYZE_DIAGNOSED_JOB_H

#include "analyzer/findings/diagnosis.h"
#include "analyzer/input/load.h"
#include "analyzer/summary/job.h"

struct diagnosed_job {
    const struct machine_profile *machine; /* may be NULL */
    struct selection selection;
    trace_list traces;   /* of every run that was given */
    trace_list siblings; /* not given, but of the same command as a trace that was */
    struct job job;
    /* Only one process is kept whole, so that memory grows by no more than a summary for each. */
    struct report *report;
    struct diagnosis *diagnosis;
    size_t held; /* its number */
};

/* The text is put in `texts`. */
struct process_summary diagnosis_summarise(const struct diagnosis *diagnosis,
                                           struct interner *texts);

#endif
