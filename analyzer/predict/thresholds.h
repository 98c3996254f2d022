/* The sizes at which something changes: the largest cost class, and whether the data fits the
 * device. */
#ifndef GPUANALYZE_THRESHOLDS_H
#define GPUANALYZE_THRESHOLDS_H

#include "analyzer/predict/prediction.h"

/* With two parameters, it searches along the line from the largest measured size through `target`.
 */
void add_thresholds(struct prediction *prediction, const struct predictor *predictor,
                    struct size target);

#endif
