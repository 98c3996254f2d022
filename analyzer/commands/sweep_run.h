/* Makes one run of a sweep, and gives its results their names if it proves good. */
#ifndef GPUANALYZE_SWEEP_RUN_H
#define GPUANALYZE_SWEEP_RUN_H

#include "analyzer/commands/child.h"
#include "analyzer/commands/counter_run.h"
#include "analyzer/commands/sweep_plan.h"

enum expectation { EXPECT_TIME, EXPECT_TRACE, EXPECT_EITHER };

struct sweep_run {
    const struct sweep_point *point;
    const char *stem; /* "FOLDER/n-4096.1" */
    enum expectation expectation;
    int log; /* takes the program's output */
    bool reads_counters;

    bool started;
    struct child_result child;
    size_t trace_count;
    struct counter_outcome counters; /* the caller frees its problem */
    const char *unseen; /* why a later sweep cannot tell that the run is up to date; or NULL */
};

/* Fills in the second part. Returns why the run was left out, which the caller frees; or NULL. */
char *sweep_run_make(struct sweep_run *run);

#endif
