/* Renders what a report says about all of its processes. */
#ifndef GPUANALYZE_JOB_OUTPUT_H
#define GPUANALYZE_JOB_OUTPUT_H

#include "analyzer/output/json.h"
#include "analyzer/summary/job.h"

/* What goes above the diagnosed process's report. Nothing, if that is all there is. */
void print_job(const struct job *job, size_t top);

/* Which process a finding is in. The first prints nothing if there is only one. The second adds to
 * that process's own JSON for the finding, and gives its `after` the job's numbers. */
void print_place_in_job(const struct job *job, const struct job_finding *finding);
void json_place_in_job(json_t *object, const struct job *job, const struct job_finding *finding);

/* The report's keys that cover every process. They replace any of the diagnosed one's. */
json_t *json_whole_job(const struct job *job);

#endif
