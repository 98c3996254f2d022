#include "analyzer/input/import_samples.h"

#include <string.h>

enum thread_activity import_activity(const char *function)
{
    static const char *const names[THREAD_ACTIVITY_COUNT] = {
        [THREAD_WAITS_FOR_FILE] =
            " read pread pread64 readv fread fgets getline write pwrite pwrite64 writev fwrite "
            "fflush"
            " fsync fdatasync open open64 openat fopen fopen64 _io.BufferedReader.read"
            " _io.BufferedReader.readinto _io.FileIO.read _io.BufferedWriter.write ",
        [THREAD_WAITS_FOR_SOCKET] = " poll ppoll select pselect epoll_wait epoll_pwait recv "
                                    "recvfrom recvmsg send sendto sendmsg"
                                    " accept accept4 connect select.poll.poll select.epoll.poll "
                                    "socket.recv socket.recv_into ",
        [THREAD_WAITS_FOR_LOCK] =
            " pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait pthread_mutex_lock"
            " pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_barrier_wait pthread_join "
            "sem_wait"
            " sem_timedwait sem_clockwait futex _thread.lock.acquire _thread.RLock.acquire ",
        [THREAD_WAITS_FOR_CHILD] = " wait wait4 waitid waitpid system pclose ",
        [THREAD_SLEEPS] = " sleep usleep nanosleep clock_nanosleep "};
    size_t length = strlen(function);
    for (unsigned activity = 0; length && *function != ' ' && activity < THREAD_ACTIVITY_COUNT;
         activity++) {
        for (const char *at = names[activity]; at && (at = strstr(at, function)); at++) {
            if (at[-1] == ' ' && at[length] == ' ')
                return activity;
        }
    }
    return THREAD_RUNNING;
}

struct open_scope {
    int64_t end_ns, frame_id;
    enum thread_activity activity;
    bool is_closed; /* the operators inside it are its own business */
};

struct timeline {
    struct import_stacks *stacks;
    int64_t main_thread_id, period_ns; /* the latter is 0 without samples */

    int64_t thread_id, now_ns; /* rows have been given up to then */
    bool runs_backward;
    int64_t sampled_ns, sampled_frame_id; /* of the thread's latest sample */
    struct open_scope open[IMPORT_MAX_DEPTH];
    size_t depth;
};

/* The usual time from one of a thread's samples to the next. */
static int64_t find_period_ns(const struct import_stacks *stacks)
{
    ARRAY(double) gaps_ns = {0};
    const struct scope *last = NULL;
    FOR_EACH (scope, stacks->scopes) {
        if (scope->kind != SCOPE_SAMPLE)
            continue;
        if (last && last->thread_id == scope->thread_id)
            APPEND(gaps_ns) = (double)(scope->start_ns - last->start_ns);
        last = scope;
    }
    int64_t period_ns = amount_or_zero(round_i64(median(gaps_ns.items, gaps_ns.count)));
    free(gaps_ns.items);
    return period_ns;
}

static void add_row(struct timeline *timeline, int64_t end_ns, struct host_sample_row row)
{
    row.thread_id = timeline->thread_id;
    row.start_ns = timeline->now_ns;
    row.duration_ns = end_ns - row.start_ns;
    timeline->now_ns = max_i64(timeline->now_ns, end_ns);
    builder_add_host_sample(timeline->stacks->builder, &row);
}

static struct host_sample_row row_of(int64_t activity, int64_t frame_id)
{
    return (struct host_sample_row){
        .activity = activity, .stack_id = frame_id, .awaited_thread_id = ABSENT};
}

/* Between its passes, autograd's thread waits for the program to ask for the next. */
static void pass_time(struct timeline *timeline, int64_t until_ns)
{
    const struct open_scope *top = timeline->depth ? &timeline->open[timeline->depth - 1] : NULL;
    if (top && (top->activity != THREAD_RUNNING || !timeline->period_ns)) {
        add_row(timeline, until_ns, row_of(top->activity, top->frame_id));
    } else if (!top && timeline->runs_backward && timeline->thread_id != timeline->main_thread_id) {
        struct host_sample_row row = row_of(THREAD_WAITS_FOR_LOCK, ABSENT);
        row.awaited_thread_id = timeline->main_thread_id;
        add_row(timeline, until_ns, row);
    } else if (!timeline->period_ns) {
        timeline->now_ns = max_i64(timeline->now_ns, until_ns);
    }
}

