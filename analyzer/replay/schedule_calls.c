#include "analyzer/replay/schedule_walk.h"

enum {
    /* A wait that outlasts its work by more than this waited for something that the trace lacks.
     * That time is left out, so it shows as replay error and does not hide in a cost. */
    LONGEST_WAKE_UP_NS = 2000000,
};

static bool meets_start_up(const struct schedule *schedule, int64_t start_ns, int64_t end_ns)
{
    return spans_overlap_ns(&schedule->start_up_or_recorder, start_ns, end_ns) >
           spans_overlap_ns(&schedule->recorder, start_ns, end_ns);
}

/* Loading code drains the device on some drivers and not on others, and a copy within the host's
 * memory may leave no record of its stream, so go by what happened. */
static bool drained_device(struct schedule_walk *walk, const struct step *step)
{
    const struct call *call = step->call;
    int64_t idle_ns = recorded_time(walk, walk->queues.devices[step->device].all_ns);
    return idle_ns > call->start_ns + CLOCK_SLACK_NS && idle_ns <= walk->return_ns &&
           (is_setup(call->operation) || locks_driver(call) ||
            (call->operation == OP_COPY && !walk->work_count) ||
            meets_start_up(walk->schedule, call->start_ns, walk->return_ns));
}

static int64_t wait_over_ns(struct schedule_walk *walk, const struct step *step)
{
    return recorded_time(walk, queues_wait_over_ns(&walk->queues, step));
}

void walk_infer_awaited(struct schedule_walk *walk, int64_t end_call, int64_t from_ns,
                        int64_t until_ns, struct step *step)
{
    if (until_ns <= from_ns + CLOCK_SLACK_NS)
        return;
    step->awaited_mark =
        work_ended_last(walk->segment, &walk->endings, end_call, from_ns, until_ns);
    queues_await_mark(&walk->queues, step);
}

static bool outlasts_call(struct schedule_walk *walk, const struct step *step)
{
    return wait_over_ns(walk, step) > walk->return_ns + CLOCK_SLACK_NS;
}

/* A wait for a device that stayed busy was for a context that holds only some of its streams. */
static void settle_device_wait(struct schedule_walk *walk, struct step *step)
{
    const struct call *call = step->call;
    if (call->operation != OP_WAIT_DEVICE || call->detail->device == NONE)
        step->device =
            device_waited_for(&walk->queues, call->start_ns, walk->return_ns, step->device);
    struct device_queues *device = &walk->queues.devices[step->device];
    if (!outlasts_call(walk, step))
        device->waited_ns = device->all_ns;
    else if (call->operation == OP_WAIT_DEVICE)
        step->wait = WAIT_STREAM;
}

/* It is for the stream or event that its thread used last, and for whatever else kept it. */
static void settle_unnamed_wait(struct schedule_walk *walk, struct step *step)
{
    const struct thread_state *thread = &walk->threads[step->thread];
    step->device = thread->device;
    step->stream = step->wait == WAIT_STREAM ? thread->stream : NONE;
    step->event = step->wait == WAIT_EVENT ? thread->event : NONE;
    if (outlasts_call(walk, step))
        step->stream = step->event = NONE;
    walk_infer_awaited(walk, step->call->number + 1,
                       max_i64(step->call->start_ns, wait_over_ns(walk, step)), walk->return_ns,
                       step);
}

static void settle_wait(struct schedule_walk *walk, struct step *step)
{
    if (step->wait == WAIT_DEVICE)
        settle_device_wait(walk, step);
    if ((step->wait == WAIT_STREAM && step->stream == NONE) ||
        (step->wait == WAIT_EVENT && step->event == NONE))
        settle_unnamed_wait(walk, step);
}

