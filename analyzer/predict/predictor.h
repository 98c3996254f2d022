/* A study made ready to answer for any size: its laws, and a recorded run to stretch. */
#ifndef GPUANALYZE_PREDICTOR_H
#define GPUANALYZE_PREDICTOR_H

#include "analyzer/predict/scaling.h"
#include "analyzer/predict/stretch.h"

struct predictor {
    struct study *study;
    const struct level *level; /* the largest that it knows */
    struct pattern pattern;    /* that level's typical run */
    bool assumes;              /* it knows one size, so it goes by `assumed` and has no laws */
    struct scaling assumed;
    struct growth_laws laws;

    /* These change if it is to answer for another machine: see predict/target/move.h. */
    int64_t memory_bytes; /* the device's; 0 if unknown */
    void (*move)(const void *context, struct forecast *forecast, double reach);
    const void *move_context;
};

struct times {
    struct estimate wall_ns, kernel_ns, copy_ns, device_ns; /* the last is kernels plus copies */
    double classes[CLASS_COUNT];
};

/* Goes by the study's `level_count` smallest levels. `report` is of the typical run of the largest
 * of those; it and the study must outlive the predictor. */
struct predictor predictor_create(struct study *study, size_t level_count,
                                  const struct report *report, struct scaling assumed);
void predictor_destroy(struct predictor *predictor);

struct forecast predictor_forecast(const struct predictor *predictor, struct size size);

/* The most memory that any process of the run holds on its device. */
struct estimate predictor_device_bytes(const struct predictor *predictor, struct size size);

/* What the device has for allocations, beside the context; infinite if its size is unknown. */
double predictor_room_beside(const struct predictor *predictor, double context_bytes);

static inline bool predictor_fits(const struct predictor *predictor, double device_bytes)
{
    return device_bytes <= predictor_room_beside(predictor, LIKELY_CONTEXT_BYTES);
}

/* The ranges cover only what the forecast knows to be uncertain: see prediction.h. */
struct times predictor_times(const struct predictor *predictor, const struct forecast *forecast);

/* The wall time of one run with `factor` times the data, under the default assumptions; 0 if
 * its replay does not hold. */
double first_guess_ns(const struct report *report, double factor);

/* The data at `size` over that of the largest level. */
double predictor_reach(const struct predictor *predictor, struct size size);

/* The size with `factor` times the data of the largest level, along the first axis. */
struct size predictor_scaled_size(const struct predictor *predictor, double factor);

#endif
