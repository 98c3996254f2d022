#include "analyzer/model/schedule.h"

#include "analyzer/base/progress.h"
#include "analyzer/model/delays.h"
#include "analyzer/model/engines.h"
#include "analyzer/model/excerpts.h"
#include "analyzer/model/queues.h"
#include "analyzer/model/spans.h"

enum {
    /* Device times are converted from the GPU's clock, and can be this far off the host's. */
    CLOCK_SLACK_NS = 20000,
    /* A wait that outlasts its work by more than this waited for something that the trace lacks.
     * That time is left out, so it shows as replay error and does not hide in a cost. */
    LONGEST_WAKE_UP_NS = 2000000,
    /* What recording added to a call in one run of `make bench-gpu`. It varies with the host. */
    RECORDER_PER_QUEUED_WORK_NS = 1100,
    RECORDER_PER_BLOCKING_COPY_NS = 2600,
    RECORDER_PER_CALL_NS = 200,
};

struct schedule {
    const struct run *run;
    span_list recorder, start_up_or_recorder, queue_full;
    struct delays *delays;
    struct engine_use *engine_uses;
    excerpt_list excerpts;     /* only in an abridged one */
    struct schedule *abridged; /* shares all else with this one; NULL if the run is short */
};

struct thread_state {
    int64_t last_end_ns;
    uint32_t device;
    bool polling;
};

struct schedule_walk {
    const struct schedule *schedule;
    const struct run *run;
    enum recorder_cost recorder_cost;
    struct delays *learning; /* set in the first walk, which measures the delays */
    struct queues queues;    /* on recorded times */
    struct thread_state *threads;
    const struct excerpt *excerpt;
    struct {
        const struct call *call;
        uint32_t thread, device, stream;
    } first_of_call;
    size_t work_count; /* of that call */
    size_t next_call, next_work;
    int64_t return_ns, call_work_end_ns; /* of that call: driver_return_ns(), and its work so far */
    bool exited;
};

static int64_t recorded_time(const struct schedule_walk *walk, double since_start_ns)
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

static enum wait wait_of(const struct call *call, const struct step *step, bool polling)
{
    if (call->flags & (CALL_FAILED | CALL_CAPTURED))
        return WAIT_NOTHING;
    if (call->operation == OP_QUERY && polling)
        return step->event == NONE ? WAIT_STREAM : WAIT_EVENT;
    if (call->operation == OP_WAIT_STREAM)
        return WAIT_STREAM;
    if (call->operation == OP_WAIT_EVENT)
        return WAIT_EVENT;
    bool drains = call->operation == OP_WAIT_DEVICE || call->operation == OP_TEAR_DOWN ||
                  (is_release(call->operation) && !(call->flags & CALL_ASYNC));
    return drains ? WAIT_DEVICE : WAIT_NOTHING;
}

/* Loading code drains the device on some drivers and not on others, so go by what happened. */
static bool waited_to_load(struct schedule_walk *walk, const struct step *step)
{
    const struct call *call = step->call;
    int64_t idle_ns = recorded_time(walk, walk->queues.devices[step->device].all_ns);
    return idle_ns > call->start_ns + CLOCK_SLACK_NS && idle_ns <= walk->return_ns &&
           (is_setup(call->operation) || is_memory_management(call->operation) ||
            spans_overlap_ns(&walk->schedule->start_up_or_recorder, call->start_ns,
                             walk->return_ns));
}

/* The cost of a stretch is what is left of it once what it waited for was done. */
static inline void measure_after_wait(struct schedule_walk *walk, int64_t start_ns, int64_t end_ns,
                                      struct step *step)
{
    int64_t over_ns = recorded_time(walk, queues_wait_over_ns(&walk->queues, step));
    if (over_ns > end_ns + CLOCK_SLACK_NS)
        step->wait = WAIT_NOTHING;
    else
        start_ns = max_i64(start_ns, over_ns);
    step->cost_ns = own_time_ns(walk, start_ns, end_ns, &step->load_ns) -
                    (double)spans_overlap_ns(&walk->schedule->queue_full, start_ns, end_ns);
}

