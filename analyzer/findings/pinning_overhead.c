/* Pinning that costs more than the copies it serves. Where a site pins again and again, the fix
 * pins once. Where data only passes through a large buffer, it makes that smaller. Where a pool
 * is mostly idle, it pins on demand. Otherwise it does not pin, and pays for pageable copies and
 * for the page faults that cudaMallocHost had taken on itself. */
#include "analyzer/findings/merging.h"
#include "analyzer/findings/repair.h"
#include "analyzer/findings/reuse.h"

enum { REPEATED = 1, NEEDED_ONCE, SERVED_COPY };
enum { UNPINS, PINS_ONCE, SHRINKS, PINS_ON_DEMAND };

enum {
    PIECE_BYTES = 4 << 20, /* from here on, a copy's latency is a few percent of its time */
    CALLS_PER_PIECE = 3,   /* a wait for the buffer, the copy, and an event */
    REMEMBERED_BLOCKS = 256,
    LEAST_REFILLS = 2, /* of each buffer, for it to be one that stages data */
};

struct state {
    struct reuse reuse;
    range_set blocks; /* the value is the finding */
    struct sent {
        int64_t address, hash; /* of the block, and of the latest upload from its start */
        int64_t low, high;     /* of all its copies */
    } sent[REMEMBERED_BLOCKS];
    bool has_copies;
    bool has_unplaced_copies; /* of pinned memory, as in a graph */
};

struct facts {
    double repeats, copies;
    double pinning_ns, unpinned_ns; /* what pinning costs, and what doing without would */
    double releases;
    double used_bytes; /* of each block, from the lowest to the highest that a copy reached */
    double refills;    /* uploads from a block's start, of other data than the time before */
    bool mapped, registers, is_librarys;
    bool holds_data; /* some copy is a download, or begins within a block */
};

static void observe_pinning(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    struct finding *finding = finding_at(search, step->origin, NULL);
    struct facts *facts = finding->facts;
    struct noted_call needless = reuse_allocate(&state->reuse, search->run, step);
    mark_call(search, finding, step->call->number, NEEDED_ONCE);
    if (needless.is_set)
        mark_call(search, finding, needless.number, REPEATED);
    charge_call(search, finding, step, step->cost_ns);
    facts->repeats += needless.is_set;
    facts->registers = step->call->operation == OP_PIN;
    facts->pinning_ns += step->cost_ns;
    facts->mapped |= (step->call->flags & CALL_MAPPED) != 0;
    const struct origin *origin = &search->run->origins.items[step->origin];
    facts->is_librarys |= finding->calls == 1 && (stack_is_in_math_library(search->run, origin) ||
                                                  stack_is_in_python(search->run, origin));
    if (step->call->operation == OP_ALLOCATE_PINNED)
        facts->unpinned_ns += cost_ns(search->costs, PRICE_TOUCH, step->bytes);
    int64_t address = step->call->detail->address;
    ranges_add(&state->blocks,
               (struct range){address, address + run_call_bytes(search->run, step->call), finding});
}

static void observe_unpinning(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    struct noted_call needless;
    uint32_t origin = reuse_release(&state->reuse, step, &needless);
    if (origin == NONE)
        return;
    struct finding *finding = finding_at(search, origin, NULL);
    mark_call(search, finding, step->call->number, NEEDED_ONCE);
    if (needless.is_set)
        mark_call(search, finding, needless.number, REPEATED);
    name_call(search, finding, step->origin);
    finding->bound_ns += (double)step->call->duration_ns;
    ((struct facts *)finding->facts)->pinning_ns += step->cost_ns;
    ((struct facts *)finding->facts)->releases++;
    struct range *block = ranges_find(&state->blocks, step->call->detail->address);
    if (block)
        ranges_remove(&state->blocks, block);
}

static void observe_copy(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    const struct range *block = ranges_find(&state->blocks, host_address(step));
    state->has_unplaced_copies |= host_address(step) == ABSENT;
    if (!block)
        return;
    struct finding *finding = block->value;
    struct facts *facts = finding->facts;
    mark_call(search, finding, step->call->number, SERVED_COPY);
    facts->copies++;
    facts->holds_data |= step->engine == ENGINE_DOWNLOADS || host_address(step) != block->start;
    struct sent now = {block->start, step->call->detail->content_hash, host_address(step),
                       host_address(step) + run_call_bytes(search->run, step->call)};
    struct sent *last = &state->sent[memory_slot(block->start) % REMEMBERED_BLOCKS];
    if (last->address == now.address) {
        facts->refills += last->hash != now.hash;
        facts->used_bytes -= (double)(last->high - last->low);
        now.low = min_i64(now.low, last->low);
        now.high = max_i64(now.high, last->high);
    }
    facts->used_bytes += (double)(now.high - now.low);
    *last = now;
    facts->unpinned_ns +=
        cost_ns(search->costs, price_of_copy(step, true), step->bytes) - own_ns(step);
}

