/* Renders a comparison of two runs. */
#ifndef GPUANALYZE_DIFF_OUTPUT_H
#define GPUANALYZE_DIFF_OUTPUT_H

#include "analyzer/findings/run_diff.h"
#include "analyzer/output/json.h"

enum { DEFAULT_TOP_CHANGES = 8 };

void print_run_diff(const struct run_diff *diff, size_t top);
json_t *json_run_diff(const struct run_diff *diff);

#endif
