#include "analyzer/replay/schedule_walk.h"

#include "analyzer/base/progress.h"

static inline __attribute__((always_inline)) void begin_step(struct schedule_walk *walk,
                                                             uint32_t thread, int64_t start_ns,
                                                             const struct call *call,
                                                             struct step *step)
{
    bool same_thread = walk->first_of_call.thread == thread && walk->first_of_call.is_set;
    *step = blank_step;
    step->excerpt = walk->excerpt;
    step->thread = step->after_thread = thread;
    step->device = walk->threads[thread].device;
    int64_t since_ns =
        same_thread ? walk_last_end_ns(walk, thread) : walk_find_waker(walk, call, start_ns, step);
    step->gap_ns = own_time_ns(walk, min_i64(since_ns, start_ns), start_ns, &step->start_up_ns);
}

static void follow_excerpts(struct schedule_walk *walk, const struct call *call)
{
    enum { EVERY_CALLS = 1 << 14 };
    if (!walk->cursor && walk->next_call % EVERY_CALLS == 0)
        progress_show(walk->excerpt ? "replaying excerpts" : "replaying", walk->next_call,
                      walk->segment->calls.count);
    if (walk->excerpt && call->number >= walk->excerpt->end_call && (++walk->excerpt)->follows_gap)
        walk->resumed_ns = call->start_ns;
}

static void end_call_step(struct schedule_walk *walk, struct step *step)
{
    walk->first_of_call = (__typeof__(walk->first_of_call)){step->call, step->thread, step->device,
                                                            step->stream, true};
}

static void call_step(struct schedule_walk *walk, struct step *step)
{
    struct served_call served = walk->order ? walk->order[walk->next_call]
                                            : (struct served_call){(uint32_t)walk->next_call, NONE};
    const struct call *calls = walk->segment->calls.items, *call = &calls[served.call];
    walk->overtaker = served.overtaker == NONE ? NULL : &calls[served.overtaker];
    follow_excerpts(walk, &calls[walk->next_call]);
    walk->next_call++;
    prefetch_ahead(call);
    if (call->work_count)
        prefetch_ahead(call->work[0]);
    if (walk->learning)
        walk->schedule->pauses[call->thread].in_calls_ns +=
            (double)(call_end_ns(call) - call->start_ns);
    if (walk->learned_looks)
        walk_learn_looks(walk, call);
    begin_step(walk, call->thread, call->start_ns, call, step);
    walk->work_count = call->work_count;
    walk_describe_call(walk, call, step);
    walk->next_work = 0;
    walk->call_work_end_ns = 0;
    walk->blocks = false;
    while (walk->next_work < call->work_count && !work_is_timed(call->work[walk->next_work]))
        walk->next_work++;
    if (walk->next_work < call->work_count)
        walk_attach_work(walk, step);
    step->holds_driver = walk->threads[call->thread].holds_driver =
        walk->blocks || locks_driver(call);
    end_call_step(walk, step);
}

static bool seam_is_due(const struct schedule_walk *walk)
{
    const struct segment *segment = walk->segment;
    return walk->next_seam < segment->seams.count &&
           (walk->next_call == segment->calls.count ||
            segment->seams.items[walk->next_seam].next_call <=
                segment->calls.items[walk->next_call].number);
}

static void seam_step(struct schedule_walk *walk, struct step *step)
{
    const struct seam *seam = &walk->segment->seams.items[walk->next_seam++];
    begin_step(walk, seam->thread, seam->start_ns, NULL, step);
    walk_describe_seam(walk, seam, step);
    end_call_step(walk, step);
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
    step->call = walk->segment->calls.items;
    step->continues_call = true;
    step->thread = step->after_thread = step->call->thread;
    walk_attach_backlog(walk, step);
}

