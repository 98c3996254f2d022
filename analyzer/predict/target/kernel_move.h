/* One kernel's time on another card, in each case of what may bound it. */
#ifndef GPUANALYZE_KERNEL_MOVE_H
#define GPUANALYZE_KERNEL_MOVE_H

#include "analyzer/predict/target/memory_use.h"
#include "analyzer/predict/target/target.h"

struct run_memory forecast_memory(const struct target *target, const struct forecast *forecast);

/* `forecast` is for the recorded card, and `memory` is its forecast_memory(). */
struct moved_kernel kernel_move(const struct target *target, const struct forecast *forecast,
                                const struct run_memory *memory, uint32_t group);

#endif
