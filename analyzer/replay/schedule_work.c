#include "analyzer/replay/schedule_walk.h"

static int64_t stream_ready_ns(struct schedule_walk *walk, const struct step *step)
{
    return recorded_time(walk, queues_stream_ready_ns(&walk->queues, step));
}

/* While a copy has to wait for its stream anyway, no other thread can be said to hold it up. */
static void measure_blocking_copy(struct schedule_walk *walk, int64_t ready_ns, struct step *step)
{
    const struct call *call = step->call;
    int64_t start_ns = step->work->start_ns;
    step->load_ns = step->idle_delay_ns = step->passed_ns = 0;
    int64_t free_ns = max_i64(call->start_ns, ready_ns);
    int64_t turn_ns = max_i64(call->start_ns, stream_ready_ns(walk, step));
    step->held_ns = 0;
    if (step->holder != NONE && walk->released_ns > turn_ns)
        free_ns =
            max_i64(walk_measure_held(walk, turn_ns, start_ns, step), min_i64(ready_ns, start_ns));
    double lead_ns = own_time_ns(walk, free_ns, start_ns, &step->load_ns);
    if (ready_ns > call->start_ns && step->held_ns == 0) {
        step->cost_ns = fmin((double)(start_ns - call->start_ns), TYPICAL_SUBMIT_NS);
        step->busy_delay_ns = lead_ns + step->load_ns;
        step->load_ns = 0;
    } else {
        step->cost_ns = lead_ns;
        step->busy_delay_ns = fmin(step->busy_delay_ns, max_ns(lead_ns, 0));
    }
}

/* A few faults are the driver's own. Fresh memory takes one for each page, small or huge. */
static bool has_fresh_pages(const struct step *step)
{
    enum { PAGE_BYTES = 4096, HUGE_PAGE_BYTES = 2 << 20 };
    double faults = (double)step->call->detail->page_faults;
    return step->engine == ENGINE_DOWNLOADS && faults > 0 &&
           (faults * PAGE_BYTES >= step->bytes / 4 ||
            (step->bytes >= 4 * HUGE_PAGE_BYTES && (faults + 1) * HUGE_PAGE_BYTES >= step->bytes));
}

/* Returns when the call's first work was free to start. */
static int64_t order_first_work(struct schedule_walk *walk, struct step *step)
{
    const struct run *run = walk->run;
    const struct work *work = step->work;
    const struct shape *shape = run_shape(run, work);
    struct thread_state *thread = &walk->threads[step->thread];
    step->stream = thread->stream = work->stream;
    step->device = thread->device = (uint32_t)shape->device;
    int64_t ready_ns = stream_ready_ns(walk, step);
    walk->blocks = blocks_on_work(run, step->call, work, ready_ns);
    if (!walk->schedule->has_unnamed_waits)
        return ready_ns;
    if (shape->direction == DIRECTION_PEER && !(step->call->flags & CALL_ASYNC))
        walk->unnamed_wait = step->call->number + 1;
    if (walk->unnamed_wait > walk->stream_calls[work->stream]) {
        int64_t queued_ns = walk->blocks ? step->call->start_ns : walk->return_ns;
        walk_infer_awaited(walk, walk->unnamed_wait, max_i64(ready_ns, queued_ns), work->start_ns,
                           step);
    }
    walk->stream_calls[work->stream] = step->call->number + 1;
    return stream_ready_ns(walk, step);
}

/* `ready_ns` is when the work before it on its stream ended. A pause in a graph is the graph's
 * own: it has nodes that leave no record. */
static void measure_delays(struct schedule_walk *walk, int64_t ready_ns, struct step *step)
{
    const struct run *run = walk->run;
    const struct work *work = step->work;
    bool may_pause = step->continues_call || step->call->operation == OP_GRAPH_LAUNCH;
    int64_t late_ns = work->start_ns - ready_ns;
    if (late_ns < -LONGEST_DELAY_NS && !may_pause && run->devices.items[step->device].is_opencl)
        step->stall_ns = (double)late_ns; /* the queue runs out of order */
    if (walk->blocks || walk->learning || (may_pause && late_ns > LONGEST_DELAY_NS))
        ready_ns =
            max_i64(ready_ns, engine_free_ns(walk->segment, walk->schedule->engine_uses, work));
    if (walk->learning && step->queue_share > 0)
        ready_ns =
            max_i64(ready_ns, queue_free_ns(walk->segment, walk->schedule->engine_uses, work));
    bool is_early = may_pause && !walk->blocks && work->start_ns < walk->return_ns;
    int64_t free_ns = walk->blocks || (is_early && step->continues_call)
                          ? ready_ns
                          : max_i64(ready_ns, walk->return_ns);
    int64_t pause_ns = work->start_ns - free_ns;
    bool is_later_node = step->continues_call && step->call->operation == OP_GRAPH_LAUNCH;
    bool pauses = is_later_node || (may_pause && (walk->blocks || pause_ns > LONGEST_DELAY_NS));
    if (pauses)
        step->stall_ns = (double)pause_ns;
    else
        delays_apply(walk->schedule->delays, step);
    /* The launch of a large graph, or of one that stages data, goes on beside its first work. */
    if (is_early)
        step->idle_delay_ns =
            (double)((step->continues_call ? ready_ns : work->start_ns) - walk->return_ns);
    if (pauses)
        return;
    if (walk->blocks)
        measure_blocking_copy(walk, ready_ns, step);
    else if (walk->learning)
        delays_learn(walk->learning, step, walk->return_ns, min_i64(ready_ns, work->start_ns));
}

