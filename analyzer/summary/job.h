/* One run, over all its processes, each of which is known only by its summary. job_settling.h
 * works out what they come to. */
#ifndef GPUANALYZE_JOB_H
#define GPUANALYZE_JOB_H

#include "analyzer/summary/waiting.h"

struct spread {
    int64_t least_ns, median_ns, most_ns;
    const struct process_summary *least, *most;
};

struct rank_span {
    int64_t first, last;
};

/* One of the runs that the traces are of. */
struct run_summary {
    const struct process_summary *first, *slowest;
    size_t process_count;
};

/* Why a process is the one to look at. */
enum choice_reason {
    CHOSEN_SLOWEST,
    CHOSEN_SLOWEST_NOT_WAITING, /* a slower one spends its time waiting */
    CHOSEN_FAULTED,
    CHOSEN_COLLECTIVES, /* from here on, the others wait for it */
    CHOSEN_LATE_START,
    CHOSEN_GPU_TIME,
    CHOSEN_HOST_TIME,
    CHOICE_REASON_COUNT
};

struct choice {
    const struct process_summary *process;
    enum choice_reason reason;
    int64_t wait_ns; /* of a typical rank, for this one */
};

/* The same finding at the same site, in one or more processes. */
struct job_finding {
    const struct process_summary *process; /* the one in focus, or else the one with most to gain */
    const struct finding_summary *finding; /* among that one's */
    size_t process_count;
};

/* Its index among the findings of its own process. */
static inline size_t job_finding_index(const struct job_finding *finding)
{
    return (size_t)(finding->finding - finding->process->summary.findings.items);
}

/* Starts zeroed. */
struct job {
    const char *wanted_id;   /* if set, processes of other jobs are passed over */
    const char *wanted_run;  /* what followed the @ of FOLDER@2, or NULL */
    bool may_choose_run;     /* a gate may not: it must be told which run is meant */
    size_t unreadable_count; /* files that were refused, each with a message */
    const char *first_unreadable;
    process_list all; /* of every run */
    struct interner texts;

    /* From job_settle. The traces are ranks if they name a world of several, or several ranks. */
    ARRAY(struct run_summary) runs; /* the earliest first */
    const struct run_summary *run;  /* the one that the rest is about */
    process_list processes;         /* copies, which own nothing */
    struct summary sum;             /* of those */
    size_t incomplete_count;
    bool has_ranks;
    const char *id;
    int64_t world_size, rank_count; /* the first may be ABSENT; the second counts those present */
    ARRAY(struct rank_span) missing;
    struct spread spreads[RANK_METRIC_COUNT];
    const struct process_summary *slowest;
    struct waiting waiting;
    struct choice choice;
    note_list notes;

    /* From job_focus. The findings of the process in focus come first, in its report's order. */
    const struct process_summary *focus;
    ARRAY(struct job_finding) findings;
};

/* Takes the process, whose text must be from the job's `texts`. Returns the job's copy, which the
 * next call may move. */
const struct process_summary *job_add(struct job *job, struct process_summary process,
                                      const char *path);

/* Gathers the findings of all processes around those of one. */
void job_focus(struct job *job, const struct process_summary *process);

/* The place among the job's findings, from 1, of one that any of its processes has. */
size_t job_finding_number(const struct job *job, const struct finding_summary *finding);

void job_destroy(struct job *job);

/* Adds a sentence for each kind of trouble before `end` that a process other than `except` has. */
void job_describe_troubles(const struct job *job, enum trouble end,
                           const struct process_summary *except, note_list *notes);

/* How the processes' figures make the run's. */
enum combining {
    COMBINE_SUM,
    COMBINE_LARGEST,
    COMBINE_ELAPSED /* the largest, but added up over processes that follow one another */
};

struct job_figure {
    double value; /* NAN if any process's is */
    /* The first whose figure is unknown, or else the one with the largest. */
    const struct process_summary *process;
};

/* `offset` is that of a member of struct process_figures. */
struct job_figure job_figure_at(const struct job *job, size_t offset, enum combining combining);
#define JOB_FIGURE(job, member, combining)                                                         \
    job_figure_at(job, offsetof(struct process_figures, member), combining)

/* Whether the run has more than one process. A single rank is reported by itself. */
static inline bool job_has_several(const struct job *job)
{
    return job->processes.count + job->unreadable_count > 1;
}

static inline bool job_is_complete(const struct job *job)
{
    return !job->incomplete_count && (!job_has_several(job) || !job->missing.count);
}

/* Whether it picked its run among several without being told. */
static inline bool job_chose_run(const struct job *job)
{
    return job->runs.count > 1 && !job->wanted_run;
}

/* The process that the others wait for, or NULL. */
static inline const struct process_summary *job_straggler(const struct job *job)
{
    return job->choice.reason >= CHOSEN_COLLECTIVES ? job->choice.process : NULL;
}

static inline const struct rank_waiting *job_waiting_of(const struct job *job,
                                                        const struct process_summary *process)
{
    return &job->waiting.ranks[process - job->processes.items];
}

/* The line that makes it late, or NULL if there is none or no one line explains most of that. */
static inline const struct culprit *job_stragglers_line(const struct job *job)
{
    const struct rank_waiting *rank =
        job_straggler(job) ? job_waiting_of(job, job_straggler(job)) : NULL;
    const struct culprit *largest = rank && rank->culprits.count ? rank->culprits.items : NULL;
    return largest && largest->where && 2 * largest->ns > job->choice.wait_ns ? largest : NULL;
}

/* Such as torchrun itself, which starts CUDA only to count the devices. */
static inline bool is_bystander(const struct process_summary *process)
{
    return process->rank == ABSENT && process->verdict == VERDICT_NO_GPU_WORK;
}

#endif