static void advance(struct timeline *timeline, int64_t until_ns)
{
    for (; timeline->depth && timeline->open[timeline->depth - 1].end_ns <= until_ns;
         timeline->depth--)
        pass_time(timeline, timeline->open[timeline->depth - 1].end_ns);
    if (until_ns < INT64_MAX)
        pass_time(timeline, until_ns);
}

/* A longer time without a sample was spent off the core, in some way that the file does not tell.
 */
static int64_t reach_ns(const struct timeline *timeline)
{
    return 2 * timeline->period_ns;
}

static void add_sample(struct timeline *timeline, const struct scope *sample, int64_t outer_id)
{
    if (sample->start_ns - timeline->now_ns > reach_ns(timeline))
        timeline->now_ns = sample->start_ns - timeline->period_ns;
    timeline->sampled_ns = sample->start_ns;
    timeline->sampled_frame_id = import_frames_inside(timeline->stacks, outer_id, sample->frame_id);
    struct host_sample_row row = row_of(THREAD_RUNNING, timeline->sampled_frame_id);
    row.look_count = 1;
    add_row(timeline, sample->start_ns, row);
}

static void open_scope(struct timeline *timeline, const struct scope *scope,
                       struct open_scope outer)
{
    bool is_operator = scope->kind >= SCOPE_BACKWARD && scope->kind <= SCOPE_ATEN_OPERATOR;
    if (timeline->depth == IMPORT_MAX_DEPTH || (is_operator && outer.is_closed))
        return;
    if (timeline->period_ns && scope->activity != THREAD_RUNNING) {
        if (scope->start_ns - timeline->sampled_ns <= reach_ns(timeline))
            add_row(timeline, scope->start_ns, row_of(THREAD_RUNNING, timeline->sampled_frame_id));
        timeline->now_ns = max_i64(timeline->now_ns, scope->start_ns);
    }
    int64_t frame_id = scope->kind == SCOPE_SYSTEM_CALL
                           ? import_frames_inside(timeline->stacks, outer.frame_id, scope->frame_id)
                           : ABSENT;
    timeline->open[timeline->depth++] = (struct open_scope){
        min_i64(scope->end_ns, outer.end_ns),
        frame_id == ABSENT ? import_scope_frame(timeline->stacks, outer.frame_id, scope) : frame_id,
        scope->activity,
        outer.is_closed || scope->kind == SCOPE_ATEN_OPERATOR || scope->kind == SCOPE_LOADER};
    timeline->runs_backward |= scope->kind == SCOPE_BACKWARD && timeline->depth == 1;
}

void import_emit_samples(struct import_stacks *stacks, int64_t main_thread_id)
{
    int64_t period_ns = find_period_ns(stacks);
    struct timeline timeline = {.thread_id = ABSENT};
    FOR_EACH (scope, stacks->scopes) {
        if (!is_plausible_time(scope->start_ns) || !is_plausible_time(scope->end_ns) ||
            scope->end_ns < scope->start_ns + (scope->kind != SCOPE_SAMPLE))
            continue;
        if (!timeline.stacks || scope->thread_id != timeline.thread_id) {
            advance(&timeline, INT64_MAX);
            timeline =
                (struct timeline){stacks, main_thread_id, period_ns, .thread_id = scope->thread_id};
        }
        advance(&timeline, scope->start_ns);
        struct open_scope outer = timeline.depth
                                      ? timeline.open[timeline.depth - 1]
                                      : (struct open_scope){INT64_MAX, .frame_id = ABSENT};
        if (scope->kind == SCOPE_SAMPLE)
            add_sample(&timeline, scope, outer.frame_id);
        else
            open_scope(&timeline, scope, outer);
    }
    advance(&timeline, INT64_MAX);
}
