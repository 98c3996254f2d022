/* The roll call of a job's ranks, and how their times spread: a step of job_settle. */
#ifndef GPUANALYZE_RANKS_H
#define GPUANALYZE_RANKS_H

#include "analyzer/summary/job.h"

/* False if a file that could not be read, and so has had its message, is no missing rank's. */
bool ranks_settle(struct job *job);

#endif
