/* What `predict` says about one size. Text and JSON only render it. */
#ifndef GPUANALYZE_PREDICTION_H
#define GPUANALYZE_PREDICTION_H

#include "analyzer/predict/predictor.h"

/* The largest measured size, predicted from the others. Errors are signed fractions. */
struct back_test {
    bool is_done;
    struct params params;
    double reach;
    double wall_error, kernel_error, copy_error, device_error;
    double peak_device_error; /* NAN if the memory was not measured */
};

/* `smaller` knows all but the study's largest level. */
struct back_test back_test_run(const struct predictor *smaller);

/* The forecast's times, with ranges that also cover the back-test's miss and the distance from the
 * measured sizes. `reach` is predictor_reach of the forecast's size. */
struct times widened_times(const struct predictor *predictor, const struct back_test *test,
                           const struct forecast *forecast, double reach);

enum contribution_kind {
    CONTRIBUTION_KERNEL,
    CONTRIBUTION_COPY,
    CONTRIBUTION_CALL,
    CONTRIBUTION_HOST
};

/* A large part of the predicted time, and how it grows. */
struct contribution {
    const char *where, *action; /* the study's */
    enum contribution_kind kind;
    double ns;
    char *formula;
};

struct bottleneck_change {
    struct params params;
    enum cost_class from, to;
};

struct prediction {
    struct params params;
    double reach; /* times the data of the largest run */
    int64_t rank; /* of a job, whose times these are; or ABSENT */
    struct times times;
    ARRAY(struct contribution) contributions; /* largest first */
    ARRAY(struct bottleneck_change) changes;
    double peak_host_bytes;
    struct estimate peak_device_bytes;
    bool fits_device;
    bool is_fit_certain;       /* the same holds for all of the range */
    bool never_runs_out;       /* even at the high end of the range */
    bool runs_out;             /* the device's memory, at... */
    struct params runs_out_at; /* ...this size */
    double time_limit_ns;
    note_list cautions;
};

struct prediction prediction_at(const struct predictor *predictor, const struct back_test *test,
                                struct size size);
void prediction_destroy(struct prediction *prediction);

#endif
