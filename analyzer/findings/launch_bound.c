/* Kernels that end sooner than the host can launch the next. The fix launches each chain of them as
 * one graph. At best they are one kernel, which the trace cannot tell. A tiny grid that is launched
 * again and again from one line is most often a launch for each item, so there the fix is one grid.
 * A script's launches are script_launches.c's. */
#include "analyzer/findings/graphs.h"
#include "analyzer/findings/merging.h"
#include "analyzer/summary/occupancy.h"

enum {
    LARGEST_GRAPH = 256,
    SLOWEST_LAUNCH_NS = 50000, /* a slower one has done something else too */
    /* Host code between two launches is the loop itself up to the first, which a graph replaces.
     * Up to the second it may be a library's dispatch, or work that has to stay. */
    LOOP_NS = 1000,
    DISPATCH_NS = 100000,
};

/* The device takes as long to pass from a copy to a kernel in a graph as outside one. */
enum { AFTER_COPY = IN_GRAPH + 1 };

/* A launch that repeats the one before, if so many of its grids would not fill the multiprocessors.
 */
enum { REPEATS = AFTER_COPY + 1, LEAST_GRIDS = 8 };

/* With this share of such launches, the others are not worth a word. */
#define MOSTLY 0.9

struct chain {
    int64_t last; /* a call */
    struct finding *finding;
    uint32_t origin;        /* of that call */
    uint32_t latest_origin; /* of any work since, or else the same */
    uint32_t stream;
    int length;          /* 0 if none is open */
    double copy_ns;      /* of the transfers that its stream has been given since the last launch */
    bool has_other_work; /* since then, of any kind */
};

/* Each thread would launch graphs of its own, whatever the others do meanwhile. */
struct thread {
    struct chain chain;
    int64_t returned_ns; /* from its latest call */
};

struct state {
    struct thread *threads;
    int64_t first_call; /* after the latest seam, which ends the chains of all threads */
    double *idle_ns;    /* by site: how much longer the host has taken than the kernels, so far */
};

/* Host code counts only as far as it is of a launch's size: more is not the launches' fault. */
static bool starves_device(struct search *search, const struct step *step, double copy_ns)
{
    struct state *state = search->state;
    uint32_t site = run_site_of(search->run, step->origin);
    if (search->run->sites.items[site].calls < LEAST_LAUNCHES)
        return false;
    if (!state->idle_ns)
        state->idle_ns = allocate(search->run->sites.count, sizeof *state->idle_ns);
    double launch_ns = min_ns(step->cost_ns, SLOWEST_LAUNCH_NS);
    state->idle_ns[site] +=
        launch_ns + min_ns(step->gap_ns, launch_ns) - step->duration_ns - copy_ns;
    return state->idle_ns[site] > 0;
}

static bool ends_chain(const struct step *step)
{
    return step->wait != WAIT_NOTHING || step->pageable ||
           step->call->operation == OP_GRAPH_LAUNCH || is_memory_management(step->call->operation);
}

/* A step's gap counts from the latest call of any thread. */
static double own_gap_ns(const struct thread *thread, const struct step *step)
{
    return step->after_thread == step->thread
               ? step->gap_ns
               : (double)(step->call->start_ns - thread->returned_ns);
}

/* The chain that the step may join. */
static struct chain *follow_thread(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    if (!state->threads)
        state->threads = allocate(search->run->thread_count, sizeof *state->threads);
    struct thread *thread = &state->threads[step->thread];
    struct chain *chain = &thread->chain;
    if (own_gap_ns(thread, step) > DISPATCH_NS || ends_chain(step) ||
        chain->length == LARGEST_GRAPH || chain->last < state->first_call)
        *chain = (struct chain){0};
    thread->returned_ns = call_end_ns(step->call);
    return chain;
}

/* One grid for many of these gains even where the host keeps up with them. */
static bool is_item(const struct search *search, const struct step *step)
{
    const struct shape *shape = run_shape(search->run, step->work);
    const struct device *device = &search->run->devices.items[shape->device];
    return !device->is_opencl && shape->blocks > 0 &&
           LEAST_GRIDS * shape->blocks <= device->multiprocessors &&
           step->duration_ns < SHORTEST_JUDGED_KERNEL_NS &&
           site_of(search->run, step->origin)->calls >= LEAST_LAUNCHES;
}

static unsigned role_of(const struct search *search, const struct chain *chain,
                        const struct step *step)
{
    if (chain->copy_ns > 0)
        return AFTER_COPY;
    return step->origin == chain->origin && !chain->has_other_work && is_item(search, step)
               ? REPEATS
               : IN_GRAPH;
}

