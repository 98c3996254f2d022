/* A loop that goes round several streams with the same code, but waits for each before it turns to
 * the next. The fix waits once a round. Each stream must bring back results of its own, since that
 * is all that a trace shows of their being independent. */
#include "analyzer/findings/repair.h"

enum { PUT_OFF = 1, ENDS_ROUND };
enum { LEAST_WAITS = 8 };

/* What a stream is given between two waits. */
struct batch {
    uint32_t first_origin; /* 1 more; 0 if it is empty */
    bool has_kernel, has_results;
    double ns;
};

struct lane {
    struct batch batch;
    int64_t used_call; /* 1 more than the first of its latest batch */
    bool shares_memory;
};

/* A thread's way round the streams. */
struct rotation {
    struct lane *waited;           /* if it has queued nothing since */
    struct batch batch;            /* of that lane */
    int64_t wait_call, round_call; /* the latter is the first of its round */
    uint32_t wait_origin;
};

struct state {
    struct lane *lanes;         /* by stream */
    struct rotation *rotations; /* by thread */
    range_set places;           /* that copies and memsets use; the value is the lane */
};

static void claim(struct state *state, struct lane *lane, int64_t address, double bytes)
{
    state->places.count = state->places.count < MAX_RANGES ? state->places.count : 0;
    struct range range = {address, address + round_i64(bytes), lane};
    const struct range *known = address == ABSENT ? NULL : ranges_find(&state->places, address);
    if (known && known->value != lane)
        ((struct lane *)known->value)->shares_memory = true;
    bool is_own =
        known ? known->value == lane && known->end >= range.end
              : address != ABSENT && ranges_add(&state->places, range) == range.end - range.start;
    lane->shares_memory |= !is_own;
}

/* A round ends before a stream's second use, or where other code goes on. */
static void settle_wait(struct search *search, struct rotation *rotation, const struct lane *next,
                        const struct step *step)
{
    const struct lane *waited = rotation->waited;
    bool goes_on = waited && next->used_call <= rotation->round_call && !waited->shares_memory &&
                   !next->shares_memory && rotation->batch.first_origin == step->origin + 1;
    bool has_put_off = waited && waited->used_call > rotation->round_call + 1;
    if (goes_on || has_put_off) {
        struct finding *finding = finding_at(search, rotation->wait_origin, NULL);
        mark_call(search, finding, rotation->wait_call, goes_on ? PUT_OFF : ENDS_ROUND);
        if (goes_on)
            charge_call(search, finding, &(struct step){.origin = rotation->wait_origin},
                        rotation->batch.ns);
    }
    rotation->round_call = goes_on ? rotation->round_call : step->call->number;
}

static void observe_work(struct search *search, struct lane *lane, const struct step *step)
{
    struct state *state = search->state;
    struct rotation *rotation = &state->rotations[step->thread];
    struct batch *batch = &lane->batch;
    if (!batch->first_origin) {
        settle_wait(search, rotation, lane, step);
        batch->first_origin = step->origin + 1;
        lane->used_call = step->call->number + 1;
    }
    rotation->waited = NULL;
    batch->has_kernel |= step->engine == ENGINE_KERNELS;
    batch->has_results |= step->engine == ENGINE_DOWNLOADS;
    batch->ns += step->duration_ns;
    if (step->engine != ENGINE_KERNELS)
        claim(state, lane, step->call->detail->address, step->bytes);
    if (step->engine == ENGINE_UPLOADS || step->engine == ENGINE_DOWNLOADS)
        claim(state, lane, step->call->detail->source_address, step->bytes);
}

static void observe(struct search *search, const struct step *step)
{
    const struct run *run = search->run;
    struct state *state = search->state;
    if (run->streams.count < 2 || step->stream >= run->streams.count || step->has_team ||
        caller_of(search->scripts, step->origin) != CALLER_NATIVE)
        return;
    if (!state->lanes) {
        state->lanes = allocate(run->streams.count, sizeof *state->lanes);
        state->rotations = allocate(run->thread_count, sizeof *state->rotations);
    }
    struct lane *lane = &state->lanes[step->stream];
    if (step->engine != ENGINE_NONE) {
        observe_work(search, lane, step);
    } else if (step->call->operation == OP_WAIT_STREAM) {
        bool counts = lane->batch.has_kernel && lane->batch.has_results &&
                      !run->streams.items[step->stream].is_default;
        struct rotation *rotation = &state->rotations[step->thread];
        *rotation = (struct rotation){counts ? lane : NULL, lane->batch, step->call->number,
                                      rotation->round_call, step->origin};
        lane->batch = (struct batch){0};
    }
}

static void interrupt(struct search *search, const struct seam *seam)
{
    (void)seam;
    struct state *state = search->state;
    for (size_t i = 0; state->lanes && i < search->run->streams.count; i++)
        state->lanes[i].batch.has_results = false;
    for (size_t i = 0; state->rotations && i < search->run->thread_count; i++)
        state->rotations[i].waited = NULL;
}

static void conclude(struct search *search)
{
    struct state *state = search->state;
    free(state->lanes);
    free(state->rotations);
    free(state->places.items);
    FOR_EACH (finding, search->findings)
        (*finding)->bound_ns = (*finding)->calls < LEAST_WAITS ? 0 : (*finding)->bound_ns;
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    step->wait = role == PUT_OFF ? WAIT_NOTHING : WAIT_DEVICE;
    emit(repair, step);
}

static const char *describe(const struct search *search, struct finding *finding)
{
    (void)search;
    finding->evidence =
        format_string("The loop waits for each stream before it turns to the next, %s times",
                      count_text(finding->calls).text);
    finding->fix = format_string(
        "Queue the work of all the streams, and only then wait for each and use its results");
    finding->precondition =
        "no stream uses what another writes, be it results, scratch space or a library's handle";
    notes_add(&finding->arithmetic, "The streams copy to and from memory of their own. The replay "
                                    "waits once in each round of them.");
    return "wait-after-queueing";
}

const struct fault serial_streams_fault = {.id = "sync-in-loop",
                                           .tier = TIER_BASIC,
                                           .variation = CALL_VARIATION,
                                           .search_bytes = sizeof(struct state),
                                           .observe = observe,
                                           .interrupt = interrupt,
                                           .conclude = conclude,
                                           .repair = repair,
                                           .describe = describe};
