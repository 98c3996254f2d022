/* Moves a predictor's forecasts to another GPU or link. The host stays as it was. */
#ifndef GPUANALYZE_MOVE_H
#define GPUANALYZE_MOVE_H

#include "analyzer/predict/target/target.h"

/* kernel_move.c: one kernel site's time on the target, in each case of what may bound it. */
struct moved_kernel {
    const char *name, *where;
    bound_set bounds;
    double source_ns, case_ns[BOUND_COUNT];
    struct estimate ns;
    double memory_use; /* how much of the recorded card's bandwidth it took */
    bool is_launch_bound;
    bool is_counted; /* otherwise that, and its arithmetic, are guesses */
};

/* Transfers count one copy of each site, since a loop sends the same buffer again. */
struct run_memory {
    double footprint_bytes, upload_bytes, download_bytes;
};

struct run_memory forecast_memory(const struct target *target, const struct forecast *forecast);

/* `forecast` is for the recorded card, and `memory` is its forecast_memory(). */
struct moved_kernel kernel_move(const struct target *target, const struct forecast *forecast,
                                const struct run_memory *memory, uint32_t group);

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
