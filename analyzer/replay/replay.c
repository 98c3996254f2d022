#include "analyzer/replay/replay.h"

#include "analyzer/replay/bookings.h"
#include "analyzer/replay/queues.h"

/* For what replay_step shares with replay_timed_step, so that it does not pay for the times. */
#define INLINED static inline __attribute__((always_inline))

struct device_state {
    struct bookings engines[ENGINE_COUNT], queues[HARDWARE_QUEUES];
};

/* When a stream's latest work ends, as a ring that grows to REPLAY_QUEUE_DEPTH. */
struct launch_queue {
    queue_times end_ns;
    size_t queued;
};

/* The calls of one kind of passer so far, and those of them that no fix has taken out. */
struct lockings {
    int64_t all, kept;
};

/* In a thread's last call. */
struct driver_use {
    bool holds;
    uint8_t passed_by;
    double passed_ns; /* still to come */
    struct lockings before;
    double start_ns;
};

struct replay {
    struct queues queues;
    double *thread_ns;
    struct driver_use *driver_uses; /* by thread */
    struct lockings lockings[PASSER_COUNT + 1];
    struct device_state **devices;            /* made on first use */
    ARRAY(struct launch_queue) launch_queues; /* by stream */
    double busy_until_ns, kernels_until_ns;
    double busy_ns, copy_ns, per_byte_copy_ns;
    struct replay_result result;
    const struct excerpt *excerpt;
    double excerpt_start_ns, weighted_ns;
    double resumed_ns; /* no thread goes on before the latest gap has ended */
    int64_t next_edge; /* the loop's steady_call, then its end_call, then INT64_MAX */
};

struct replay *replay_create(const struct run *run)
{
    struct replay *replay = allocate(1, sizeof *replay);
    replay->queues = queues_create(run);
    replay->thread_ns = allocate(run->thread_count + REPLAY_ADDED_THREADS, sizeof(double));
    replay->driver_uses =
        allocate(run->thread_count + REPLAY_ADDED_THREADS, sizeof *replay->driver_uses);
    replay->devices = allocate(run->devices.count, sizeof *replay->devices);
    replay->next_edge =
        run->loop.steady_call < run->loop.end_call ? run->loop.steady_call : INT64_MAX;
    return replay;
}

/* The part of a stretch that lies past `*until_ns`, which moves on to the stretch's end. */
static double extend(double *until_ns, double start_ns, double end_ns)
{
    double added_ns = max_ns(end_ns - max_ns(start_ns, *until_ns), 0);
    *until_ns = max_ns(*until_ns, end_ns);
    return added_ns;
}

INLINED void account_work(struct replay *replay, const struct step *step, double start_ns)
{
    double end_ns = start_ns + step->duration_ns;
    replay->busy_ns += extend(&replay->busy_until_ns, start_ns, end_ns);
    if (step->engine == ENGINE_KERNELS) {
        replay->result.classes[CLASS_COMPUTATION] +=
            extend(&replay->kernels_until_ns, start_ns, end_ns);
    } else {
        replay->copy_ns += step->duration_ns;
        replay->per_byte_copy_ns += step->duration_ns * step->per_byte_share;
    }
}

/* Moves a thread on by `ns`, of which `share` belongs to `class` while the device is idle. */
static inline void spend(struct replay *replay, double *now_ns, double ns, enum cost_class class,
                         double share)
{
    double idle_ns = *now_ns + ns - max_ns(*now_ns, replay->busy_until_ns);
    replay->result.classes[class] += max_ns(idle_ns, 0) * share;
    *now_ns += ns;
}

