#include "analyzer/predict/target/move.h"

#include "analyzer/predict/kernel_law.h"
#include "analyzer/predict/target/kernel_name.h"
#include "analyzer/summary/limits.h"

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

/* One side of a kernel's work: the share of the recorded card's peak that it took, and the time
 * that the launches would take on the target if it were their limit. */
struct side {
    double share, ns;
};

static struct side memory_side(const struct launches *launches, double share,
                               double footprint_bytes)
{
    return (struct side){share, launches->busy_ns * bound_slowdown(launches->from, launches->to,
                                                                   BOUND_MEMORY, footprint_bytes)};
}

/* What the shares leave is waiting on latencies. */
static double overlapped_ns(const struct launches *launches, struct side memory,
                            struct side arithmetic)
{
    double busy = pow(memory.share, OVERLAP_POWER) + pow(arithmetic.share, OVERLAP_POWER);
    double rest_ns = slowed_ns(launches, BOUND_FP32, size_slowdown(launches->from, launches->to));
    return pow((pow(memory.share * memory.ns, OVERLAP_POWER) +
                pow(arithmetic.share * arithmetic.ns, OVERLAP_POWER) +
                fmax(1 - busy, 0) * pow(rest_ns, OVERLAP_POWER)) /
                   fmax(busy, 1),
               1 / OVERLAP_POWER);
}

/* Units of one side work at the same time, so on each card the busiest counts. */
static struct side busiest_of(struct side left, struct side right)
{
    double share = fmax(left.share, right.share);
    return (struct side){share,
                         ratio_or(fmax(left.share * left.ns, right.share * right.ns), share, 0)};
}

static double counted_memory_use(const struct counts *counts)
{
    return clamp(fmax(counts->values[COUNTER_BUSY_DRAM], 0) / REACHED_SHARE, 0, 1);
}

static double counted_ns(const struct launches *launches, const struct counts *counts)
{
    /* Profiles have no rates for tensor cores. */
    static const struct {
        enum counter counter;
        enum bound bound;
    } units[] = {{COUNTER_BUSY_INTEGER, BOUND_INT32},
                 {COUNTER_BUSY_FP32, BOUND_FP32},
                 {COUNTER_BUSY_FP64, BOUND_FP64},
                 {COUNTER_BUSY_TENSOR, BOUND_FP16}};
    const double *busy = counts->values;
    /* Every card's multiprocessor issues, and reads its L1, at about the same rate for a cycle. */
    struct side arithmetic = {
        fmax(fmax(busy[COUNTER_BUSY_SM], busy[COUNTER_BUSY_L1]), 0),
        slowed_ns(launches, BOUND_FP32, size_slowdown(launches->from, launches->to))};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        arithmetic = busiest_of(arithmetic, (struct side){fmax(busy[units[i].counter], 0),
                                                          busy_case_ns(launches, units[i].bound)});
    /* Data that all fits L2 here may not fit there. Of larger data, what L2 serves is unknown. */
    double footprint = launches->footprint_bytes;
    struct side l2 = memory_side(launches, fmax(busy[COUNTER_BUSY_L2], 0),
                                 footprint <= launches->from->l2_bytes ? footprint : 0);
    struct side dram = memory_side(launches, counted_memory_use(counts), footprint);
    return overlapped_ns(launches, busiest_of(dram, l2), arithmetic);
}

/* A launch that is limited by starting its blocks gains nothing from a faster memory, but still
 * has all its traffic to send through a slower one. */
static double guessed_ns(const struct launches *launches, const char *name, double use)
{
    double waiting =
        launches->blocks < UNKNOWN_GRID
            ? share_beside_dispatch(launches->from, launches->blocks, launches->each_ns)
            : 1;
    /* The nearer a kernel is to the memory's peak, the less it is likely to compute. */
    struct side arithmetic = {1 - use * use, likely_arithmetic_ns(launches, name)};
    double footprint = launches->footprint_bytes;
    return fmax(
        overlapped_ns(launches, memory_side(launches, use, footprint), arithmetic),
        overlapped_ns(launches, memory_side(launches, fmin(use, waiting), footprint), arithmetic));
}

/* The cases whose unit was at least half as busy as the busiest, and so might take over. */
static bound_set rival_bounds(const struct counts *counts)
{
    const double *busy = counts->values;
    double shares[BOUND_COUNT] = {[BOUND_MEMORY] = busy[COUNTER_BUSY_DRAM],
                                  [BOUND_INT32] = busy[COUNTER_BUSY_INTEGER],
                                  [BOUND_FP16] = busy[COUNTER_BUSY_TENSOR],
                                  [BOUND_FP32] =
                                      fmax(busy[COUNTER_BUSY_FP32], busy[COUNTER_BUSY_ISSUE]),
                                  [BOUND_FP64] = busy[COUNTER_BUSY_FP64]};
    double most = fmax(arithmetic_share(counts), memory_share(counts));
    bound_set bounds = 0;
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++)
        bounds |= (bound_set)(shares[bound] >= most / 2) << bound;
    return bounds;
}

static void settle_range(struct moved_kernel *kernel, const struct target *target,
                         const struct counts *counts, double floor_ns)
{
    const struct card *from = &target->from.card;
    double low = kernel->is_counted ? kernel->ns.value : INFINITY;
    double high = kernel->is_counted ? kernel->ns.value : 0;
    bound_set cases = kernel->is_counted ? rival_bounds(counts)
                      : kernel->bounds   ? kernel->bounds
                                         : ~0U;
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++) {
        if (cases >> bound & 1) {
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
    /* Profiles time only L2's hits, and not how it copes with other patterns or a full cache. */
    if (kernel->is_counted &&
        counts->values[COUNTER_BUSY_L2] >= fmax(arithmetic_share(counts), memory_share(counts)))
        doubt = fmax(doubt, UNLIKE_DOUBT);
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
    const struct counts *counts = &target->kernels[group].counts;
    const double *had = usage->amounts;
    double ns = wanted->amounts[QUANTITY_DEVICE_NS].value;
    double count = fmax(wanted->amounts[QUANTITY_COUNT].value, 1);
    double floor_ns = fmin(LAUNCH_FLOOR_NS * count, ns), recorded_ns = 0;
    struct moved_kernel kernel = {.name = target->kernels[group].name,
                                  .where =
                                      target->predictor->study->table.groups.items[group].where,
                                  .bounds = target->kernels[group].bounds,
                                  .source_ns = ns,
                                  .is_counted = target->kernels[group].is_counted,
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
        double use = kernel.is_counted ? counted_memory_use(counts)
                                       : fmin(likely_use, most_memory_use(&launches));
        for (enum bound bound = 0; bound < BOUND_COUNT; bound++)
            kernel.case_ns[bound] += busy_case_ns(&launches, bound);
        kernel.ns.value += kernel.is_counted ? counted_ns(&launches, counts)
                                             : guessed_ns(&launches, kernel.name, use);
        kernel.memory_use += part * use;
    }
    settle_range(&kernel, target, counts, floor_ns);
    return kernel;
}
