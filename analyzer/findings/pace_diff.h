/* A run's working time as steps and one-off time, and how those differ between two runs. */
#ifndef GPUANALYZE_PACE_DIFF_H
#define GPUANALYZE_PACE_DIFF_H

#include "analyzer/findings/diagnosed_job.h"

/* Two recordings of the same program differ by about this share of its working time. */
#define RUN_TO_RUN_SHARE 0.05
/* In repeats of the validation set, steps that the host sets the pace of differ by up to this. */
#define HOST_PACE_SHARE 0.15

enum change { CHANGE_UNKNOWN, CHANGE_NONE, CHANGE_FASTER, CHANGE_SLOWER };

/* Times are NAN where a replay that they need does not hold, and all but the first without a loop.
 */
struct job_pace {
    double working_ns;
    double step_ns; /* the mean, with what recurs between steps */
    double once_ns; /* the working time, less that for every step */
    double share;   /* of the loop's recorded time that these count */
    /* The one whose loop sets the pace; or if there is no loop, one that lacks it. */
    const struct process_summary *process;
    bool has_loop;
};

struct job_pace job_pace_of(const struct job *job, bool keeps_recorder);

/* What the run would have taken with so many steps. It must have a loop. */
double job_pace_working_ns(const struct job_pace *pace, double turns);

struct pace_diff {
    struct job_pace old, new;
    bool are_alike;        /* both have a loop, and a step is the same work in both */
    double old_ns, new_ns; /* working times; for `turns` steps if the counts were given */
    enum change change;

    /* The rest is set if they are alike. */
    bool counts_differ;
    /* By the command or the clock. Otherwise the program chose them, as a solver does, and more
     * steps make it slower. */
    bool counts_were_given;
    double turns; /* the fewer of the two counts, over which both `step_ns` are the mean */
    enum change step_change, once_change;
    /* The least change of a step that is beyond its noise, and shows in a somewhat longer run. */
    double step_noise_ns;
    bool step_decides; /* it changed by more, and in such a run outweighs the one-off time */
    double even_turns; /* where the two changes are opposite, and cancel out; otherwise NAN */
};

static inline bool pace_diff_has_own_counts(const struct pace_diff *diff)
{
    return diff->counts_differ && !diff->counts_were_given;
}

struct pace_diff pace_diff_of(const struct diagnosed_job *old, const struct diagnosed_job *new,
                              bool keeps_recorder);

#endif
