#include "analyzer/summary/accounting.h"

#include "analyzer/run/intervals.h"
#include "analyzer/run/names.h"
#include "analyzer/run/stack.h"
#include "analyzer/summary/copy_rates.h"
#include "analyzer/summary/spans.h"

static const struct {
    enum cost_class class;
    const char *name, *key;
} parts[PART_COUNT] = {
    [PART_START_UP] = {CLASS_CONSTANT, "start-up", "start_up_ns"},
    [PART_TEAR_DOWN] = {CLASS_CONSTANT, "tear-down", "tear_down_ns"},
    [PART_CALLS] = {CLASS_CONSTANT, "calls", "calls_ns"},
    [PART_RECORDER] = {CLASS_CONSTANT, "recorder", "recorder_ns"},
    [PART_UPLOADS] = {CLASS_LINEAR, "uploads", "uploads_ns"},
    [PART_DOWNLOADS] = {CLASS_LINEAR, "downloads", "downloads_ns"},
    [PART_DEVICE_MEMORY] = {CLASS_LINEAR, "device copies", "device_copies_ns"},
    [PART_ALLOCATION] = {CLASS_LINEAR, "allocation", "allocation_ns"},
    [PART_KERNELS] = {CLASS_COMPUTATION, "kernels", "kernels_ns"},
    [PART_COMMUNICATION] = {CLASS_COMPUTATION, "communication", "communication_ns"},
    [PART_HOST] = {CLASS_HOST, "host", "host_ns"},
};

enum cost_class part_class(enum part part)
{
    return parts[part].class;
}

const char *part_name(enum part part)
{
    return parts[part].name;
}

const char *part_key(enum part part)
{
    return parts[part].key;
}

/* In order of their claim on an instant. */
enum layer {
    LAYER_KERNELS,
    LAYER_COMMUNICATION,
    LAYER_COPIES,
    LAYER_RECORDER,
    LAYER_START_UP,
    LAYER_WORKING_CALLS,
    LAYER_WAITING_CALLS,
    LAYER_TEAR_DOWN,
    LAYER_COUNT
};

/* A layer's intervals that have not ended. Of a copy, `early_ns` to `late_ns` is when its call was
 * hashing. Of a call, `early_ns` is from waits_until_ns(), `late_ns` is when the driver returned,
 * and `kind` is twice its place among all calls, plus 1 if it follows_dispatch(). */
struct queue {
    interval_list intervals;
    size_t next;
    const struct interval *current; /* the earliest; `never` if there is none */
};

static const struct interval never = {.start_ns = INT64_MAX, .end_ns = INT64_MAX};

struct sweep {
    const struct run *run;
    struct accounting *result;
    enum layer *shape_layers;
    span_list spans[2]; /* of LAYER_RECORDER and LAYER_START_UP */
    size_t next_spans[2];
    struct queue queues[LAYER_COUNT];
    struct idle_watch *idle; /* NULL without host samples */
    int64_t now_ns;
    uint32_t turn;
    size_t next_sample;
    int64_t worked_until_ns; /* on any device */
    bool has_framework;
    int64_t call_ended_ns; /* the latest of the calls that were added */
    bool has_read_back;    /* or waited, since work was last queued */
    int64_t unclaimed_ns;  /* host time whose next call is in a later segment */
};

static enum part per_byte_part(const struct origin *origin)
{
    if (is_memory_management(origin->operation))
        return PART_ALLOCATION;
    return origin->direction == DIRECTION_UPLOAD     ? PART_UPLOADS
           : origin->direction == DIRECTION_DOWNLOAD ? PART_DOWNLOADS
                                                     : PART_DEVICE_MEMORY;
}

static inline void charge_operation(struct sweep *sweep, uint32_t origin_index, int64_t bytes,
                                    int64_t ns)
{
    struct accounting *result = sweep->result;
    const struct origin *origin = &sweep->run->origins.items[origin_index];
    int64_t per_byte_ns =
        bytes ? min_i64(round_i64((double)ns * per_byte_share(origin, (double)bytes)), ns) : 0;
    result->parts[per_byte_part(origin)] += per_byte_ns;
    result->parts[is_setup(origin->operation) ? PART_START_UP : PART_CALLS] += ns - per_byte_ns;
    result->transfer_ns += is_transfer(origin->direction) ? ns : 0;
}

