/* What is kept of a process once its report is gone: enough to compare it with the rest of its job,
 * to hold it to a budget, and to read it again. */
#ifndef GPUANALYZE_PROCESS_H
#define GPUANALYZE_PROCESS_H

#include "analyzer/summary/collectives.h"
#include "analyzer/summary/grouping.h"
#include "analyzer/summary/pace.h"
#include "analyzer/summary/summary.h"
#include "analyzer/summary/verdict.h"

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
    TROUBLE_CALL_FAILED,
    TROUBLE_COMMAND_FAILED,
    TROUBLE_INCOMPLETE,
    TROUBLE_NO_WORK,
    TROUBLE_COUNT
};

/* Each is NAN where the trace cannot give it. */
struct process_figures {
    double wall_ns, transfer_ns, kernel_ns, copy_ns;
    double working_ns;          /* without start-up, tear-down and the recorder; from the replay */
    double recorded_working_ns; /* without the first two only; measured */
    double loop_share; /* of the loop's recorded time, the part that is not the recorder's */
    double copy_bytes, upload_bytes, download_bytes, device_bytes, pinned_bytes;
    double kernels, copies, waits, allocations;
};

/* Text is printable, except `path`, and belongs to the interner that process_summarise got. */
struct process_summary {
    /* From job_add. The rest does not depend on what the trace is called. */
    const char *path, *trace;
    const char *name; /* "rank 2", or else its file's */
    size_t number;    /* among all that the job was given */

    size_t index_in_file;
    struct process_identity identity;
    struct summary summary;
    struct collectives collectives;
    int64_t pid, rank, metrics_ns[RANK_METRIC_COUNT];
    int64_t sleeping_ns, collective_count, unfinished_calls, failed_calls, exit_status;
    struct process_figures figures;
    struct turn_figures turns;
    struct pace pace;
    enum verdict verdict;
    bool complete, is_narrowed, has_pauses, is_foreign;
    bool is_window;                      /* the clock ended it, and not the program */
    const char *selection_problem;       /* why it lacks the selected part, or NULL */
    const char *troubles[TROUBLE_COUNT]; /* of each that it has, the words after the trace's name */
    const char *withheld;                /* why its findings are unknown, or NULL */
};

typedef ARRAY(struct process_summary) process_list;

/* What later layers work out about a process. */
struct process_outcome {
    enum verdict verdict;
    struct footprint footprint;
    double unrecorded_ns; /* the wall time without the recorder; NAN if the replay does not hold */
    struct collective_survey *collectives;
    const struct turns *turns;
    double loop_recorder_ns;
};

/* All but the findings, which the caller adds. */
struct process_summary process_summarise(const struct run *run, const struct accounting *accounting,
                                         const struct process_outcome *outcome,
                                         struct interner *texts);
void process_summary_destroy(struct process_summary *process);

/* The caller frees the sentence. */
char *trouble_text(const struct process_summary *process, enum trouble trouble);

/* Whether `process` is a better one to call the slowest than `other`, which may be NULL. */
bool process_is_slower(const struct process_summary *process, const struct process_summary *other);

/* Whether its trace is known to hold all that it did. */
static inline bool process_is_whole(const struct process_summary *process)
{
    return process->complete && !process->is_narrowed && !process->is_foreign;
}

static inline bool process_failed(const struct process_summary *process)
{
    return process->troubles[TROUBLE_LOST_CONTEXT] || process->troubles[TROUBLE_PROGRAM_FAILED];
}

const char *rank_metric_name(enum rank_metric metric); /* "collectives" */

#endif
