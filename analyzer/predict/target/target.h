/* Another GPU or link to predict for, and what the user says of each kernel. move.h creates one. */
#ifndef GPUANALYZE_TARGET_H
#define GPUANALYZE_TARGET_H

#include "analyzer/predict/predictor.h"
#include "analyzer/predict/target/hardware.h"

typedef uint32_t bound_set; /* a bit for each */

struct target_kernel {
    const char *name; /* the run's; NULL if the group is no kernel */
    bound_set bounds; /* that the user allows; 0 for any */
    bool is_counted;  /* its counters were read in full, and the user has not named its bounds */
    struct counts counts;
};

struct target {
    const struct predictor *predictor;
    struct hardware from, to;
    struct target_kernel *kernels; /* by group */
    note_list notes;
};

void target_destroy(struct target *target);

/* Reads "KERNEL=fp64" or "KERNEL=fp32,memory". False, with a message, if it is wrong. */
bool target_bind(struct target *target, const char *text);

/* Fills `notes`. Call it once the bounds are given. */
void target_add_notes(struct target *target);

static inline bool changes_card(const struct target *target)
{
    return target->to.card.multiprocessors > 0;
}

static inline bool changes_link(const struct target *target)
{
    return target->to.link.upload_rate > 0;
}

#endif
