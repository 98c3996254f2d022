/* The laws proposed for a kernel's time. One launch takes
 *
 *     floor + work(size) x load(blocks) x slowdown(data)
 *
 * where the load is the blocks that the busiest multiprocessor gets, but no less than the number
 * that it needs to run at full speed, and the slowdown is the step out of L2 (l2_step.h). */
#ifndef GPUANALYZE_KERNEL_LAW_H
#define GPUANALYZE_KERNEL_LAW_H

#include "analyzer/predict/counted_work.h"
#include "analyzer/predict/l2_step.h"

/* The launches of a kernel at one size. */
struct kernel_amounts {
    double count, blocks;
    double footprint_bytes; /* of the whole run */
};

struct kernel_variant {
    double saturation; /* in blocks on a multiprocessor; 0 ignores the grid */
    struct law work;   /* from counts; or empty, which leaves its shape to the times */
    double surprise;
    /* Where no grid tells how empty the GPU is: the share of the largest size's time that the
     * counted work would take by itself, or 0; and how the waiting beside it grows. */
    double busy_share;
    struct term waiting;
};

struct kernel_law {
    struct rivals rivals;
    const struct study *study;
    const struct usage *usage;     /* at the largest size */
    const struct counted *counted; /* likewise; or NULL */
    ARRAY(struct kernel_variant) variants;
    bool count_varies, changes_kernel, has_fixed_grid;
    struct size largest_size;
    double least_blocks;     /* fewer on a multiprocessor are no faster */
    struct law instructions; /* of all launches; empty without counts, or if the kernel changes */
    struct l2_step l2_step;
    double largest_footprint_bytes;
    double workspace_bytes; /* that libraries hold at every size, and hardly touch */
    struct term growth;     /* of the likeliest law, for all launches together */
};

/* `blocks` is how the blocks of all launches together grow. */
struct kernel_law kernel_law_fit(struct sizes sizes, uint32_t group, const struct time_prior *prior,
                                 struct term blocks);
void kernel_law_destroy(struct kernel_law *law);

struct estimate kernel_law_at(const struct kernel_law *law, struct size size,
                              struct kernel_amounts launches);

/* Whether a step out of L2 that matters lies between the largest size and that much data. */
bool kernel_leaves_l2(const struct kernel_law *law, double footprint_bytes);

/* From one run alone: the time of its launches with `grid_factor` times the blocks. */
double kernel_scaled_ns(const struct study *study, const struct usage *usage, double grid_factor);

/* The blocks that a multiprocessor typically needs to run the kernel at full speed. */
double typical_saturation(const struct usage *usage);

/* The share of a full device that the largest launch takes; 1 where the trace does not say. */
double kernel_fill(const struct device *device, const struct usage *usage);

#endif
