/* Kernels that end sooner than the host can launch the next. The fix launches each chain of them as
 * one graph. At best they are one kernel, which the trace cannot tell. In a script, a graph also
 * replaces the framework's dispatch, which takes far longer than the launches. */
#include "analyzer/findings/repair.h"

#include "analyzer/findings/merging.h"
#include "analyzer/run/stack.h"
#include "analyzer/summary/occupancy.h"

enum { OPENS_GRAPH = 1, IN_GRAPH };

/* What made a launch. Each has its own remedy. */
enum launcher { UNKNOWN, NATIVE, SCRIPT, COMPILED_SCRIPT };

enum {
    LEAST_LAUNCHES = 32,
    LARGEST_GRAPH = 256,
    SLOWEST_LAUNCH_NS = 50000, /* a slower one has done something else too */
    /* Host code between two launches is the loop itself up to the first, which a graph replaces.
     * Up to the second it may be a framework's dispatch, or work that has to stay. In a script it
     * is dispatch up to the second, and as a rule up to the third. */
    LOOP_NS = 1000,
    DISPATCH_NS = 100000,
    SCRIPT_DISPATCH_NS = 1000000,
    /* What the profiler measures for a kernel that does nothing. */
    EMPTY_KERNEL_NS = 800,
};

struct chain {
    int64_t last; /* a call */
    struct finding *finding;
    uint32_t origin; /* of that call */
    int length;      /* 0 if none is open */
};

/* Each thread would launch graphs of its own, whatever the others do meanwhile. */
struct thread {
    struct chain chain;
    int64_t returned_ns; /* from its latest call */
};

struct state {
    struct thread *threads;
    struct chain of_script; /* one for all threads, since autograd's takes turns with the script */
    struct finding *findings[COMPILED_SCRIPT + 1];
    uint8_t *launchers; /* by origin */
    int64_t first_call; /* after the latest seam, which ends the chains of all threads */
    double *idle_ns;    /* by site: how much longer the host has taken than the kernels, so far */
};

struct facts {
    double graphs, kernel_ns, launch_ns;
    int longest;
};

struct progress {
    int instantiated;
};

