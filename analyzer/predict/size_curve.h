/* Time by class along a study's first axis, for drawing. */
#ifndef GPUANALYZE_SIZE_CURVE_H
#define GPUANALYZE_SIZE_CURVE_H

#include "analyzer/predict/prediction.h"
#include "analyzer/summary/job.h"

struct size_point {
    double size;
    struct estimate wall_ns;
    double classes[CLASS_COUNT];
};

/* The runs of one size. The range is from the fastest to the slowest. */
struct measured_size {
    struct size size;
    struct estimate wall_ns;
    size_t run_count;
};

/* Zeroed, it is empty. */
struct size_curve {
    struct params axes;              /* a second one has the value that it is held at */
    ARRAY(struct size_point) points; /* smallest first */
    ARRAY(struct measured_size) measured;
};

/* Through the typical run of each size, as recorded. The job holds the study's runs. */
struct size_curve size_curve_measured(const struct study *study, const struct job *job);

/* Without the recorder, and with 90% ranges. It covers the measured sizes and those from `least` to
 * `most`, whose second axis it keeps. */
struct size_curve size_curve_predicted(const struct predictor *predictor,
                                       const struct back_test *test, double least,
                                       struct size most);
void size_curve_destroy(struct size_curve *curve);

/* Whether a size lies on the curve's line, and not at another value of the second axis. */
static inline bool size_curve_passes(const struct size_curve *curve, double second_axis)
{
    return curve->axes.count < 2 || curve->axes.items[1].value == second_axis;
}

#endif