static bool blocks_on_copy(const struct run *run, const struct call *call, const struct work *work)
{
    const struct shape *shape = run_shape(run, work);
    if (call->operation != OP_COPY || !is_transfer(shape->direction) ||
        (call->flags & CALL_ASYNC && shape->memory != MEMORY_PAGEABLE))
        return false;
    int64_t return_ns = driver_return_ns(run, call);
    /* An OpenCL program says whether a copy blocks, though a driver may finish one at once. */
    if (run->devices.items[shape->device].is_opencl)
        return call->flags & CALL_ASYNC ? work_end_ns(work) <= return_ns
                                        : work->start_ns < return_ns + CLOCK_SLACK_NS;
    if (shape->direction == DIRECTION_UPLOAD && shape->memory == MEMORY_PAGEABLE)
        return shape->bytes > INLINE_UPLOAD_BYTES && work->start_ns < return_ns + CLOCK_SLACK_NS;
    return true;
}

static void measure_blocking_copy(struct schedule_walk *walk, int64_t ready_ns, struct step *step)
{
    const struct call *call = step->call;
    int64_t start_ns = step->work->start_ns;
    step->wait = WAIT_OWN_WORK;
    step->load_ns = step->idle_delay_ns = 0;
    double lead_ns = own_time_ns(walk, max_i64(call->start_ns, ready_ns), start_ns, &step->load_ns);
    if (ready_ns > call->start_ns) {
        step->cost_ns = fmin((double)(start_ns - call->start_ns), TYPICAL_SUBMIT_NS);
        step->busy_delay_ns = lead_ns + step->load_ns;
        step->load_ns = 0;
    } else {
        step->cost_ns = lead_ns;
        step->busy_delay_ns = fmin(step->busy_delay_ns, max_ns(lead_ns, 0));
    }
    step->tail_ns = (double)(walk->return_ns - walk->call_work_end_ns);
}

/* A few faults are the driver's own. Fresh memory takes one for each page, small or huge. */
static bool has_fresh_pages(const struct run *run, const struct step *step)
{
    enum { PAGE_BYTES = 4096, HUGE_PAGE_BYTES = 2 << 20 };
    double faults = (double)run_detail(run, step->call)->page_faults;
    return step->engine == ENGINE_DOWNLOADS && faults > 0 &&
           (faults * PAGE_BYTES >= step->bytes / 4 ||
            (step->bytes >= 4 * HUGE_PAGE_BYTES && (faults + 1) * HUGE_PAGE_BYTES >= step->bytes));
}

/* The order inside a graph is not recorded, so a call's operations go on one stream, each lasting
 * until the next one began. */
static void attach_work(struct schedule_walk *walk, struct step *step)
{
    const struct run *run = walk->run;
    size_t count = walk->work_count, index = walk->next_work++;
    const struct work *work = step->work = run_work_of(run, step->call, index);
    const struct shape *shape = run_shape(run, work);
    prefetch_ahead(work);
    int64_t ready_ns = walk->call_work_end_ns;
    walk->call_work_end_ns = max_i64(walk->call_work_end_ns, work_end_ns(work));
    int64_t end_ns = index + 1 < count ? min_i64(walk->call_work_end_ns,
                                                 run_work_of(run, step->call, index + 1)->start_ns)
                                       : walk->call_work_end_ns;
    step->origin = work->origin;
    step->bytes = (double)shape->bytes;
    step->engine = engine_of(shape);
    step->pageable = is_transfer(shape->direction) && shape->memory == MEMORY_PAGEABLE;
    step->fresh_pages = step->pageable && has_fresh_pages(run, step);
    step->duration_ns = (double)(end_ns - work->start_ns);
    step->hold_ns =
        min_ns((double)engine_hold_ns(run, walk->schedule->engine_uses, work), step->duration_ns);
    if (!step->continues_call) {
        step->stream = work->stream;
        step->device = walk->threads[step->thread].device = (uint32_t)shape->device;
    }
    bool blocks = !step->continues_call && count == 1 && blocks_on_copy(run, step->call, work);
    if (!step->continues_call && (blocks || walk->learning)) {
        ready_ns = max_i64(recorded_time(walk, queues_stream_ready_ns(&walk->queues, step)),
                           engine_free_ns(run, walk->schedule->engine_uses, work));
    }
    delays_apply(walk->schedule->delays, step);
    if (blocks)
        measure_blocking_copy(walk, ready_ns, step);
    else if (walk->learning)
        delays_learn(walk->learning, step, walk->return_ns, min_i64(ready_ns, work->start_ns));
    queues_finish_work(&walk->queues, step, (double)(walk->call_work_end_ns - run->start_ns));
}