/* Host code counts only as far as it is of a launch's size: more is not the launches' fault. */
static bool starves_device(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    uint32_t site = run_site_of(search->run, step->origin);
    if (search->run->sites.items[site].calls < LEAST_LAUNCHES)
        return false;
    if (!state->idle_ns)
        state->idle_ns = allocate(search->run->sites.count, sizeof *state->idle_ns);
    double launch_ns = min_ns(step->cost_ns, SLOWEST_LAUNCH_NS);
    state->idle_ns[site] += launch_ns + min_ns(step->gap_ns, launch_ns) - step->duration_ns;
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

static enum launcher launcher_of(struct search *search, uint32_t index)
{
    static const char *const compiled[] = {"*/torch/_inductor/*", "*/torchinductor_*", NULL};
    struct state *state = search->state;
    const struct run *run = search->run;
    const struct origin *origin = &run->origins.items[index];
    if (!state->launchers[index])
        state->launchers[index] = is_opencl(search) || !stack_is_in_python(run, origin) ? NATIVE
                                  : stack_passes_through(run, origin, compiled) ? COMPILED_SCRIPT
                                                                                : SCRIPT;
    return state->launchers[index];
}

/* The chain that the step may join. */
static struct chain *follow_thread(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    if (!state->threads) {
        state->threads = allocate(search->run->thread_count, sizeof *state->threads);
        state->launchers = allocate(search->run->origins.count, sizeof *state->launchers);
    }
    struct thread *thread = &state->threads[step->thread];
    bool is_native = launcher_of(search, step->origin) == NATIVE;
    struct chain *chain = is_native ? &thread->chain : &state->of_script;
    /* The time before a script's upload is that of getting its input. */
    bool ends = is_native ? own_gap_ns(thread, step) > DISPATCH_NS
                          : step->gap_ns > SCRIPT_DISPATCH_NS || step->engine == ENGINE_UPLOADS;
    if (ends || ends_chain(step) || chain->length == LARGEST_GRAPH ||
        chain->last < state->first_call)
        *chain = (struct chain){0};
    thread->returned_ns = call_end_ns(step->call);
    return chain;
}

/* A script's graph takes all that its loop queues, since each has its dispatch. */
static bool goes_in_graph(struct search *search, const struct step *step, enum launcher launcher)
{
    if (launcher == NATIVE)
        return step->call->operation == OP_LAUNCH && step->work && starves_device(search, step);
    return step->call->operation != OP_GRAPH_LAUNCH && step->wait == WAIT_NOTHING &&
           (step->engine == ENGINE_KERNELS || step->engine == ENGINE_OTHER) &&
           site_of(search->run, step->origin)->calls >= LEAST_LAUNCHES;
}

/* One graph, or one setting, serves a script's whole loop. */
static struct finding *script_finding(struct search *search, uint32_t origin,
                                      enum launcher launcher)
{
    struct finding **finding = &((struct state *)search->state)->findings[launcher];
    return *finding = *finding ? *finding : add_finding(search, origin);
}

static void observe(struct search *search, const struct step *step)
{
    struct chain *chain = follow_thread(search, step);
    enum launcher launcher = launcher_of(search, step->origin);
    if (!goes_in_graph(search, step, launcher))
        return;
    if (chain->length && chain->finding->remedy != (int)launcher)
        *chain = (struct chain){0};
    struct finding *finding = launcher == NATIVE ? finding_at(search, step->origin, chain->finding)
                                                 : script_finding(search, step->origin, launcher);
    finding->remedy = (int)launcher;
    struct facts *facts = finding->facts;
    if (chain->length) {
        join_findings(finding, chain->finding);
        if (chain->length == 1) {
            mark_call(search, finding, chain->last, OPENS_GRAPH);
            search->charges[chain->origin].finding = chain->finding;
        }
        mark_call(search, finding, step->call->number, IN_GRAPH);
        charge_call(search, finding, step, step->cost_ns + step->gap_ns);
        facts->graphs += chain->length == 1;
        facts->kernel_ns += step->duration_ns;
        facts->launch_ns += step->cost_ns + (launcher == NATIVE ? 0 : step->gap_ns);
        facts->longest = (int)max_i64(facts->longest, chain->length + 1);
    }
    *chain = (struct chain){step->call->number, finding, step->origin, chain->length + 1};
}

static void interrupt(struct search *search, const struct seam *seam)
{
    ((struct state *)search->state)->first_call = seam->next_call;
}

static void conclude(struct search *search)
{
    struct state *state = search->state;
    free(state->threads);
    free(state->launchers);
    free(state->idle_ns);
}

static void merge(void *whole_facts, const void *other_facts)
{
    struct facts *facts = whole_facts;
    const struct facts *other = other_facts;
    facts->graphs += other->graphs;
    facts->kernel_ns += other->kernel_ns;
    facts->launch_ns += other->launch_ns;
    facts->longest = (int)max_i64(facts->longest, other->longest);
}

/* The part of the device that a kernel fills. */
static double device_share(const struct run *run, const struct step *step)
{
    const struct shape *shape = run_shape(run, step->work);
    double waves = launch_waves(&run->devices.items[shape->device], shape);
    return waves > 0 ? fmin(waves, 1) : 1;
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    const struct facts *facts = repair->finding->facts;
    struct progress *progress = repair->state;
    enum optimism optimism = optimism_of(repair);
    bool merged = optimism == OPTIMISTIC;
    double replaced_ns = repair->finding->remedy == NATIVE ? (merged ? DISPATCH_NS : LOOP_NS)
                         : optimism == PESSIMISTIC         ? DISPATCH_NS
                                                           : SCRIPT_DISPATCH_NS;
    if (role == IN_GRAPH) {
        step->cost_ns = 0;
        step->gap_ns -= fmin(step->gap_ns, replaced_ns);
    }
    if (progress->instantiated < facts->longest) {
        progress->instantiated++;
        step->cost_ns += pay_ns(repair, PRICE_INSTANTIATE_NODE, 1);
    }
    double work_ns = fmax(step->duration_ns - EMPTY_KERNEL_NS, 0);
    step->duration_ns = merged && role == IN_GRAPH ? work_ns * device_share(repair->run, step)
                                                   : work_ns + pay_ns(repair, PRICE_GRAPH_NODE, 1);
    step->hold_ns = fmin(step->hold_ns, step->duration_ns);
    step->busy_delay_ns = role == IN_GRAPH ? 0 : step->busy_delay_ns;
    emit(repair, step);
}

static const char *describe(const struct search *search, struct finding *finding)
{
    const struct facts *facts = finding->facts;
    double launches = finding->calls + facts->graphs;
    finding->evidence =
        format_string("%s kernels of %s take %s to launch", count_text(launches).text,
                      duration_text(facts->kernel_ns / finding->calls).text,
                      duration_text(facts->launch_ns / finding->calls).text);
    if (finding->remedy == NATIVE)
        finding->fix = format_string("Merge them into one kernel, or launch them as a %s",
                                     is_opencl(search) ? "command buffer" : "CUDA graph");
    else if (finding->remedy == SCRIPT)
        finding->fix = format_string("Capture them once as a CUDA graph, and replay that");
    else
        finding->fix =
            format_string("Compile with mode=\"reduce-overhead\", which uses CUDA graphs");
    finding->precondition = finding->remedy == NATIVE
                                ? "the sequence repeats with the same arguments"
                                : "each turn has the same shapes and branches";
    notes_add(&finding->arithmetic,
              "%s launches become %s launches of a graph of up to %d kernels, which is built once.",
              count_text(launches).text, count_text(facts->graphs).text, facts->longest);
    notes_add(&finding->arithmetic, "The high end of the range is for merged kernels, with no "
                                    "host code left between the launches.");
    return finding->remedy == COMPILED_SCRIPT ? "reduce-overhead" : "graph";
}

const struct fault launch_bound_fault = {.id = "launch-bound",
                                         .tier = TIER_ADVANCED,
                                         .variation = CALL_VARIATION,
                                         .search_bytes = sizeof(struct state),
                                         .facts_bytes = sizeof(struct facts),
                                         .repair_bytes = sizeof(struct progress),
                                         .observe = observe,
                                         .interrupt = interrupt,
                                         .conclude = conclude,
                                         .merge = merge,
                                         .repair = repair,
                                         .describe = describe};
