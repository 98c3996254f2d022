/* A run, and the whole diagnosis of one of its processes. */
#ifndef GPUANALYZE_DIAGNOSED_JOB_H
#define GPUANALYZE_DIAGNOSED_JOB_H

#include "analyzer/findings/diagnosis.h"
#include "analyzer/input/load.h"
#include "analyzer/summary/job.h"

struct diagnosed_job {
    const char *machine_path; /* may be NULL */
    struct selection selection;
    trace_list traces; /* of every run that was given */
    struct job job;
    struct diagnosis *diagnosis; /* of job.diagnosed */
    size_t held;                 /* into job.all: the process that those two are of */
};

#endif
