/* Renders the report. */
#ifndef GPUANALYZE_REPORT_OUTPUT_H
#define GPUANALYZE_REPORT_OUTPUT_H

#include "analyzer/output/findings_output.h"
#include "analyzer/output/growth_output.h"
#include "analyzer/output/job_output.h"

enum { DEFAULT_TOP_SITES = 3, FIRST_GUESS_SCALE = 10 };

/* The job, and what was worked out about its slowest process. */
struct report_result {
    struct job job;
    struct diagnosis *diagnosis;
    struct growth_classes *growth; /* NULL unless the traces are of several sizes */
    double
        first_guess_ns; /* with FIRST_GUESS_SCALE times the data; 0 if there is nothing to go by */
};

/* `top` is the most rows in each table of sites. */
void print_report(const struct report_result *result, size_t top);

json_t *json_report(const struct report_result *result);

/* "Compute-bound: kernels take 60% of 830 ms.", and what fixes would give. The caller frees it. */
char *verdict_text(const struct diagnosis *diagnosis);

/* "running 1.20 s, sleeping 300 ms", or NULL if host time is slight or was not sampled. The caller
 * frees it. */
char *host_states_text(const struct accounting *accounting);

struct label copy_rate_text(const struct site_time *time);

/* The guess leaves out the recorder, and says so where it is below the recorded time. */
struct label first_guess_text(const struct report_result *result);

/* What leads the report if a call failed; otherwise NULL. The caller frees it. */
char *failures_text(const struct run *run);

/* How many of the first rows of failures need a table: not those that a fault made fail, nor a
 * single one, which that text names. */
size_t failures_to_list(const struct run *run);

/* The command and the device, with `status` after them, on one line. A second says how the run
 * was narrowed, if it was. */
void print_title(const struct run *run, const char *status);

#endif
