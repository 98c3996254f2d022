/* Copies that one call queues together: those of a graph or a batch. The trace has their sizes and
 * kinds of memory, but no addresses. Pageable ones are to be pinned, and a graph's small ones that
 * follow each other are to be packed. */
#include "analyzer/findings/repair.h"

enum { HAS_COPIES = 1 };

enum {
    SMALLEST_STAGED_BYTES = 32 << 10, /* as for single copies */
    LARGEST_PACKED_BYTES = 32 << 10,  /* beyond this, packing takes as long as a node's latency */
    LEAST_PACKED = 8,
};

struct facts {
    double copies, copy_ns, runs;
    double largest_bytes; /* of one call's copies together */
    bool is_graph;
};

static bool is_group(const struct step *step)
{
    return step->work && (step->call->operation == OP_GRAPH_LAUNCH ||
                          (step->call->operation == OP_COPY && step->call->work_count > 1));
}

static void charge_group(struct search *search, const struct step *step, struct facts own)
{
    struct step whole = *step;
    whole.origin = step->call->origin;
    whole.bytes = own.largest_bytes;
    struct finding *finding = finding_at(search, whole.origin, NULL);
    struct facts *facts = finding->facts;
    *facts = (struct facts){facts->copies + own.copies, facts->copy_ns + own.copy_ns,
                            facts->runs + own.runs, fmax(facts->largest_bytes, own.largest_bytes),
                            step->call->operation == OP_GRAPH_LAUNCH};
    finding->may_lose = true;
    mark_call(search, finding, step->call->number, HAS_COPIES);
    charge_call(search, finding, &whole, own.copy_ns + step->cost_ns);
}

/* With the pause before it, in which the driver stages it or starts it. */
static double span_ns(const struct call *call, size_t index)
{
    const struct work *work = call->work[index], *before = index ? call->work[index - 1] : NULL;
    if (!work_is_timed(work))
        return 0;
    return (double)max_i64(before && work_is_timed(before) ? work_end_ns(work) - work_end_ns(before)
                                                           : 0,
                           work->duration_ns);
}

static bool is_staged(const struct shape *shape)
{
    return is_transfer(shape->direction) && shape->memory == MEMORY_PAGEABLE &&
           shape->bytes >= SMALLEST_STAGED_BYTES;
}

static void observe_pageable(struct search *search, const struct step *step)
{
    struct facts own = {0};
    for (size_t i = 0; is_group(step) && i < step->call->work_count; i++) {
        const struct shape *shape = run_shape(search->run, step->call->work[i]);
        if (is_staged(shape))
            own = (struct facts){own.copies + 1, own.copy_ns + span_ns(step->call, i),
                                 .largest_bytes = own.largest_bytes + (double)shape->bytes};
    }
    if (own.copies > 0)
        charge_group(search, step, own);
}

static void conclude_pageable(struct search *search)
{
    FOR_EACH (finding, search->findings)
        (*finding)->pinned_bytes = ((const struct facts *)(*finding)->facts)->largest_bytes;
}

/* A graph's addresses are fixed. A batch's may be new each time, as at the range's low end. */
static void repair_pageable(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    const struct facts *facts = repair->finding->facts;
    bool *is_pinned = repair->state;
    if (!step->continues_call) {
        step->cost_ns = fmin(step->cost_ns, pay_ns(repair, PRICE_LAUNCH_CALL, 1) +
                                                (double)step->call->work_count *
                                                    pay_ns(repair, PRICE_GRAPH_NODE, 1));
        if (!*is_pinned || (!facts->is_graph && optimism_of(repair) == PESSIMISTIC))
            step->cost_ns += pay_ns(repair, PRICE_REGISTER, facts->largest_bytes);
        *is_pinned = true;
    }
    step->idle_delay_ns = max_ns(step->idle_delay_ns, 0);
    if (step->work && is_staged(run_shape(repair->run, step->work))) {
        step->duration_ns = step->hold_ns =
            fmin(step->duration_ns, pay_ns(repair, price_of_copy(step, false), step->bytes));
        step->stall_ns = step->busy_delay_ns = 0;
        step->pageable = false;
    }
    emit(repair, step);
}

static const char *describe_pageable(const struct search *search, struct finding *finding)
{
    (void)search;
    const struct facts *facts = finding->facts;
    finding->evidence = format_string("The %s copies %s of pageable memory, at %s",
                                      facts->is_graph ? "graph" : "batch",
                                      bytes_text(finding->bytes / finding->calls).text,
                                      rate_text(ratio_or(finding->bytes, facts->copy_ns, 0)).text);
    finding->fix = format_string("Pin the host buffers once%s",
                                 facts->is_graph ? ", before the graph is made" : "");
    finding->precondition = "they can be written to, and the host waits before it uses them again";
    finding->cases |= WAIT_STAYS;
    notes_add(&finding->arithmetic, "%s copies in %s calls. Registering %s is included.",
              count_text(facts->copies).text, count_text(finding->calls).text,
              bytes_text(facts->largest_bytes).text);
    return facts->is_graph ? "pin-before-capture" : "register";
}

