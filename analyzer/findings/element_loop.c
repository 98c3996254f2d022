/* A script that goes through an array one element or row at a time: a few kernels of one block, a
 * read of their result, and so on, many times between two pieces of real work. The fix does that on
 * the whole array, which leaves one such round. */
#include "analyzer/findings/repair.h"

enum { REPEATS = 1 };

enum {
    MOST_CALLS = 16,     /* in a round */
    LEAST_ROUNDS = 8,    /* in a stretch, on average */
    LEAST_STRETCHES = 3, /* with fewer, the rounds may be the iterations of a small problem */
    LARGEST_BLOCKS = 2,
};

struct state {
    struct held {
        int64_t number;
        uint32_t origin;
        double ns;
    } calls[MOST_CALLS]; /* since the latest read */
    size_t count;
    bool has_launch;
    uint32_t read; /* 1 more than the origin of that read; 0 if other work has come since */
    struct finding *finding; /* of the stretch, from its second round on */
    int64_t rounds;
};

struct facts {
    double rounds, stretches, longest;
};

static void end_stretch(struct state *state)
{
    *state = (struct state){0};
}

static void mark_round(struct search *search, const struct step *read)
{
    struct state *state = search->state;
    struct finding *finding = finding_at(search, read->origin, NULL);
    struct facts *facts = finding->facts;
    facts->stretches += !state->finding;
    facts->rounds++;
    facts->longest = fmax(facts->longest, (double)++state->rounds);
    state->finding = finding;
    for (const struct held *call = state->calls; call < state->calls + state->count; call++) {
        mark_call(search, finding, call->number, REPEATS);
        charge_call(search, finding, &(struct step){.origin = call->origin}, call->ns);
    }
}

static bool is_elementary(const struct run *run, const struct step *step)
{
    if (step->engine == ENGINE_KERNELS)
        return step->call->operation == OP_LAUNCH &&
               run_shape(run, step->work)->blocks <= LARGEST_BLOCKS;
    return step->engine == ENGINE_NONE
               ? is_wait(step->call->operation)
               : step->engine != ENGINE_UPLOADS && step->bytes <= SCALAR_BYTES;
}

static void observe(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    if (caller_of(search->scripts, step->origin) != CALLER_SCRIPT)
        return;
    if (state->count == MOST_CALLS || !is_elementary(search->run, step)) {
        end_stretch(state);
        return;
    }
    state->calls[state->count++] =
        (struct held){step->call->number, step->origin, own_ns(step) + step->gap_ns};
    state->has_launch |= step->engine == ENGINE_KERNELS;
    if (step->engine != ENGINE_DOWNLOADS || (state->read && state->read != step->origin + 1))
        return;
    if (state->read && state->has_launch)
        mark_round(search, step);
    state->read = step->origin + 1;
    state->count = state->has_launch = 0;
}

static void interrupt(struct search *search, const struct seam *seam)
{
    (void)seam;
    end_stretch(search->state);
}

/* A loop that runs until a value says so is of another length each time. */
static void conclude(struct search *search)
{
    const double even_share = 0.8;
    FOR_EACH (finding, search->findings) {
        const struct facts *facts = (*finding)->facts;
        (*finding)->may_lose = true;
        if (facts->stretches < LEAST_STRETCHES ||
            facts->rounds < facts->stretches * fmax(LEAST_ROUNDS, even_share * facts->longest))
            (*finding)->bound_ns = 0;
    }
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    spare_dispatch(repair, step);
    drop_call(step);
    emit(repair, step);
}

static const char *describe(const struct search *search, struct finding *finding)
{
    (void)search;
    const struct facts *facts = finding->facts;
    finding->evidence = format_string(
        "A Python loop launches tiny kernels and reads their result, %s times in a row",
        count_text(facts->rounds / facts->stretches + 1).text);
    finding->fix = format_string("Work on the whole array, and read the result once");
    finding->precondition = "no element needs the result of the one before";
    notes_add(&finding->arithmetic,
              "In each of %s such loops, one iteration stays. The other %s go, with Python's time "
              "to make their calls.",
              count_text(facts->stretches).text, count_text(facts->rounds).text);
    return "whole-array";
}

const struct fault element_loop_fault = {.id = "sync-in-loop",
                                         .tier = TIER_INTERMEDIATE,
                                         .is_tried_first = true,
                                         .is_of_scripts = true,
                                         .variation = CALL_VARIATION,
                                         .search_bytes = sizeof(struct state),
                                         .facts_bytes = sizeof(struct facts),
                                         .observe = observe,
                                         .interrupt = interrupt,
                                         .conclude = conclude,
                                         .repair = repair,
                                         .describe = describe};