static void describe_work(const struct schedule_walk *walk, const struct work *work, int64_t end_ns,
                          struct step *step)
{
    const struct shape *shape = run_shape(walk->run, work);
    int64_t hold_ns = engine_hold_ns(walk->segment, walk->schedule->engine_uses, work);
    step->work = work;
    step->ran_alone = walk->cursor && ran_alone(walk->segment, work);
    step->origin = work->origin;
    step->bytes = (double)shape->bytes;
    step->engine = engine_of(shape);
    step->pageable = is_transfer(shape->direction) && shape->memory == MEMORY_PAGEABLE;
    step->duration_ns = (double)(end_ns - work->start_ns);
    step->hold_ns = min_ns((double)hold_ns, step->duration_ns);
    step->fits_with_all = walk->schedule->engine_uses[work->shape].fits_with_all;
    if (walk->schedule->shares_queues)
        step->queue_share =
            ratio_or((double)queue_hold_ns(walk->segment, walk->schedule->engine_uses, work),
                     (double)work->duration_ns, 0);
}

static void finish_work(struct schedule_walk *walk, int64_t end_ns, struct step *step)
{
    queues_finish_work(&walk->queues, step, (double)(end_ns - walk->run->start_ns));
    if (walk->schedule->has_unnamed_waits) {
        step->mark = (uint32_t)(step->work - walk->segment->work.items);
        queues_set_mark(&walk->queues, step);
    }
}

/* The order inside a graph is not recorded, so a call's operations go on one stream, each lasting
 * until the next one began. */
void walk_attach_work(struct schedule_walk *walk, struct step *step)
{
    size_t index = walk->next_work++;
    bool is_last = walk->next_work == walk->work_count;
    const struct work *work = step->call->work[index];
    int64_t ready_ns = walk->call_work_end_ns;
    int64_t end_ns = walk->call_work_end_ns = max_i64(ready_ns, work_end_ns(work));
    describe_work(walk, work,
                  is_last ? end_ns : min_i64(end_ns, step->call->work[index + 1]->start_ns), step);
    step->fresh_pages = step->pageable && has_fresh_pages(step);
    measure_delays(walk, step->continues_call ? ready_ns : order_first_work(walk, step), step);
    if (walk->blocks) {
        step->wait = WAIT_OWN_WORK;
        step->tail_ns = is_last ? (double)(walk->return_ns - end_ns) : 0;
    }
    finish_work(walk, end_ns, step);
}

/* On each stream, it is what precedes the first work with a call. A stream that has no such work
 * may belong to something whose calls were never traced. */
work_list backlog_of(const struct run *run, const struct segment *first_segment)
{
    work_list backlog = {0};
    if (run->census.joined_work == run->census.work || run->gaps.lost_calls)
        return backlog;
    bool *awaits_call = allocate(run->streams.count, sizeof *awaits_call);
    FOR_EACH (work, first_segment->work)
        awaits_call[work->stream] |= work->call && work_is_timed(work);
    FOR_EACH (work, first_segment->work) {
        if (work_is_timed(work) && (awaits_call[work->stream] &= !work->call))
            APPEND(backlog) = work;
    }
    free(awaits_call);
    return backlog;
}

void walk_attach_backlog(struct schedule_walk *walk, struct step *step)
{
    const struct work *work = walk->backlog.items[walk->next_backlog++];
    describe_work(walk, work, work_end_ns(work), step);
    step->stream = work->stream;
    step->device = (uint32_t)run_shape(walk->run, work)->device;
    step->stall_ns = (double)(work->start_ns - stream_ready_ns(walk, step));
    finish_work(walk, work_end_ns(work), step);
}
