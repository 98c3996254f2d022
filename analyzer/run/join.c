#include "analyzer/run/join.h"

#include "analyzer/base/merge_sort.h"
#include "analyzer/run/sleep.h"
#include "analyzer/run/streams.h"

static int calls_by_start(const void *left_call, const void *right_call)
{
    const struct call *left = left_call, *right = right_call;
    int order = COMPARE(left->start_ns, right->start_ns);
    return order ? order : COMPARE(left->first_work, right->first_work);
}

static int work_by_start(const void *left_work, const void *right_work)
{
    const struct work *left = left_work, *right = right_work;
    int order = COMPARE(left->start_ns, right->start_ns);
    return order ? order : COMPARE(left->call, right->call);
}

static int phases_by_start(const void *left, const void *right)
{
    return COMPARE(((const struct phase *)left)->start_ns, ((const struct phase *)right)->start_ns);
}

static int samples_by_time(const void *left, const void *right)
{
    return COMPARE(((const struct cpu_sample *)left)->time_ns,
                   ((const struct cpu_sample *)right)->time_ns);
}

static int ascending_keys(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* `keys` are correlation id << 32 | call, ascending. `hint` is where the last search ended. */
static uint32_t find_call(const uint64_t *keys, size_t count, uint32_t correlation, size_t *hint)
{
    enum { NEARBY = 4 };
    size_t low = 0, high = count, next = *hint + 1;
    if (next < count && keys[next] >> 32 == correlation && keys[*hint] >> 32 < correlation)
        low = high = next;
    else if (*hint + NEARBY < count && keys[*hint] >> 32 < correlation &&
             keys[*hint + NEARBY] >> 32 >= correlation) {
        low = *hint;
        high = *hint + NEARBY;
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (keys[middle] >> 32 < correlation)
            low = middle + 1;
        else
            high = middle;
    }
    *hint = low;
    return correlation != NONE && low < count && keys[low] >> 32 == correlation
               ? (uint32_t)keys[low]
               : NONE;
}

struct extent {
    int64_t first_ns, last_ns;
};

static void cover(struct extent *extent, int64_t start_ns, int64_t duration_ns)
{
    if (start_ns == ABSENT)
        return;
    extent->first_ns = min_i64(extent->first_ns, start_ns);
    extent->last_ns = max_i64(extent->last_ns, start_ns + duration_ns);
}

/* A long run's tables are far larger than the cache, so each pass over one does all that it can. */
struct join {
    struct run *run;
    struct extent extent;
    uint64_t *keys; /* for find_call() */
    struct interner addresses;
    ARRAY(int64_t) allocated_bytes; /* by address */
    struct interner specific_origins;
    size_t first_specific;
};

static void size_release(struct join *join, const struct call *call)
{
    struct call_detail *detail = &join->run->details.items[call->detail];
    uint32_t index = intern(&join->addresses, &detail->address, sizeof detail->address);
    if (index >= join->allocated_bytes.count)
        APPEND(join->allocated_bytes) = ABSENT;
    int64_t *bytes = &join->allocated_bytes.items[index];
    if (is_release(call->operation)) {
        detail->bytes = *bytes;
        *bytes = ABSENT;
    } else {
        *bytes = detail->bytes;
    }
}

/* Moves the correlation ids from `first_work` to the keys. */
static void visit_calls(struct join *join)
{
    struct run *run = join->run;
    uint64_t *keys = join->keys = allocate(run->calls.count, sizeof *keys), index = 0;
    FOR_EACH (call, run->calls) {
        keys[index] = (uint64_t)call->first_work << 32 | index;
        index++;
        call->first_work = 0;
        cover(&join->extent, call->start_ns, call->duration_ns);
        if (is_memory_management(call->operation) && call->detail != NONE &&
            !(call->flags & CALL_FAILED))
            size_release(join, call);
    }
    merge_sort(keys, run->calls.count, sizeof *keys, ascending_keys);
}

/* The origin of a call, made specific to the kernel or the kind of copy that it caused. */
static uint32_t specific_origin(struct join *join, uint32_t call_origin, const struct shape *shape)
{
    struct run *run = join->run;
    int64_t key[] = {call_origin, (int64_t)(intptr_t)shape->kernel, shape->operation,
                     shape->direction, shape->memory};
    size_t index = join->first_specific + intern(&join->specific_origins, key, sizeof key);
    if (index == run->origins.count) {
        struct origin origin =
            call_origin == NONE ? (struct origin){.frame = NONE} : run->origins.items[call_origin];
        origin.kernel = shape->kernel;
        origin.operation = shape->operation;
        origin.direction = shape->direction;
        origin.memory = shape->memory;
        APPEND(run->origins) = origin;
    }
    return (uint32_t)index;
}

/* Gives work its call and its origin, and counts it in that call's `first_work`. */
static void visit_work(struct join *join)
{
    struct run *run = join->run;
    /* A stack mostly queues what it did the last time. */
    struct latest {
        uint32_t shape, origin; /* the origin is 0 until there is one */
    } *latest = allocate(join->first_specific + 1, sizeof *latest);
    size_t hint = 0;
    FOR_EACH (work, run->work) {
        cover(&join->extent, work->start_ns, work->duration_ns);
        work->call = find_call(join->keys, run->calls.count, work->call, &hint);
        uint32_t call_origin = NONE;
        if (work->call == NONE) {
            run->gaps.work_without_call++;
        } else {
            struct call *call = &run->calls.items[work->call];
            prefetch_ahead(call);
            call->first_work++;
            call_origin = call->origin;
        }
        struct latest *last = &latest[call_origin == NONE ? join->first_specific : call_origin];
        if (!last->origin || last->shape != work->shape)
            *last = (struct latest){work->shape,
                                    specific_origin(join, call_origin, run_shape(run, work))};
        work->origin = last->origin;
    }
    free(latest);
}

/* The rest of a counting sort, once `first_work` is where each call's work ends. It is filled
 * backwards, so that `first_work`, and the origin if it is taken, end on the call's first. */
static void fill_index(struct run *run, uint32_t total, bool takes_origins)
{
    free(run->work_by_call.items);
    run->work_by_call.items = allocate(total, sizeof(uint32_t));
    run->work_by_call.count = run->work_by_call.capacity = total;
    for (size_t i = run->work.count; i-- > 0;) {
        const struct work *work = &run->work.items[i];
        if (work->call == NONE)
            continue;
        struct call *call = &run->calls.items[work->call];
        prefetch_behind(work);
        prefetch_behind(call);
        run->work_by_call.items[--call->first_work] = (uint32_t)i;
        if (takes_origins && call->operation != OP_GRAPH_LAUNCH)
            call->origin = work->origin;
    }
}

void join_index_work(struct run *run)
{
    FOR_EACH (call, run->calls)
        call->first_work = 0;
    FOR_EACH (work, run->work) {
        if (work->call != NONE)
            run->calls.items[work->call].first_work++;
    }
    uint32_t total = 0;
    FOR_EACH (call, run->calls)
        call->first_work = total += call->first_work;
    fill_index(run, total, false);
}

static void index_counted_work(struct run *run)
{
    uint32_t total = 0;
    FOR_EACH (call, run->calls) {
        run->gaps.calls_without_work += !call->first_work && run_queues_work(run, call);
        call->first_work = total += call->first_work;
    }
    fill_index(run, total, true);
}

static void settle_bounds(struct run *run, struct extent extent)
{
    /* What followed the size limit is unrecorded, not host time. */
    if (run->gaps.size_limit)
        run->exiting_ns = ABSENT;
    cover(&extent, run->loaded_ns, 0);
    cover(&extent, run->exiting_ns, 0);
    FOR_EACH (phase, run->phases)
        cover(&extent, phase->start_ns, phase->duration_ns);
    /* A killed program lived at least until its last sample. */
    if (run->cpu_samples.count && run->exiting_ns == ABSENT)
        cover(&extent, run->cpu_samples.items[run->cpu_samples.count - 1].time_ns, 0);
    extent.first_ns = min_i64(extent.first_ns, extent.last_ns);

    /* After an exec the parent saw only the exit. */
    if (run->start_ns == ABSENT)
        run->start_ns = extent.first_ns;
    /* Without an end, the time up to the exit is unrecorded, not tear-down: leave it out. */
    run->seen_by_parent =
        run->end_ns != ABSENT && run->exiting_ns != ABSENT && run->start_ns <= extent.first_ns;
    run->start_ns = run->seen_by_parent ? run->start_ns : extent.first_ns;
    run->end_ns = max_i64(run->seen_by_parent ? run->end_ns : 0, extent.last_ns);
    run->loaded_ns = extent.first_ns;
    if (run->exiting_ns == ABSENT)
        run->exiting_ns = run->end_ns;
}

void join_run(struct run *run)
{
    merge_sort(run->calls.items, run->calls.count, sizeof(struct call), calls_by_start);
    merge_sort(run->work.items, run->work.count, sizeof(struct work), work_by_start);
    SORT(run->phases, phases_by_start);
    SORT(run->cpu_samples, samples_by_time);
    struct join join = {.run = run, .extent = {INT64_MAX, 0}, .first_specific = run->origins.count};
    visit_calls(&join);
    visit_work(&join);
    free(join.keys);
    free(join.allocated_bytes.items);
    interner_destroy(&join.addresses);
    interner_destroy(&join.specific_origins);
    index_counted_work(run);
    streams_settle(run);
    settle_bounds(run, join.extent);
    sleep_measure(run);
}
