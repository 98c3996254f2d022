/* Renders the report's classes by measured growth. */
#ifndef GPUANALYZE_GROWTH_OUTPUT_H
#define GPUANALYZE_GROWTH_OUTPUT_H

#include "analyzer/output/json.h"
#include "analyzer/predict/classify.h"

void print_growth(const struct growth_classes *growth, const struct report *report);

/* The keys that they add to the report. */
json_t *json_growth(const struct growth_classes *growth, const struct report *report);

#endif
