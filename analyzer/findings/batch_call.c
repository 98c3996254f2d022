/* Asynchronous copies of scattered pieces of pinned memory, one after the other, that are too large
 * to be worth packing. The fix gives them to the driver in one call, and moves no data. */
#include "analyzer/findings/repair.h"

enum { OPENS_BATCH = 1, IN_BATCH };

enum {
    /* On an H100, a batch of smaller or of pageable pieces was often no faster than their calls. */
    SMALLEST_BYTES = 32 << 10,
    LEAST_PIECES = 16,
    /* For each piece of a batch: of the host's time, and of the link's beyond its bytes. */
    PIECE_CALL_NS = 300,
    PIECE_LATENCY_NS = 600,
};

struct state {
    struct piece {
        int64_t call; /* 1 more; 0 if the thread's latest call was none */
        uint32_t origin, stream;
        enum engine engine;
        int64_t next_address, next_device_address;
        struct finding *finding; /* NULL if it is the first */
    } * latest;                  /* by thread */
};

struct facts {
    double batches;
};

static bool is_piece(const struct search *search, const struct step *step)
{
    return is_plain_transfer(search->run, step) && !step->pageable &&
           step->call->flags & CALL_ASYNC && step->bytes >= SMALLEST_BYTES &&
           step->bytes < LARGE_COPY_BYTES && !is_opencl(search) &&
           caller_of(search->scripts, step->origin) == CALLER_NATIVE;
}

/* The pieces of a batch come in any order, so two must not write to one place. */
static bool follows(const struct piece *before, const struct piece *piece, int64_t bytes)
{
    bool is_adjacent = before->next_address + bytes == piece->next_address &&
                       before->next_device_address + bytes == piece->next_device_address;
    return before->call && before->stream == piece->stream && before->engine == piece->engine &&
           !is_adjacent &&
           (piece->engine == ENGINE_UPLOADS
                ? before->next_device_address != piece->next_device_address
                : before->next_address != piece->next_address);
}

static void observe(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    if (!state->latest)
        state->latest = allocate(search->run->thread_count, sizeof *state->latest);
    struct piece *latest = &state->latest[step->thread], before = *latest;
    latest->call = 0;
    if (!is_piece(search, step))
        return;
    int64_t bytes = round_i64(step->bytes);
    *latest = (struct piece){step->call->number + 1,
                             step->origin,
                             step->stream,
                             step->engine,
                             host_address(step) + bytes,
                             .next_device_address = device_address(step) + bytes};
    if (!follows(&before, latest, bytes))
        return;
    struct finding *finding = latest->finding =
        before.finding ? before.finding : finding_at(search, before.origin, NULL);
    if (!before.finding) {
        ((struct facts *)finding->facts)->batches++;
        name_call(search, finding, before.origin);
        mark_call(search, finding, before.call - 1, OPENS_BATCH);
    }
    mark_call(search, finding, step->call->number, IN_BATCH);
    charge_call(search, finding, step, own_ns(step));
}

static void conclude(struct search *search)
{
    free(((struct state *)search->state)->latest);
    FOR_EACH (finding, search->findings) {
        if ((*finding)->calls < LEAST_PIECES)
            (*finding)->bound_ns = 0;
    }
}

static void merge(void *whole_facts, const void *other_facts)
{
    ((struct facts *)whole_facts)->batches += ((const struct facts *)other_facts)->batches;
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    if (role == IN_BATCH && is_plain_transfer(repair->run, step)) {
        enum price price = price_of_copy(step, false);
        double doubt = pow(2, -optimism_of(repair));
        double bytes_ns = pay_ns(repair, price, step->bytes) - pay_ns(repair, price, 0);
        step->cost_ns = fmin(step->cost_ns, PIECE_CALL_NS * doubt);
        step->duration_ns = step->hold_ns =
            fmin(step->duration_ns + step->busy_delay_ns, bytes_ns + PIECE_LATENCY_NS * doubt);
        step->busy_delay_ns = 0;
        repair->tally.prices |= NOMINAL_FIGURE;
    }
    emit(repair, step);
}

static const char *describe(const struct search *search, struct finding *finding)
{
    double batches = ((const struct facts *)finding->facts)->batches,
           pieces = finding->calls + batches;
    finding->evidence = format_string("%s %ss of scattered pieces move only %s each",
                                      count_text(pieces).text, transfer_name(search->run, finding),
                                      bytes_text(finding->bytes / finding->calls).text);
    finding->fix = format_string("Queue %s at a time with one cudaMemcpyBatchAsync",
                                 count_text(pieces / batches).text);
    finding->precondition = "you have CUDA 12.8 or later, and no two of the pieces overlap";
    notes_add(
        &finding->arithmetic,
        "%s calls become %s. A piece of a batch is taken to cost the link %s more than its bytes.",
        count_text(pieces).text, count_text(batches).text, duration_text(PIECE_LATENCY_NS).text);
    return "one-batch-call";
}

const struct fault batch_call_fault = {.id = "small-transfers",
                                       .tier = TIER_BASIC,
                                       .needs_link = true,
                                       .variation = CALL_VARIATION,
                                       .search_bytes = sizeof(struct state),
                                       .facts_bytes = sizeof(struct facts),
                                       .observe = observe,
                                       .conclude = conclude,
                                       .merge = merge,
                                       .repair = repair,
                                       .describe = describe};
