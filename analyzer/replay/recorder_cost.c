#include "analyzer/replay/recorder_cost.h"

#include "analyzer/base/text.h"
#include "analyzer/run/store.h"

/* For traces that hold no measurements: what recording added to a call in one run on an H200. */
enum { FIXED_QUEUED_WORK_NS = 1100, FIXED_BLOCKING_COPY_NS = 2600, FIXED_CALL_NS = 200 };

/* From loops of single calls on an H100 and an H200. CUPTI's work on the host is counted in
 * callbacks, so that it follows the speed of the machine. */
enum {
    USUAL_BARE_CALLBACK_NS = 85, /* where the run ended before one was timed */
    FEWEST_HANDOVERS = 8,        /* a program's first launches are not like the rest */
    SHORTEST_TICK_NS = 4000000,
    KERNEL_CALLBACKS = 7,
    COPY_CALLBACKS = 4,
    /* The device's time stamps. */
    KERNEL_STAMPS_NS = 200,
    NODE_STAMPS_NS = 150,
    COPY_STAMPS_NS = 1300, /* or a memset's */
    DOWNLOAD_STAMPS_NS = 1500,
    /* A graph's launch without the recorder, and from its return to the first node. */
    GRAPH_CALLBACKS = 10,
    GRAPH_NODE_NS = 20,
    GRAPH_DELAY_NS = 2000,
};

/* The callbacks that the recorder times have no arguments, and it returns from them at once. */
#define OVER_BARE_CALLBACK 2.3

/* From launch-bound loops in C, CuPy and PyTorch on an H200. A handover holds some of the runtime's
 * own work, and samples miss the driver's part of a callback. */
#define CALLBACK_IN_HANDOVER 0.8
#define SAMPLED_SHARE 0.9
/* Beyond this many times a warm callback, threads waited for each other in the runtime. */
#define MOST_COLDNESS 3
/* How much slower the program's code runs while it fetches again what CUPTI has displaced. */
#define MOST_SLOWING 0.08

/* How far a callback's time may be off, if it was timed in place, or only with warm caches. */
#define SPREAD_IN_PLACE 0.2
#define SPREAD_WHEN_WARM 0.5

/* No call or gap was all the recorder's. */
#define MOST_SHARE 0.75

struct origin_cost {
    double noting_ns, callbacks;
};

struct recorder_costs {
    struct origin_cost *origins; /* NULL if the trace has no measurements */
    double callback_ns, warm_callback_ns;
};

static double tracing_callbacks(int64_t operation)
{
    return operation == OP_LAUNCH || operation == OP_GRAPH_LAUNCH ? KERNEL_CALLBACKS
           : is_device_work(operation)                            ? COPY_CALLBACKS
                                                                  : 0;
}

/* As if one more call had been measured, at the cost of `wider`. */
static struct origin_cost mean_cost(const struct measured_calls *measured, struct origin_cost wider)
{
    return (struct origin_cost){(measured->noting_ns + wider.noting_ns) / (measured->count + 1),
                                (measured->callbacks + wider.callbacks) / (measured->count + 1)};
}

static struct origin_cost *origin_costs_of(const struct run *run)
{
    const struct measured_calls *all = &run->census.recording.measured;
    struct origin_cost usual = {all->noting_ns / all->count, all->callbacks / all->count};
    struct measured_calls operations[OP_COUNT] = {0};
    struct origin_cost *costs = allocate(run->origins.count, sizeof *costs);
    for (size_t i = 0; i < run->census.origins.count; i++)
        measured_calls_add(&operations[run->origins.items[i].operation],
                           run->census.origins.items[i].measured);
    for (size_t i = 0; i < run->census.origins.count; i++)
        costs[i] = mean_cost(&run->census.origins.items[i].measured,
                             mean_cost(&operations[run->origins.items[i].operation], usual));
    return costs;
}

