/* What `predict --steps` says: the recorded run with another count of steps (docs/model.md). */
#ifndef GPUANALYZE_LONGER_RUN_H
#define GPUANALYZE_LONGER_RUN_H

#include "analyzer/findings/pace_diff.h"
#include "analyzer/findings/projected_savings.h"
#include "analyzer/predict/size_curve.h"

/* The device's time in the kernels, or the copies, of the process whose loop it is. */
struct device_pace {
    double once_ns;
    struct pace pace;
};

struct run_model {
    const struct diagnosis *diagnosis;
    struct job_pace pace;
    bool keeps_recorder;     /* a replay does not hold */
    double wall_ns, once_ns; /* of the whole job; the second is outside the steady steps */
    struct device_pace kernels, copies;
    note_list notes;
};

/* The process to hold while the model is made and used. NULL, with a message, if there is no loop
 * or the run's times mean nothing. */
const struct process_summary *run_model_process(const struct job *job);

/* It borrows from `loaded`, but for the notes. */
struct run_model run_model_of(const struct diagnosed_job *loaded);

struct longer_run {
    double turns;
    struct times times;
    struct estimate step_ns; /* the mean */
    projected_savings findings;
    note_list cautions;
};

/* `turns` counts warm-up too, and must be more than that. */
struct longer_run longer_run_of(const struct run_model *model, double turns);
void longer_run_destroy(struct longer_run *run);

/* From the recorded count, or `least` if that is fewer, to `most`. */
struct size_curve longer_run_curve(const struct run_model *model, double least, double most);

#endif
