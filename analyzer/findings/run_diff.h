/* What changed from one run of a program to another, and what became of the first one's findings.
 */
#ifndef GPUANALYZE_RUN_DIFF_H
#define GPUANALYZE_RUN_DIFF_H

#include "analyzer/findings/diagnosed_job.h"
#include "analyzer/findings/pace_diff.h"

/* A site in one run. `site` is NULL, and `time` all zero, where the run lacks it. */
struct site_state {
    const struct site *site;
    struct site_time time;
};

struct site_change {
    struct site_state before, after;
};

enum fate { FATE_GONE, FATE_REMAINS, FATE_NEW };

/* What became of a finding. It is the new run's, unless it is gone. */
struct finding_fate {
    enum fate fate;
    const struct job_finding *finding;
    const char
        *evidence; /* NULL unless it is of the two processes that are compared site by site */
};

struct run_diff {
    const struct job *old_job, *new_job;
    const struct diagnosis *before, *after; /* of the process in focus in each */
    ARRAY(struct site_change) sites;        /* the largest change first */
    ARRAY(struct finding_fate) fates;       /* those two processes' first */

    /* A run that went wrong may seem faster, and its faults gone. So there is no verdict then. */
    note_list problems;
    enum change change;
    bool keeps_recorder; /* a replay does not hold, so the times of `paces` are as recorded */
    struct pace_diff paces;

    size_t gone_count;
    struct estimate promised_ns; /* by the findings that are gone, together; NAN if unknown */
    double achieved_ns; /* the fall in working time over the old run's steps; NAN without replays or
                           a verdict */
    note_list notes;
};

/* Of `job`, which is one of the other two, the process to compare site by site. */
const struct process_summary *process_to_compare(const struct job *job, const struct job *old_job,
                                                 const struct job *new_job);

/* The two jobs must outlive the result. */
struct run_diff run_diff_of(const struct diagnosed_job *before, const struct diagnosed_job *after);
void run_diff_destroy(struct run_diff *diff);

/* The wall time that a site holds up, with the host code before it. */
static inline int64_t site_share_ns(const struct site_time *time)
{
    return time->exposed_ns + time->call_exposed_ns + time->host_before_ns;
}

static inline int64_t site_change_ns(const struct site_change *change)
{
    return site_share_ns(&change->after.time) - site_share_ns(&change->before.time);
}

#endif
