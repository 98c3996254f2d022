/* Uploads, kernels and downloads that run in turn. The fix cuts each such round into chunks on
 * several streams, so that one chunk's copy runs beside another's kernel. */
#include "analyzer/findings/repair.h"
#include "analyzer/summary/occupancy.h"

enum { IN_ROUND = 1, ENDS_ROUND };

enum {
    SMALLEST_COPY_BYTES = 1 << 20,
    /* A stage is a copy, or kernels that follow each other. */
    MOST_STAGES = 12,
    MOST_KERNELS = 2048,
    /* More kernels than this may iterate on the data as a whole. They are taken for a pipeline only
     * if an upload feeds them, round after round. */
    FEW_KERNELS = 10,
    LEAST_LONG_ROUNDS = 3,
    STREAMS = 4,
    MOST_CHUNKS = 64,
    /* What one more operation costs its engine: starting, and for a kernel filling and draining. */
    CHUNK_OVERHEAD_NS = 3000,
};

/* Copies in both directions at once share the link with each other's acknowledgements. */
#define DUPLEX_SLOWDOWN 1.1

/* Of the copies' time. With less, there is no kernel to speak of that could hide them. */
#define LEAST_KERNEL_SHARE 0.1

struct round {
    struct step steps[MOST_STAGES]; /* the longest of the kernels stands for them all */
    size_t count, kernels;
    double longest_kernel_ns;
    uint32_t kernel_shape; /* of the last stage of kernels */
    double engine_ns[ENGINE_COUNT];
    bool is_unfit; /* to be split */
};

struct state {
    struct round round;
    struct call stage_calls[MOST_STAGES];      /* copies, since a round may outlast its segment */
    int64_t calls[MOST_STAGES + MOST_KERNELS]; /* of the round */
    size_t call_count;
    struct copied {
        enum engine engine;
        int64_t host_address, device_address, bytes;
    } copies[MOST_STAGES];
    size_t copy_count;
};

struct facts {
    double rounds, copy_ns, kernel_ns;
    bool has_long_round;
};

static void add_to_round(struct round *round, const struct step *step)
{
    bool is_kernel = step->engine == ENGINE_KERNELS;
    bool joins =
        is_kernel && round->count && round->steps[round->count - 1].engine == ENGINE_KERNELS;
    round->is_unfit |=
        (is_kernel && round->kernels == MOST_KERNELS) || (!joins && round->count == MOST_STAGES);
    if (round->is_unfit)
        return;
    round->engine_ns[step->engine] += step->duration_ns;
    round->kernels += is_kernel;
    if (!joins || step->duration_ns > round->longest_kernel_ns) {
        round->count += !joins;
        round->steps[round->count - 1] = *step;
        round->longest_kernel_ns = step->duration_ns;
        round->kernel_shape = is_kernel && step->work ? step->work->shape : round->kernel_shape;
    }
}

static void clear_round(struct round *round)
{
    round->count = round->kernels = 0;
    round->is_unfit = false;
    for (size_t i = 0; i < ENGINE_COUNT; i++)
        round->engine_ns[i] = 0;
}

/* All but the busiest engine's time can be hidden. */
static double hideable_ns(const struct round *round)
{
    const double *ns = round->engine_ns;
    return ns[ENGINE_UPLOADS] + ns[ENGINE_KERNELS] + ns[ENGINE_DOWNLOADS] -
           fmax(ns[ENGINE_KERNELS], fmax(ns[ENGINE_UPLOADS], ns[ENGINE_DOWNLOADS]));
}

/* The longest kernel's blocks over the device's multiprocessors, and over the blocks that it holds
 * at once. Infinite where the trace does not say. */
struct grid_depth {
    double blocks_each, waves;
};

static struct grid_depth grid_depth(const struct run *run, const struct round *round)
{
    if (!round->kernels)
        return (struct grid_depth){INFINITY, INFINITY};
    const struct shape *shape = &run->shapes.items[round->kernel_shape];
    const struct device *device = &run->devices.items[shape->device];
    double waves = launch_waves(device, shape);
    return waves > 0 ? (struct grid_depth){(double)shape->blocks / (double)device->multiprocessors,
                                           ceil(waves)}
                     : (struct grid_depth){INFINITY, INFINITY};
}

