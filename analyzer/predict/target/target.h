/* Moves a predictor's forecasts to another GPU or link. The host stays as it was. */
#ifndef GPUANALYZE_TARGET_H
#define GPUANALYZE_TARGET_H

#include "analyzer/predict/predictor.h"
#include "analyzer/predict/target/hardware.h"

typedef uint32_t bound_set; /* a bit for each */

struct target_kernel {
    const char *name; /* the run's; NULL if the group is no kernel */
    bound_set bounds; /* that the user allows; 0 for any */
};

struct target {
    const struct predictor *predictor;
    struct hardware from, to;
    struct target_kernel *kernels; /* by group */
    note_list notes;
};

/* From now on the predictor answers for `to`. It must outlive the target, and must not be asked
 * after that is destroyed. */
struct target *target_create(struct predictor *predictor, const struct hardware *from,
                             const struct hardware *to);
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

/* One kernel site's time on the target. */
struct moved_kernel {
    const char *name, *where;
    bound_set bounds;
    double source_ns, case_ns[BOUND_COUNT];
    struct estimate ns;
    double memory_use; /* the guess at how much of the recorded card's bandwidth it took */
    bool is_launch_bound;
};

/* What the move does at one size. */
struct move {
    struct times source;                /* on the recorded machine */
    ARRAY(struct moved_kernel) kernels; /* the longest first; the caller frees the items */
};

struct move target_move_at(const struct target *target, struct size size);

#endif
