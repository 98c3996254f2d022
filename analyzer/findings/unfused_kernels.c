/* Elementwise kernels in a row, each of which writes to memory what the next reads back. The fix
 * makes one kernel of each chain. The trace does not show which arrays a kernel uses, so the range
 * runs from a chain that keeps taking in new arrays to one that passes a single one along. */
#include "analyzer/findings/repair.h"

#include <string.h>

#include "analyzer/findings/merging.h"
#include "analyzer/run/kernel_kinds.h"
#include "analyzer/summary/occupancy.h"

/* Who made a kernel. Each has its own remedy, but for a reduction, which only joins TORCH's chains.
 */
enum maker { UNKNOWN, NOT_FUSIBLE, OWN, TORCH, TORCH_OPTIMIZER, CUPY, JAX, TORCH_REDUCTION };

enum {
    SHORTEST_NS = 8000, /* a shorter kernel's time is mostly its launch */
    FEWEST_KERNELS = 3,
    MOST_REPEATS = 6, /* of one launch in a formula, as in a + b + c; more are a loop */
    MOST_TERMS = 64,
    MOST_KERNELS = 4096,
    /* A kernel that takes no longer than moving this for each thread does little else. It is three
     * doubles, at three quarters of the memory's rate. */
    MOST_THREAD_BYTES = 32,
    WHOLE = UINT16_MAX, /* the unit of the two shares in a mark's operand */
};

enum { OPENS_CHAIN = 1, IN_CHAIN };

/* A *pass* reads one array and writes one, and is what a chain's shorter kernels take. A fused
 * chain still makes one. Of the others it keeps a share, for results that are needed later. What
 * the longer kernels take beyond a pass is for further operands, of which a share are no
 * intermediate values. At worst, typically and at best: */
static const struct {
    double passes, operands;
    double states; /* an optimizer's further operands */
} kept_shares[] = {{0.3, 1, 1}, {0.05, 0.5, 1}, {0, 0, 0.5}};

/* Launches from one origin in a row. */
struct term {
    uint32_t origin;
    size_t first, end; /* kernels */
};

struct kernel {
    int64_t call;
    double ns, launch_ns;
};

struct state {
    uint8_t *makers;                   /* by origin */
    struct finding *findings[JAX + 1]; /* for those whose one edit serves all lines */
    /* The open chain. */
    enum maker maker;
    uint32_t stream;
    double threads; /* of its latest kernel */
    ARRAY(struct term) terms;
    ARRAY(struct kernel) kernels;
    ARRAY(int64_t) parts_ns; /* scratch */
};

struct facts {
    double chains, kernel_ns, pass_ns;
};

/* All zero if the stack has no Python. */
static struct stack_walk innermost_script(const struct run *run, const struct origin *origin)
{
    for (struct stack_walk walk = stack_walk(run, origin); stack_next(&walk);) {
        if (!walk.module && walk.position.file)
            return walk;
    }
    return (struct stack_walk){0};
}

/* XLA wraps an operation that it has nothing to fuse with, and numbers the kernels of a program
 * that has several alike. Under jax.jit, jax.numpy's frames are gone by the time of the launch. */
static bool is_lone_jax_operation(const struct run *run, const struct origin *origin,
                                  const char *name)
{
    static const char *const wrapped[] = {"wrapped_*[a-z]", NULL}, *const fused[] = {
                                                                       "loop_*_fusion", NULL};
    static const char *const eager[] = {"*/jax/_src/numpy/*", NULL};
    return matches_any(name, wrapped)
               ? stack_is_in_xla(run, origin)
               : matches_any(name, fused) && stack_passes_through(run, origin, eager);
}