/* With n chunks, 1/n of the hideable time stays exposed and n overheads are added for each kernel.
 * A chunk that leaves multiprocessors without a block would be no shorter than a larger one. */
static int best_chunks(const struct run *run, const struct round *round)
{
    double best = sqrt(hideable_ns(round) / (CHUNK_OVERHEAD_NS * fmax((double)round->kernels, 1)));
    best = fmin(best, grid_depth(run, round).blocks_each);
    return 1 << round_i64(floor(log2(clamp(best, 1, MOST_CHUNKS))));
}

/* What the round's copies take once pageable-transfer's fix is made. */
static double pinned_copy_ns(const struct costs *costs, const struct round *round)
{
    double ns = 0;
    for (const struct step *step = round->steps; step < round->steps + round->count; step++) {
        if (step->pageable)
            ns += fmin(step->duration_ns, cost_ns(costs, price_of_copy(step, false), step->bytes));
        else if (step->engine != ENGINE_KERNELS)
            ns += step->duration_ns;
    }
    return ns;
}

static bool is_worth_splitting(const struct search *search, const struct round *round)
{
    const double *ns = round->engine_ns;
    return !round->is_unfit && ns[ENGINE_UPLOADS] + ns[ENGINE_DOWNLOADS] > 0 &&
           ns[ENGINE_KERNELS] >= LEAST_KERNEL_SHARE * pinned_copy_ns(search->costs, round) &&
           (round->kernels <= FEW_KERNELS || ns[ENGINE_UPLOADS] > 0) &&
           best_chunks(search->run, round) >= 2;
}

static void mark_round(struct search *search, const struct state *state)
{
    const struct round *round = &state->round;
    double copy_ns = round->engine_ns[ENGINE_UPLOADS] + round->engine_ns[ENGINE_DOWNLOADS];
    const struct step *first = round->steps, *last = first + round->count - 1;
    struct finding *finding =
        finding_at(search, (first->engine == ENGINE_KERNELS ? last : first)->origin, NULL);
    for (size_t i = 0; i < state->call_count; i++)
        mark_call(search, finding, state->calls[i],
                  i + 1 == state->call_count ? ENDS_ROUND : IN_ROUND);
    for (const struct step *step = first; step <= last; step++) {
        if (step->engine != ENGINE_KERNELS)
            charge_call(search, finding, step, hideable_ns(round) * step->duration_ns / copy_ns);
    }
    struct facts *facts = finding->facts;
    facts->rounds++;
    facts->copy_ns += copy_ns;
    facts->kernel_ns += round->engine_ns[ENGINE_KERNELS];
    facts->has_long_round |= round->kernels > FEW_KERNELS;
}

static void end_round(struct search *search)
{
    struct state *state = search->state;
    if (is_worth_splitting(search, &state->round))
        mark_round(search, state);
    clear_round(&state->round);
    state->call_count = state->copy_count = 0;
}

static bool overlap_in_memory(int64_t address, int64_t bytes, int64_t other, int64_t other_bytes)
{
    return address != ABSENT && other != ABSENT && address < other + other_bytes &&
           other < address + bytes;
}

/* Copies that take turns in one buffer cannot all be under way at once. */
static bool reuses_buffer(const struct state *state, const struct copied *copy)
{
    for (const struct copied *other = state->copies; other < state->copies + state->copy_count;
         other++) {
        if (other->engine == copy->engine &&
            (overlap_in_memory(copy->host_address, copy->bytes, other->host_address,
                               other->bytes) ||
             (copy->engine == ENGINE_UPLOADS &&
              overlap_in_memory(copy->device_address, copy->bytes, other->device_address,
                                other->bytes))))
            return true;
    }
    return false;
}

static void extend_round(struct state *state, const struct step *step)
{
    add_to_round(&state->round, step);
    if (state->round.is_unfit)
        return;
    size_t stage = state->round.count - 1;
    state->stage_calls[stage] = *step->call;
    state->round.steps[stage].call = &state->stage_calls[stage];
    state->calls[state->call_count++] = step->call->number;
    if (step->engine != ENGINE_KERNELS) {
        struct copied copy = {step->engine, host_address(step), device_address(step),
                              round_i64(step->bytes)};
        state->round.is_unfit = reuses_buffer(state, &copy);
        state->copies[state->copy_count++] = copy;
    }
}

