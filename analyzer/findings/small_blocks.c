/* The user's own kernels, launched in a shape that leaves most of the GPU's lanes without a thread.
 * The trace does not say what bounds a kernel, so the range runs from one that memory holds back to
 * one that only waits for latencies. docs/kernels.md has the measurements behind the constants. */
#include "analyzer/findings/repair.h"

#include "analyzer/run/kernel_kinds.h"
#include "analyzer/summary/occupancy.h"

enum { WIDEN_BLOCKS = 1, WIDEN_GRID };

enum {
    SCHEDULERS = 4,         /* of a multiprocessor: each issues for one warp at a time */
    ADVISED_THREADS = 128,  /* in a block */
    ADVISED_BLOCKS = 4,     /* on each multiprocessor */
    TYPICAL_WARPS = 12,     /* from which on a multiprocessor gets little faster, as a rule */
    LEAST_KERNEL_NS = 5000, /* to start, load and store, in any shape */
    FEWEST_STREAMS = 4,     /* for launches that cannot be split, but can run side by side */
    LEAST_THREAD_BYTES = 8, /* a word read, and one written */
};

/* With this share of the multiprocessors, or of each warp's lanes, a kernel that memory bounds
 * already gets all of its rate. */
#define SATURATING_MULTIPROCESSORS 0.33
#define SATURATING_LANES 0.15

/* An H100 starts a block every 0.6 ns. A kernel that takes no longer than this for each of its
 * blocks mostly waits for them to start, however little they have to do. */
#define BLOCK_START_NS 0.7

/* With more of its time beside other work, a small grid is meant to share the GPU. */
#define TOLERATED_SHARING 0.1

enum owner { UNKNOWN, LIBRARY, USER };

struct state {
    uint8_t *owners;           /* by origin */
    struct finding **findings; /* by site, for each remedy */
    int64_t others;            /* waits and operations so far */
};

struct facts {
    double kernel_ns, sharing_ns;
    uint32_t stream, device;   /* of the latest launch */
    const struct shape *shape; /* of the longest */
    double longest_ns;
    int64_t others, in_burst; /* at its latest launch; and its launches with none between */
    double rounds[2];         /* that its launches take on the fewest streams, and on the advised */
};

static const struct device *device_of(const struct run *run, const struct shape *shape)
{
    return &run->devices.items[shape->device];
}

/* The share of the device's rate that a shape can reach, if a multiprocessor needs `full_warps`. */
static double reach(const struct device *device, const struct shape *shape, double full_warps)
{
    double multiprocessors = (double)device->multiprocessors, blocks = (double)shape->blocks;
    double block_warps = ceil((double)shape->block_threads / WARP_THREADS);
    double warps = block_warps *
                   fmin(fmax(blocks / multiprocessors, 1), (double)resident_blocks(device, shape));
    return fmin(blocks / multiprocessors, 1) * fmin(warps / full_warps, 1) *
           fmin((double)shape->block_threads / WARP_THREADS, 1);
}

static bool waits_for_blocks(const struct shape *shape, double ns)
{
    return ns <= BLOCK_START_NS * (double)shape->blocks;
}

/* One thread alone is serial on purpose. */
static int remedy_for(const struct device *device, const struct shape *shape, double ns)
{
    if (device->is_cpu || !resident_blocks(device, shape) || launch_threads(shape) <= 1)
        return 0;
    double lanes = (double)device->multiprocessors * SCHEDULERS * WARP_THREADS;
    bool is_narrow = shape->block_threads < WARP_THREADS ||
                     (2 * shape->block_threads <= ADVISED_THREADS && waits_for_blocks(shape, ns));
    if (is_narrow && launch_threads(shape) >= lanes)
        return WIDEN_BLOCKS;
    return reach(device, shape, SCHEDULERS) < 0.5 ? WIDEN_GRID : 0;
}

static double speed_up(const struct device *device, const struct shape *shape, int remedy,
                       enum optimism optimism)
{
    if (optimism == PESSIMISTIC)
        return (remedy == WIDEN_GRID ? SATURATING_MULTIPROCESSORS : SATURATING_LANES) /
               reach(device, shape, SCHEDULERS);
    double full_warps = optimism == TYPICAL
                            ? TYPICAL_WARPS
                            : (double)device->threads_per_multiprocessor / WARP_THREADS;
    struct shape wider = {.blocks = (int64_t)(launch_threads(shape) / ADVISED_THREADS),
                          .block_threads = ADVISED_THREADS};
    return (remedy == WIDEN_GRID ? 1 : reach(device, &wider, full_warps)) /
           reach(device, shape, full_warps);
}

