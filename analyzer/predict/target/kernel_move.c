#include "analyzer/predict/target/move.h"

#include "analyzer/predict/kernel_law.h"
#include "analyzer/predict/target/kernel_name.h"

/* Starting a kernel, one trip to memory and ending it. No card shortens that by much, but it
 * differs by up to the second figure between machines. */
#define LAUNCH_FLOOR_NS 1500.0
#define FLOOR_DOUBT 1.25

/* Memory and arithmetic overlap, but not fully: their times add in this power. So a faster memory
 * gives little until a kernel takes about 80% of the bandwidth. */
#define OVERLAP_POWER 4.0
/* A thread can have several loads under way, so memory needs fewer threads than arithmetic does. */
#define MEMORY_SATURATION_SHARE 0.5

/* How far a case may be off, as a factor: between like multiprocessors, between unlike ones, and
 * where the recorded card's rates are unknown. */
#define LIKE_DOUBT 1.05
#define UNLIKE_DOUBT 1.2
#define UNKNOWN_DOUBT 2.0

/* A launch whose grid the trace lacks is taken to fill any card. */
#define UNKNOWN_GRID 1e9

/* Beyond this, a launch is too short to touch all that the run holds, and how much it does touch
 * is unknown. Most such kernels are element-wise or reductions, and nearly fill the bandwidth. */
#define MOST_PASS_SHARE 1.15
#define UNKNOWN_MEMORY_USE 0.93

/* A multiprocessor starts a block no more often, however little the block does: 0.6 ns a block
 * over a whole H100 or H200, with 32 to 256 threads. */
#define CLOCKS_TO_START_BLOCK 157.0

/* What was uploaded is read, and what is downloaded was written. Where the two exceed the
 * footprint, the work is done in place and crosses the memory's bus twice. */
static double pass_bytes(const struct run_memory *memory)
{
    double footprint = memory->footprint_bytes;
    return fmax(footprint,
                fmin(memory->upload_bytes, footprint) + fmin(memory->download_bytes, footprint));
}

/* From 0 to 1: a guess at how much of the recorded card's bandwidth a kernel took, whose mean
 * launch is busy for `launch_ns`. Without counters, it goes by the run's memory and the kernel's
 * name. */
static double likely_memory_use(const struct card *card, const struct run_memory *memory,
                                const char *name, double launch_ns)
{
    if (names_large_tile(name))
        return 0;
    double rate = card_traffic_rate(card, memory->footprint_bytes);
    double share = ratio_or(pass_bytes(memory), rate * launch_ns, INFINITY);
    return share == 0 || share > MOST_PASS_SHARE ? UNKNOWN_MEMORY_USE : fmin(share, 1);
}

/* How much of a launch can be spent waiting for memory, if it has so many blocks to start. */
static double share_beside_dispatch(const struct card *card, double blocks, double launch_ns)
{
    double clocks = CLOCKS_TO_START_BLOCK * blocks / card->multiprocessors;
    double share = ratio_or(1e6 * clocks, card->clock_khz * launch_ns, 0);
    return sqrt(fmax(1 - share * share, 0));
}

/* Launches with about the same grid, at the forecast's size. */
struct launches {
    const struct card *from, *to;
    double blocks, saturation;
    double busy_ns; /* their time above the floor */
    double each_ns; /* the whole time of one */
    double footprint_bytes;
};

/* The blocks that the busiest multiprocessor gets: the waves, in blocks. */
static double busiest_share(const struct launches *launches, const struct card *card)
{
    return fmax(ceil(launches->blocks / card->multiprocessors - 1e-9), 1);
}

static double saturation(const struct launches *launches, enum bound bound)
{
    return launches->saturation * (bound == BOUND_MEMORY ? MEMORY_SATURATION_SHARE : 1);
}

/* The part of the recorded card's bandwidth that so many blocks can draw. */
static double most_memory_use(const struct launches *launches)
{
    double share = launches->blocks / launches->from->multiprocessors;
    return fmin(share / saturation(launches, BOUND_MEMORY), 1);
}

/* Launches take the longer of what their latencies and their throughput need. On a multiprocessor
 * with too few blocks the former set the recorded time, and otherwise the latter. */
static double slowed_ns(const struct launches *launches, enum bound bound, double slowdown)
{
    const struct card *from = launches->from, *to = launches->to;
    double share = bound == BOUND_MEMORY ? launches->blocks / from->multiprocessors
                                         : busiest_share(launches, from);
    double load = fmax(share, saturation(launches, bound));
    double moved_share = bound == BOUND_MEMORY ? share
                                               : busiest_share(launches, to) * to->multiprocessors /
                                                     from->multiprocessors;
    return launches->busy_ns / load *
           fmax(saturation(launches, bound) * clock_slowdown(from, to), moved_share * slowdown);
}

static double busy_case_ns(const struct launches *launches, enum bound bound)
{
    return slowed_ns(
        launches, bound,
        bound_slowdown(launches->from, launches->to, bound, launches->footprint_bytes));
}

static double likely_arithmetic_ns(const struct launches *launches, const char *name)
{
    if (names_double_precision(name))
        return busy_case_ns(launches, BOUND_FP64);
    return sqrt(busy_case_ns(launches, BOUND_FP32) * busy_case_ns(launches, BOUND_INT32));
}

