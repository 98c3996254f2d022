/* Chooses the sizes of `sweep --for`, each from the runs before it. It climbs until nothing that
 * lies between the largest size and the one asked for would change how the program grows. */
#ifndef GPUANALYZE_SWEEP_LADDER_H
#define GPUANALYZE_SWEEP_LADDER_H

#include "analyzer/base/memory.h"
#include "analyzer/base/params.h"

/* What a size's run showed. */
struct rung {
    double size, wall_ns, kernel_ns, data_bytes;
    bool fills_gpu, has_left_l2; /* or its grids, or its data, have stopped growing */
};

/* Set the first three members. free(rungs.items) releases it. */
struct ladder {
    double target;
    double budget_ns;
    double runs_each; /* of a size */
    ARRAY(struct rung) rungs;
};

double ladder_first(double target);

/* The size after the last rung. Or 0, and then `why` says why there is none; the caller frees it.
 */
double ladder_next(const struct ladder *ladder, char **why);

/* Adds a rung from the traces in `folder`. Their names begin with `stem`, and those of the size
 * before with `stem_before`, which may be NULL. False, with a message, if they cannot be used. */
bool ladder_add(struct ladder *ladder, const char *folder, const char *stem,
                const char *stem_before);

#endif