/* The recorder is called by CUPTI, so this covers both. */
static bool is_in_cupti(const struct run *run, uint32_t frame)
{
    for (; frame != NONE; frame = run->frames.items[frame].caller) {
        uint32_t module = run->frames.items[frame].module;
        if (module != NONE && starts_with(run->modules.items[module].name, "libcupti"))
            return true;
    }
    return false;
}

struct sighting {
    double ns;      /* for which the threads that make calls were seen running in CUPTI */
    double look_ns; /* what a look at them usually stands for; 0 without native stacks */
};

static struct sighting sighting_of(const struct run *run, const span_list *elsewhere)
{
    const struct filter *filter = run->store->filter;
    double in_cupti_ns = 0, running_ns = 0, squares = 0;
    bool has_native_stacks = false;
    FOR_EACH (sample, run->sampled.samples) {
        if (sample->activity != THREAD_RUNNING || sample->thread >= run->thread_count ||
            sample->frame == NONE || (filter && !spans_hold(&filter->kept, sample->last_ns)))
            continue;
        int64_t time_ns = filter ? filter_time_ns(filter, sample->last_ns) : sample->last_ns;
        has_native_stacks |= run->frames.items[sample->frame].module != NONE;
        if (time_ns <= run->census.first_call_ns || spans_hold(elsewhere, time_ns) ||
            spans_hold(&run->census.recording.setup, time_ns))
            continue;
        double ns = (double)sample->weight_ns;
        running_ns += ns;
        squares += sample->look_count ? ns * ns / sample->look_count : 0;
        in_cupti_ns += is_in_cupti(run, sample->frame) ? ns : 0;
    }
    double look_ns = max_ns(ratio_or(squares, running_ns, 0), SHORTEST_TICK_NS);
    return (struct sighting){in_cupti_ns, has_native_stacks ? look_ns : 0};
}

/* Host samples show CUPTI's time too. They and the estimate are each weighed by their precision, so
 * a short run goes by the estimate and a long one by the samples. */
static double slowness(const struct recorder_costs *costs, const struct run *run,
                       const span_list *elsewhere, double spread)
{
    const struct recording_census *recording = &run->census.recording;
    double known_ns = recording->hashing_ns + recording->node_tracing_ns, estimated_ns = 0;
    for (size_t i = 0; i < run->census.origins.count; i++) {
        double calls = (double)run->census.origins.items[i].calls;
        known_ns += calls * costs->origins[i].noting_ns;
        estimated_ns +=
            calls * costs->callback_ns *
            (costs->origins[i].callbacks + tracing_callbacks(run->origins.items[i].operation));
    }
    struct sighting seen = sighting_of(run, elsewhere);
    if (seen.look_ns == 0 || estimated_ns == 0)
        return 1;
    double doubt = pow(spread * estimated_ns, 2);
    double weight = doubt / (doubt + seen.look_ns * (known_ns + estimated_ns));
    return 1 + weight * (max_ns(seen.ns / SAMPLED_SHARE - known_ns, 0) / estimated_ns - 1);
}

/* Between a framework's calls the caches go cold, and CUPTI takes several times as long. Launches
 * that go straight to the driver have no handover, but their noting shows how cold they are beside
 * the others. */
static double usual_handover_ns(const struct recording_census *recording)
{
    return exp(recording->handover_logs / recording->handovers +
               recording->noting_logs / recording->launches);
}

struct recorder_costs *recorder_costs_create(const struct run *run, const span_list *elsewhere)
{
    const struct recording_census *recording = &run->census.recording;
    struct recorder_costs *costs = allocate(1, sizeof *costs);
    if (recording->measured.count == 0)
        return costs;
    costs->origins = origin_costs_of(run);
    costs->callback_ns = costs->warm_callback_ns =
        OVER_BARE_CALLBACK *
        ratio_or(recording->callback_ns, recording->timed_callbacks, USUAL_BARE_CALLBACK_NS);
    bool is_timed_in_place = recording->handovers >= FEWEST_HANDOVERS;
    if (is_timed_in_place)
        costs->callback_ns = min_ns(CALLBACK_IN_HANDOVER * usual_handover_ns(recording),
                                    MOST_COLDNESS * costs->warm_callback_ns);
    costs->callback_ns *=
        slowness(costs, run, elsewhere, is_timed_in_place ? SPREAD_IN_PLACE : SPREAD_WHEN_WARM);
    return costs;
}