/* Whether the operation is a small copy that the next one, in the same direction, can take along.
 */
static bool joins_next(const struct run *run, const struct call *call, size_t index)
{
    if (index + 1 >= call->work_count)
        return false;
    const struct shape *own = run_shape(run, call->work[index]),
                       *next = run_shape(run, call->work[index + 1]);
    return is_transfer(own->direction) && next->direction == own->direction &&
           max_i64(own->bytes, next->bytes) <= LARGEST_PACKED_BYTES;
}

static void observe_small(struct search *search, const struct step *step)
{
    const struct call *call = step->call;
    struct facts own = {0};
    bool was_joined = false;
    for (size_t i = 0; call->operation == OP_GRAPH_LAUNCH && i < call->work_count; i++) {
        bool joins = joins_next(search->run, call, i);
        if (joins)
            own = (struct facts){
                own.copies + 1, own.copy_ns + span_ns(call, i), own.runs + !was_joined,
                .largest_bytes =
                    own.largest_bytes + (double)run_shape(search->run, call->work[i])->bytes};
        was_joined = joins;
    }
    if (own.copies + own.runs >= LEAST_PACKED && step->work)
        charge_group(search, step, own);
}

static void conclude_small(struct search *search)
{
    FOR_EACH (finding, search->findings)
        (*finding)->device_bytes = ((const struct facts *)(*finding)->facts)->largest_bytes;
}

struct packing {
    size_t index; /* of the step's work in its call */
    double bytes;
};

/* A launch takes longer for each node, and has the packing to do instead. */
static void repair_small(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    const struct facts *facts = repair->finding->facts;
    struct packing *packing = repair->state;
    const struct call *call = step->call;
    if (!step->continues_call) {
        double copies = facts->copies / repair->finding->calls;
        step->cost_ns =
            fmax(step->cost_ns * (1 - copies / call->work_count),
                 fmin(step->cost_ns, pay_ns(repair, PRICE_LAUNCH_CALL, 1))) +
            pay_ns(repair, PRICE_HOST_COPY, repair->finding->bytes / repair->finding->calls);
        *packing = (struct packing){0};
    }
    while (packing->index < call->work_count && call->work[packing->index] != step->work)
        packing->index++;
    step->idle_delay_ns = max_ns(step->idle_delay_ns, 0);
    if (joins_next(repair->run, call, packing->index)) {
        packing->bytes += step->bytes;
        step->duration_ns = step->hold_ns = step->busy_delay_ns = step->stall_ns = 0;
    } else if (packing->bytes > 0) {
        enum price price = price_of_copy(step, step->pageable);
        step->hold_ns = step->duration_ns +=
            pay_ns(repair, price, packing->bytes) - pay_ns(repair, price, 0);
        packing->bytes = 0;
    }
    emit(repair, step);
}

static const char *describe_small(const struct search *search, struct finding *finding)
{
    (void)search;
    const struct facts *facts = finding->facts;
    finding->evidence = format_string("The graph makes %s copies in a row, of only %s each",
                                      count_text((facts->copies + facts->runs) / facts->runs).text,
                                      bytes_text(finding->bytes / facts->copies).text);
    finding->fix = format_string("Lay the pieces side by side, on the host and on the device, and "
                                 "give the graph one copy of them all");
    finding->precondition = "kernels can use them there";
    notes_add(&finding->arithmetic,
              "Each copy in a graph takes %s, however small. %s copies become %s.",
              duration_text(facts->copy_ns / facts->copies).text,
              count_text(facts->copies + facts->runs).text, count_text(facts->runs).text);
    return "one-node";
}

#define GROUPED_FAULT                                                                              \
    .needs_link = true, .changes_all_work = true, .facts_bytes = sizeof(struct facts)

const struct fault grouped_pageable_fault = {GROUPED_FAULT,
                                             .id = "pageable-transfer",
                                             .tier = TIER_BASIC,
                                             .variation = COPY_VARIATION,
                                             .repair_bytes = sizeof(bool),
                                             .observe = observe_pageable,
                                             .conclude = conclude_pageable,
                                             .repair = repair_pageable,
                                             .describe = describe_pageable};

const struct fault grouped_small_fault = {GROUPED_FAULT,
                                          .id = "small-transfers",
                                          .tier = TIER_INTERMEDIATE,
                                          .variation = CALL_VARIATION,
                                          .repair_bytes = sizeof(struct packing),
                                          .observe = observe_small,
                                          .conclude = conclude_small,
                                          .repair = repair_small,
                                          .describe = describe_small};
