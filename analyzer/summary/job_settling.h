/* From the summaries of a job's processes to what they come to: which run is meant, who is missing,
 * the sum, and which process to diagnose. */
#ifndef GPUANALYZE_JOB_SETTLING_H
#define GPUANALYZE_JOB_SETTLING_H

#include "analyzer/summary/job.h"

/* Follows the last job_add. False, with a message, if the processes are of several runs and none
 * can be chosen, or if an unreadable file cannot be that of a missing rank. `given` is the last of
 * the user's names for the traces, for that message. */
bool job_settle(struct job *job, const char *given);

#endif
