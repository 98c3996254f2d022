/* The laws of host time are fitted for predicting upwards, so the largest sizes weigh most, and at
 * the smallest they can miss by as much as that size takes. A break-even often lies down there. */
#ifndef GPUANALYZE_SMALL_SIZES_H
#define GPUANALYZE_SMALL_SIZES_H

#include "analyzer/predict/predictor.h"

/* The predictor's forecast, with the time of host code and calls moved by what their laws miss at
 * the measured sizes nearby. From the largest size on, and with two parameters, it is unchanged. */
struct forecast anchored_forecast(const struct predictor *predictor, struct size size);

#endif
