#include "analyzer/run/missing_work.h"

#include "analyzer/run/cursor.h"
#include "analyzer/run/scope.h"
#include "analyzer/run/store.h"

/* Calls and device work are switched on and off one after the other, which takes some milliseconds
 * in which a call may be recorded alone. */
enum { WINDOW_SWITCH_NS = 50000000 };

/* A call that lacks its work, unless there is a pause in this time and before the next call that
 * has some. */
struct suspect {
    int64_t number, from_ns, to_ns;
};

struct evidence {
    const struct run *run;
    span_list paused;
    span_list device_memory; /* addresses, of all that was ever allocated */
    int64_t working_ns;      /* when the latest call with work started; 0 if there was none */
    ARRAY(struct suspect) suspects;
    span_list lacking;
};

static void gather(struct evidence *evidence)
{
    const struct run *run = evidence->run;
    AUTO_FREE span_list blocks = {0};
    AUTO(interner_destroy) struct interner seen = {0};
    FOR_EACH_CALL (call, run) {
        if (call->operation != OP_ALLOCATE_DEVICE || call->detail->address <= 0)
            continue;
        struct span block = {call->detail->address,
                             call->detail->address + run_handled_bytes(run, call), 0};
        if (intern(&seen, &block, sizeof block) == blocks.count)
            APPEND(blocks) = block;
    }
    SORT_BY(blocks, start_ns, RISING);
    FOR_EACH (block, blocks)
        spans_add(&evidence->device_memory, block->start_ns, block->end_ns);
}

static bool is_on_device(const struct evidence *evidence, int64_t address)
{
    return spans_overlap_ns(&evidence->device_memory, address, address + 1) > 0;
}

/* The driver may copy or set host and managed memory without the device. */
static bool needs_device(const struct evidence *evidence, const struct call *call)
{
    const struct call_detail *detail = call->detail;
    if (detail->bytes == ABSENT)
        return false;
    if (detail->address == ABSENT ||
        (call->operation == OP_COPY && detail->source_address == ABSENT))
        return true;
    return detail->address != detail->source_address &&
           (is_on_device(evidence, detail->address) ||
            is_on_device(evidence, detail->source_address));
}

static bool should_have_work(const struct evidence *evidence, const struct call *call)
{
    const struct census *census = &evidence->run->census;
    bool follows_all = call->number > census->last_working_call;
    /* Another profiler's file does not say when its window opened or closed. */
    if (!call_queues_work(call) ||
        (evidence->run->is_foreign && !evidence->working_ns != follows_all))
        return false;
    /* A graph may be empty, or hold only events and host functions. */
    if (call->operation == OP_GRAPH_LAUNCH)
        return census->origins.items[call->origin].has_had_work || follows_all;
    return call->operation == OP_LAUNCH || needs_device(evidence, call);
}

/* `next_ns` is when the next call with work starts, or a time that no suspect reaches. */
static void judge_suspects(struct evidence *evidence, int64_t next_ns)
{
    FOR_EACH (suspect, evidence->suspects) {
        if (!spans_overlap_ns(&evidence->paused, suspect->from_ns,
                              min_i64(suspect->to_ns, next_ns)))
            spans_add(&evidence->lacking, suspect->number, suspect->number + 1);
    }
    evidence->suspects.count = 0;
}

void missing_work_find(struct run *run)
{
    if (!run->gaps.calls_without_work)
        return;
    struct evidence evidence = {.run = run, .paused = paused_spans(run)};
    gather(&evidence);
    FOR_EACH_CALL (call, run) {
        if (call->work_count) {
            judge_suspects(&evidence, call->start_ns);
            evidence.working_ns = max_i64(call->start_ns, 1);
        } else if (should_have_work(&evidence, call)) {
            struct suspect suspect = {
                call->number, max_i64(call->start_ns - WINDOW_SWITCH_NS, evidence.working_ns),
                call_end_ns(call) + WINDOW_SWITCH_NS};
            APPEND(evidence.suspects) = suspect;
            if (!spans_overlap_ns(&evidence.paused, evidence.suspects.items[0].from_ns,
                                  suspect.to_ns))
                judge_suspects(&evidence, INT64_MAX);
        }
    }
    judge_suspects(&evidence, INT64_MAX);
    run->store->lacking = evidence.lacking;
    run->gaps.calls_missing_work = spans_length_ns(&evidence.lacking);
    free(evidence.paused.items);
    free(evidence.device_memory.items);
    free(evidence.suspects.items);
}