/* torch.compile also reaches into libraries. cupy.fuse does not. */
static enum maker find_maker(const struct run *run, const struct origin *origin)
{
    static const char *const torch[] = {"elementwise_kernel", "vectorized*_elementwise_kernel",
                                        "unrolled_elementwise_kernel", NULL};
    static const char *const lists[] = {"multi_tensor_apply_kernel", NULL};
    static const char *const optimizers[] = {"*torch/optim/adam.py", "*torch/optim/adamw.py",
                                             "*torch/optim/sgd.py", NULL};
    static const char *const reductions[] = {"reduce_kernel", NULL};
    static const char *const cupy[] = {"cupy_*__*", NULL};
    static const char *const compiled[] = {"*torch/_inductor/*", "*/torchinductor_*", NULL};
    if (!origin->kernel)
        return NOT_FUSIBLE;
    struct short_name name = bare_name(origin->kernel);
    bool reduces = matches_any(name.text, reductions);
    bool is_torchs =
        (reduces || matches_any(name.text, torch)) && strstr(origin->kernel, "at::native::");
    if ((is_torchs || matches_any(name.text, lists)) &&
        matches_any(innermost_script(run, origin).position.file, optimizers))
        return strstr(origin->kernel, "Fused") ? NOT_FUSIBLE : TORCH_OPTIMIZER;
    if (is_torchs)
        return stack_passes_through(run, origin, compiled) ? NOT_FUSIBLE
               : reduces                                   ? TORCH_REDUCTION
                                                           : TORCH;
    if (is_lone_jax_operation(run, origin, name.text))
        return JAX;
    if (matches_any(name.text, cupy))
        return innermost_script(run, origin).is_users ? CUPY : NOT_FUSIBLE;
    return is_own_kernel(run, origin) ? OWN : NOT_FUSIBLE;
}

/* A stencil has more dimensions as a rule, and threads that cooperate have shared memory. */
static bool only_streams(const struct run *run, const struct step *step)
{
    const struct shape *shape = run_shape(run, step->work);
    const struct device *device = &run->devices.items[shape->device];
    return !device->is_cpu && device->multiprocessors && shape->is_flat && !shape->shared_bytes &&
           step->duration_ns * memory_bytes_per_ns(device) <=
               launch_threads(shape) * MOST_THREAD_BYTES;
}

static enum maker maker_of(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    const struct run *run = search->run;
    if (step->engine != ENGINE_KERNELS || step->call->operation != OP_LAUNCH)
        return NOT_FUSIBLE;
    if (!state->makers)
        state->makers = allocate(run->origins.count, sizeof *state->makers);
    uint8_t *maker = &state->makers[step->origin];
    if (*maker == UNKNOWN)
        *maker = find_maker(run, &run->origins.items[step->origin]);
    return *maker != OWN || only_streams(run, step) ? *maker : NOT_FUSIBLE;
}

static size_t distinct_kernels(const struct run *run, const struct term *terms, size_t count)
{
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        size_t earlier = 0;
        while (run->origins.items[terms[earlier].origin].kernel !=
               run->origins.items[terms[i].origin].kernel)
            earlier++;
        distinct += earlier == i;
    }
    return distinct;
}

static struct finding *finding_for(struct search *search, const struct term *terms, size_t count)
{
    struct state *state = search->state;
    struct finding **only = &state->findings[state->maker];
    if (state->maker == TORCH || state->maker == TORCH_OPTIMIZER)
        return *only = *only ? *only : add_finding(search, terms->origin);
    struct finding *finding = finding_at(search, terms->origin, NULL);
    for (size_t i = 1; i < count; i++)
        join_findings(finding, finding_at(search, terms[i].origin, finding));
    return finding;
}

struct chain_times {
    double all_ns, launch_ns, pass_ns, operands_ns;
};

/* An optimizer's operator takes several launches to go over its list of tensors. A pass is the
 * lower quartile, since a fill or a broadcast takes less. */
static struct chain_times times_of(struct state *state, const struct term *terms, size_t count)
{
    struct chain_times times = {0};
    state->parts_ns.count = 0;
    for (const struct term *term = terms; term < terms + count; term++) {
        for (size_t i = term->first; i < term->end; i++) {
            const struct kernel *kernel = &state->kernels.items[i];
            if (i == term->first || state->maker != TORCH_OPTIMIZER)
                APPEND(state->parts_ns) = 0;
            state->parts_ns.items[state->parts_ns.count - 1] += (int64_t)kernel->ns;
            times.all_ns += kernel->ns;
            times.launch_ns += kernel->launch_ns;
        }
    }
    SORT(state->parts_ns, ascending_i64);
    size_t quartile = (state->parts_ns.count - 1) / 4;
    times.pass_ns = (double)state->parts_ns.items[quartile];
    FOR_EACH (ns, state->parts_ns)
        times.operands_ns += max_ns((double)*ns - times.pass_ns, 0);
    return times;
}

