/* Chooses one of the runs that a job's traces are of: the first step of job_settle. */
#ifndef GPUANALYZE_JOB_RUNS_H
#define GPUANALYZE_JOB_RUNS_H

#include "analyzer/summary/job.h"

/* Sets `runs`, `run` and `processes`. False, after listing the runs, if the user must choose. */
bool job_take_one_run(struct job *job, const char *given);

/* Whether the runs are of different sizes, as a sweep's are. */
bool job_runs_differ_in_size(const struct job *job);

/* "a.pb and 2 more, n=100, 1.20 s, from 2026-03-01 14:05:09". The caller frees it. */
char *run_summary_text(const struct job *job, const struct run_summary *run);

#endif
