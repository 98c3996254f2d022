/* The findings of one run, ranked by the wall time that their fix gives back. */
#ifndef GPUANALYZE_DIAGNOSIS_H
#define GPUANALYZE_DIAGNOSIS_H

#include "analyzer/findings/ceiling.h"
#include "analyzer/findings/finding.h"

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

    struct estimate combined_ns;      /* saved by all the advised fixes together */
    struct estimate combined_turn_ns; /* and in a steady turn of the loop */
    double free_transfers_ns;         /* saved if uploads and downloads took no time */
    struct ceilings ceilings;
    ARRAY(struct false_alarm) false_alarms; /* the longest first */
    note_list caveats;                      /* how far the advice, or its absence, can be trusted */

    struct search *searches;
    bool is_paced; /* loop_is_paced(), once the searches have concluded */
    struct reliance *reliance;
    struct scripts *scripts;
    struct host_gaps gaps;
    double *start_up_ns;                /* within the calls of each site */
    ARRAY(struct finding *) candidates; /* all that were priced, in the order that fixes apply */
};

typedef void step_sink(void *context, const struct step *step);

#endif
