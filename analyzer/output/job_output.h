/* Renders what a report says about all of its processes. */
#ifndef GPUANALYZE_JOB_OUTPUT_H
#define GPUANALYZE_JOB_OUTPUT_H

#include "analyzer/model/job.h"
#include "analyzer/output/json.h"

/* What goes above the diagnosed process's report, where there are several. */
void print_job(const struct job *job, size_t top);

/* The report's keys that cover every process. They replace any of the diagnosed one's. */
json_t *json_whole_job(const struct job *job);

#endif