static void observe(struct search *search, const struct step *step)
{
    struct round *round = &((struct state *)search->state)->round;
    if (step->engine == ENGINE_NONE || step->engine == ENGINE_OTHER)
        return;
    bool is_unfed = round->kernels > FEW_KERNELS && round->engine_ns[ENGINE_UPLOADS] == 0;
    if (is_unfed && step->engine == ENGINE_KERNELS && round->engine_ns[ENGINE_DOWNLOADS] == 0)
        return; /* it will not be split, however it goes on */
    bool computed = round->engine_ns[ENGINE_KERNELS] > 0;
    bool can_split = step->engine == ENGINE_KERNELS ? step->call->operation == OP_LAUNCH
                                                    : step->bytes >= SMALLEST_COPY_BYTES &&
                                                          is_plain_transfer(search->run, step);
    bool starts_anew = step->engine == ENGINE_UPLOADS   ? computed
                       : step->engine == ENGINE_KERNELS ? round->engine_ns[ENGINE_DOWNLOADS] > 0
                                                        : !computed;
    if (round->count && (starts_anew || round->steps[0].thread != step->thread ||
                         round->steps[0].device != step->device))
        end_round(search);
    if (can_split && !step->ran_alone)
        round->is_unfit = round->count > 0;
    else if (can_split && (step->engine != ENGINE_DOWNLOADS || round->count))
        extend_round(search->state, step);
    else if (step->engine != ENGINE_UPLOADS && round->count)
        end_round(search);
}

static void interrupt(struct search *search, const struct seam *seam)
{
    (void)seam;
    end_round(search);
}

static void conclude(struct search *search)
{
    end_round(search);
    FOR_EACH (finding, search->findings) {
        const struct facts *facts = (*finding)->facts;
        if (facts->has_long_round && facts->rounds < LEAST_LONG_ROUNDS)
            (*finding)->bound_ns = 0;
    }
}

static void merge(void *whole_facts, const void *other_facts)
{
    struct facts *facts = whole_facts;
    const struct facts *other = other_facts;
    facts->rounds += other->rounds;
    facts->copy_ns += other->copy_ns;
    facts->kernel_ns += other->kernel_ns;
}

/* Makes one stream wait for what another has queued. */
static void order_streams(struct repair *repair, const struct step *served, uint32_t earlier,
                          uint32_t later)
{
    struct step step = added_step(served);
    step.event = (uint32_t)repair->run->event_count;
    step.stream = earlier;
    step.signal = SIGNAL_RECORD_EVENT;
    emit(repair, &step);
    step.stream = later;
    step.signal = SIGNAL_AWAIT_EVENT;
    emit(repair, &step);
}

/* Only the last chunk of a blocking copy from pinned memory has to block. */
static struct step chunk_of(struct repair *repair, const struct step *whole, int chunks, bool last)
{
    const struct round *round = repair->state;
    bool is_kernel = whole->engine == ENGINE_KERNELS;
    bool duplex = round->engine_ns[ENGINE_UPLOADS] > 0 && round->engine_ns[ENGINE_DOWNLOADS] > 0;
    double slowdown = duplex && !is_kernel ? pow(DUPLEX_SLOWDOWN, 1 - optimism_of(repair)) : 1;
    /* At worst a block is no faster for having its multiprocessor to itself. */
    if (is_kernel && optimism_of(repair) == PESSIMISTIC)
        slowdown = fmax(chunks / (STREAMS * grid_depth(repair->run, round).waves), 1);
    struct step chunk = *whole;
    chunk.added = true;
    chunk.after_thread = chunk.thread;
    chunk.gap_ns = chunk.start_up_ns = chunk.load_ns = chunk.busy_delay_ns = 0;
    chunk.bytes /= chunks;
    chunk.cost_ns = pay_ns(repair, is_kernel ? PRICE_LAUNCH_CALL : PRICE_ASYNC_CALL, 1);
    double whole_ns = is_kernel ? round->engine_ns[ENGINE_KERNELS] : whole->duration_ns;
    double overhead_ns = CHUNK_OVERHEAD_NS * (is_kernel ? (double)round->kernels : 1);
    chunk.duration_ns = chunk.hold_ns =
        whole_ns * slowdown / chunks + overhead_ns * pow(2, -optimism_of(repair));
    if (!last && !whole->pageable) {
        chunk.wait = WAIT_NOTHING;
        chunk.tail_ns = 0;
    }
    return chunk;
}

