/* What the files of the schedule share. schedule_create.c keeps the calls, schedule_walk.c goes
 * from one to the next, schedule_calls.c finds what each cost and waited for, schedule_work.c
 * does the same for its work, and schedule_threads.c for what other threads have to do with it. */
#ifndef GPUANALYZE_SCHEDULE_WALK_H
#define GPUANALYZE_SCHEDULE_WALK_H

#include "analyzer/replay/call_order.h"
#include "analyzer/replay/delays.h"
#include "analyzer/replay/engines.h"
#include "analyzer/replay/excerpts.h"
#include "analyzer/replay/recorder_cost.h"
#include "analyzer/replay/schedule.h"
#include "analyzer/replay/unnamed_waits.h"
#include "analyzer/replay/waits.h"
#include "analyzer/summary/spans.h"

typedef ARRAY(const struct work *) work_list;

/* What the host samples saw a thread do between its calls, before those of one origin. */
struct looks_before {
    double working, blocked, blocked_by_threads;
};

/* A thread's time between its last call and a later end of another thread's, by powers of two. */
struct pauses {
    float ns[32];
    double in_calls_ns;
    int64_t shortest_wait_ns; /* 0 until pauses_settle() */
};

struct schedule {
    const struct run *run;
    span_list recorder, start_up_or_recorder, queue_full, crowded_loads;
    struct delays *delays;
    struct recorder_costs *recorder_costs;
    struct engine_use *engine_uses;
    bool has_unnamed_waits;
    bool shares_queues;       /* its streams or threads outnumber the hardware queues */
    excerpt_list excerpts;    /* none if the run is replayed whole */
    uint32_t *first_excerpts; /* where to start looking for a call among them */

    const struct segment *segment; /* what is replayed: the run's own, or `kept` */
    struct segment kept;
    work_endings endings;
    struct served_call *order;
    bool has_busy_bystander;    /* a thread that makes no calls, and runs most of the time */
    struct pauses *pauses;      /* by thread */
    struct looks_before *looks; /* by origin; NULL unless several threads were sampled */
};

struct thread_state {
    int64_t last_end_ns;
    uint32_t device, stream, event; /* those that it used last */
    bool polling;
    double owed_ns; /* recorder_cost.h */

    uint32_t team; /* shared by threads that run the same code side by side; or NONE */
    /* Of its latest call. */
    uint32_t origin;
    int64_t start_ns, return_ns;
    bool holds_driver;
};

struct schedule_walk {
    const struct schedule *schedule;
    const struct run *run;
    enum recorder_cost recorder_cost;
    struct delays *learning;            /* set in the first walk, which measures the delays */
    struct looks_before *learned_looks; /* likewise, or NULL */
    struct queues queues;               /* on recorded times */
    struct thread_state *threads;
    int64_t resumed_ns; /* after the latest gap between excerpts */
    const struct excerpt *excerpt;
    struct cursor *cursor; /* NULL unless it is a survey */
    const struct segment *segment;
    work_endings endings;         /* of that segment */
    struct served_call *order;    /* likewise */
    const struct call *overtaker; /* of the current call; or NULL */
    work_list backlog;
    size_t next_backlog, next_call, next_seam;
    struct {
        const struct call *call;
        uint32_t thread, device, stream;
        bool is_set;
    } first_of_call;
    size_t work_count, next_work;        /* of that call */
    int64_t return_ns, call_work_end_ns; /* of that call: driver_return_ns(), and its work so far */
    bool blocks;                         /* that call waits for its own work */
    int64_t released_ns;                 /* when other threads let that call into the driver */
    int64_t in_call_until_ns;            /* the latest return so far */
    /* The numbers of the calls after the latest unnamed wait, and each stream's latest work. */
    int64_t unnamed_wait, *stream_calls;
    bool exited;
};

static inline int64_t recorded_time(const struct schedule_walk *walk, double since_start_ns)
{
    return walk->run->start_ns + (int64_t)since_start_ns;
}

