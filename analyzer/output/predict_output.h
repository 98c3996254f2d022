/* Renders predictions. */
#ifndef GPUANALYZE_PREDICT_OUTPUT_H
#define GPUANALYZE_PREDICT_OUTPUT_H

#include "analyzer/findings/projected_savings.h"
#include "analyzer/output/target_output.h"
#include "analyzer/predict/prediction.h"

struct answer {
    struct prediction prediction;
    projected_savings findings;
    struct move move; /* with a target */
};

struct predict_result {
    const struct predictor *predictor;
    const struct back_test *back_test;
    const struct target *target; /* NULL for the recorded machine */
    ARRAY(struct answer) answers;
};

/* "20.0 GB (18.5 GB to 21.5 GB) on the device", and whether that fits. The caller frees it. */
char *device_memory_text(const struct prediction *prediction);

/* ", and by +1.5% in device memory", or "" if that was not measured. The caller frees it. */
char *memory_error_text(const struct back_test *test);

void print_predictions(const struct predict_result *result);
json_t *json_predictions(const struct predict_result *result);

#endif