/* Where the blocks' starts hide the work, that may take any time between theirs and the least. */
static double fixed_ns(const struct device *device, const struct shape *shape, double ns,
                       int remedy, enum optimism optimism)
{
    double least_ns = fmax(launch_threads(shape) * LEAST_THREAD_BYTES / memory_bytes_per_ns(device),
                           LEAST_KERNEL_NS);
    double new_ns = ns / speed_up(device, shape, remedy, optimism);
    if (waits_for_blocks(shape, ns) && optimism != PESSIMISTIC)
        new_ns = optimism == TYPICAL ? sqrt(ns * least_ns) : least_ns;
    return fmin(fmax(new_ns, least_ns), ns);
}

static void observe(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    const struct run *run = search->run;
    state->others += step->wait != WAIT_NOTHING || step->engine != ENGINE_NONE;
    if (step->engine != ENGINE_KERNELS || step->duration_ns < SHORTEST_JUDGED_KERNEL_NS ||
        step->call->operation != OP_LAUNCH)
        return;
    const struct shape *shape = run_shape(run, step->work);
    int remedy = remedy_for(device_of(run, shape), shape, step->duration_ns);
    if (!remedy)
        return;
    if (!state->owners) {
        state->owners = allocate(run->origins.count, sizeof *state->owners);
        state->findings = allocate(2 * run->sites.count, sizeof(struct finding *));
    }
    uint8_t *owner = &state->owners[step->origin];
    if (*owner == UNKNOWN)
        *owner = is_own_kernel(run, &run->origins.items[step->origin]) ? USER : LIBRARY;
    if (*owner != USER)
        return;
    struct finding **finding =
        &state->findings[2 * (size_t)run_site_of(run, step->origin) + (remedy == WIDEN_GRID)];
    *finding = *finding ? *finding : add_finding(search, step->origin);
    (*finding)->remedy = remedy;
    (*finding)->is_of_this_size = remedy == WIDEN_GRID;
    struct facts *facts = (*finding)->facts;
    bool changes_stream =
        facts->shape && step->device == facts->device && step->stream != facts->stream;
    facts->sharing_ns +=
        !step->ran_alone || step->has_team || changes_stream ? step->duration_ns : 0;
    facts->kernel_ns += step->duration_ns;
    facts->in_burst = facts->others + 1 == state->others ? facts->in_burst : 0;
    facts->others = state->others;
    facts->rounds[0] += facts->in_burst % FEWEST_STREAMS == 0;
    facts->rounds[1] += facts->in_burst++ % HARDWARE_QUEUES == 0;
    facts->stream = step->stream;
    facts->device = step->device;
    facts->shape = step->duration_ns > facts->longest_ns ? shape : facts->shape;
    facts->longest_ns = max_ns(facts->longest_ns, step->duration_ns);
    mark_call(search, *finding, step->call->number, 1);
    charge_call(search, *finding, step, step->duration_ns - LEAST_KERNEL_NS);
}

static void conclude(struct search *search)
{
    struct state *state = search->state;
    free(state->owners);
    free(state->findings);
    FOR_EACH (finding, search->findings) {
        const struct facts *facts = (*finding)->facts;
        if ((*finding)->remedy == WIDEN_GRID &&
            facts->sharing_ns > TOLERATED_SHARING * facts->kernel_ns)
            (*finding)->bound_ns = 0;
    }
}

static void merge(void *whole_facts, const void *other_facts)
{
    struct facts *whole = whole_facts;
    const struct facts *other = other_facts;
    whole->kernel_ns += other->kernel_ns;
    for (size_t i = 0; i < COUNT_OF(whole->rounds); i++)
        whole->rounds[i] += other->rounds[i];
}

/* Of the launches' time, what the busiest stream has. Only those in a row share streams. */
static double share_on_streams(const struct finding *finding, enum optimism optimism)
{
    const struct facts *facts = finding->facts;
    return fmax(facts->longest_ns / facts->kernel_ns,
                facts->rounds[optimism != PESSIMISTIC] / finding->calls);
}

static bool may_use_streams(const struct finding *finding)
{
    return finding->remedy == WIDEN_GRID && !is_opencl(finding->search) &&
           share_on_streams(finding, TYPICAL) <= 1.0 / FEWEST_STREAMS;
}

