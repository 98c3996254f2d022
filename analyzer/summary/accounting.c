#include "analyzer/summary/accounting.h"

#include "analyzer/replay/delays.h"
#include "analyzer/replay/step.h"
#include "analyzer/run/names.h"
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

/* A layer's earliest interval that has not ended. */
struct cursor {
    size_t next;
    int64_t start_ns, end_ns;
    int64_t ready_ns; /* of the current call, from waits_until_ns(); ABSENT until it is needed */
};

struct sweep {
    const struct run *run;
    struct accounting *result;
    enum layer *shape_layers;
    span_list recorder, start_up;
    struct cursor cursors[LAYER_COUNT];
    size_t next_call, next_sample;
    int64_t worked_until_ns; /* on any device */
};

static bool take(struct cursor *cursor, int64_t start_ns, int64_t end_ns)
{
    cursor->start_ns = start_ns;
    cursor->end_ns = end_ns;
    return true;
}

static inline bool next_work(struct sweep *sweep, enum layer layer, struct cursor *cursor)
{
    while (cursor->next < sweep->run->work.count) {
        const struct work *work = &sweep->run->work.items[cursor->next++];
        prefetch_ahead(work);
        if (sweep->shape_layers[work->shape] == layer && work_is_timed(work))
            return take(cursor, work->start_ns, work_end_ns(work));
    }
    return false;
}

static inline bool next_call(struct sweep *sweep, bool waiting, struct cursor *cursor)
{
    while (cursor->next < sweep->run->calls.count) {
        const struct call *call = &sweep->run->calls.items[cursor->next++];
        prefetch_ahead(call);
        if (is_wait(call->operation) == waiting) {
            cursor->ready_ns = ABSENT;
            return take(cursor, call->start_ns, call_end_ns(call));
        }
    }
    return false;
}

static bool next_span(const span_list *spans, struct cursor *cursor)
{
    if (cursor->next == spans->count)
        return false;
    const struct span *span = &spans->items[cursor->next++];
    return take(cursor, span->start_ns, span->end_ns);
}

/* Inlined into unrolled loops, so that each layer has branches of its own to be predicted. */
static inline __attribute__((always_inline)) bool
next_interval(struct sweep *sweep, enum layer layer, struct cursor *cursor)
{
    switch (layer) {
    case LAYER_RECORDER:
        return next_span(&sweep->recorder, cursor);
    case LAYER_START_UP:
        return next_span(&sweep->start_up, cursor);
    case LAYER_WORKING_CALLS:
    case LAYER_WAITING_CALLS:
        return next_call(sweep, layer == LAYER_WAITING_CALLS, cursor);
    case LAYER_TEAR_DOWN:
        return !cursor->next++ && take(cursor, sweep->run->exiting_ns, sweep->run->end_ns);
    default:
        return next_work(sweep, layer, cursor);
    }
}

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

/* A blocking upload returns once it is staged, so the end of its transfer runs on while the
 * recorder hashes. It would not have held the program up. */
static int64_t hashing_within_ns(const struct run *run, const struct work *work, int64_t start_ns,
                                 int64_t end_ns)
{
    const struct call *call = work->call == NONE ? NULL : &run->calls.items[work->call];
    if (!call || call->flags & CALL_ASYNC)
        return 0;
    return max_i64(
        min_i64(end_ns, call_end_ns(call)) - max_i64(start_ns, driver_return_ns(run, call)), 0);
}

static void charge_work(struct sweep *sweep, enum layer layer, int64_t start_ns, int64_t ns)
{
    const struct run *run = sweep->run;
    struct accounting *result = sweep->result;
    const struct work *work = &run->work.items[sweep->cursors[layer].next - 1];
    sweep->worked_until_ns = start_ns + ns;
    if (layer == LAYER_COPIES) {
        int64_t hashing_ns = hashing_within_ns(run, work, start_ns, start_ns + ns);
        result->parts[PART_RECORDER] += hashing_ns;
        ns -= hashing_ns;
        charge_operation(sweep, work->origin, run_shape(run, work)->bytes, ns);
    } else {
        result->parts[layer == LAYER_KERNELS ? PART_KERNELS : PART_COMMUNICATION] += ns;
    }
    result->sites[run_site_of(run, work->origin)].exposed_ns += ns;
}

