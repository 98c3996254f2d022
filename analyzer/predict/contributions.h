/* The large parts of a prediction, each with its growth as a formula. */
#ifndef GPUANALYZE_CONTRIBUTIONS_H
#define GPUANALYZE_CONTRIBUTIONS_H

#include "analyzer/predict/prediction.h"

/* Needs the prediction's times. */
void add_contributions(struct prediction *prediction, const struct predictor *predictor,
                       const struct forecast *forecast, struct size size);

#endif
