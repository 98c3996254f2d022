/* What a part of a program's work adds up to: a rank of a job, a thread or a step. Two summaries
 * merge into one, and how the merges are grouped makes no difference. Times add up, so those of
 * parts that ran side by side are the time of each together, not the time that passed.
 *
 * Text is printable and borrowed. Summaries that merge take theirs from one interner. */
#ifndef GPUANALYZE_SUMMARY_H
#define GPUANALYZE_SUMMARY_H

#include "analyzer/summary/accounting.h"

/* The first two members are its identity, which holds from one process to another. */
struct site_summary {
    const char *where, *action;
    int64_t cost_ns, host_before_ns; /* as in accounting.h */
};

/* An advised finding. Merged, it is that of the part with most to gain. */
struct finding_summary {
    const char *id, *where, *places;
    const char *scope; /* its file and function, which an edit seldom changes */
    const char *lines; /* all its places: "|a.c:1 main|a.c:7 main|" */
    struct estimate saving_ns;

    /* From summary_identify_findings. */
    uint32_t identity, part;
    int64_t part_count, total_saving_ns; /* over the parts that have it */
};

typedef ARRAY(struct finding_summary) finding_summaries;

/* Zeroed, it is that of nothing. */
struct summary {
    int64_t wall_ns, classes[CLASS_COUNT], parts[PART_COUNT];
    struct totals totals;
    int64_t peak_device_bytes, peak_pinned_bytes; /* the largest of any part */
    ARRAY(struct site_summary) sites;             /* in order of their identity, each once */
    finding_summaries findings;                   /* of one part, in the order of its report */
};

/* All but the peaks and the findings. */
struct summary summary_of(const struct run *run, const struct accounting *accounting,
                          struct interner *texts);

/* Makes one part's findings ready to merge. Each gets the identity of the same finding in `known`,
 * which starts empty and is given with every part in turn, or else is added to that. */
void summary_identify_findings(struct summary *summary, uint32_t part, finding_summaries *known);

/* NULL if it has none. */
struct finding_summary *summary_finding(const struct summary *summary, uint32_t identity);

void summary_merge(struct summary *sum, const struct summary *more);
void summary_destroy(struct summary *summary);

#endif
