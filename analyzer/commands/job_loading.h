/* From some arguments on a command line to their run's report and findings. Every process is
 * diagnosed, and at most two are in memory at a time. */
#ifndef GPUANALYZE_JOB_LOADING_H
#define GPUANALYZE_JOB_LOADING_H

#include "analyzer/commands/arguments.h"
#include "analyzer/findings/diagnosed_job.h"

/* `words` name traces and folders, and the last may end in @2, @last or @all. `loaded` starts
 * zeroed but for job.may_choose_run, and is destroyed whatever the result. False after a message.
 */
bool diagnosed_job_load(char *const *words, size_t count, const struct arguments *arguments,
                        struct diagnosed_job *loaded);

/* Replaces the report and the diagnosis with those of another process, by reading it again. False
 * after a message. The second also numbers the job's findings from that process's. */
bool diagnosed_job_hold(struct diagnosed_job *loaded, const struct process_summary *process);
bool diagnosed_job_focus(struct diagnosed_job *loaded, const struct process_summary *process);

void diagnosed_job_destroy(struct diagnosed_job *loaded);

#endif
