/* Decides which processes are one run: the ranks of a job, or all that one command started. It
 * keeps a few figures of each process, so a caller need not hold the Runs. docs/jobs.md states the
 * rules. */
#ifndef GPUANALYZE_GROUPING_H
#define GPUANALYZE_GROUPING_H

#include "analyzer/run/run.h"

/* Text is printable, NULL if unknown, and has equal pointers where it is equal. */
struct process_identity {
    const char *trace, *host, *job_id, *run_id, *params;
    int64_t pid, rank, world_size; /* may be ABSENT */
    int64_t start_ns, end_ns;      /* of the whole process; on the calendar if it is dated */
    bool is_dated, is_idle, lacks_header, is_capture;
    uint32_t run; /* from grouping_settle: numbered from 0, the earliest first */
};

/* Starts zeroed. */
struct grouping {
    ARRAY(struct process_identity) processes; /* in the order of grouping_add */
    uint32_t run_count;
    struct interner texts;
};

/* Traces that have no rank, run id or date say nothing either way. */
enum undated_traces { UNDATED_ARE_REPEATS, UNDATED_ARE_ONE_RUN };

struct process_identity process_identity_of(const struct run *run, struct interner *texts);

void grouping_add(struct grouping *grouping, const struct run *run);
void grouping_settle(struct grouping *grouping, enum undated_traces undated);
void grouping_destroy(struct grouping *grouping);

/* Whether they ran at the same time, as far as their clocks can tell. */
bool processes_overlap(const struct process_identity *one, const struct process_identity *other);

/* Whether it is one of several ranks. A job of one rank is a plain run. */
static inline bool is_rank(const struct process_identity *process)
{
    return process->rank != ABSENT && process->world_size != 1;
}

#endif
