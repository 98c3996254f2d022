/* The machine that a prediction for other hardware starts from. */
#ifndef GPUANALYZE_RECORDED_HARDWARE_H
#define GPUANALYZE_RECORDED_HARDWARE_H

#include "analyzer/findings/costs.h"

/* Its rates come from the costs' profile, or else from the bundled profile of the same GPU, best of
 * the kind that `other` is. */
struct hardware hardware_of_run(const struct run *run, const struct costs *costs,
                                const struct card *other);

#endif