/* A chain that the host launches more slowly than it runs is launch-bound's to judge. */
static void add_chain(struct search *search, const struct term *terms, size_t count)
{
    struct state *state = search->state;
    if (!count || terms[count - 1].end - terms->first < FEWEST_KERNELS ||
        distinct_kernels(search->run, terms, count) < (state->maker == OWN ? FEWEST_KERNELS : 2))
        return;
    struct chain_times times = times_of(state, terms, count);
    if (times.launch_ns > times.all_ns)
        return;
    struct finding *finding = finding_for(search, terms, count);
    finding->remedy = (int)state->maker;
    struct facts *facts = finding->facts;
    *facts = (struct facts){facts->chains + 1, facts->kernel_ns + times.all_ns,
                            facts->pass_ns + times.pass_ns};
    uint32_t shares = (uint32_t)(WHOLE * times.pass_ns / times.all_ns) << 16 |
                      (uint32_t)(WHOLE * times.operands_ns / times.all_ns);
    for (const struct term *term = terms; term < terms + count; term++) {
        for (size_t i = term->first; i < term->end; i++) {
            const struct kernel *kernel = &state->kernels.items[i];
            mark_call_with(search, finding, kernel->call,
                           i == terms->first ? OPENS_CHAIN : IN_CHAIN, shares);
            charge_call(search, finding, &(struct step){.origin = term->origin}, kernel->ns);
        }
    }
}

/* Whether `term` and the one after it have come in that order before: a loop's next turn. */
static bool repeats(const struct term *first, const struct term *term)
{
    for (; first < term; first++) {
        if (first[0].origin == term[0].origin && first[1].origin == term[1].origin)
            return true;
    }
    return false;
}

/* No fix fuses the turns of a loop. */
static void close_chain(struct search *search)
{
    struct state *state = search->state;
    if (!state->terms.count)
        return;
    const struct term *first = state->terms.items, *end = first + state->terms.count;
    for (const struct term *term = first; term < end; term++) {
        bool is_loop = state->maker != TORCH_OPTIMIZER && term->end - term->first > MOST_REPEATS;
        if (is_loop || term - first == MOST_TERMS || (term + 1 < end && repeats(first, term))) {
            add_chain(search, first, (size_t)(term - first));
            first = term + is_loop;
        }
    }
    add_chain(search, first, (size_t)(end - first));
    state->terms.count = state->kernels.count = 0;
}

/* PyTorch's kernels give a thread 2 to 16 elements, by their type and layout. */
static bool is_same_size(const struct state *state, double threads)
{
    double doublings = fabs(log2(threads / state->threads));
    return state->maker == TORCH_OPTIMIZER || (fabs(doublings - round(doublings)) < 0.02 &&
                                               round(doublings) <= (state->maker == TORCH ? 3 : 0));
}

/* Longer host code before a launch is work of the program's own. */
static double dispatch_ns(enum maker maker, const struct step *step)
{
    return min_ns(step->gap_ns,
                  maker == OWN ? LONGEST_NATIVE_DISPATCH_NS : LONGEST_FRAMEWORK_DISPATCH_NS);
}

static double launch_ns(enum maker maker, const struct step *step)
{
    return min_ns(step->cost_ns, LONGEST_NATIVE_DISPATCH_NS) + dispatch_ns(maker, step);
}

/* JAX uploads each of a formula's constants. */
static bool leaves_chain_open(const struct step *step)
{
    return step->wait == WAIT_NOTHING &&
           (step->engine == ENGINE_NONE ||
            (step->engine == ENGINE_UPLOADS && step->bytes <= SCALAR_BYTES));
}

static void observe(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    if (leaves_chain_open(step))
        return;
    enum maker maker = maker_of(search, step);
    bool reduces = maker == TORCH_REDUCTION;
    if (reduces)
        maker = state->terms.count && state->maker == TORCH ? TORCH : NOT_FUSIBLE;
    if (maker == NOT_FUSIBLE)
        close_chain(search);
    if (maker == NOT_FUSIBLE || step->duration_ns < SHORTEST_NS)
        return;
    double threads = reduces ? state->threads : launch_threads(run_shape(search->run, step->work));
    if (maker != state->maker || step->stream != state->stream || !is_same_size(state, threads) ||
        state->kernels.count == MOST_KERNELS)
        close_chain(search);
    state->maker = maker;
    state->stream = step->stream;
    state->threads = threads;
    if (!state->terms.count || state->terms.items[state->terms.count - 1].origin != step->origin)
        APPEND(state->terms) = (struct term){step->origin, state->kernels.count, 0};
    APPEND(state->kernels) =
        (struct kernel){step->call->number, step->duration_ns, launch_ns(maker, step)};
    state->terms.items[state->terms.count - 1].end = state->kernels.count;
}