void walk_measure_after_wait(struct schedule_walk *walk, int64_t start_ns, int64_t end_ns,
                             struct step *step)
{
    int64_t over_ns = wait_over_ns(walk, step);
    if (over_ns > end_ns + CLOCK_SLACK_NS)
        step->wait = WAIT_NOTHING;
    else
        start_ns = max_i64(start_ns, over_ns);
    if (walk_is_kept_out(walk, step))
        start_ns = walk_measure_kept_out(walk, start_ns, end_ns, step);
    step->cost_ns = own_time_ns(walk, start_ns, end_ns, &step->load_ns) -
                    (double)spans_overlap_ns(&walk->schedule->queue_full, start_ns, end_ns);
}

static void follow_signal(struct schedule_walk *walk, const struct step *step)
{
    if (step->signal == SIGNAL_RECORD_EVENT)
        walk->threads[step->thread].event = step->event;
    else if (step->signal == SIGNAL_AWAIT_EVENT &&
             (step->stream == NONE || queue_time_or_zero(&walk->queues.events, step->event) == 0))
        walk->unnamed_wait = step->call->number + 1;
    queues_signal(&walk->queues, step);
}

/* A loop of queries is one wait, however often it goes round. The last one's cost includes how late
 * it came. */
static void join_queries(struct schedule_walk *walk, struct step *step)
{
    double late_ns = (double)(step->call->start_ns - wait_over_ns(walk, step));
    step->cost_ns =
        step->call->flags & CALL_FAILED ? 0 : step->cost_ns + clamp(late_ns, 0, step->gap_ns);
    step->gap_ns = 0;
}

void walk_describe_call(struct schedule_walk *walk, const struct call *call, struct step *step)
{
    const struct run *run = walk->run;
    const struct call_detail *detail = call->detail;
    struct thread_state *thread = &walk->threads[call->thread];
    walk->return_ns = driver_return_ns(call);
    step->hashing_ns = (double)(call_end_ns(call) - walk->return_ns);
    step->call = call;
    step->origin = call->origin;
    step->bytes = (double)run_handled_bytes(run, call);
    step->stream = detail->stream;
    step->event = detail->event;
    if (step->stream != NONE)
        step->device = run->streams.items[step->stream].device;
    else if (detail->device != NONE)
        step->device = detail->device;
    if (run->thread_count > 1)
        walk_meet_threads(walk, step);
    step->wait = documented_wait(run, step, thread->polling);
    if (step->wait != WAIT_NOTHING)
        settle_wait(walk, step);
    else if (drained_device(walk, step))
        step->wait = WAIT_DEVICE;
    step->signal = documented_signal(call);
    walk_measure_after_wait(walk, call->start_ns, walk->return_ns, step);
    if (is_wait(call->operation))
        step->cost_ns = fmin(step->cost_ns, LONGEST_WAKE_UP_NS);
    if (is_setup(call->operation)) {
        step->load_ns += step->cost_ns;
        step->cost_ns = 0;
    }
    if (thread->polling && call->operation == OP_QUERY)
        join_queries(walk, step);
    thread->polling = call->operation == OP_QUERY && call->flags & CALL_FAILED;
    thread->last_end_ns = call_end_ns(call);
    if (step->signal != SIGNAL_NOTHING)
        follow_signal(walk, step);
}

void walk_describe_seam(struct schedule_walk *walk, const struct seam *seam, struct step *step)
{
    step->seam = seam;
    step->origin = walk->run->narrowing.seam_origin;
    if (seam->drains) {
        step->wait = WAIT_DEVICE;
        step->device = device_waited_for(&walk->queues, seam->start_ns, seam->end_ns, step->device);
        struct device_queues *device = &walk->queues.devices[step->device];
        device->waited_ns = device->all_ns;
    }
    walk_measure_after_wait(walk, seam->start_ns, seam->end_ns, step);
    if (seam->drains)
        step->cost_ns = fmin(step->cost_ns, LONGEST_WAKE_UP_NS);
    walk->threads[step->thread].polling = false;
    walk->threads[step->thread].last_end_ns = seam->end_ns;
}