void recorder_costs_destroy(struct recorder_costs *costs)
{
    free(costs->origins);
    free(costs);
}

/* Returns what is left to take. */
static double take(double *from_ns, double ns, double most_share)
{
    double taken_ns = clamp(ns, 0, max_ns(*from_ns, 0) * most_share);
    *from_ns -= taken_ns;
    return ns - taken_ns;
}

static void remove_fixed_cost(struct step *step)
{
    take(&step->cost_ns,
         step->engine == ENGINE_NONE   ? FIXED_CALL_NS
         : step->wait == WAIT_OWN_WORK ? FIXED_BLOCKING_COPY_NS
                                       : FIXED_QUEUED_WORK_NS,
         0.5);
}

/* CUPTI prepares each node as it is launched, and a node that ran meanwhile had to wait for that.
 */
static void remove_node_cost(const struct recorder_costs *costs, struct step *step)
{
    const struct call *call = step->call;
    step->cost_ns = min_ns(step->cost_ns, GRAPH_CALLBACKS * costs->callback_ns +
                                              GRAPH_NODE_NS * (double)call->work_count);
    step->idle_delay_ns = step->continues_call ? 0 : GRAPH_DELAY_NS;
    if (step->continues_call && step->work->start_ns < driver_return_ns(call))
        step->busy_delay_ns = step->stall_ns = 0;
    step->busy_delay_ns -= NODE_STAMPS_NS;
}

static void remove_device_cost(const struct recorder_costs *costs, struct step *step)
{
    int64_t operation = step->call->operation;
    if (operation == OP_GRAPH_LAUNCH) {
        remove_node_cost(costs, step);
        return;
    }
    take(&step->busy_delay_ns, operation == OP_LAUNCH ? KERNEL_STAMPS_NS : COPY_STAMPS_NS, 1);
    if (step->engine == ENGINE_DOWNLOADS && !step->continues_call)
        take(step->wait == WAIT_OWN_WORK ? &step->cost_ns : &step->idle_delay_ns,
             take(&step->tail_ns, DOWNLOAD_STAMPS_NS, MOST_SHARE), MOST_SHARE);
}

/* Most callbacks lie outside the call as it was timed. The recorder notes a call that may wait
 * before it, and any other after it. What made CUPTI slow had to be fetched, and displaced as much
 * of the program's from the caches. */
static void remove_host_cost(const struct recorder_costs *costs, struct step *step, double *owed_ns)
{
    const struct call *call = step->call;
    const struct origin_cost *cost = &costs->origins[call->origin];
    bool may_wait =
        is_wait(call->operation) || (call->operation == OP_COPY && !(call->flags & CALL_ASYNC));
    double before_ns = *owed_ns + (may_wait ? cost->noting_ns : 0) +
                       max_ns(cost->callbacks - 1, 0) * costs->callback_ns;
    *owed_ns = (may_wait ? 0 : cost->noting_ns) + costs->callback_ns;
    double within = step->work ? tracing_callbacks(call->operation) : 0;
    take(&step->cost_ns, within * costs->callback_ns + take(&step->gap_ns, before_ns, 1),
         MOST_SHARE);
    take(&step->gap_ns, (cost->callbacks + within) * (costs->callback_ns - costs->warm_callback_ns),
         MOST_SLOWING);
}

void recorder_costs_remove(const struct recorder_costs *costs, struct step *step, double *owed_ns)
{
    step->hashing_ns = 0;
    if (!costs->origins) {
        remove_fixed_cost(step);
        return;
    }
    if (!step->call)
        return;
    if (!step->continues_call)
        remove_host_cost(costs, step, owed_ns);
    if (step->work)
        remove_device_cost(costs, step);
}