static void remove_recorder_cost(struct step *step)
{
    double per_call_ns = step->engine == ENGINE_NONE   ? RECORDER_PER_CALL_NS
                         : step->wait == WAIT_OWN_WORK ? RECORDER_PER_BLOCKING_COPY_NS
                                                       : RECORDER_PER_QUEUED_WORK_NS;
    step->hashing_ns = 0;
    step->cost_ns -= clamp(per_call_ns, 0, max_ns(step->cost_ns, 0) / 2);
}

static void describe_call(struct schedule_walk *walk, const struct call *call, struct step *step)
{
    const struct run *run = walk->run;
    const struct call_detail *detail = run_detail(run, call);
    struct thread_state *thread = &walk->threads[call->thread];
    walk->return_ns = driver_return_ns(run, call);
    step->hashing_ns = (double)(call_end_ns(call) - walk->return_ns);
    step->call = call;
    step->origin = call->origin;
    step->bytes = (double)run_handled_bytes(run, call);
    step->stream = detail->stream;
    step->event = detail->event;
    if (step->stream != NONE)
        step->device = run->streams.items[step->stream].device;
    step->wait = wait_of(call, step, thread->polling);
    if (step->wait == WAIT_NOTHING && waited_to_load(walk, step))
        step->wait = WAIT_DEVICE;
    if (!(call->flags & (CALL_FAILED | CALL_CAPTURED)))
        step->signal = call->operation == OP_EVENT_RECORD        ? SIGNAL_RECORD_EVENT
                       : call->operation == OP_STREAM_WAIT_EVENT ? SIGNAL_AWAIT_EVENT
                                                                 : SIGNAL_NOTHING;
    measure_after_wait(walk, call->start_ns, walk->return_ns, step);
    if (is_wait(call->operation))
        step->cost_ns = fmin(step->cost_ns, LONGEST_WAKE_UP_NS);
    if (is_setup(call->operation)) {
        step->load_ns += step->cost_ns;
        step->cost_ns = 0;
    }
    /* A loop of queries that ends when the work is done is one wait, however often it goes round.
     */
    if (thread->polling && call->operation == OP_QUERY && call->flags & CALL_FAILED)
        step->gap_ns = step->cost_ns = 0;
    thread->polling = call->operation == OP_QUERY && call->flags & CALL_FAILED;
    thread->last_end_ns = call_end_ns(call);
    if (step->signal != SIGNAL_NOTHING)
        queues_signal(&walk->queues, step);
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
    describe_call(walk, call, step);
    size_t count = walk->work_count = run_work_count(run, call);
    walk->next_work = 0;
    walk->call_work_end_ns = 0;
    while (walk->next_work < count && !work_is_timed(run_work_of(run, call, walk->next_work)))
        walk->next_work++;
    if (walk->next_work < count)
        attach_work(walk, step);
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
    attach_work(walk, step);
}

static void exit_step(struct schedule_walk *walk, struct step *step)
{
    const struct run *run = walk->run;
    uint32_t thread = walk->first_of_call.thread;
    walk->first_of_call.call = NULL;
    begin_step(walk, thread, run->exiting_ns, step);
    step->wait = WAIT_DEVICE;
    measure_after_wait(walk, max_i64(run->exiting_ns, walk->threads[thread].last_end_ns),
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
                                   .threads = allocate(run->thread_count, sizeof *walk->threads)};
    for (size_t i = 0; i < run->thread_count || i == 0; i++)
        walk->threads[i].last_end_ns = run->start_ns;
    return walk;
}

bool schedule_next(struct schedule_walk *walk, struct step *step)
{
    const struct run *run = walk->run;
    if (walk->exited) {
        progress_clear();
        queues_destroy(&walk->queues);
        free(walk->threads);
        free(walk);
        return false;
    }
    if (walk->next_work < walk->work_count)
        continuing_step(walk, step);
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
                          .engine_uses = engine_uses_of(run)};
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
