#include "analyzer/replay/schedule.h"

#include "analyzer/base/progress.h"
#include "analyzer/replay/schedule_walk.h"

enum {
    /* What recording added to a call in one run of `make bench-gpu`. It varies with the host. */
    RECORDER_PER_QUEUED_WORK_NS = 1100,
    RECORDER_PER_BLOCKING_COPY_NS = 2600,
    RECORDER_PER_CALL_NS = 200,
};

/* Of very many threads, only those of the latest calls are looked at. */
static uint32_t thread_waited_for(const struct schedule_walk *walk, uint32_t own, int64_t start_ns)
{
    enum { MOST_SEARCHED = 256 };
    const struct run *run = walk->run;
    bool many = run->thread_count > MOST_SEARCHED;
    size_t count =
        many ? (size_t)min_i64((int64_t)walk->next_call, MOST_SEARCHED) : run->thread_count;
    uint32_t latest = own;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t thread = many ? run->calls.items[walk->next_call - 1 - i].thread : i;
        int64_t end_ns = walk->threads[thread].last_end_ns;
        if (end_ns <= start_ns && end_ns > walk->threads[latest].last_end_ns)
            latest = thread;
    }
    return latest;
}

static inline __attribute__((always_inline)) void
begin_step(struct schedule_walk *walk, uint32_t thread, int64_t start_ns, struct step *step)
{
    bool same_thread = walk->first_of_call.thread == thread && walk->first_of_call.call;
    uint32_t after = same_thread ? thread : thread_waited_for(walk, thread, start_ns);
    *step = blank_step;
    step->excerpt = walk->excerpt;
    step->thread = thread;
    step->after_thread = after;
    step->device = walk->threads[thread].device;
    int64_t since_ns = min_i64(walk->threads[after].last_end_ns, start_ns);
    step->gap_ns = own_time_ns(walk, since_ns, start_ns, &step->start_up_ns);
}

static void remove_recorder_cost(struct step *step)
{
    double per_call_ns = step->engine == ENGINE_NONE   ? RECORDER_PER_CALL_NS
                         : step->wait == WAIT_OWN_WORK ? RECORDER_PER_BLOCKING_COPY_NS
                                                       : RECORDER_PER_QUEUED_WORK_NS;
    step->hashing_ns = 0;
    step->cost_ns -= clamp(per_call_ns, 0, max_ns(step->cost_ns, 0) / 2);
}

static void begin_next_excerpt(struct schedule_walk *walk)
{
    const struct run *run = walk->run;
    walk->next_call = (++walk->excerpt)->first_call;
    for (size_t i = 0; walk->excerpt->follows_gap && i < run->thread_count; i++)
        walk->threads[i].last_end_ns = run->calls.items[walk->next_call].start_ns;
}

static void show_progress(const struct schedule_walk *walk)
{
    enum { EVERY_CALLS = 1 << 14 };
    if (walk->next_call % EVERY_CALLS == 0)
        progress_show(walk->excerpt ? "replaying excerpts" : "replaying", walk->next_call,
                      walk->run->calls.count);
}

static void call_step(struct schedule_walk *walk, struct step *step)
{
    const struct run *run = walk->run;
    if (walk->excerpt && walk->next_call == walk->excerpt->end_call)
        begin_next_excerpt(walk);
    show_progress(walk);
    const struct call *call = &run->calls.items[walk->next_call++];
    prefetch_ahead(call);
    begin_step(walk, call->thread, call->start_ns, step);
    size_t count = walk->work_count = run_work_count(run, call);
    walk_describe_call(walk, call, step);
    walk->next_work = 0;
    walk->call_work_end_ns = 0;
    while (walk->next_work < count && !work_is_timed(run_work_of(run, call, walk->next_work)))
        walk->next_work++;
    if (walk->next_work < count)
        walk_attach_work(walk, step);
    if (walk->recorder_cost == WITHOUT_RECORDER)
        remove_recorder_cost(step);
    walk->first_of_call =
        (__typeof__(walk->first_of_call)){call, step->thread, step->device, step->stream};
}

static void continuing_step(struct schedule_walk *walk, struct step *step)
{
    *step = blank_step;
    step->excerpt = walk->excerpt;
    step->call = walk->first_of_call.call;
    step->continues_call = true;
    step->thread = step->after_thread = walk->first_of_call.thread;
    step->device = walk->first_of_call.device;
    step->stream = walk->first_of_call.stream;
    walk_attach_work(walk, step);
}