static void charge_work(struct sweep *sweep, enum layer layer, int64_t start_ns, int64_t ns)
{
    struct accounting *result = sweep->result;
    const struct interval *work = sweep->queues[layer].current;
    sweep->worked_until_ns = start_ns + ns;
    if (layer == LAYER_COPIES) {
        /* A blocking upload returns once it is staged, so the end of its transfer runs on while the
         * recorder hashes. It would not have held the program up. */
        int64_t hashing_ns =
            max_i64(min_i64(start_ns + ns, work->late_ns) - max_i64(start_ns, work->early_ns), 0);
        result->parts[PART_RECORDER] += hashing_ns;
        ns -= hashing_ns;
        charge_operation(sweep, work->origin, work->amount, ns);
    } else {
        result->parts[layer == LAYER_KERNELS ? PART_KERNELS : PART_COMMUNICATION] += ns;
    }
    result->sites[run_site_of(sweep->run, work->origin)].exposed_ns += ns;
}

/* A copy that blocks may first sit out work that was queued before it, and the device's idle time
 * within that work is no transfer. An upload is staged while other streams run; a download has
 * nothing to do until it starts, and may wait for any stream through an event. */
static int64_t waits_until_ns(const struct run *run, const struct segment *segment,
                              const struct call *call)
{
    if (call->operation != OP_COPY || !call_has_timed_work(call))
        return 0;
    const struct work *own = call->work[0];
    bool is_download = run_shape(run, own)->direction == DIRECTION_DOWNLOAD;
    if (own->start_ns > call_end_ns(call))
        return 0;
    for (const struct work *work = own;
         work-- > segment->work.items && work->start_ns > call->start_ns;) {
        bool was_queued = !work->call || work->call < call;
        if (work->stream == own->stream ||
            (is_download && was_queued && work_end_ns(work) <= own->start_ns))
            return work_end_ns(work);
    }
    return 0;
}

/* Whether the stretch lies in a pause of the device that is too long to be a launch's delay, and
 * that ends before the call does. */
static bool is_in_stall(const struct sweep *sweep, const struct interval *call)
{
    int64_t resumed_ns = INT64_MAX;
    for (enum layer layer = 0; layer <= LAYER_COPIES; layer++)
        resumed_ns = min_i64(resumed_ns, sweep->queues[layer].current->start_ns);
    return resumed_ns < call->end_ns &&
           resumed_ns - max_i64(sweep->worked_until_ns, call->start_ns) > LONGEST_DELAY_NS;
}

static void charge_call(struct sweep *sweep, enum layer layer, int64_t start_ns, int64_t end_ns)
{
    struct accounting *result = sweep->result;
    const struct interval *call = sweep->queues[layer].current;
    bool waits = layer == LAYER_WAITING_CALLS;
    int64_t returned_ns = clamp_i64(call->late_ns, start_ns, end_ns);
    int64_t ready_ns = clamp_i64(call->early_ns, start_ns, returned_ns);
    result->parts[PART_RECORDER] += end_ns - returned_ns;
    if (call->start_ns >= result->unfinished.blind_from_ns &&
        (waits || is_device_work(sweep->run->origins.items[call->origin].operation))) {
        result->blind_waiting_ns += returned_ns - start_ns;
        ready_ns = returned_ns;
    }
    int64_t waited_ns = (waits ? returned_ns : ready_ns) - start_ns;
    result->stalled_ns += waited_ns && is_in_stall(sweep, call) ? waited_ns : 0;
    result->parts[PART_CALLS] += ready_ns - start_ns;
    result->sites[run_site_of(sweep->run, call->origin)].call_exposed_ns += returned_ns - ready_ns;
    charge_operation(sweep, call->origin, call->amount, returned_ns - ready_ns);
}

static void add_sampled(struct accounting *result, const struct cpu_sample *sample, int64_t ns,
                        bool is_blind)
{
    int64_t idle_before_ns = host_idle_ns(result), left_ns = ns;
    for (enum host_state state = HOST_RUNNING + 1; state < HOST_STATE_COUNT; state++) {
        int64_t state_ns = min_i64((int64_t)((double)ns * sample->shares[state]), left_ns);
        result->host_ns[state] += state_ns;
        left_ns -= state_ns;
    }
    result->host_ns[HOST_RUNNING] += left_ns;
    result->blind_idle_ns += is_blind ? host_idle_ns(result) - idle_before_ns : 0;
}

static void split_host(struct sweep *sweep, int64_t start_ns, int64_t end_ns)
{
    struct accounting *result = sweep->result;
    const struct cpu_sample *samples = sweep->run->cpu_samples.items;
    int64_t blind_from_ns = result->unfinished.blind_from_ns;
    result->blind_ns += end_ns - clamp_i64(blind_from_ns, start_ns, end_ns);
    for (; sweep->next_sample < sweep->run->cpu_samples.count; sweep->next_sample++) {
        const struct cpu_sample *sample = &samples[sweep->next_sample];
        int64_t ns = min_i64(sample->time_ns, end_ns) - max_i64(sample[-1].time_ns, start_ns);
        if (ns > 0)
            add_sampled(result, sample, ns, start_ns >= blind_from_ns);
        if (sample->time_ns >= end_ns)
            break;
    }
}

