/* What is kept of a process once its report is gone: enough to compare it with the rest of its job,
 * to hold it to a budget, and to read it again. */
#ifndef GPUANALYZE_PROCESS_H
#define GPUANALYZE_PROCESS_H

#include "analyzer/replay/report.h"
#include "analyzer/summary/grouping.h"

/* What ranks are compared by. Kernels, collectives and host code are exposed time. */
enum rank_metric {
    RANK_METRIC_WALL,
    RANK_METRIC_KERNELS,
    RANK_METRIC_COLLECTIVES,
    RANK_METRIC_TRANSFERS,
    RANK_METRIC_HOST,
    RANK_METRIC_COUNT
};

/* Why a process's figures are not those of the program's whole work, the gravest first. */
enum trouble {
    TROUBLE_LOST_CONTEXT,
    TROUBLE_PROGRAM_FAILED,
    TROUBLE_WORK_FAILED,
    TROUBLE_INCOMPLETE,
    TROUBLE_NO_WORK,
    TROUBLE_COUNT
};

/* Each is NAN where the trace cannot give it. */
struct process_figures {
    double wall_ns, transfer_ns, kernel_ns, copy_ns;
    double working_ns;          /* without start-up, tear-down and the recorder; from the replay */
    double recorded_working_ns; /* without the first two only; measured */
    double copy_bytes, upload_bytes, download_bytes, device_bytes, pinned_bytes;
    double kernels, copies, waits, allocations;
};

/* An advised finding. */
struct finding_summary {
    const char *id, *where, *places;
    const char *scope; /* its file and function, which an edit seldom changes */
    struct estimate saving_ns;
};

/* Text is printable, except `path`, and belongs to the interner that process_summarise got. */
struct process_summary {
    const char *path, *trace;
    const char *name; /* "rank 2", or else its file's */
    size_t index_in_file;
    const struct process_identity *identity; /* from job_settle */
    int64_t pid, rank, wall_ns, classes[CLASS_COUNT], metrics_ns[RANK_METRIC_COUNT];
    int64_t sleeping_ns, collectives, unfinished_calls, failed_calls, exit_status;
    struct totals totals;
    struct process_figures figures;
    enum verdict verdict;
    bool complete, is_narrowed, has_pauses, is_foreign;
    const char *selection_problem;       /* why it lacks the selected part, or NULL */
    const char *troubles[TROUBLE_COUNT]; /* a sentence for each that it has */

    ARRAY(struct finding_summary) findings; /* in the order of its own report */
    const char *withheld;                   /* why they are unknown, or NULL */
};

/* All but the findings, which the caller adds and frees. */
struct process_summary process_summarise(const struct report *report, struct interner *texts);

static inline bool process_failed(const struct process_summary *process)
{
    return process->troubles[TROUBLE_LOST_CONTEXT] || process->troubles[TROUBLE_PROGRAM_FAILED];
}

const char *rank_metric_name(enum rank_metric metric); /* "collectives" */

#endif
