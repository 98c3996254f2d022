/* The report over several processes. Only the slowest is kept whole, so that memory does not grow
 * with their number beyond a summary of each. */
#ifndef GPUANALYZE_JOB_H
#define GPUANALYZE_JOB_H

#include "analyzer/model/report.h"

/* What ranks are compared by. Kernels, collectives and host code are exposed time. */
enum measure {
    MEASURE_WALL,
    MEASURE_KERNELS,
    MEASURE_COLLECTIVES,
    MEASURE_TRANSFERS,
    MEASURE_HOST,
    MEASURE_COUNT
};

struct process_summary {
    char *trace;        /* printable */
    const char *job_id; /* NULL if unknown */
    int64_t pid, rank, world_size, wall_ns, classes[CLASS_COUNT], measures_ns[MEASURE_COUNT];
    int64_t unfinished_calls;
    struct totals totals;
    enum verdict verdict;
    bool complete, lacks_selection, lacks_header;
};

struct spread {
    int64_t least_ns, median_ns, most_ns;
    const struct process_summary *least, *most;
};

struct rank_span {
    int64_t first, last;
};

/* Starts zeroed. */
struct job {
    const char *wanted_id; /* if set, processes of other jobs are passed over */
    struct report *diagnosed;
    ARRAY(struct process_summary) processes;
    struct totals totals;
    size_t incomplete_count;
    size_t unreadable_count; /* files that were refused, each with a message */
    const char *first_unreadable;
    struct interner texts;

    /* From job_settle. The traces are ranks if they name a world of several, or several ranks. */
    bool has_ranks;
    const char *id;
    int64_t world_size, rank_count; /* the first may be ABSENT; the second counts those present */
    ARRAY(struct rank_span) missing;
    struct spread spreads[MEASURE_COUNT];
    const struct process_summary *straggler; /* that the others seem to wait for; or NULL */
    note_list notes;
};

/* Takes the report. */
void job_add(struct job *job, struct report *report);

/* Follows the last job_add. False, with a message, if the processes are ranks of several jobs, or
 * if an unreadable file cannot be that of a missing rank. */
bool job_settle(struct job *job);
void job_destroy(struct job *job);

/* Whether it was given more than one process. A single rank is reported by itself. */
static inline bool job_has_several(const struct job *job)
{
    return job->processes.count + job->unreadable_count > 1;
}

const char *measure_name(enum measure measure); /* "collectives" */

#endif