static bool copies_pinned(const struct run *run, const struct call *call)
{
    for (size_t i = 0; i < call->work_count; i++) {
        if (run_shape(run, call->work[i])->memory == MEMORY_PINNED)
            return true;
    }
    return false;
}

static void observe(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    int operation = step->call->operation;
    if (operation == OP_PIN || operation == OP_ALLOCATE_PINNED)
        observe_pinning(search, step);
    else if (operation == OP_UNPIN || operation == OP_FREE_PINNED)
        observe_unpinning(search, step);
    else if (is_plain_transfer(search->run, step) && !step->pageable)
        observe_copy(search, step);
    else if (step->call->work_count > 1)
        state->has_unplaced_copies |= copies_pinned(search->run, step->call);
    state->has_copies |= is_plain_transfer(search->run, step);
}

/* A program that copies nothing must reach its pinned memory from kernels. */
static bool is_idle_pool(const struct search *search, const struct finding *finding)
{
    const struct state *state = search->state;
    const struct facts *facts = finding->facts;
    return state->has_copies && !state->has_unplaced_copies && !facts->mapped &&
           !facts->is_librarys && run_is_complete(search->run) && !search->run->is_capture &&
           !search->run->narrowing.applied && facts->used_bytes < finding->bytes / 2;
}

/* Kernels can read pinned memory directly, so a block that serves no copy may well be in use. It
 * cannot become pageable, but it can wait until it is needed. */
static void conclude(struct search *search)
{
    struct state *state = search->state;
    reuse_destroy(&state->reuse);
    free(state->blocks.items);
    FOR_EACH (finding, search->findings) {
        struct facts *facts = (*finding)->facts;
        double blocks = (*finding)->calls;
        double kept_share = PIECE_BYTES * blocks / fmax((*finding)->bytes, 1);
        bool used_outside = search->run->narrowing.applied && facts->releases < blocks;
        bool only_copies = facts->copies > 0 && !facts->mapped && !used_outside;
        bool stages = !facts->registers && !facts->holds_data && kept_share < 0.5 &&
                      facts->refills > LEAST_REFILLS * blocks;
        if (facts->repeats >= blocks / 2)
            (*finding)->remedy = PINS_ONCE;
        else if (only_copies && stages && kept_share * facts->pinning_ns < facts->unpinned_ns)
            (*finding)->remedy = SHRINKS;
        else if (only_copies && facts->unpinned_ns < facts->pinning_ns)
            (*finding)->remedy = UNPINS;
        else if (is_idle_pool(search, *finding))
            (*finding)->remedy = PINS_ON_DEMAND;
        else
            (*finding)->bound_ns = 0;
    }
    join_within_loops(search);
}

static void merge(void *whole_facts, const void *other_facts)
{
    struct facts *facts = whole_facts;
    const struct facts *other = other_facts;
    facts->repeats += other->repeats;
    facts->copies += other->copies;
    facts->used_bytes += other->used_bytes;
    facts->pinning_ns += other->pinning_ns;
    facts->unpinned_ns += other->unpinned_ns;
}

static void stop_pinning(struct repair *repair, struct step *step)
{
    double bytes = step->bytes;
    int operation = step->call->operation;
    drop_call(step);
    if (operation == OP_ALLOCATE_PINNED || operation == OP_FREE_PINNED) {
        step->bytes = bytes;
        step->cost_ns = pay_ns(repair, is_release(operation) ? PRICE_UNMAP : PRICE_TOUCH, bytes);
    }
}

static void shrink(struct repair *repair, struct step *step, unsigned role)
{
    double pieces = fmax(step->bytes / PIECE_BYTES, 1);
    if (role == SERVED_COPY)
        step->cost_ns += (ceil(pieces) - 1) * CALLS_PER_PIECE * pay_ns(repair, PRICE_ASYNC_CALL, 1);
    else
        step->cost_ns /= pieces;
    emit(repair, step);
}