static void observe(struct search *search, const struct step *step)
{
    struct chain *chain = follow_thread(search, step);
    if (caller_of(search->scripts, step->origin) != CALLER_NATIVE || !step->work)
        return;
    if (chain->length && step->stream == chain->stream &&
        (step->engine == ENGINE_UPLOADS || step->engine == ENGINE_DOWNLOADS))
        chain->copy_ns += step->duration_ns;
    bool is_launch = step->call->operation == OP_LAUNCH;
    bool joins =
        is_launch &&
        (starves_device(search, step, chain->copy_ns) ||
         ((!chain->length || chain->latest_origin == step->origin) && is_item(search, step)));
    if (!joins) {
        chain->has_other_work = true;
        chain->latest_origin = step->origin;
        chain->copy_ns = is_launch ? 0 : chain->copy_ns;
        return;
    }
    struct finding *finding = finding_at(search, step->origin, chain->finding);
    struct graph_facts *facts = finding->facts;
    if (chain->length) {
        join_findings(finding, chain->finding);
        if (chain->length == 1) {
            mark_call(search, finding, chain->last, OPENS_GRAPH);
            name_call(search, chain->finding, chain->origin);
        }
        unsigned role = role_of(search, chain, step);
        mark_call(search, finding, step->call->number, role);
        facts->repeats += role == REPEATS;
        charge_call(search, finding, step,
                    step->cost_ns + step->gap_ns + (role == REPEATS ? step->duration_ns : 0));
        facts->graphs += chain->length == 1;
        facts->kernel_ns += step->duration_ns;
        facts->launch_ns += step->cost_ns;
        facts->longest = (int)max_i64(facts->longest, chain->length + 1);
    }
    *chain = (struct chain){step->call->number, finding,      step->origin,
                            step->origin,       step->stream, .length = chain->length + 1};
}

static void interrupt(struct search *search, const struct seam *seam)
{
    ((struct state *)search->state)->first_call = seam->next_call;
}

static void conclude(struct search *search)
{
    struct state *state = search->state;
    free(state->threads);
    free(state->idle_ns);
}

/* The part of the device that a kernel fills. */
static double device_share(const struct run *run, const struct step *step)
{
    const struct shape *shape = run_shape(run, step->work);
    double waves = launch_waves(&run->devices.items[shape->device], shape);
    return waves > 0 ? fmin(waves, 1) : 1;
}

static bool is_one_grid(const struct finding *finding)
{
    return ((const struct graph_facts *)finding->facts)->repeats > finding->calls / 2;
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    bool merged = optimism_of(repair) >=
                  (role == REPEATS && is_one_grid(repair->finding) ? TYPICAL : OPTIMISTIC);
    role = role == REPEATS ? IN_GRAPH : role;
    if (role != OPENS_GRAPH) {
        step->gap_ns -= fmin(step->gap_ns, optimism_of(repair) == OPTIMISTIC
                                               ? DISPATCH_NS
                                               : LOOP_NS + (merged ? step->cost_ns : 0));
        step->cost_ns = 0;
    }
    double work_ns = fmax(step->duration_ns - EMPTY_KERNEL_NS, 0);
    make_node(repair, step);
    if (merged && role == IN_GRAPH)
        step->duration_ns = work_ns * device_share(repair->run, step);
    step->hold_ns = fmin(step->hold_ns, step->duration_ns);
    step->busy_delay_ns = role == IN_GRAPH ? 0 : step->busy_delay_ns;
    emit(repair, step);
}

static const char *describe_one_grid(const struct search *search, struct finding *finding)
{
    const struct graph_facts *facts = finding->facts;
    bool is_library =
        stack_is_in_math_library(search->run, &search->run->origins.items[finding->origin]);
    bool has_others = facts->repeats < MOSTLY * finding->calls;
    finding->fix = format_string(
        "%s for all the items%s", is_library ? "Make one batched call" : "Launch one grid",
        has_others ? ", and launch the other kernels as a CUDA graph" : "");
    finding->precondition = "they do not depend on each other; if they do, a CUDA graph of a "
                            "sequence that repeats gains the low end";
    notes_add(&finding->arithmetic, "%s launches become %s, each of up to %d times the blocks.",
              count_text(finding->calls + facts->graphs).text, count_text(facts->graphs).text,
              facts->longest);
    return is_library ? "one-batch" : "one-grid";
}

static const char *describe(const struct search *search, struct finding *finding)
{
    const struct graph_facts *facts = finding->facts;
    double launches = finding->calls + facts->graphs;
    struct label each = duration_text(facts->kernel_ns / finding->calls);
    finding->evidence =
        is_one_grid(finding) && facts->kernel_ns > facts->launch_ns
            ? format_string("%s kernels of %s each are launched one by one, in grids that leave "
                            "the GPU almost empty",
                            count_text(launches).text, each.text)
            : format_string("%s kernels run for %s each, but take %s each to launch",
                            count_text(launches).text, each.text,
                            duration_text(facts->launch_ns / finding->calls).text);
    if (is_one_grid(finding))
        return describe_one_grid(search, finding);
    finding->fix = format_string("Merge them into one kernel, or launch them as a %s",
                                 is_opencl(search) ? "command buffer" : "CUDA graph");
    finding->precondition = "the sequence repeats with the same arguments";
    notes_add(&finding->arithmetic,
              "%s launches become %s launches of a graph of up to %d kernels, which is built once.",
              count_text(launches).text, count_text(facts->graphs).text, facts->longest);
    notes_add(&finding->arithmetic, "The high end of the range is for merged kernels, with no "
                                    "host code left between the launches.");
    return "graph";
}

const struct fault launch_bound_fault = {.id = "launch-bound",
                                         .tier = TIER_ADVANCED,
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
