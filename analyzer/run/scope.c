#include "analyzer/run/scope.h"

#include <string.h>

static void find_independent_threads(const struct run *run, const char *name, struct scope *scope)
{
    FOR_EACH (phase, run->phases) {
        if (!phase->name || phase->thread == NONE || scope->is_independent[phase->thread])
            continue;
        int64_t inside_ns = spans_overlap_ns(&scope->open, phase->start_ns, phase_end_ns(phase));
        scope->is_independent[phase->thread] =
            phase->name == name || (inside_ns > 0 && inside_ns < phase->duration_ns);
    }
}

struct scope scope_create(const struct run *run, const char *name, int64_t from_ns, int64_t to_ns)
{
    struct scope scope = {.is_independent = allocate(run->thread_count, sizeof(bool)),
                          .thread_count = run->thread_count};
    FOR_EACH (phase, run->phases) {
        if (phase->name != name || phase->start_ns < from_ns || phase->start_ns >= to_ns)
            continue;
        APPEND(scope.phases) = *phase;
        spans_add(&scope.open, phase->start_ns, phase_end_ns(phase));
    }
    scope.instances = (int64_t)scope.phases.count;
    find_independent_threads(run, name, &scope);
    return scope;
}

void scope_destroy(struct scope *scope)
{
    free(scope->open.items);
    free(scope->phases.items);
    free(scope->is_independent);
}

struct scope_walk scope_walk(const struct scope *scope)
{
    return (struct scope_walk){scope,
                               .open_until_ns = allocate(scope->thread_count, sizeof(int64_t))};
}

/* When the ranges that began by the call's start stop holding its thread. */
static int64_t held_until_ns(struct scope_walk *walk, const struct call *call)
{
    const struct scope *scope = walk->scope;
    for (; walk->next_phase < scope->phases.count; walk->next_phase++) {
        const struct phase *phase = &scope->phases.items[walk->next_phase];
        if (phase->start_ns > call->start_ns)
            break;
        int64_t *until_ns =
            phase->thread == NONE ? &walk->all_until_ns : &walk->open_until_ns[phase->thread];
        *until_ns = max_i64(*until_ns, phase_end_ns(phase));
        walk->any_until_ns = max_i64(walk->any_until_ns, *until_ns);
    }
    return call->thread < scope->thread_count && scope->is_independent[call->thread]
               ? max_i64(walk->open_until_ns[call->thread], walk->all_until_ns)
               : walk->any_until_ns;
}

bool scope_holds(struct scope_walk *walk, const struct call *call)
{
    return call->start_ns < held_until_ns(walk, call);
}

span_list paused_spans(const struct run *run)
{
    span_list paused = {0};
    FOR_EACH (phase, run->phases) {
        if (phase->kind == PHASE_PAUSED)
            spans_add(&paused, phase->start_ns, phase_end_ns(phase));
    }
    if (!run->is_capture || !run->census.calls)
        return paused;
    /* At both ends of a capture, the program may be in a call that is not recorded. */
    const struct census *census = &run->census;
    AUTO_FREE span_list recorded = paused, ends = {0};
    spans_add(&ends, run->start_ns, census->first_call_ns);
    spans_add(&ends, max_i64(LAST(census->chunks).end_ns, census->last_work_end_ns), run->end_ns);
    return spans_union(&recorded, &ends);
}

static int longer_first(const void *left_range, const void *right_range)
{
    const struct named_range *left = left_range, *right = right_range;
    int order = COMPARE(right->open_ns, left->open_ns);
    return order ? order : strcmp(left->name, right->name);
}

static void add_up_names(struct run *run)
{
    AUTO_FREE span_list paused = paused_spans(run);
    AUTO(interner_destroy) struct interner names = {0};
    AUTO_FREE ARRAY(int64_t) counted_until_ns = {0};
    FOR_EACH (phase, run->phases) {
        if (!phase->name)
            continue;
        uint32_t index = intern(&names, &phase->name, sizeof phase->name);
        if (index >= counted_until_ns.count) {
            APPEND(run->ranges) = (struct named_range){phase->name, 0, 0, ABSENT, ABSENT};
            APPEND(counted_until_ns) = 0;
        }
        int64_t from_ns = max_i64(phase->start_ns, counted_until_ns.items[index]);
        int64_t to_ns = counted_until_ns.items[index] = max_i64(from_ns, phase_end_ns(phase));
        run->ranges.items[index].instances++;
        run->ranges.items[index].open_ns +=
            to_ns - from_ns - spans_overlap_ns(&paused, from_ns, to_ns);
    }
}

static void add_work_of(const struct run *run, const struct call *call, struct named_range *range)
{
    for (size_t i = 0, count = call->work_count; i < count; i++) {
        const struct work *work = call->work[i];
        int64_t operation = run_shape(run, work)->operation, ns = max_i64(work->duration_ns, 0);
        range->kernel_ns += operation == OP_LAUNCH ? ns : 0;
        range->copy_ns += operation == OP_COPY ? ns : 0;
    }
}

struct range_watch {
    struct run *run;
    size_t count;
    struct scope scopes[MAIN_RANGES];
    struct scope_walk walks[MAIN_RANGES];
};

/* Adds the calls from `first` on that lie in the same ranges as it does, and returns the next. */
static const struct call *add_like_calls(struct range_watch *watch, const struct call *first,
                                         const struct call *end)
{
    bool holds[MAIN_RANGES];
    int64_t change_ns = INT64_MAX;
    for (size_t i = 0; i < watch->count; i++) {
        struct scope_walk *walk = &watch->walks[i];
        int64_t until_ns = held_until_ns(walk, first);
        holds[i] = first->start_ns < until_ns;
        if (holds[i])
            change_ns = min_i64(change_ns, until_ns);
        if (walk->next_phase < walk->scope->phases.count)
            change_ns = min_i64(change_ns, walk->scope->phases.items[walk->next_phase].start_ns);
    }
    struct named_range sum = {0};
    const struct call *call = first;
    do {
        add_work_of(watch->run, call++, &sum);
    } while (call < end && call->thread == first->thread && call->start_ns < change_ns);
    for (size_t i = 0; i < watch->count; i++) {
        watch->run->ranges.items[i].kernel_ns += holds[i] ? sum.kernel_ns : 0;
        watch->run->ranges.items[i].copy_ns += holds[i] ? sum.copy_ns : 0;
    }
    return call;
}

struct range_watch *ranges_begin(struct run *run)
{
    add_up_names(run);
    SORT(run->ranges, longer_first);
    struct range_watch *watch = allocate(1, sizeof *watch);
    watch->run = run;
    watch->count = (size_t)min_i64((int64_t)run->ranges.count, MAIN_RANGES);
    for (size_t i = 0; i < watch->count; i++) {
        watch->scopes[i] = scope_create(run, run->ranges.items[i].name, 0, INT64_MAX);
        watch->walks[i] = scope_walk(&watch->scopes[i]);
        run->ranges.items[i].kernel_ns = run->ranges.items[i].copy_ns = 0;
    }
    return watch;
}

void ranges_add_segment(struct range_watch *watch, const struct segment *segment)
{
    const struct call *calls = segment->calls.items;
    for (size_t next = 0; watch->count && next < segment->calls.count;)
        next = (size_t)(add_like_calls(watch, calls + next, calls + segment->calls.count) - calls);
}

void ranges_end(struct range_watch *watch)
{
    for (size_t i = 0; i < watch->count; i++) {
        scope_destroy(&watch->scopes[i]);
        free(watch->walks[i].open_until_ns);
    }
    free(watch);
}
