/* A forecast from one run alone, which has to assume what several sizes would show. */
#ifndef GPUANALYZE_SCALING_H
#define GPUANALYZE_SCALING_H

#include "analyzer/predict/forecast.h"

/* A run that uploads far more than it ever holds on the device is taken to work in batches: with
 * more data it loops more often. In any other, copies, allocations and grids grow. */
bool works_in_batches(const struct sample *sample);

/* What to assume about `factor` times the data. */
struct scaling {
    double factor;
    double work_power; /* kernel work grows by the factor to this power */
    double host_power; /* likewise host code */
};

static const struct scaling proportional_growth = {.work_power = 1, .host_power = 1};

/* Of `ns` of a group's host code, the share that is imports, compilation and the like. */
double fixed_host_share(const struct usage *usage, double ns);

/* One run does not show which of its memory is fixed, so the range is from all to none of it. */
struct estimate device_bytes_scaled(const struct sample *sample, double factor);

struct forecast forecast_scaled(const struct study *study, const struct sample *sample,
                                struct scaling scaling);

#endif
