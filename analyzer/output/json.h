/* Each command's result as JSON, and the pieces that they share. Each returns a new reference. */
#ifndef GPUANALYZE_JSON_H
#define GPUANALYZE_JSON_H

#include <jansson.h>

#include "analyzer/views/results.h"

/* Raised only if a key changes its meaning. Added keys do not count. */
enum { JSON_SCHEMA = 1 };

/* An array with a value for each item of an ARRAY. A value of NULL is left out, here and below. */
#define JSON_FOR_EACH(item, array, value)                                                          \
    __extension__({                                                                                \
        json_t *item##_values = json_array();                                                      \
        FOR_EACH (item, array)                                                                     \
            json_array_append_new(item##_values, value);                                           \
        item##_values;                                                                             \
    })

/* An object with a key and a value for each `index` below `count`. */
#define JSON_BY_INDEX(index, count, key, value)                                                    \
    __extension__({                                                                                \
        json_t *index##_values = json_object();                                                    \
        for (unsigned(index) = 0; (index) < (count); (index)++)                                    \
            json_object_set_new(index##_values, key, value);                                       \
        index##_values;                                                                            \
    })

/* Makes objects, or arrays, one. It takes them. A repeated key keeps its place, with the later
 * value. */
json_t *json_join(json_t *const *parts_until_null);
#define JSON_JOIN(...) json_join((json_t *[]){__VA_ARGS__, json_null()})

json_t *json_rounded(double value);
json_t *json_unless_absent(int64_t value); /* null for ABSENT */
json_t *json_unless_unknown(double value); /* rounded, or null for NAN */
json_t *json_if_positive(double value);    /* rounded, or null */
json_t *json_estimate(struct estimate estimate);
json_t *json_classes(const int64_t classes[CLASS_COUNT]);
json_t *json_notes(const note_list *notes);
json_t *json_params(const struct params *params);
json_t *json_study_size(const struct study *study, struct size size);
json_t *json_position(const struct site *site);
json_t *json_steps(const struct turn_figures *figures); /* null without a loop */

json_t *json_report(const struct report_result *result);
json_t *json_predictions(const struct predict_result *result);
json_t *json_longer_runs(const struct steps_result *result);
json_t *json_offload(const struct offload *offload);
json_t *json_run_diff(const struct run_diff *diff);
json_t *json_check(const struct check *check);
json_t *json_doctor(const struct readiness *readiness);

/* `index` counts from 0, among the advised findings. */
json_t *json_explanation(const struct diagnosis *diagnosis, size_t index);

/* Keys of the report. Those that cover every process replace any of the diagnosed one's. */
json_t *json_findings(const struct diagnosis *diagnosis);
json_t *json_host_functions(const struct report *report); /* and operators */
json_t *json_counters(const struct report *report);
json_t *json_whole_job(const struct job *job);

/* Adds to a process's own JSON for a finding, and gives its `after` the job's numbers. */
void json_place_in_job(json_t *object, const struct job *job, const struct job_finding *finding);

/* Prints the document on stdout, and releases it. */
void json_print(json_t *document);

#endif