/* Returns when the work ends. */
INLINED double queue_work(struct replay *replay, const struct step *step, double *now_ns)
{
    if (!replay->devices[step->device])
        replay->devices[step->device] = allocate(1, sizeof(struct device_state));
    struct device_state *device = replay->devices[step->device];
    EXTEND(replay->launch_queues, (size_t)step->stream + 1);
    struct launch_queue *queue = &replay->launch_queues.items[step->stream];
    double *slot_ns = queue_time(&queue->end_ns, queue->queued % REPLAY_QUEUE_DEPTH);
    if (!step->continues_call)
        *now_ns = max_ns(*now_ns, *slot_ns);

    double ready_ns = queues_stream_ready_ns(&replay->queues, step);
    double start_ns = max_ns(*now_ns + step->idle_delay_ns + max_ns(step->stall_ns, 0),
                             ready_ns + step->busy_delay_ns + step->stall_ns);
    enum engine engine = is_inline_upload(step) ? ENGINE_NONE : step->engine;
    start_ns = book(&device->engines[engine], start_ns, step->hold_ns, step->busy_delay_ns);
    /* A kernel blocks its hardware queue while it waits: for its own stream, or for room. */
    if (step->queue_share > 0)
        start_ns = book(
            &device->queues[step->stream % HARDWARE_QUEUES], start_ns,
            ready_ns > *now_ns || !step->fits_with_all ? step->queue_share * step->duration_ns : 0,
            step->busy_delay_ns);
    double end_ns = start_ns + step->duration_ns;
    queues_finish_work(&replay->queues, step, end_ns);
    account_work(replay, step, start_ns);
    if (!step->continues_call) {
        *slot_ns = end_ns;
        queue->queued++;
    }
    return end_ns;
}

double replay_weighted_ns(const struct replay *replay, double now_ns)
{
    return replay->excerpt
               ? replay->weighted_ns + replay->excerpt->weight * (now_ns - replay->excerpt_start_ns)
               : now_ns;
}

double replay_elapsed_ns(const struct replay *replay)
{
    return replay_weighted_ns(replay, max_ns(replay->result.wall_ns, replay->busy_until_ns));
}

static void end_excerpt(struct replay *replay)
{
    replay->weighted_ns = replay->excerpt ? replay_elapsed_ns(replay) : 0;
    replay->excerpt_start_ns = max_ns(replay->result.wall_ns, replay->busy_until_ns);
}

/* What was queued before a gap has long been done after it. */
static void begin_excerpt(struct replay *replay, const struct excerpt *excerpt)
{
    end_excerpt(replay);
    replay->excerpt = excerpt;
    if (excerpt->follows_gap)
        replay->resumed_ns = replay->excerpt_start_ns;
}

static void weigh_result(struct replay *replay, struct replay_result *result)
{
    end_excerpt(replay);
    for (enum cost_class class = 0; class < CLASS_COUNT; class ++)
        result->classes[class] *= ratio_or(replay->weighted_ns, result->wall_ns, 1);
    result->wall_ns = replay->weighted_ns;
}

static struct replay_result result_so_far(struct replay replay)
{
    struct replay_result result = replay.result;
    double *classes = result.classes;
    result.wall_ns = max_ns(result.wall_ns, replay.busy_until_ns);
    double exposed_copy_ns = max_ns(replay.busy_ns - classes[CLASS_COMPUTATION], 0);
    classes[CLASS_LINEAR] += exposed_copy_ns * ratio_or(replay.per_byte_copy_ns, replay.copy_ns, 0);
    /* Threads that run side by side each added their time, so those two classes may need a cap. */
    double left_ns = max_ns(result.wall_ns - classes[CLASS_COMPUTATION], 0);
    left_ns -= classes[CLASS_LINEAR] = fmin(classes[CLASS_LINEAR], left_ns);
    left_ns -= classes[CLASS_HOST] = fmin(classes[CLASS_HOST], left_ns);
    classes[CLASS_CONSTANT] = left_ns;
    if (replay.excerpt)
        weigh_result(&replay, &result);
    return result;
}

static void pass_edge(struct replay *replay)
{
    const struct loop *loop = &replay->queues.run->loop;
    bool is_end = replay->next_edge == loop->end_call;
    struct replay_result now = result_so_far(*replay), *result = &replay->result;
    result->loop_ns = now.wall_ns - result->loop_ns;
    for (enum cost_class class = 0; class < CLASS_COUNT; class ++)
        result->loop_classes[class] = now.classes[class] - result->loop_classes[class];
    replay->next_edge = is_end ? INT64_MAX : loop->end_call;
}

static inline void note_driver_use(struct replay *replay, const struct step *step, double start_ns)
{
    enum passer passer = step->call && step->could_pass ? passer_of(step->call) : PASSER_COUNT;
    replay->lockings[passer].all++;
    replay->lockings[passer].kept += takes_driver(step);
    replay->driver_uses[step->thread] =
        (struct driver_use){step->holds_driver, step->passed_by, step->passed_ns,
                            replay->lockings[step->passed_by], start_ns};
}

