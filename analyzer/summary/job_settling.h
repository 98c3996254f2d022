/* From the summaries of a job's processes to what they come to: which run is meant, who is missing,
 * the sum, and which process to diagnose. */
#ifndef GPUANALYZE_JOB_SETTLING_H
#define GPUANALYZE_JOB_SETTLING_H

#include "analyzer/summary/job.h"

/* Follows the last job_add. False, with a message, if the processes are of several runs and none
 * can be chosen, or if an unreadable file cannot be that of a missing rank. `given` is the last of
 * the user's names for the traces, for that message. */
bool job_settle(struct job *job, const char *given);

/* Its steps. */

/* ranks.c: the roll call, and how the ranks' times spread. False if a file that could not be read,
 * and so has had its message, is no missing rank's. */
bool ranks_settle(struct job *job);

/* straggler.c: the process to diagnose. That is the one whose context died first, else the rank
 * that the others wait for, else the slowest. */
struct choice choose_process(const struct job *job);

/* job_runs.c: chooses one of the runs that the traces are of, and sets `runs`, `run` and
 * `processes`. False, after listing the runs, if the user must choose. */
bool job_take_one_run(struct job *job, const char *given);

/* Whether the runs are of different sizes, as a sweep's are. */
bool job_runs_differ_in_size(const struct job *job);

/* "a.pb and 2 more, n=100, 1.20 s, from 2026-03-01 14:05:09". The caller frees it. */
char *run_summary_text(const struct job *job, const struct run_summary *run);

#endif
