/* A script's loop in which Python and the framework take longer to queue the work than the GPU
 * takes to do it. A graph replaces that dispatch as well as the launches. Which way to a graph is
 * open depends on the code around them, but one serves the whole loop, so that is one finding. */
#include "analyzer/findings/graphs.h"
#include "analyzer/findings/merging.h"

enum { BETWEEN_LAUNCHES = IN_GRAPH + 1 };

/* What made a launch, and so the remedy. */
enum launcher {
    EAGER = 1,
    COMPILED,
    GRAPHED,   /* by torch.compile, which leaves the rest of the step */
    GENERATES, /* within the loop of transformers' generate() */
    TRAINER,   /* a model's, within a library's loop, which the user cannot capture */
    JAX_OPERATION,
    JAX_FUNCTION,
    LAUNCHER_COUNT,
    STAYS = LAUNCHER_COUNT
};

enum {
    LARGEST_GRAPH = 1024,
    /* The time between two launches is dispatch up to the first, and as a rule up to the second. */
    DISPATCH_NS = 100000,
    LONGEST_DISPATCH_NS = 1000000,
};

#define LEAST_EARLIER_SHARE 0.03

/* One for all threads, since autograd's takes turns with the script's. */
struct chain {
    struct finding *finding;
    int64_t first_call;
    uint32_t first_origin;
    int length; /* 0 if none is open */
};

struct state {
    struct chain chain;
    bool is_in_jax_call; /* XLA has launched, and not yet asked to be told of the end */
    bool has_graphs;     /* of torch.compile's, which go into one graph with the eager launches */
    uint8_t *launchers;  /* by origin */
    struct finding *findings[2][LAUNCHER_COUNT]; /* by whether the main loop has such calls */
};

static bool passes(const struct run *run, const struct origin *origin, const char *pattern,
                   const char *other_pattern)
{
    return stack_passes_through(run, origin, (const char *const[]){pattern, other_pattern, NULL});
}

static enum launcher find_launcher(const struct search *search, const struct step *step)
{
    const struct run *run = search->run;
    const struct origin *origin = &run->origins.items[step->call->origin];
    bool is_graph = step->call->operation == OP_GRAPH_LAUNCH;
    if (is_of_xla(search, step->origin))
        return passes(run, origin, "*/jax/_src/numpy/*", "*/jax/_src/dispatch.py") ? JAX_OPERATION
                                                                                   : JAX_FUNCTION;
    if (passes(run, origin, "*/torch/_inductor/*", "*/torchinductor_*"))
        return is_graph ? GRAPHED : COMPILED;
    if (is_graph)
        return STAYS;
    if (passes(run, origin, "*/transformers/generation/*", NULL))
        return GENERATES;
    if (!passes(run, origin, "*lightning*/trainer/trainer.py", "*/transformers/trainer.py"))
        return EAGER;
    return passes(run, origin, "*/torch/nn/modules/module.py", "*/torch/autograd/*") ? TRAINER
                                                                                     : STAYS;
}

static enum launcher launcher_of(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    if (!state->launchers)
        state->launchers = allocate(search->run->origins.count, sizeof *state->launchers);
    uint8_t *launcher = &state->launchers[step->origin];
    return *launcher = *launcher ? *launcher : find_launcher(search, step);
}

/* Code that has run for the last time before the main loop is no part of that loop's fix. */
static struct finding *finding_of(struct search *search, const struct step *step,
                                  enum launcher launcher)
{
    const struct run *run = search->run;
    bool is_in_loop =
        run->census.origins.items[step->call->origin].last_call >= run->loop.first_call;
    struct state *state = search->state;
    state->has_graphs |= launcher == GRAPHED;
    launcher = launcher == GRAPHED ? EAGER : launcher;
    struct finding **finding = &state->findings[is_in_loop][launcher];
    if (!*finding) {
        *finding = add_finding(search, step->origin);
        (*finding)->remedy = (int)launcher;
    }
    return *finding;
}

/* JAX uploads each of Python's numbers that an operation uses. Under jax.jit they are constants. */
static bool uploads_constant(const struct search *search, const struct step *step)
{
    return is_of_xla(search, step->origin) && step->engine == ENGINE_UPLOADS &&
           step->bytes <= sizeof(double);
}

