/* Each command's result as JSON, and the pieces that they share. Each returns a new reference. */
#ifndef GPUANALYZE_JSON_H
#define GPUANALYZE_JSON_H

#include <jansson.h>

#include "analyzer/views/results.h"

/* Raised only if a key changes its meaning. Added keys do not count. */
enum { JSON_SCHEMA = 1 };

json_t *json_rounded(double value);
json_t *json_unless_absent(int64_t value); /* null for ABSENT */
json_t *json_unless_unknown(double value); /* rounded, or null for NAN */
json_t *json_estimate(struct estimate estimate);
json_t *json_classes(const int64_t classes[CLASS_COUNT]);
json_t *json_notes(const note_list *notes);
json_t *json_params(const struct params *params);

json_t *json_report(const struct report_result *result);
json_t *json_predictions(const struct predict_result *result);
json_t *json_offload(const struct offload *offload);
json_t *json_run_diff(const struct run_diff *diff);
json_t *json_check(const struct check *check);
json_t *json_doctor(const struct readiness *readiness);

/* `index` counts from 0, among the advised findings. */
json_t *json_explanation(const struct diagnosis *diagnosis, size_t index);

/* Keys of the report. Those that cover every process replace any of the diagnosed one's. */
json_t *json_findings(const struct diagnosis *diagnosis);
json_t *json_whole_job(const struct job *job);

/* Adds to a process's own JSON for a finding, and gives its `after` the job's numbers. */
void json_place_in_job(json_t *object, const struct job *job, const struct job_finding *finding);

/* Prints the document on stdout, and releases it. */
void json_print(json_t *document);

#endif
