/* A loop that goes round several streams with the same code, but waits for each before it turns to
 * the next. The fix waits for a stream only before its next use. Each stream must bring back
 * results of its own, since that is all that a trace shows of their being independent. */
#include "analyzer/findings/repair.h"

enum { PUT_OFF = 1, WAITS_FIRST };
enum { LEAST_WAITS = 8 };

struct lane {
    struct batch {
        uint32_t first_origin; /* 1 more; 0 if nothing was queued since the wait */
        bool has_kernel, has_results;
        double ns;
    } batch;
    struct {
        int64_t call;
        uint32_t origin;
        bool is_set; /* and the same code has gone on with another stream */
        double ns;
    } wait;
    bool shares_memory;
};

struct state {
    struct lane *lanes; /* by stream */
    struct rotation {
        struct lane *waited; /* if that was the thread's latest call */
        struct batch batch;  /* of that lane */
    } * rotations;           /* by thread */
    range_set places;        /* of copies, on the host and the device; the value is the lane */
};

static void claim(struct state *state, struct lane *lane, int64_t address, double bytes)
{
    struct range range = {address, address + round_i64(bytes), lane};
    const struct range *known = address == ABSENT ? NULL : ranges_find(&state->places, address);
    if (known && known->value != lane)
        ((struct lane *)known->value)->shares_memory = true;
    bool is_own = known ? known->value == lane && known->end >= range.end
                        : address != ABSENT && state->places.count < MAX_RANGES &&
                              ranges_add(&state->places, range) == range.end - range.start;
    lane->shares_memory |= !is_own;
}

static void observe_work(struct search *search, struct lane *lane, const struct step *step)
{
    struct state *state = search->state;
    struct rotation *rotation = &state->rotations[step->thread];
    if (rotation->waited)
        rotation->waited->wait.is_set =
            rotation->waited != lane && rotation->batch.first_origin == step->origin + 1;
    rotation->waited = NULL;
    if (lane->wait.is_set && !lane->shares_memory) {
        struct finding *finding = finding_at(search, lane->wait.origin, NULL);
        mark_call(search, finding, lane->wait.call, PUT_OFF);
        mark_call(search, finding, step->call->number, WAITS_FIRST);
        charge_call(search, finding, &(struct step){.origin = lane->wait.origin}, lane->wait.ns);
    }
    lane->wait.is_set = false;
    struct batch *batch = &lane->batch;
    batch->first_origin = batch->first_origin ? batch->first_origin : step->origin + 1;
    batch->has_kernel |= step->engine == ENGINE_KERNELS;
    batch->has_results |= step->engine == ENGINE_DOWNLOADS;
    batch->ns += step->duration_ns;
    if (step->engine == ENGINE_UPLOADS || step->engine == ENGINE_DOWNLOADS) {
        claim(state, lane, host_address(step), step->bytes);
        claim(state, lane, device_address(step), step->bytes);
    }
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
        state->rotations[step->thread] = (struct rotation){counts ? lane : NULL, lane->batch};
        lane->wait =
            (__typeof__(lane->wait)){step->call->number, step->origin, .ns = lane->batch.ns};
        lane->batch = (struct batch){0};
    }
}

static void interrupt(struct search *search, const struct seam *seam)
{
    (void)seam;
    struct state *state = search->state;
    for (size_t i = 0; state->lanes && i < search->run->streams.count; i++)
        state->lanes[i].wait.is_set = state->lanes[i].batch.has_results = false;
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
    if (role == PUT_OFF) {
        step->wait = WAIT_NOTHING;
    } else {
        struct step wait = leading_step(step);
        wait.wait = WAIT_STREAM;
        emit(repair, &wait);
    }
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
    finding->precondition = "no stream's work needs another's results";
    notes_add(&finding->arithmetic,
              "The streams copy to and from memory of their own. The replay puts off each wait "
              "until its stream is used again.");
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