/* The time before any other upload is that of getting the input. */
static bool ends_chain(const struct search *search, const struct step *step)
{
    return step->gap_ns > LONGEST_DISPATCH_NS || step->wait != WAIT_NOTHING ||
           (step->engine == ENGINE_UPLOADS && !uploads_constant(search, step)) ||
           step->engine == ENGINE_DOWNLOADS || is_memory_management(step->call->operation);
}

static void join_chain(struct search *search, struct chain *chain, const struct step *step)
{
    struct finding *finding = chain->finding;
    struct graph_facts *facts = finding->facts;
    if (chain->length++ == 1) {
        mark_call(search, finding, chain->first_call, OPENS_GRAPH);
        name_call(search, finding, chain->first_origin);
        facts->graphs++;
    }
    mark_call(search, finding, step->call->number, IN_GRAPH);
    charge_call(search, finding, step, step->cost_ns + step->gap_ns);
    for (size_t i = 0; i < step->call->work_count; i++)
        facts->kernel_ns += (double)max_i64(step->call->work[i]->duration_ns, 0);
    facts->launch_ns += step->cost_ns + step->gap_ns;
    facts->longest = (int)max_i64(facts->longest, chain->length);
}

/* A function under jax.jit is still called once in each turn. */
static bool starts_anew(const struct chain *chain, const struct finding *finding,
                        const struct step *step)
{
    return !chain->length || chain->finding != finding || chain->length == LARGEST_GRAPH ||
           (finding->remedy == JAX_OPERATION && chain->first_origin == step->origin);
}

/* The launches within one call of a jitted function are XLA's own, and no fix of the script's
 * removes them. */
static bool continues_jax_call(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    bool was_in_call = state->is_in_jax_call;
    if (!is_of_xla(search, step->origin))
        return false;
    bool is_launch = step->engine == ENGINE_KERNELS || step->engine == ENGINE_OTHER;
    state->is_in_jax_call = is_launch || (was_in_call && step->signal != SIGNAL_RECORD_EVENT);
    return is_launch && was_in_call;
}

static void observe(struct search *search, const struct step *step)
{
    struct chain *chain = &((struct state *)search->state)->chain;
    if (caller_of(search->scripts, step->origin) == CALLER_NATIVE ||
        continues_jax_call(search, step))
        return;
    if (ends_chain(search, step))
        chain->length = 0;
    bool is_dispatch = step->signal != SIGNAL_NOTHING || uploads_constant(search, step) ||
                       (is_of_xla(search, step->origin) && step->call->operation == OP_OTHER);
    if (chain->length && is_dispatch)
        mark_call(search, chain->finding, step->call->number, BETWEEN_LAUNCHES);
    if (step->wait != WAIT_NOTHING ||
        (step->engine != ENGINE_KERNELS && step->engine != ENGINE_OTHER) ||
        site_of(search->run, step->call->origin)->calls < LEAST_LAUNCHES)
        return;
    enum launcher launcher = launcher_of(search, step);
    if (launcher == STAYS) {
        chain->length = 0;
        return;
    }
    struct finding *finding = finding_of(search, step, launcher);
    if (starts_anew(chain, finding, step))
        *chain = (struct chain){finding, step->call->number, step->origin, 1};
    else
        join_chain(search, chain, step);
}

static void interrupt(struct search *search, const struct seam *seam)
{
    (void)seam;
    ((struct state *)search->state)->chain.length = 0;
}

/* A remedy that takes the whole step serves the other launches too. One that takes the model leaves
 * them as they are. */
static void settle_loop(struct finding *const *findings, bool has_graphs)
{
    struct finding *largest = NULL;
    for (enum launcher launcher = EAGER; launcher < LAUNCHER_COUNT; launcher++) {
        if (findings[launcher] && (!largest || findings[launcher]->bound_ns > largest->bound_ns))
            largest = findings[launcher];
    }
    if (!largest)
        return;
    int remedy = largest->remedy == EAGER && has_graphs ? GRAPHED : largest->remedy;
    for (enum launcher launcher = EAGER; launcher < LAUNCHER_COUNT; launcher++) {
        struct finding *finding = findings[launcher];
        if (finding && finding != largest && (remedy == COMPILED || remedy == TRAINER))
            finding->bound_ns = 0;
        else if (finding && finding->bound_ns > 0)
            join_findings(largest, finding);
        if (finding)
            finding->remedy = remedy;
    }
}