/* Splits a stretch of host time: returns what is the program's own, and adds start-up to
 * `*setup_ns`. */
static inline double own_time_ns(const struct schedule_walk *walk, int64_t start_ns, int64_t end_ns,
                                 double *setup_ns)
{
    const struct schedule *schedule = walk->schedule;
    int64_t setup = spans_overlap_ns(&schedule->start_up_or_recorder, start_ns, end_ns);
    *setup_ns += (double)setup;
    if (setup && walk->recorder_cost == WITHOUT_RECORDER)
        *setup_ns -= (double)spans_overlap_ns(&schedule->recorder, start_ns, end_ns);
    return (double)(end_ns - start_ns - setup);
}

static inline int64_t walk_last_end_ns(const struct schedule_walk *walk, uint32_t thread)
{
    return max_i64(walk->threads[thread].last_end_ns, walk->resumed_ns);
}

/* Of very many threads, only those of the latest calls are looked at. */
enum { MOST_SEARCHED = 256 };

static inline size_t walk_searched_count(const struct schedule_walk *walk)
{
    return walk->run->thread_count > MOST_SEARCHED
               ? (size_t)min_i64((int64_t)walk->next_call, MOST_SEARCHED)
               : walk->run->thread_count;
}

static inline uint32_t walk_searched_thread(const struct schedule_walk *walk, size_t index)
{
    return walk->run->thread_count > MOST_SEARCHED
               ? walk->segment->calls.items[walk->next_call - 1 - index].thread
               : (uint32_t)index;
}

void walk_learn_looks(struct schedule_walk *walk, const struct call *call);

/* From when the host code before `start_ns` counts, if another thread's call may be what it waited
 * for. Sets that thread in the step. `call` is NULL in a seam and the exit. */
int64_t walk_find_waker(const struct schedule_walk *walk, const struct call *call, int64_t start_ns,
                        struct step *step);

bool has_busy_bystander(const struct run *run);

void pauses_settle(struct pauses *pauses);

/* The parts of code loads in which other threads' calls kept them out of the driver. That is no
 * start-up, since the others went on with their work. */
span_list crowded_loads_of(const struct run *run, const struct segment *segment);

/* Whether the call has to have the driver to itself, and has found it in use. */
bool walk_is_kept_out(const struct schedule_walk *walk, const struct step *step);

/* Looks at the calls that other threads are in as the step's begins. */
void walk_meet_threads(struct schedule_walk *walk, struct step *step);

/* Takes what the call waited for those off the start of a stretch, and returns where the rest
 * begins. */
int64_t walk_measure_held(struct schedule_walk *walk, int64_t from_ns, int64_t until_ns,
                          struct step *step);

/* The same, and for the calls that began later than this one, and got into the driver before it. */
int64_t walk_measure_kept_out(struct schedule_walk *walk, int64_t from_ns, int64_t until_ns,
                              struct step *step);

void walk_describe_call(struct schedule_walk *walk, const struct call *call, struct step *step);
void walk_describe_seam(struct schedule_walk *walk, const struct seam *seam, struct step *step);

/* The call's next work. */
void walk_attach_work(struct schedule_walk *walk, struct step *step);

/* The work that was queued before the recording began, in order. free(list.items) releases it. */
work_list backlog_of(const struct run *run, const struct segment *first_segment);
void walk_attach_backlog(struct schedule_walk *walk, struct step *step);

/* The cost of a stretch is what is left of it once what it waited for was done. */
void walk_measure_after_wait(struct schedule_walk *walk, int64_t start_ns, int64_t end_ns,
                             struct step *step);

/* For a step that is free from `from_ns` on, but is held until `until_ns`: makes it await what
 * ended last in between, of the work of calls before `end_call`. */
void walk_infer_awaited(struct schedule_walk *walk, int64_t end_call, int64_t from_ns,
                        int64_t until_ns, struct step *step);

#endif