/* The shares are of the recorded card's peaks. What they leave is waiting on latencies. */
static double overlapped_ns(const struct launches *launches, const char *name, double memory_share,
                            double arithmetic_share)
{
    const struct card *from = launches->from, *to = launches->to;
    double memory_ns =
        launches->busy_ns * bound_slowdown(from, to, BOUND_MEMORY, launches->footprint_bytes);
    double rest = 1 - pow(memory_share, OVERLAP_POWER) - pow(arithmetic_share, OVERLAP_POWER);
    double rest_ns = slowed_ns(launches, BOUND_FP32, size_slowdown(from, to));
    return pow(pow(memory_share * memory_ns, OVERLAP_POWER) +
                   pow(arithmetic_share * likely_arithmetic_ns(launches, name), OVERLAP_POWER) +
                   fmax(rest, 0) * pow(rest_ns, OVERLAP_POWER),
               1 / OVERLAP_POWER);
}

/* A launch that is limited by starting its blocks gains nothing from a faster memory, but still
 * has all its traffic to send through a slower one. */
static void add_launches(struct moved_kernel *kernel, const struct launches *launches, double use)
{
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++)
        kernel->case_ns[bound] += busy_case_ns(launches, bound);
    double waiting =
        launches->blocks < UNKNOWN_GRID
            ? share_beside_dispatch(launches->from, launches->blocks, launches->each_ns)
            : 1;
    /* The nearer a kernel is to the memory's peak, the less it is likely to compute. */
    double arithmetic = 1 - use * use;
    kernel->ns.value += fmax(overlapped_ns(launches, kernel->name, use, arithmetic),
                             overlapped_ns(launches, kernel->name, fmin(use, waiting), arithmetic));
}

static void settle_range(struct moved_kernel *kernel, const struct target *target, double floor_ns)
{
    const struct card *from = &target->from.card;
    double low = INFINITY, high = 0;
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++) {
        if (!kernel->bounds || kernel->bounds >> bound & 1) {
            low = fmin(low, kernel->case_ns[bound]);
            high = fmax(high, kernel->case_ns[bound]);
        }
        kernel->case_ns[bound] += floor_ns;
    }
    bool needs_rates = kernel->bounds != 1u << BOUND_MEMORY;
    double doubt =
        needs_rates && (from->rates[BOUND_FP32] == 0 || target->to.card.rates[BOUND_FP32] == 0)
            ? UNKNOWN_DOUBT
        : same_architecture(from, &target->to.card) ? LIKE_DOUBT
                                                    : UNLIKE_DOUBT;
    kernel->ns = (struct estimate){floor_ns + clamp(kernel->ns.value, low, high),
                                   floor_ns / fmax(doubt, FLOOR_DOUBT) + low / doubt,
                                   floor_ns * fmax(doubt, FLOOR_DOUBT) + high * doubt};
}

struct run_memory forecast_memory(const struct target *target, const struct forecast *forecast)
{
    struct run_memory memory = {.footprint_bytes = forecast->peak_device_bytes};
    for (size_t group = 0; group < forecast->count; group++) {
        int64_t direction = target->predictor->study->table.groups.items[group].key.direction;
        const struct estimate *amounts = forecast->groups[group].amounts;
        double bytes = amounts[QUANTITY_BYTES].value / fmax(amounts[QUANTITY_COUNT].value, 1);
        memory.upload_bytes += direction == DIRECTION_UPLOAD ? bytes : 0;
        memory.download_bytes += direction == DIRECTION_DOWNLOAD ? bytes : 0;
    }
    return memory;
}

struct moved_kernel kernel_move(const struct target *target, const struct forecast *forecast,
                                const struct run_memory *memory, uint32_t group)
{
    const struct group_forecast *wanted = &forecast->groups[group];
    const struct usage *usage = usage_at(target->predictor->pattern.usage, group);
    const double *had = usage->amounts;
    double ns = wanted->amounts[QUANTITY_DEVICE_NS].value;
    double count = fmax(wanted->amounts[QUANTITY_COUNT].value, 1);
    double floor_ns = fmin(LAUNCH_FLOOR_NS * count, ns), recorded_ns = 0;
    struct moved_kernel kernel = {.name = target->kernels[group].name,
                                  .where =
                                      target->predictor->study->table.groups.items[group].where,
                                  .bounds = target->kernels[group].bounds,
                                  .source_ns = ns,
                                  .is_launch_bound = floor_ns > ns / 2};
    double grid_factor =
        ratio_or(forecast_grid(wanted) * had[QUANTITY_COUNT], had[QUANTITY_BLOCKS], 1);
    FOR_EACH (bin, usage->bins)
        recorded_ns += bin->duration_ns;
    double likely_use =
        likely_memory_use(&target->from.card, memory, kernel.name, (ns - floor_ns) / count);
    FOR_EACH (bin, usage->bins) {
        double part = ratio_or(bin->duration_ns, recorded_ns, 0);
        struct launches launches = {
            .from = &target->from.card,
            .to = &target->to.card,
            .blocks = usage->block_threads > 0 ? fmax(grid_factor * bin->blocks / bin->count, 1)
                                               : UNKNOWN_GRID,
            .saturation = typical_saturation(usage),
            .busy_ns = part * (ns - floor_ns),
            .each_ns = part * ns / (count * bin->count / had[QUANTITY_COUNT]),
            .footprint_bytes = memory->footprint_bytes};
        double use = fmin(likely_use, most_memory_use(&launches));
        add_launches(&kernel, &launches, use);
        kernel.memory_use += part * use;
    }
    settle_range(&kernel, target, floor_ns);
    return kernel;
}
