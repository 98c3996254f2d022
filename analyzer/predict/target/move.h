/* Moves a predictor's forecasts to another GPU or link. The host stays as it was. */
#ifndef GPUANALYZE_MOVE_H
#define GPUANALYZE_MOVE_H

#include "analyzer/predict/target/kernel_move.h"

/* From now on the predictor answers for `to`. It must outlive the target, and must not be asked
 * after that is destroyed. */
struct target *target_create(struct predictor *predictor, const struct hardware *from,
                             const struct hardware *to);

/* What the move does at one size. */
struct move {
    struct times source;                /* on the recorded machine */
    ARRAY(struct moved_kernel) kernels; /* the longest first; the caller frees the items */
};

struct move target_move_at(const struct target *target, struct size size);

#endif
