/* The wording about a job that the screen and the page share. The caller frees each result. */
#ifndef GPUANALYZE_JOB_WORDS_H
#define GPUANALYZE_JOB_WORDS_H

#include "analyzer/summary/job.h"

/* Which process the report is on, and why. */
char *choice_text(const struct job *job);

/* Which of several runs it is on, why, and how to get another. */
char *run_choice_text(const struct job *job);

/* "rank 3", or "rank 3 and 5 more". */
char *holders_text(const struct job_finding *finding);

/* The job's findings from this index on are not those of the process in focus. */
static inline size_t first_other_finding(const struct job *job)
{
    return job->findings.count ? job->focus->summary.findings.count : 0;
}

#endif