static void backlog_step(struct schedule_walk *walk, struct step *step)
{
    *step = blank_step;
    step->excerpt = walk->excerpt;
    step->call = walk->run->calls.items;
    step->continues_call = true;
    step->thread = step->after_thread = step->call->thread;
    walk_attach_backlog(walk, step);
}

static void exit_step(struct schedule_walk *walk, struct step *step)
{
    const struct run *run = walk->run;
    uint32_t thread = walk->first_of_call.thread;
    walk->first_of_call.call = NULL;
    begin_step(walk, thread, run->exiting_ns, step);
    step->wait = WAIT_DEVICE;
    walk_measure_after_wait(walk, max_i64(run->exiting_ns, walk->threads[thread].last_end_ns),
                            run->end_ns, step);
    walk->exited = true;
}

struct schedule_walk *schedule_walk(const struct schedule *schedule, enum recorder_cost cost)
{
    const struct run *run = schedule->run;
    struct schedule_walk *walk = allocate(1, sizeof *walk);
    *walk = (struct schedule_walk){.schedule = schedule,
                                   .run = run,
                                   .recorder_cost = cost,
                                   .excerpt = schedule->excerpts.items,
                                   .queues = queues_create(run),
                                   .threads = allocate(run->thread_count, sizeof *walk->threads),
                                   .stream_calls = allocate(run->streams.count, sizeof(size_t))};
    for (size_t i = 0; i < run->thread_count || i == 0; i++)
        walk->threads[i] = (struct thread_state){run->start_ns, .stream = NONE, .event = NONE};
    return walk;
}

bool schedule_next(struct schedule_walk *walk, struct step *step)
{
    const struct run *run = walk->run;
    if (walk->exited) {
        progress_clear();
        queues_destroy(&walk->queues);
        free(walk->threads);
        free(walk->stream_calls);
        free(walk);
        return false;
    }
    if (walk->next_work < walk->work_count)
        continuing_step(walk, step);
    else if (walk->next_backlog < walk->schedule->backlog.count)
        backlog_step(walk, step);
    else if (walk->next_call < run->calls.count)
        call_step(walk, step);
    else
        exit_step(walk, step);
    if (step->bytes > 0)
        step->per_byte_share = per_byte_share(&run->origins.items[step->origin], step->bytes);
    return true;
}

const struct schedule *schedule_abridged(const struct schedule *schedule)
{
    return schedule->abridged ? schedule->abridged : schedule;
}

struct schedule *schedule_create(const struct run *run)
{
    struct schedule *schedule = allocate(1, sizeof *schedule);
    *schedule =
        (struct schedule){.run = run,
                          .recorder = spans_of(run, SPANS_RECORDER),
                          .start_up_or_recorder = spans_of(run, SPANS_START_UP | SPANS_RECORDER),
                          .queue_full = spans_of(run, SPANS_QUEUE_FULL),
                          .delays = delays_create(run),
                          .engine_uses = engine_uses_of(run),
                          .endings = work_endings_of(run),
                          .backlog = backlog_of(run)};
    excerpt_list excerpts = excerpts_of(run);
    if (excerpts.count) {
        struct schedule *abridged = allocate(1, sizeof *abridged);
        *abridged = *schedule;
        abridged->excerpts = excerpts;
        schedule->abridged = abridged;
    }
    struct schedule_walk *walk = schedule_walk(schedule_abridged(schedule), AS_RECORDED);
    walk->learning = schedule->delays;
    for (struct step step; schedule_next(walk, &step);)
        continue;
    delays_settle(schedule->delays);
    return schedule;
}

void schedule_destroy(struct schedule *schedule)
{
    if (!schedule)
        return;
    free(schedule->recorder.items);
    free(schedule->start_up_or_recorder.items);
    free(schedule->queue_full.items);
    delays_destroy(schedule->delays);
    free(schedule->engine_uses);
    free(schedule->endings.items);
    free(schedule->backlog.items);
    if (schedule->abridged)
        free(schedule->abridged->excerpts.items);
    free(schedule->abridged);
    free(schedule);
}

struct replay_result schedule_replay(const struct schedule *schedule, enum recorder_cost cost)
{
    struct replay *replay = replay_create(schedule->run);
    struct schedule_walk *walk = schedule_walk(schedule_abridged(schedule), cost);
    for (struct step step; schedule_next(walk, &step);)
        replay_step(replay, &step);
    return replay_finish(replay);
}