/* At worst the host uses the rest, and so has to touch its pages. */
static void pin_on_demand(struct repair *repair, struct step *step, unsigned role)
{
    const struct facts *facts = repair->finding->facts;
    double used_share = facts->used_bytes / repair->finding->bytes;
    if (role != SERVED_COPY) {
        double idle_ns = (1 - used_share) * step->cost_ns;
        step->cost_ns -= idle_ns;
        if (optimism_of(repair) == PESSIMISTIC && step->call->operation == OP_ALLOCATE_PINNED)
            step->cost_ns +=
                fmin(idle_ns, pay_ns(repair, PRICE_TOUCH, (1 - used_share) * step->bytes));
    }
    emit(repair, step);
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    if (repair->finding->remedy == SHRINKS) {
        shrink(repair, step, role);
        return;
    }
    if (repair->finding->remedy == PINS_ON_DEMAND) {
        pin_on_demand(repair, step, role);
        return;
    }
    bool pins_once = repair->finding->remedy == PINS_ONCE;
    bool goes = pins_once ? role == REPEATED : role != SERVED_COPY;
    struct step wait = goes ? kept_wait(repair, step) : added_step(step);
    if (pins_once) {
        if (goes)
            drop_call(step);
        else if (role == NEEDED_ONCE)
            move_out_of_loop(step);
    } else if (goes) {
        stop_pinning(repair, step);
    } else if (is_plain_transfer(repair->run, step)) {
        step->pageable = true;
        retime_copy(repair, step, pay_ns(repair, price_of_copy(step, true), step->bytes));
    }
    emit_with_wait(repair, step, &wait);
}

static const char *describe_pool(struct finding *finding)
{
    const struct facts *facts = finding->facts;
    free(finding->evidence);
    finding->evidence =
        format_string("%s is pinned, and copies use %s", bytes_text(finding->bytes).text,
                      facts->copies > 0 ? bytes_text(facts->used_bytes).text : "none of it");
    finding->fix = format_string("Pin memory when it is first needed, and keep it from then on");
    finding->precondition = "no kernel uses the rest directly";
    return "on-demand";
}

static const char *describe(const struct search *search, struct finding *finding)
{
    const struct facts *facts = finding->facts;
    bool registers = facts->registers && !is_opencl(search);
    finding->evidence = format_string(
        "%s is pinned %s time%s, at %s%s", bytes_text(finding->bytes / finding->calls).text,
        count_text(finding->calls).text, plural(finding->calls),
        duration_text(facts->pinning_ns / finding->calls).text, finding->calls > 1 ? " each" : "");
    notes_add(&finding->arithmetic, "Pinning and unpinning take %s; copies served: %s.",
              duration_text(facts->pinning_ns).text, count_text(facts->copies).text);
    if (finding->remedy == PINS_ON_DEMAND)
        return describe_pool(finding);
    if (finding->remedy == SHRINKS) {
        finding->fix = format_string("Pin 4 MiB for each buffer, and send the data in pieces");
        finding->precondition = "data only passes through them on its way to the GPU";
        return "smaller-pieces";
    }
    if (finding->remedy == PINS_ONCE) {
        notes_add(
            &finding->arithmetic,
            "%s of the %s blocks could share one with another; the largest is still paid for.",
            count_text(facts->repeats).text, count_text(finding->calls).text);
        finding->cases |= finding->calls - facts->repeats > 1 ? SEVERAL : 0;
        finding->fix = format_string(finding->cases & SEVERAL
                                         ? "Pin the buffers before the loop and reuse them"
                                         : "Pin one buffer before the loop and reuse it");
        describe_kept_wait(finding, "the release's wait");
        finding->precondition = "its copies end before it is written again";
        return registers ? "register-once" : "allocate-once";
    }
    notes_add(&finding->arithmetic, "Without it, slower copies and page faults would add %s.",
              duration_text(fmax(facts->unpinned_ns, 0)).text);
    finding->fix = format_string("Copy from ordinary memory, without pinning it");
    describe_kept_wait(finding, "the release's wait");
    finding->precondition = "no kernel reads it directly";
    return registers ? "do-not-register" : "allocate-pageable";
}

const struct fault pinning_overhead_fault = {.id = "pinning-overhead",
                                             .tier = TIER_BASIC,
                                             .needs_link = true,
                                             .skips_launches = true,
                                             .variation = DRIVER_VARIATION,
                                             .search_bytes = sizeof(struct state),
                                             .facts_bytes = sizeof(struct facts),
                                             .observe = observe,
                                             .conclude = conclude,
                                             .merge = merge,
                                             .repair = repair,
                                             .describe = describe};
