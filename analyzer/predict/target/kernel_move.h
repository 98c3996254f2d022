/* One kernel's time on another card, in each case of what may bound it. */
#ifndef GPUANALYZE_KERNEL_MOVE_H
#define GPUANALYZE_KERNEL_MOVE_H

#include "analyzer/predict/target/memory_use.h"
#include "analyzer/predict/target/target.h"

/* One kernel site's time on the target. */
struct moved_kernel {
    const char *name, *where;
    bound_set bounds;
    double source_ns, case_ns[BOUND_COUNT];
    struct estimate ns;
    double memory_use; /* the guess at how much of the recorded card's bandwidth it took */
    bool is_launch_bound;
};

struct run_memory forecast_memory(const struct target *target, const struct forecast *forecast);

/* `forecast` is for the recorded card, and `memory` is its forecast_memory(). */
struct moved_kernel kernel_move(const struct target *target, const struct forecast *forecast,
                                const struct run_memory *memory, uint32_t group);

#endif