/* A stage's first kernel runs while the host launches the others. */
static void launch_others(struct repair *repair, const struct step *stage, size_t count)
{
    struct step launches = added_step(stage);
    launches.cost_ns = stage->cost_ns * (double)count;
    emit(repair, &launches);
}

static void emit_chunks(struct repair *repair)
{
    const struct round *round = repair->state;
    const struct step *first = round->steps, *last = first + round->count - 1;
    uint32_t new_streams = (uint32_t)repair->run->streams.count;
    int chunks = (int)max_i64(best_chunks(repair->run, round), 2);
    repair->tally.chunks = (int)max_i64(repair->tally.chunks, chunks);
    for (uint32_t i = 0; i < STREAMS; i++)
        order_streams(repair, first, first->stream, new_streams + i);
    for (int i = 0; i < chunks; i++) {
        for (const struct step *whole = first; whole <= last; whole++) {
            struct step chunk = chunk_of(repair, whole, chunks, i == chunks - 1);
            chunk.stream = new_streams + (uint32_t)i % STREAMS;
            emit(repair, &chunk);
            if (whole->engine == ENGINE_KERNELS && round->kernels > 1)
                launch_others(repair, &chunk, round->kernels - 1);
        }
    }
    for (uint32_t i = 0; i < STREAMS; i++)
        order_streams(repair, last, new_streams + i, last->stream);
}

/* A round's host code runs where it did, and its work is held back until its last call. */
static void repair(struct repair *repair, struct step *step, unsigned role)
{
    struct round *round = repair->state;
    /* A copy that an earlier fix has moved off the link stays as it is. */
    if (step->engine != ENGINE_NONE && step->engine != ENGINE_OTHER) {
        add_to_round(round, step);
        drop_call(step);
    }
    emit(repair, step);
    if (role == ENDS_ROUND && round->count)
        emit_chunks(repair);
    if (role == ENDS_ROUND)
        clear_round(round);
}

static const char *describe(const struct search *search, struct finding *finding)
{
    const struct facts *facts = finding->facts;
    finding->evidence =
        format_string("Copies (%s) and kernels (%s) take turns", duration_text(facts->copy_ns).text,
                      duration_text(facts->kernel_ns).text);
    finding->fix = format_string("Split the work into %d chunks over %d %s", finding->tally.chunks,
                                 (int)min_i64(finding->tally.chunks, STREAMS),
                                 is_opencl(search) ? "queues" : "streams");
    finding->precondition = "each chunk's kernel needs only its own part of the data";
    notes_add(&finding->arithmetic, "%s round%s, each with %s of copies and %s of kernels.",
              count_text(facts->rounds).text, plural(facts->rounds),
              duration_text(facts->copy_ns / facts->rounds).text,
              duration_text(facts->kernel_ns / facts->rounds).text);
    notes_add(&finding->arithmetic,
              "With %d chunks, the busiest of uploads, kernels and downloads hides all but 1/%d of "
              "the others. Each further chunk adds about %s to each copy and kernel.",
              finding->tally.chunks, finding->tally.chunks, duration_text(CHUNK_OVERHEAD_NS).text);
    finding->advised_number = finding->tally.chunks;
    return "overlap";
}

const struct fault missed_overlap_fault = {.id = "missed-overlap",
                                           .tier = TIER_ADVANCED,
                                           .needs_link = true,
                                           .needs = &pageable_transfer_fault,
                                           .variation = COPY_VARIATION,
                                           .search_bytes = sizeof(struct state),
                                           .facts_bytes = sizeof(struct facts),
                                           .repair_bytes = sizeof(struct round),
                                           .observe = observe,
                                           .interrupt = interrupt,
                                           .conclude = conclude,
                                           .merge = merge,
                                           .repair = repair,
                                           .describe = describe};
