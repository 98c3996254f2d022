/* From some arguments on a command line to their run's report and findings. Every process is
 * diagnosed, and at most two are in memory at a time. */
#ifndef GPUANALYZE_JOB_LOADING_H
#define GPUANALYZE_JOB_LOADING_H

#include "analyzer/findings/diagnosed_job.h"

/* `loaded` starts zeroed but for the machine, the selection and what its job is told to choose by,
 * and is destroyed whatever the result. The last argument may end in @2, @last or @all. False after
 * a message. */
bool diagnosed_job_load(char *const *arguments, size_t count, struct diagnosed_job *loaded);

/* Replaces the report and the diagnosis with those of another process, by reading it again. False
 * after a message. The second also numbers the job's findings from that process's. */
bool diagnosed_job_hold(struct diagnosed_job *loaded, const struct process_summary *process);
bool diagnosed_job_focus(struct diagnosed_job *loaded, const struct process_summary *process);

void diagnosed_job_destroy(struct diagnosed_job *loaded);

#endif
