/* Copy and memset time at another size: a latency for each, plus bytes over the rate that the sizes
 * nearest the target reached. */
#ifndef GPUANALYZE_COPY_LAW_H
#define GPUANALYZE_COPY_LAW_H

#include "analyzer/predict/usage.h"

/* The device's time for the smallest copy or memset, on an H200. */
#define COPY_LATENCY_NS 1000.0

/* `history` is the group in each run that had it, smallest first. From the count and the bytes in
 * `amounts`, sets the device's time there and, for pageable transfers, the calls' too. */
void copy_forecast(const struct usage *const *history, size_t count,
                   struct estimate amounts[QUANTITY_LIMIT]);

#endif