static void conclude(struct search *search)
{
    struct state *state = search->state;
    free(state->launchers);
    settle_loop(state->findings[false], false);
    settle_loop(state->findings[true], state->has_graphs);
    for (enum launcher launcher = EAGER; launcher < LAUNCHER_COUNT; launcher++) {
        /* Set-up that is too small to advise is not to be merged into the loop's finding. */
        struct finding *before = state->findings[false][launcher];
        if (before && before->bound_ns < LEAST_EARLIER_SHARE * search->report->unrecorded_ns)
            before->bound_ns = 0;
    }
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    if (role != OPENS_GRAPH) {
        double replaced_ns = optimism_of(repair) == PESSIMISTIC ? DISPATCH_NS : LONGEST_DISPATCH_NS;
        step->gap_ns -= fmin(step->gap_ns, replaced_ns);
        step->cost_ns = step->busy_delay_ns = 0;
    }
    if (role != BETWEEN_LAUNCHES)
        make_node(repair, step);
    emit(repair, step);
}

#define SAME_STEPS "each step has the same shapes and branches"
#define ENOUGH_STEPS "the job is long enough to pay for compiling, which is not included"

static const struct {
    const char *fix, *precondition, *sketch;
} advice[] = {
    [EAGER] = {"Capture a step once as a CUDA graph, and replay that", SAME_STEPS, "graph"},
    [COMPILED] = {"Compile with mode=\"reduce-overhead\", which uses CUDA graphs", SAME_STEPS,
                  "reduce-overhead"},
    [GRAPHED] = {"Only the model is in CUDA graphs: capture the whole step as one", SAME_STEPS,
                 "one-graph"},
    [GENERATES] = {"Replay each token's step as a CUDA graph, which takes a static cache",
                   ENOUGH_STEPS, "static-cache"},
    [TRAINER] = {"Compile the model with mode=\"reduce-overhead\", which uses CUDA graphs",
                 SAME_STEPS ", and " ENOUGH_STEPS, "compile"},
    [JAX_OPERATION] = {"Put the loop's body under jax.jit", SAME_STEPS, "jit"},
    [JAX_FUNCTION] = {"Run many steps in one call, with jax.lax.scan", SAME_STEPS, "scan"}};

static const char *describe(const struct search *search, struct finding *finding)
{
    (void)search;
    const struct graph_facts *facts = finding->facts;
    double launches = finding->calls + facts->graphs;
    finding->evidence = format_string(
        facts->kernel_ns < facts->launch_ns
            ? "Python takes %s to queue each of %s launches, which run for only %s"
            : "Python takes %s to queue each of %s launches. They run for %s on average, but the "
              "GPU runs dry among the short ones",
        duration_text(facts->launch_ns / finding->calls).text, count_text(launches).text,
        duration_text(facts->kernel_ns / finding->calls).text);
    finding->fix = format_string("%s", advice[finding->remedy].fix);
    finding->precondition = advice[finding->remedy].precondition;
    notes_add(&finding->arithmetic,
              "%s launches become %s, each of up to %d. The host's time between two of them goes "
              "too, where that is under %s; for the low end of the range, only %s of it.",
              count_text(launches).text, count_text(facts->graphs).text, facts->longest,
              duration_text(LONGEST_DISPATCH_NS).text, duration_text(DISPATCH_NS).text);
    return advice[finding->remedy].sketch;
}

const struct fault script_launches_fault = {.id = "launch-bound",
                                            .tier = TIER_ADVANCED,
                                            .is_of_scripts = true,
                                            .variation = CALL_VARIATION,
                                            .search_bytes = sizeof(struct state),
                                            .facts_bytes = sizeof(struct graph_facts),
                                            .repair_bytes = sizeof(int),
                                            .observe = observe,
                                            .interrupt = interrupt,
                                            .conclude = conclude,
                                            .merge = merge_graphs,
                                            .repair = repair,
                                            .describe = describe};