static void claim_host_time(struct sweep *sweep)
{
    const struct interval *working = sweep->queues[LAYER_WORKING_CALLS].current;
    const struct interval *waiting = sweep->queues[LAYER_WAITING_CALLS].current;
    bool waits = waiting->start_ns == working->start_ns ? waiting->kind < working->kind
                                                        : waiting->start_ns < working->start_ns;
    const struct interval *next = waits ? waiting : working;
    if (next == &never)
        return;
    sweep->result->sites[run_site_of(sweep->run, next->origin)].host_before_ns +=
        sweep->unclaimed_ns;
    if (next->kind & 1)
        sweep->result->dispatch_ns += sweep->unclaimed_ns;
    sweep->unclaimed_ns = 0;
}

static void charge_host(struct sweep *sweep, int64_t start_ns, int64_t ns)
{
    sweep->result->parts[PART_HOST] += ns;
    split_host(sweep, start_ns, start_ns + ns);
    if (sweep->idle)
        idle_add_gap(sweep->idle, start_ns, start_ns + ns);
    sweep->unclaimed_ns += ns;
    claim_host_time(sweep);
}

static void charge(struct sweep *sweep, enum layer layer, int64_t start_ns, int64_t ns)
{
    switch (layer) {
    case LAYER_KERNELS:
    case LAYER_COMMUNICATION:
    case LAYER_COPIES:
        charge_work(sweep, layer, start_ns, ns);
        break;

    case LAYER_RECORDER:
        sweep->result->parts[PART_RECORDER] += ns;
        break;
    case LAYER_START_UP:
        sweep->result->parts[PART_START_UP] += ns;
        break;
    case LAYER_WORKING_CALLS:
    case LAYER_WAITING_CALLS:
        charge_call(sweep, layer, start_ns, start_ns + ns);
        break;
    case LAYER_TEAR_DOWN:
        sweep->result->parts[PART_TEAR_DOWN] += ns;
        break;
    case LAYER_COUNT:
        charge_host(sweep, start_ns, ns);
        break;
    }
}

/* Inlined into unrolled loops, so that each layer has branches of its own to be predicted. */
static inline __attribute__((always_inline)) const struct interval *
interval_at(struct sweep *sweep, enum layer layer, int64_t now_ns)
{
    struct queue *queue = &sweep->queues[layer];
    while (queue->current->end_ns <= now_ns)
        queue->current =
            ++queue->next < queue->intervals.count ? &queue->intervals.items[queue->next] : &never;
    return queue->current;
}

/* Notes which calls sat out the stretch in which a kernel ran. */
static void note_blocked_calls(struct sweep *sweep, int64_t start_ns, int64_t end_ns)
{
#pragma GCC unroll 2
    for (enum layer layer = LAYER_WORKING_CALLS; layer <= LAYER_WAITING_CALLS; layer++) {
        const struct interval *call;
        for (int64_t now_ns = start_ns;
             now_ns < end_ns && (call = interval_at(sweep, layer, now_ns))->start_ns < end_ns;
             now_ns = call->end_ns)
            sweep->result->sites[run_site_of(sweep->run, call->origin)].blocked_by_kernels_ns +=
                max_i64(min_i64(call->late_ns, end_ns) - max_i64(call->start_ns, now_ns), 0);
    }
}

static void sweep_time(struct sweep *sweep, int64_t end_ns)
{
    for (int64_t now_ns = sweep->now_ns, until_ns; now_ns < end_ns; now_ns = until_ns) {
        until_ns = end_ns;
        enum layer owner = 0;
#pragma GCC unroll LAYER_COUNT
        for (; owner < LAYER_COUNT; owner++) {
            const struct interval *interval = interval_at(sweep, owner, now_ns);
            bool active = interval->start_ns <= now_ns;
            until_ns = min_i64(until_ns, active ? interval->end_ns : interval->start_ns);
            if (active)
                break;
        }
        charge(sweep, owner, now_ns, until_ns - now_ns);
        if (owner <= LAYER_COMMUNICATION)
            note_blocked_calls(sweep, now_ns, until_ns);
    }
    sweep->now_ns = max_i64(sweep->now_ns, end_ns);
}

