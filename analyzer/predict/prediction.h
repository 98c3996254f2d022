/* What `predict` says about one size. Text and JSON only render it. */
#ifndef GPUANALYZE_PREDICTION_H
#define GPUANALYZE_PREDICTION_H

#include "analyzer/predict/contributions.h"
#include "analyzer/predict/thresholds.h"

/* Beyond this many times the data of the largest run, a range widens faster. */
#define FAR_REACH 20.0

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

/* For a batch job, in whole minutes. */
double time_limit_ns(const struct times *times);

struct prediction {
    struct params params;
    double reach; /* times the data of the largest run */
    int64_t rank; /* of a job, whose times these are; or ABSENT */
    struct times times;
    contribution_list contributions;
    struct thresholds thresholds;
    double peak_host_bytes;
    struct estimate peak_device_bytes;
    bool fits_device;
    bool is_fit_certain; /* the same holds for all of the range */
    note_list cautions;
};

struct prediction prediction_at(const struct predictor *predictor, const struct back_test *test,
                                struct size size);
void prediction_destroy(struct prediction *prediction);

#endif
