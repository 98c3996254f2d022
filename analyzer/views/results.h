/* Each command's result as a view. The caller destroys it; it may borrow from the result. */
#ifndef GPUANALYZE_RESULTS_H
#define GPUANALYZE_RESULTS_H

#include "analyzer/findings/budgets.h"
#include "analyzer/findings/longer_run.h"
#include "analyzer/findings/offload/offload.h"
#include "analyzer/findings/projected_savings.h"
#include "analyzer/findings/readiness.h"
#include "analyzer/findings/run_diff.h"
#include "analyzer/predict/classify.h"
#include "analyzer/predict/size_curve.h"
#include "analyzer/predict/target/move.h"
#include "analyzer/views/view.h"

enum { FIRST_GUESS_SCALE = 10 };

/* The job, and what was worked out about the process in focus. */
struct report_result {
    struct job job;
    struct diagnosis *diagnosis;
    struct growth_classes *growth; /* NULL unless the traces are of several sizes */
    struct size_curve curve;       /* empty without that */
    double first_guess_ns;         /* with FIRST_GUESS_SCALE times the data; 0 if unknown */
};

struct answer {
    struct prediction prediction;
    projected_savings findings;
    struct move move; /* with a target */
};

struct predict_result {
    const struct predictor *predictor;
    const struct back_test *back_test;
    const struct target *target; /* NULL for the recorded machine */
    ARRAY(struct answer) answers;
    struct size_curve curve; /* only a page needs it */
};

struct steps_result {
    struct run_model model;
    ARRAY(struct longer_run) answers;
    struct size_curve curve; /* only a page needs it */
};

struct view *report_view(const struct report_result *result, struct view_options options);
struct view *predict_view(const struct predict_result *result, struct view_options options);
struct view *steps_view(const struct steps_result *result, struct view_options options);
struct view *offload_view(const struct offload *offload, struct view_options options);
struct view *diff_view(const struct run_diff *diff, struct view_options options);
struct view *check_view(const struct check *check);
struct view *doctor_view(const struct readiness *readiness);

/* `diagnosis` is that of the finding's process. */
struct view *explain_view(const struct job *job, const struct job_finding *finding,
                          const struct diagnosis *diagnosis);

/* The job's findings from this index on are not those of the process in focus. */
static inline size_t first_other_finding(const struct job *job)
{
    return job->findings.count ? job->focus->summary.findings.count : 0;
}

/* Words that JSON has too. */
const char *fate_name(enum fate fate);      /* "gone" */
extern const char *const health_names[];    /* "ok" */
const char *aspect_key(enum aspect aspect); /* "cuda_trial" */
const char *figures_source_name(bool is_measured);

#endif