/* The trace does not say which of the two remedies a kernel allows, so the slower one counts. */
static void repair(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    if (step->engine == ENGINE_KERNELS) {
        const struct shape *shape = run_shape(repair->run, step->work);
        double ns = fixed_ns(device_of(repair->run, shape), shape, step->duration_ns,
                             repair->finding->remedy, optimism_of(repair));
        if (optimism_of(repair) != OPTIMISTIC && may_use_streams(repair->finding))
            ns = fmax(ns,
                      step->duration_ns * share_on_streams(repair->finding, optimism_of(repair)));
        step->duration_ns = step->hold_ns = ns;
        repair->tally.prices |= NOMINAL_FIGURE;
    }
    emit(repair, step);
}

static void describe_blocks(struct finding *finding, const char *launch, const char *block,
                            const char *thread)
{
    const struct facts *facts = finding->facts;
    finding->evidence =
        waits_for_blocks(facts->shape, facts->longest_ns)
            ? format_string("%s, and starting them takes all of its time", launch)
            : format_string("%s: each uses only %s of a warp, the %d threads that run together",
                            launch,
                            percent_text((double)facts->shape->block_threads / WARP_THREADS).text,
                            WARP_THREADS);
    finding->fix = format_string("Launch fewer %ss, of 128 to 256 %ss each", block, thread);
    finding->precondition = facts->shape->shared_bytes
                                ? "the kernel and its shared memory can be changed to match"
                                : "the kernel works with that size";
}

static const char *describe(const struct search *search, struct finding *finding)
{
    const struct facts *facts = finding->facts;
    const struct shape *shape = facts->shape;
    const struct device *device = device_of(search->run, shape);
    const char *block = device->is_opencl ? "work-group" : "block";
    const char *thread = device->is_opencl ? "work-item" : "thread";
    double threads = (double)shape->block_threads, blocks = (double)shape->blocks;
    AUTO_FREE char *launch = format_string(
        "%s runs in %s %s%s of %.0f %s%s",
        bare_name(shape->kernel ? shape->kernel : "A kernel").text, count_text(blocks).text, block,
        plural(blocks), threads, thread, plural(threads));
    if (finding->remedy == WIDEN_BLOCKS) {
        describe_blocks(finding, launch, block, thread);
    } else {
        finding->evidence = format_string("%s, which can use only %s of the GPU", launch,
                                          percent_text(reach(device, shape, SCHEDULERS)).text);
        finding->fix =
            format_string("Split its work over at least %s %ss of %d %ss",
                          count_text((double)device->multiprocessors * ADVISED_BLOCKS).text, block,
                          ADVISED_THREADS, thread);
        finding->precondition = may_use_streams(finding)
                                    ? "it has that many independent parts; if only its launches "
                                      "are independent, spread them over eight streams"
                                    : "it has that many independent parts";
        finding->cases |= may_use_streams(finding) ? SEVERAL : 0;
    }
    double ns[3];
    for (enum optimism optimism = PESSIMISTIC; optimism <= OPTIMISTIC; optimism++)
        ns[optimism - PESSIMISTIC] =
            fixed_ns(device, shape, facts->longest_ns, finding->remedy, optimism);
    notes_add(&finding->arithmetic,
              "The GPU has %lld multiprocessors. Each runs %d warps of %d threads at a time, and "
              "needs more in reserve for when those wait. The launches take %s in all.",
              (long long)device->multiprocessors, SCHEDULERS, WARP_THREADS,
              duration_text(facts->kernel_ns).text);
    notes_add(&finding->arithmetic,
              "The longest is taken to go from %s to %s: to %s if the memory's rate already bounds "
              "it, and at best to %s. A trace does not say what bounds a kernel, but one from "
              "gpuanalyze record --counters does.",
              duration_text(facts->longest_ns).text, duration_text(ns[1]).text,
              duration_text(ns[0]).text, duration_text(ns[2]).text);
    if (may_use_streams(finding))
        notes_add(&finding->arithmetic,
                  "Unsplit, on %d streams, the launches would take at least %s. The saving is for "
                  "the slower of the two fixes, and its low end for %d streams.",
                  HARDWARE_QUEUES,
                  duration_text(share_on_streams(finding, TYPICAL) * facts->kernel_ns).text,
                  FEWEST_STREAMS);
    return finding->remedy == WIDEN_BLOCKS ? "widen-blocks" : "widen-grid";
}

const struct fault small_blocks_fault = {.id = "small-blocks",
                                         .tier = TIER_ADVANCED,
                                         .variation = KERNEL_VARIATION,
                                         .search_bytes = sizeof(struct state),
                                         .facts_bytes = sizeof(struct facts),
                                         .observe = observe,
                                         .conclude = conclude,
                                         .merge = merge,
                                         .repair = repair,
                                         .describe = describe};
