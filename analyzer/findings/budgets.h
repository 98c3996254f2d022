/* Limits on what a run may cost, and whether it kept to them. */
#ifndef GPUANALYZE_BUDGETS_H
#define GPUANALYZE_BUDGETS_H

#include "analyzer/base/units.h"
#include "analyzer/findings/diagnosed_job.h"
#include "analyzer/findings/pace_diff.h"

enum budget_unit { BUDGET_NS, BUDGET_BYTES, BUDGET_COUNT };

struct budget {
    const struct gauge *gauge;
    const char *name;
    enum budget_unit unit;
    bool is_relative; /* `allowance` is added to the baseline's figure */
    bool is_share;    /* it is in percent of that figure */
    double allowance;

    /* Set by check_run. `baseline` is NAN without one, and `value` if the run cannot give it. */
    double value, baseline, limit;
    const struct process_summary *largest; /* of several; NULL where there is just one */
    bool passed;
};

/* Starts zeroed. */
struct check {
    ARRAY(struct budget) budgets;
    ARRAY(const char *) allowed_ids;

    ARRAY(const struct job_finding *) counted; /* the findings that count against the budget */
    note_list problems;                        /* that fail the check whatever the budgets */
    note_list notes;                           /* on what the check cannot see */
    bool has_several;                          /* processes */
    struct pace_diff paces; /* from the baseline to the run; zeroed without one */
    bool shows_paces;       /* they explain a limit that failed */
    bool passed;
};

/* Each is false, with a message, if the text cannot be used. It must outlive the check. */
bool check_add_budget(struct check *check, const char *text); /* "copy-bytes=2GB", "wall=+10%" */
bool check_allow(struct check *check, const char *finding_id);

/* `baseline` may be NULL. A check without budgets gets the default ones. False, with a message, if
 * the check cannot be made. */
bool check_run(struct check *check, const struct diagnosed_job *loaded,
               const struct diagnosed_job *baseline);
void check_destroy(struct check *check);

#endif