static void interrupt(struct search *search, const struct seam *seam)
{
    (void)seam;
    close_chain(search);
}

static void conclude(struct search *search)
{
    struct state *state = search->state;
    close_chain(search);
    free(state->makers);
    free(state->terms.items);
    free(state->kernels.items);
    free(state->parts_ns.items);
}

static void merge(void *whole_facts, const void *other_facts)
{
    struct facts *facts = whole_facts;
    const struct facts *other = other_facts;
    *facts = (struct facts){facts->chains + other->chains, facts->kernel_ns + other->kernel_ns,
                            facts->pass_ns + other->pass_ns};
}

/* The host is taken to keep the same share of the later launches: compiled code has a cost too.
 * The trace cannot show that cost, so all of a framework's dispatch is in doubt. */
static void repair(struct repair *repair, struct step *step, unsigned role)
{
    uint32_t shares = operand_of(repair->finding->search, step);
    double pass = (double)(shares >> 16) / WHOLE, operands = (double)(shares & WHOLE) / WHOLE;
    size_t level = (size_t)(optimism_of(repair) - PESSIMISTIC);
    enum maker maker = (enum maker)repair->finding->remedy;
    double kept = pass + kept_shares[level].passes * (1 - pass - operands) +
                  operands * (maker == TORCH_OPTIMIZER ? kept_shares[level].states
                                                       : kept_shares[level].operands);
    if (maker != OWN && maker != TORCH_OPTIMIZER)
        repair->tally.doubt_ns += launch_ns(maker, step) * step_weight(step);
    if (role == IN_CHAIN) {
        step->cost_ns *= kept;
        step->gap_ns -= (1 - kept) * dispatch_ns(maker, step);
    }
    step->duration_ns *= kept;
    step->hold_ns = fmin(step->hold_ns, step->duration_ns);
    repair->tally.prices |= NOMINAL_FIGURE;
    emit(repair, step);
}

#define REPAYS_COMPILING "the job is long enough to repay compiling, which is not priced"

static const struct {
    const char *fix, *precondition, *sketch;
} remedies[] = {[OWN] = {"Do each chain's work in one kernel",
                         "no thread reads what another thread of the chain wrote", "fuse-own"},
                [TORCH] = {"Fuse them with torch.compile", REPAYS_COMPILING, "fuse-formula"},
                [TORCH_OPTIMIZER] = {"Use the optimizer's fused form",
                                     "all its parameters are floats on the GPU", "fuse-optimizer"},
                [CUPY] = {"Fuse them with cupy.fuse", REPAYS_COMPILING, "fuse-formula"},
                [JAX] = {"Fuse them with jax.jit", REPAYS_COMPILING, "fuse-formula"}};

static const char *describe(const struct search *search, struct finding *finding)
{
    (void)search;
    const struct facts *facts = finding->facts;
    finding->evidence = format_string(
        "%s goes on elementwise kernels, about %.0f in a row, that pass their data through memory",
        duration_text(facts->kernel_ns).text, finding->calls / facts->chains);
    finding->fix = format_string("%s", remedies[finding->remedy].fix);
    finding->precondition = remedies[finding->remedy].precondition;
    notes_add(
        &finding->arithmetic,
        "Fused, each of the %s chain%s still reads one array and writes one, which takes %s in "
        "all. The trace does not show which other arrays they use. The high end of the range "
        "is for none. The low end is for a new one in each operand, with %s of the results "
        "kept for later.",
        count_text(facts->chains).text, plural(facts->chains), duration_text(facts->pass_ns).text,
        percent_text(kept_shares[0].passes).text);
    notes_add(&finding->arithmetic, "Fused code may round the last digits differently.");
    return remedies[finding->remedy].sketch;
}

const struct fault unfused_kernels_fault = {.id = "unfused-kernels",
                                            .tier = TIER_ADVANCED,
                                            .variation = KERNEL_VARIATION,
                                            .search_bytes = sizeof(struct state),
                                            .facts_bytes = sizeof(struct facts),
                                            .observe = observe,
                                            .interrupt = interrupt,
                                            .conclude = conclude,
                                            .merge = merge,
                                            .repair = repair,
                                            .describe = describe};