static void add_to_totals(struct totals *totals, const struct shape *shape, int64_t ns)
{
    if (shape->operation == OP_LAUNCH) {
        totals->kernels++;
        totals->kernel_ns += ns;
    } else if (shape->operation == OP_MEMSET) {
        totals->memsets++;
        totals->memset_bytes += shape->bytes;
        totals->memset_ns += ns;
    } else {
        totals->copies += shape->copy_count;
        totals->copy_bytes += shape->bytes;
        totals->copy_ns += ns;
        totals->upload_bytes += shape->direction == DIRECTION_UPLOAD ? shape->bytes : 0;
        totals->download_bytes += shape->direction == DIRECTION_DOWNLOAD ? shape->bytes : 0;
    }
}

/* Whether the host did nothing but get from the call before to this one. A program's own work
 * mostly follows a read-back or leads to an upload, so a longer gap elsewhere is the framework's.
 */
static bool follows_dispatch(struct sweep *sweep, const struct call *call)
{
    int64_t gap_ns = call->start_ns - sweep->call_ended_ns;
    int64_t direction = sweep->run->origins.items[call->origin].direction;
    bool is_amid_launches = !sweep->has_read_back && direction != DIRECTION_UPLOAD;
    sweep->call_ended_ns = max_i64(sweep->call_ended_ns, call_end_ns(call));
    if (is_device_work(call->operation) || is_wait(call->operation))
        sweep->has_read_back = is_wait(call->operation) || direction == DIRECTION_DOWNLOAD;
    return gap_ns <= (!sweep->has_framework ? LONGEST_NATIVE_DISPATCH_NS
                      : is_amid_launches    ? LONGEST_FRAMEWORK_PASS_NS
                                            : LONGEST_FRAMEWORK_DISPATCH_NS);
}

static void add_call(struct sweep *sweep, const struct segment *segment, const struct call *call)
{
    const struct run *run = sweep->run;
    struct site_time *site = &sweep->result->sites[run_site_of(run, call->origin)];
    int64_t bytes = run_handled_bytes(run, call), return_ns = driver_return_ns(call);
    site->calls++;
    site->call_ns += return_ns - call->start_ns;
    site->bytes += is_memory_management(call->operation) ? bytes : 0;
    APPEND(sweep->queues[LAYER_WORKING_CALLS + is_wait(call->operation)].intervals) =
        (struct interval){call->start_ns,
                          call_end_ns(call),
                          waits_until_ns(run, segment, call),
                          return_ns,
                          bytes,
                          call->origin,
                          2 * sweep->turn++ + follows_dispatch(sweep, call)};
}

static void add_seam(struct sweep *sweep, const struct seam *seam)
{
    APPEND(sweep->queues[LAYER_WORKING_CALLS + seam->drains].intervals) =
        (struct interval){seam->start_ns, seam->end_ns, .late_ns = seam->end_ns,
                          .origin = sweep->run->narrowing.seam_origin, .kind = 2 * sweep->turn++};
}

/* Boyer and Moore's majority vote, by time. */
static void vote_for(struct shape_vote *vote, uint32_t shape, int64_t ns)
{
    vote->lead_ns += vote->shape == shape ? ns : -ns;
    if (vote->lead_ns < 0)
        *vote = (struct shape_vote){shape, -vote->lead_ns};
}

static void add_work(struct sweep *sweep, const struct work *work)
{
    const struct run *run = sweep->run;
    const struct shape *shape = run_shape(run, work);
    struct site_time *site = &sweep->result->sites[run_site_of(run, work->origin)];
    int64_t ns = max_i64(work->duration_ns, 0);
    site->operations += shape->copy_count;
    site->device_ns += ns;
    site->bytes += shape->bytes;
    vote_for(&sweep->result->votes[site - sweep->result->sites], work->shape, ns);
    if (!shape->kernel && copy_has_rate(run, work)) {
        site->rated_bytes += shape->bytes;
        site->rated_ns += ns;
    }
    add_to_totals(&sweep->result->totals, shape, ns);
    if (!work_is_timed(work))
        return;
    bool blocks = !shape->kernel && work->call && !(work->call->flags & CALL_ASYNC);
    APPEND(sweep->queues[sweep->shape_layers[work->shape]].intervals) =
        (struct interval){work->start_ns,
                          work_end_ns(work),
                          blocks ? driver_return_ns(work->call) : 0,
                          blocks ? call_end_ns(work->call) : 0,
                          shape->bytes,
                          work->origin,
                          0};
}

