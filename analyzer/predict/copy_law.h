/* The laws proposed for the time of copies and memsets: a latency for each, plus bytes at a rate.
 */
#ifndef GPUANALYZE_COPY_LAW_H
#define GPUANALYZE_COPY_LAW_H

#include "analyzer/predict/probe.h"

struct copy_law {
    struct rivals device, call; /* the second is zeroed unless the copies are pageable */
    const struct machine_figures *figures;
    const struct usage *usage; /* at the largest size */
};

struct copy_law copy_law_fit(struct sizes sizes, uint32_t group);
void copy_law_destroy(struct copy_law *law);

/* From the count and the bytes in `amounts`, sets the device's time there and, for pageable
 * transfers, the calls' too. */
void copy_law_at(const struct copy_law *law, struct size size,
                 struct estimate amounts[QUANTITY_LIMIT]);

/* The same from one run alone, and with no range. */
void copy_scaled(const struct machine_figures *figures, const struct usage *usage,
                 struct estimate amounts[QUANTITY_LIMIT]);

#endif