static void exit_step(struct schedule_walk *walk, struct step *step)
{
    const struct run *run = walk->run;
    uint32_t thread = walk->first_of_call.thread;
    walk->first_of_call.is_set = false;
    begin_step(walk, thread, run->exiting_ns, NULL, step);
    step->wait = WAIT_DEVICE;
    walk_measure_after_wait(walk, max_i64(run->exiting_ns, walk->threads[thread].last_end_ns),
                            run->end_ns, step);
    walk->exited = true;
}

static struct schedule_walk *walk_create(const struct schedule *schedule, enum recorder_cost cost)
{
    const struct run *run = schedule->run;
    struct schedule_walk *walk = allocate(1, sizeof *walk);
    *walk = (struct schedule_walk){.schedule = schedule,
                                   .run = run,
                                   .recorder_cost = cost,
                                   .queues = queues_create(run),
                                   .threads = allocate(run->thread_count, sizeof *walk->threads),
                                   .stream_calls = allocate(run->streams.count, sizeof(int64_t))};
    for (size_t i = 0; i < run->thread_count || i == 0; i++)
        walk->threads[i] =
            (struct thread_state){run->start_ns, .stream = NONE, .event = NONE, .team = NONE};
    return walk;
}

struct schedule_walk *schedule_walk(const struct schedule *schedule, enum recorder_cost cost)
{
    struct schedule_walk *walk = walk_create(schedule, cost);
    walk->excerpt = schedule->excerpts.items;
    walk->segment = schedule->segment;
    walk->endings = schedule->endings;
    walk->order = schedule->order;
    walk->backlog = backlog_of(walk->run, walk->segment);
    return walk;
}

static void turn_segment(struct schedule_walk *walk)
{
    walk->segment = cursor_next_segment(walk->cursor);
    walk->next_call = walk->next_seam = 0;
    free(walk->order);
    walk->order = call_order_of(walk->run, walk->segment);
    if (walk->schedule->has_unnamed_waits) {
        free(walk->endings.items);
        walk->endings = work_endings_of(walk->segment);
    }
}

struct schedule_walk *schedule_survey(const struct schedule *schedule, struct cursor *cursor)
{
    struct schedule_walk *walk = walk_create(schedule, WITHOUT_RECORDER);
    walk->cursor = cursor;
    turn_segment(walk);
    walk->backlog = backlog_of(walk->run, walk->segment);
    return walk;
}

static void walk_destroy(struct schedule_walk *walk)
{
    progress_clear();
    if (walk->cursor) {
        cursor_close(walk->cursor);
        free(walk->endings.items);
        free(walk->order);
    }
    queues_destroy(&walk->queues);
    free((void *)walk->backlog.items);
    free(walk->threads);
    free(walk->stream_calls);
    free(walk);
}

static void make_step(struct schedule_walk *walk, struct step *step)
{
    if (walk->next_work < walk->work_count) {
        continuing_step(walk, step);
        return;
    }
    while (walk->next_call == walk->segment->calls.count && !seam_is_due(walk) &&
           !segment_is_last(walk->segment))
        turn_segment(walk);
    if (walk->next_backlog < walk->backlog.count)
        backlog_step(walk, step);
    else if (seam_is_due(walk))
        seam_step(walk, step);
    else if (walk->next_call < walk->segment->calls.count)
        call_step(walk, step);
    else
        exit_step(walk, step);
}

bool schedule_next(struct schedule_walk *walk, struct step *step)
{
    const struct run *run = walk->run;
    if (walk->exited) {
        walk_destroy(walk);
        return false;
    }
    make_step(walk, step);
    if (walk->recorder_cost == WITHOUT_RECORDER && !walk->exited)
        recorder_costs_remove(walk->schedule->recorder_costs, step,
                              &walk->threads[step->thread].owed_ns);
    step->could_pass = run->thread_count > 1 && step->call && takes_driver(step);
    if (step->bytes > 0)
        step->per_byte_share = per_byte_share(&run->origins.items[step->origin], step->bytes);
    return true;
}