static void add_segment(struct sweep *sweep, const struct segment *segment)
{
    size_t seam = 0;
    FOR_EACH (call, segment->calls) {
        while (seam < segment->seams.count && segment->seams.items[seam].next_call <= call->number)
            add_seam(sweep, &segment->seams.items[seam++]);
        add_call(sweep, segment, call);
    }
    while (seam < segment->seams.count)
        add_seam(sweep, &segment->seams.items[seam++]);
    FOR_EACH (work, segment->work)
        add_work(sweep, work);
    for (size_t i = 0; i < COUNT_OF(sweep->spans); i++) {
        const struct span *spans = sweep->spans[i].items;
        for (size_t *next = &sweep->next_spans[i];
             *next < sweep->spans[i].count && spans[*next].start_ns < segment->settled_ns; ++*next)
            APPEND(sweep->queues[LAYER_RECORDER + i].intervals) =
                (struct interval){.start_ns = spans[*next].start_ns, spans[*next].end_ns};
    }
}

void accounting_add(struct sweep *sweep, const struct segment *segment)
{
    for (struct queue *queue = sweep->queues; queue < sweep->queues + LAYER_COUNT; queue++) {
        size_t left = 0;
        for (size_t i = queue->next; i < queue->intervals.count; i++) {
            const struct interval *interval = &queue->intervals.items[i];
            if (interval->end_ns > sweep->now_ns)
                queue->intervals.items[left++] = *interval;
        }
        queue->intervals.count = left;
    }
    add_segment(sweep, segment);
    for (struct queue *queue = sweep->queues; queue < sweep->queues + LAYER_COUNT; queue++) {
        if (queue <= &sweep->queues[LAYER_COPIES])
            intervals_sort(&queue->intervals);
        queue->next = 0;
        queue->current = queue->intervals.count ? queue->intervals.items : &never;
    }
    claim_host_time(sweep);
    if (sweep->idle)
        idle_add_segment(sweep->idle, segment, sweep->now_ns);
}

void accounting_advance(struct sweep *sweep, int64_t until_ns)
{
    sweep_time(sweep, min_i64(until_ns, sweep->run->end_ns));
}

struct sweep *accounting_begin(const struct run *run, struct accounting *result)
{
    *result = (struct accounting){.wall_ns = run_wall_ns(run),
                                  .unfinished = unfinished_of(run),
                                  .totals.calls = run->census.calls,
                                  .sites = allocate(run->sites.count, sizeof *result->sites),
                                  .votes = allocate(run->sites.count, sizeof *result->votes)};
    struct sweep *sweep = allocate(1, sizeof *sweep);
    *sweep = (struct sweep){.run = run,
                            .result = result,
                            .shape_layers = allocate(run->shapes.count, sizeof(enum layer)),
                            .spans = {spans_of(run, SPANS_RECORDER), spans_of(run, SPANS_START_UP)},
                            .idle = idle_begin(run, &result->idle),
                            .now_ns = run->start_ns,
                            .has_framework =
                                run_is_interpreted(run) || (run->is_foreign && !run->command.count),
                            .next_sample = 1};
    for (size_t i = 0; i < run->shapes.count; i++) {
        const char *kernel = run->shapes.items[i].kernel;
        sweep->shape_layers[i] = !kernel                    ? LAYER_COPIES
                                 : is_communication(kernel) ? LAYER_COMMUNICATION
                                                            : LAYER_KERNELS;
    }
    APPEND(sweep->queues[LAYER_TEAR_DOWN].intervals) =
        (struct interval){.start_ns = run->exiting_ns, run->end_ns};
    return sweep;
}

void accounting_sum_classes(struct accounting *accounting)
{
    for (enum part part = 0; part < PART_COUNT; part++)
        accounting->classes[parts[part].class] += accounting->parts[part];
}

void accounting_end(struct sweep *sweep)
{
    struct accounting *result = sweep->result;
    if (sweep->idle)
        idle_end(sweep->idle);
    result->host_after_last_ns = sweep->unclaimed_ns;
    accounting_sum_classes(result);
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        free(sweep->queues[layer].intervals.items);
    free(sweep->shape_layers);
    free(sweep->spans[0].items);
    free(sweep->spans[1].items);
    free(sweep);
}

int64_t host_unsampled_ns(const struct accounting *accounting)
{
    int64_t ns = accounting->classes[CLASS_HOST];
    for (enum host_state state = 0; state < HOST_STATE_COUNT; state++)
        ns -= accounting->host_ns[state];
    return ns;
}

void accounting_destroy(struct accounting *accounting)
{
    free(accounting->sites);
    free(accounting->votes);
    idle_destroy(&accounting->idle);
    free(accounting->unfinished.sites.items);
}
