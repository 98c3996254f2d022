#include "analyzer/run/missing_work.h"

#include "analyzer/run/scope.h"

/* Calls and device work are switched on and off one after the other, which takes some milliseconds
 * in which a call may be recorded alone. */
enum { WINDOW_SWITCH_NS = 50000000 };

struct evidence {
    const struct run *run;
    span_list paused;
    span_list device_memory; /* addresses, of all that was ever allocated */
    bool *has_had_work;      /* by origin */
};

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct span *)left)->start_ns, ((const struct span *)right)->start_ns);
}

static void gather(struct evidence *evidence)
{
    const struct run *run = evidence->run;
    span_list blocks = {0};
    FOR_EACH (call, run->calls) {
        const struct call_detail *detail = run_detail(run, call);
        evidence->has_had_work[call->origin] |= run_work_count(run, call) > 0;
        if (call->operation == OP_ALLOCATE_DEVICE && detail->address > 0)
            APPEND(blocks) =
                (struct span){detail->address, detail->address + run_handled_bytes(run, call), 0};
    }
    SORT(blocks, by_start);
    FOR_EACH (block, blocks)
        spans_add(&evidence->device_memory, block->start_ns, block->end_ns);
    free(blocks.items);
}

static bool is_on_device(const struct evidence *evidence, int64_t address)
{
    return spans_overlap_ns(&evidence->device_memory, address, address + 1) > 0;
}

/* The driver may copy or set host and managed memory without the device. */
static bool needs_device(const struct evidence *evidence, const struct call *call)
{
    const struct call_detail *detail = run_detail(evidence->run, call);
    if (detail->bytes == ABSENT)
        return false;
    if (detail->address == ABSENT ||
        (call->operation == OP_COPY && detail->source_address == ABSENT))
        return true;
    return detail->address != detail->source_address &&
           (is_on_device(evidence, detail->address) ||
            is_on_device(evidence, detail->source_address));
}

/* `before` and `after` are the nearest calls that have work, or NULL. */
static bool is_at_edge(const struct evidence *evidence, const struct call *call,
                       const struct call *before, const struct call *after)
{
    if (evidence->run->is_foreign)
        return !before != !after; /* such a file does not say when its window opened or closed */
    int64_t from_ns = max_i64(call->start_ns - WINDOW_SWITCH_NS, before ? before->start_ns : 0);
    int64_t to_ns =
        min_i64(call_end_ns(call) + WINDOW_SWITCH_NS, after ? after->start_ns : INT64_MAX);
    return spans_overlap_ns(&evidence->paused, from_ns, to_ns) > 0;
}

static bool lacks_work(const struct evidence *evidence, const struct call *call,
                       const struct call *before, const struct call *after)
{
    if (!run_queues_work(evidence->run, call) || is_at_edge(evidence, call, before, after))
        return false;
    /* A graph may be empty, or hold only events and host functions. */
    if (call->operation == OP_GRAPH_LAUNCH)
        return evidence->has_had_work[call->origin] || !after;
    return call->operation == OP_LAUNCH || needs_device(evidence, call);
}

void missing_work_find(struct run *run)
{
    if (!run->gaps.calls_without_work)
        return;
    struct evidence evidence = {.run = run,
                                .paused = paused_spans(run),
                                .has_had_work = allocate(run->origins.count, sizeof(bool))};
    gather(&evidence);
    const struct call *before = NULL;
    for (size_t first = 0, end; first < run->calls.count; first = end + 1) {
        for (end = first; end < run->calls.count && !run_work_count(run, &run->calls.items[end]);)
            end++;
        const struct call *after = end < run->calls.count ? &run->calls.items[end] : NULL;
        for (struct call *call = &run->calls.items[first]; call < run->calls.items + end; call++) {
            if (lacks_work(&evidence, call, before, after)) {
                call->flags |= CALL_LACKS_WORK;
                run->gaps.calls_missing_work++;
            }
        }
        before = after;
    }
    free(evidence.paused.items);
    free(evidence.device_memory.items);
    free(evidence.has_had_work);
}
