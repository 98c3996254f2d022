/* The findings of one run, ranked by the wall time that their fix gives back. */
#ifndef GPUANALYZE_DIAGNOSIS_H
#define GPUANALYZE_DIAGNOSIS_H

#include "analyzer/findings/finding.h"
#include "analyzer/replay/report.h"

/* A copy whose call takes long for a reason that no change to the copy would remove. */
struct false_alarm {
    uint32_t site;
    double call_ns, cause_ns;
    bool is_start_up; /* otherwise it waits for kernels */
};

struct diagnosis {
    const struct report *report;
    struct costs *costs;

    /* Why the run can get no advice, as a sentence; or NULL. Then the rest is empty. */
    char *withheld;

    /* The advised ones come first, the largest saving first. The rest are too small at this size,
     * but may matter at a larger one. */
    ARRAY(struct finding *) findings;
    size_t advised_count;

    struct estimate combined_ns;            /* saved by all the advised fixes together */
    double free_transfers_ns;               /* saved if uploads and downloads took no time */
    ARRAY(struct false_alarm) false_alarms; /* the longest first */
    note_list caveats;                      /* how far the advice, or its absence, can be trusted */

    struct search *searches;
    double *start_up_ns;                /* within the calls of each site */
    ARRAY(struct finding *) candidates; /* all that were priced, in the order that fixes apply */
};

/* `machine` may be NULL. It and the report must outlive the result. */
struct diagnosis *diagnose(const struct report *report, const struct machine_profile *machine);

/* The same with report_create, in one pass over the run instead of two. */
struct diagnosis *diagnose_run(struct run *run, const struct machine_profile *machine,
                               struct report **report);
void diagnosis_destroy(struct diagnosis *diagnosis);

/* Adds a note if the profile and the trace name different GPUs. */
void note_profile_of_other_gpu(const struct diagnosis *diagnosis, note_list *notes);

typedef void step_sink(void *context, const struct step *step);

/* Sends the run's steps, without the recorder's cost and with the fixes of a set of findings at
 * typical costs. A finding's saving is the replay of `needs` less that of `needs | self`; `needs`
 * is empty except where overlap needs pinned memory first, or better fixes take part of the saving.
 *
 * Every step keeps its `call` and `origin`. A dropped one still comes, with its gap and nothing
 * else. One that a fix brings in has `added` set, and the call and origin of the one it serves. */
void diagnosis_send_steps(const struct diagnosis *diagnosis, finding_set fixes, step_sink *sink,
                          void *context);

#endif