/* A copy that blocks may first sit out work that was queued before it, and the device's idle time
 * within that work is no transfer. An upload is staged while other streams run; a download has
 * nothing to do until it starts, and may wait for any stream through an event. */
static int64_t waits_until_ns(const struct run *run, const struct call *call)
{
    if (call->operation != OP_COPY || !run_has_timed_work(run, call))
        return 0;
    const struct work *own = run_work_of(run, call, 0);
    bool is_download = run_shape(run, own)->direction == DIRECTION_DOWNLOAD;
    if (own->start_ns > call_end_ns(call))
        return 0;
    for (const struct work *work = own;
         work-- > run->work.items && work->start_ns > call->start_ns;) {
        bool was_queued = work->call == NONE || work->call < own->call;
        if (work->stream == own->stream ||
            (is_download && was_queued && work_end_ns(work) <= own->start_ns))
            return work_end_ns(work);
    }
    return 0;
}

/* Whether the stretch lies in a pause of the device that is too long to be a launch's delay, and
 * that ends before the call does. */
static bool is_in_stall(const struct sweep *sweep, const struct call *call)
{
    int64_t resumed_ns = INT64_MAX;
    for (enum layer layer = 0; layer <= LAYER_COPIES; layer++)
        resumed_ns = min_i64(resumed_ns, sweep->cursors[layer].start_ns);
    return resumed_ns < call_end_ns(call) &&
           resumed_ns - max_i64(sweep->worked_until_ns, call->start_ns) > LONGEST_DELAY_NS;
}

static void charge_call(struct sweep *sweep, struct cursor *cursor, int64_t start_ns,
                        int64_t end_ns)
{
    const struct run *run = sweep->run;
    struct accounting *result = sweep->result;
    const struct call *call = &run->calls.items[cursor->next - 1];
    if (cursor->ready_ns == ABSENT)
        cursor->ready_ns = waits_until_ns(run, call);
    int64_t returned_ns = clamp_i64(driver_return_ns(run, call), start_ns, end_ns);
    int64_t ready_ns = clamp_i64(cursor->ready_ns, start_ns, returned_ns);
    result->parts[PART_RECORDER] += end_ns - returned_ns;
    if (call->start_ns >= result->unfinished.blind_from_ns &&
        (is_wait(call->operation) || is_device_work(call->operation))) {
        result->blind_waiting_ns += returned_ns - start_ns;
        ready_ns = returned_ns;
    }
    int64_t waited_ns = (is_wait(call->operation) ? returned_ns : ready_ns) - start_ns;
    result->stalled_ns += waited_ns && is_in_stall(sweep, call) ? waited_ns : 0;
    result->parts[PART_CALLS] += ready_ns - start_ns;
    result->sites[run_site_of(run, call->origin)].call_exposed_ns += returned_ns - ready_ns;
    charge_operation(sweep, call->origin, run_handled_bytes(run, call), returned_ns - ready_ns);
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

static void charge_host(struct sweep *sweep, int64_t start_ns, int64_t ns)
{
    const struct run *run = sweep->run;
    struct accounting *result = sweep->result;
    while (sweep->next_call < run->calls.count &&
           run->calls.items[sweep->next_call].start_ns <= start_ns)
        sweep->next_call++;
    result->parts[PART_HOST] += ns;
    split_host(sweep, start_ns, start_ns + ns);
    if (sweep->next_call == run->calls.count)
        result->host_after_last_ns += ns;
    else
        result->sites[run_site_of(run, run->calls.items[sweep->next_call].origin)].host_before_ns +=
            ns;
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
        charge_call(sweep, &sweep->cursors[layer], start_ns, start_ns + ns);
        break;
    case LAYER_TEAR_DOWN:
        sweep->result->parts[PART_TEAR_DOWN] += ns;
        break;
    case LAYER_COUNT:
        charge_host(sweep, start_ns, ns);
        break;
    }
}