/* The calls that passed the thread's last one have been replayed by the time that it is needed. */
static inline void settle_passing(struct replay *replay, uint32_t thread)
{
    struct driver_use *use = &replay->driver_uses[thread];
    if (use->passed_ns == 0)
        return;
    const struct lockings *now = &replay->lockings[use->passed_by];
    replay->thread_ns[thread] += use->passed_ns * ratio_or((double)(now->kept - use->before.kept),
                                                           (double)(now->all - use->before.all), 1);
    use->passed_ns = 0;
}

INLINED struct step_times play(struct replay *replay, const struct step *step)
{
    /* A loop may end with the last call, and then the exit is the next step. */
    while (step->call ? step->call->number >= replay->next_edge
                      : step->origin == NONE && !step->added && replay->next_edge != INT64_MAX)
        pass_edge(replay);
    /* A repair may pass on steps that it held back from the excerpt before. */
    if (step->excerpt && (!replay->excerpt || step->excerpt > replay->excerpt))
        begin_excerpt(replay, step->excerpt);
    bool is_call = !step->added && !step->continues_call;
    bool after_start = step->after_start && step->after_thread != step->thread;
    if (is_call && !after_start)
        settle_passing(replay, step->after_thread);
    if (is_call)
        settle_passing(replay, step->thread);
    double now_ns = max_ns(after_start ? replay->driver_uses[step->after_thread].start_ns
                                       : replay->thread_ns[step->after_thread],
                           replay->resumed_ns);
    spend(replay, &now_ns, step->gap_ns, CLASS_HOST, 1);
    now_ns = max_ns(now_ns + step->start_up_ns, replay->thread_ns[step->thread]);
    struct step_times times = {now_ns - step->gap_ns - step->start_up_ns, .call_start_ns = now_ns};
    if (step->awaited_mark != NONE)
        queues_await_mark(&replay->queues, step);
    now_ns = max_ns(now_ns, queues_wait_over_ns(&replay->queues, step));
    if (is_call)
        note_driver_use(replay, step, times.call_start_ns);
    if (step->held_ns > 0 && step->is_overtaken)
        now_ns = max_ns(now_ns, replay->thread_ns[step->holder]);
    else if (step->held_ns > 0 && replay->driver_uses[step->holder].holds)
        now_ns = step->held_ns + max_ns(now_ns, step->wait == WAIT_OWN_WORK
                                                    ? queues_stream_ready_ns(&replay->queues, step)
                                                    : 0);
    now_ns += step->load_ns;
    spend(replay, &now_ns, step->cost_ns, CLASS_LINEAR, step->per_byte_share);
    if (step->signal != SIGNAL_NOTHING)
        queues_signal(&replay->queues, step);
    if (step->engine != ENGINE_NONE) {
        double queued_ns = now_ns, end_ns = queue_work(replay, step, &now_ns);
        times.work_start_ns = end_ns - step->duration_ns;
        times.work_end_ns = end_ns;
        if (step->wait == WAIT_OWN_WORK) {
            now_ns = end_ns;
            spend(replay, &now_ns, step->tail_ns, CLASS_LINEAR, step->per_byte_share);
            now_ns = max_ns(now_ns, queued_ns);
        }
    }
    if (step->mark != NONE)
        queues_set_mark(&replay->queues, step);
    now_ns += step->hashing_ns;
    replay->thread_ns[step->thread] = now_ns;
    replay->result.wall_ns = max_ns(replay->result.wall_ns, now_ns);
    times.call_end_ns = now_ns;
    return times;
}

void replay_step(struct replay *replay, const struct step *step)
{
    play(replay, step);
}

struct step_times replay_timed_step(struct replay *replay, const struct step *step)
{
    return play(replay, step);
}

struct replay_result replay_finish(struct replay *replay)
{
    struct replay_result result = result_so_far(*replay);
    for (size_t i = 0; i < replay->queues.run->devices.count; i++)
        free(replay->devices[i]);
    free(replay->devices);
    FOR_EACH (queue, replay->launch_queues)
        free(queue->end_ns.items);
    free(replay->launch_queues.items);
    free(replay->thread_ns);
    free(replay->driver_uses);
    queues_destroy(&replay->queues);
    free(replay);
    return result;
}
