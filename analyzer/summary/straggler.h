/* Which of a job's processes to diagnose: a step of job_settle. */
#ifndef GPUANALYZE_STRAGGLER_H
#define GPUANALYZE_STRAGGLER_H

#include "analyzer/summary/job.h"

/* The one whose context died first, else the rank that the others wait for, else the slowest. */
struct choice choose_process(const struct job *job);

#endif