static inline __attribute__((always_inline)) const struct cursor *
cursor_at(struct sweep *sweep, enum layer layer, int64_t now_ns)
{
    struct cursor *cursor = &sweep->cursors[layer];
    while (cursor->end_ns <= now_ns) {
        if (!next_interval(sweep, layer, cursor))
            take(cursor, INT64_MAX, INT64_MAX);
    }
    return cursor;
}

/* Notes which calls sat out the stretch in which a kernel ran. */
static void note_blocked_calls(struct sweep *sweep, int64_t start_ns, int64_t end_ns)
{
    const struct run *run = sweep->run;
#pragma GCC unroll 2
    for (enum layer layer = LAYER_WORKING_CALLS; layer <= LAYER_WAITING_CALLS; layer++) {
        const struct cursor *cursor;
        for (int64_t now_ns = start_ns;
             now_ns < end_ns && (cursor = cursor_at(sweep, layer, now_ns))->start_ns < end_ns;
             now_ns = cursor->end_ns) {
            const struct call *call = &run->calls.items[cursor->next - 1];
            sweep->result->sites[run_site_of(run, call->origin)].blocked_by_kernels_ns += max_i64(
                min_i64(driver_return_ns(run, call), end_ns) - max_i64(call->start_ns, now_ns), 0);
        }
    }
}

static void sweep_time(struct sweep *sweep)
{
    for (int64_t now_ns = sweep->run->start_ns, until_ns; now_ns < sweep->run->end_ns;
         now_ns = until_ns) {
        until_ns = sweep->run->end_ns;
        enum layer owner = 0;
#pragma GCC unroll LAYER_COUNT
        for (; owner < LAYER_COUNT; owner++) {
            const struct cursor *cursor = cursor_at(sweep, owner, now_ns);
            bool active = cursor->start_ns <= now_ns;
            until_ns = min_i64(until_ns, active ? cursor->end_ns : cursor->start_ns);
            if (active)
                break;
        }
        charge(sweep, owner, now_ns, until_ns - now_ns);
        if (owner <= LAYER_COMMUNICATION)
            note_blocked_calls(sweep, now_ns, until_ns);
    }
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

static void add_up(const struct run *run, struct accounting *result)
{
    FOR_EACH (call, run->calls) {
        if (call->flags & CALL_SEAM)
            continue;
        result->totals.calls++;
        struct site_time *site = &result->sites[run_site_of(run, call->origin)];
        site->calls++;
        site->call_ns += driver_return_ns(run, call) - call->start_ns;
        if (is_memory_management(call->operation))
            site->bytes += run_handled_bytes(run, call);
    }
    FOR_EACH (work, run->work) {
        const struct shape *shape = run_shape(run, work);
        struct site_time *site = &result->sites[run_site_of(run, work->origin)];
        int64_t ns = max_i64(work->duration_ns, 0);
        site->operations += shape->copy_count;
        site->device_ns += ns;
        site->bytes += shape->bytes;
        if (copy_has_rate(run, work)) {
            site->rated_bytes += shape->bytes;
            site->rated_ns += ns;
        }
        add_to_totals(&result->totals, shape, ns);
    }
}

struct accounting accounting_of(const struct run *run)
{
    struct accounting result = {.wall_ns = run_wall_ns(run),
                                .unfinished = unfinished_of(run),
                                .sites = allocate(run->sites.count, sizeof *result.sites)};
    struct sweep sweep = {.run = run,
                          .result = &result,
                          .next_sample = 1,
                          .shape_layers = allocate(run->shapes.count, sizeof(enum layer)),
                          .recorder = spans_of(run, SPANS_RECORDER),
                          .start_up = spans_of(run, SPANS_START_UP)};
    for (size_t i = 0; i < run->shapes.count; i++) {
        const char *kernel = run->shapes.items[i].kernel;
        sweep.shape_layers[i] = !kernel                    ? LAYER_COPIES
                                : is_communication(kernel) ? LAYER_COMMUNICATION
                                                           : LAYER_KERNELS;
    }
    add_up(run, &result);
    sweep_time(&sweep);
    for (enum part part = 0; part < PART_COUNT; part++)
        result.classes[parts[part].class] += result.parts[part];
    free(sweep.shape_layers);
    free(sweep.recorder.items);
    free(sweep.start_up.items);
    return result;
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
    free(accounting->unfinished.sites.items);
}
