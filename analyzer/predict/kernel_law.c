#include "analyzer/predict/kernel_law.h"

static const struct trust kernel_trust = {
    .noise = 1, .scatter = 0.01, .drift = 0.015, .step_surprise = 10, .certainty = 2};
/* A launch strays by this share of an empty one's time, however long it is. */
#define FLOOR_SCATTER 0.06
/* A library's kernels for different sizes differ in how well they use the device: by this share, up
 * to a launch of so many empty ones' time, and less beyond. */
#define CHANGING_SCATTER 0.3
#define SHORT_LAUNCH_IN_FLOORS 50.0
/* Of one run's launches with different grids. */
static const struct trust across_grids = {
    .noise = 1, .scatter = 0.04, .step_surprise = INFINITY, .certainty = 2};
/* However many grids a run has, their misses are alike, and count as so many. */
enum { GRIDS_WORTH = 4 };

/* Threads that a multiprocessor typically needs to run at full speed, and how far the true figure
 * strays from that, in doublings. */
#define SATURATING_THREADS 384.0
#define SATURATION_SPREAD 1.2
#define COUNTED_SATURATION_SPREAD 0.25
/* In blocks. Below 1, a single block runs at full speed. */
#define LEAST_SATURATION 0.5
#define SATURATION_RATIO M_SQRT2
#define LEAST_CHANCE 5e-5
#define TYPICAL_CHANCE 0.18
/* The share of its peak that the busiest unit of a kernel at full speed typically reaches. */
#define PEAK_BUSY_SHARE 0.85
/* Reading from beyond the multiprocessor takes up to this many times as long as from its own
 * memory, and it takes as many more threads to hide that. */
#define MOST_LATENCY_RATIO 8.0
/* Of the bend at saturation. It is gentle. Without counters, doubt about its place makes it so. */
#define SHARPNESS 4.0
#define COUNTED_SHARPNESS 2.0
/* A multiprocessor has four schedulers, so up to a warp for each do not slow each other at all. */
#define INDEPENDENT_THREADS 128.0
/* That of a library's kernel that the counts bound. */
#define LIBRARY_BUSY_SHARE 0.8
/* For each factor of e by which such a kernel is less busy, that its time follows the counts. */
#define IDLE_YET_BOUND 4.0

/* A block's work is constant, or else all the work grows as the data does. */
#define UNEXPECTED_WORK 4.0
#define IGNORES_GROWING_GRID 9.0
/* For each factor of e by which a launch is too short to hold a loop over the data. */
#define SHORT_LOOP 3.0
#define SECOND_TERM 3.0
/* Of time in a launch that does not grow. Filling and draining the GPU take some. But in a long
 * launch that does not fill it, that only mimics a later saturation. */
#define FIXED_PART (-2.0)
#define FIXED_PART_UNFILLED 3.0
/* That of a cube: rarer shapes are tried only alone. */
#define COMMON_RARITY 2.0
/* A program that works in batches gives no block more to do. */
#define LOOPS_OVER_FIXED_DATA 6.0
#define UNLIKE_THE_COUNTS 16.0

static double launches_of(const struct usage *usage)
{
    return fmax(usage->amounts[QUANTITY_COUNT], 1);
}

static double mean_grid(const struct usage *usage)
{
    return usage->amounts[QUANTITY_BLOCKS] / launches_of(usage);
}

static double multiprocessors_of(const struct study *study)
{
    return (double)max_i64(study->device.multiprocessors, 1);
}

/* Of two limits that hold at once. */
static double soft_max(double one, double other, double sharpness)
{
    double larger = fmax(one, other);
    return larger * pow(1 + pow(fmin(one, other) / larger, sharpness), 1 / sharpness);
}

/* Blocks are whole. But where they are shared out among a varying number of launches, only their
 * mean rounding is known. */
static double load_of(const struct kernel_law *law, double saturation, double blocks)
{
    double share = blocks / multiprocessors_of(law->study);
    share = law->count_varies ? fmax(share + 0.5, 1) : ceil(share - 1e-9);
    return soft_max(fmax(share, law->least_blocks), saturation,
                    law->counted ? COUNTED_SHARPNESS : SHARPNESS);
}

/* The mean load of the launches, had each of them `grid_factor` times the blocks. */
static double mean_load(const struct kernel_law *law, double saturation, const struct usage *usage,
                        double grid_factor)
{
    double sum = 0, count = 0;
    FOR_EACH (bin, usage->bins) {
        sum += bin->count * load_of(law, saturation, grid_factor * bin->blocks / bin->count);
        count += bin->count;
    }
    return ratio_or(sum, count, 1);
}

static double floor_ns(const struct study *study, const struct usage *usage)
{
    return fmin(study->figures.least_work_ns,
                usage->amounts[QUANTITY_DEVICE_NS] / launches_of(usage) / 2);
}

/* One launch's time above the floor, at the largest size. */
static double working_ns(const struct kernel_law *law)
{
    return law->usage->amounts[QUANTITY_DEVICE_NS] / launches_of(law->usage) -
           floor_ns(law->study, law->usage);
}

static double counted_each(const struct kernel_law *law, enum counted_kind kind)
{
    return counted_total(law->counted, kind) / launches_of(law->usage);
}

static struct l2_step fit_l2_step(const struct kernel_law *law)
{
    struct l2_evidence evidence = {
        working_ns(law),
        ratio_or(mean_grid(law->usage),
                 law->usage->resident_blocks * multiprocessors_of(law->study), 0),
        law->largest_footprint_bytes - law->workspace_bytes, law->has_fixed_grid,
        .is_counted = law->counted != NULL};
    if (law->counted) {
        evidence.l2_bytes = counted_each(law, COUNTED_L2_BYTES);
        evidence.dram_bytes = counted_each(law, COUNTED_DRAM_BYTES);
        evidence.instructions = counted_each(law, COUNTED_INSTRUCTIONS);
        evidence.busy_ns = counted_each(law, COUNTED_BUSIEST_NS);
    }
    return l2_step_of(law->study, &evidence);
}

static struct l2_slowdown slowdown_at(const struct kernel_law *law, double footprint_bytes)
{
    return l2_slowdown(&law->l2_step, footprint_bytes - law->workspace_bytes);
}

static double work_at(const struct kernel_law *law, const struct kernel_variant *variant,
                      struct size size)
{
    double work = variant->work.count ? law_at(&variant->work, size) : 1;
    if (!variant->busy_share)
        return work;
    double waiting_share = pow(1 - pow(variant->busy_share, SHARPNESS), 1 / SHARPNESS);
    return soft_max(variant->busy_share * work / law_at(&variant->work, law->largest_size),
                    waiting_share * term_at(&variant->waiting, size) /
                        term_at(&variant->waiting, law->largest_size),
                    SHARPNESS);
}

/* `usage` gives the spread of the grids. */
static void fill_loads(const struct kernel_law *law, const struct usage *usage, struct size size,
                       struct kernel_amounts launches, struct workload *loads)
{
    struct l2_slowdown slowdown = slowdown_at(law, launches.footprint_bytes);
    double grid_factor =
        ratio_or(ratio_or(launches.blocks, launches.count, 0), mean_grid(usage), 1);
    double load = launches.count > 0, saturation = 0;
    FOR_EACH (variant, law->variants) {
        if (variant->saturation != saturation)
            load = launches.count *
                   mean_load(law, saturation = variant->saturation, usage, grid_factor);
        double work = work_at(law, variant, size);
        *loads++ = (struct workload){work * load * slowdown.factor, launches.count,
                                     launches.count * floor_ns(law->study, law->usage),
                                     .doubt = slowdown.doubt};
    }
}

/* Where grids vary within a run, its own launches show how time follows the grid. */
static double score_across_grids(const struct kernel_law *law, double saturation)
{
    const struct usage *usage = law->usage;
    if (usage->bins.count < GRIDS_WORTH)
        return 0;
    AUTO(rivals_destroy)
    struct rivals grids = {.loads = allocate(usage->bins.count, sizeof(struct workload)),
                           .variant_count = 1};
    FOR_EACH (bin, usage->bins) {
        double ns = bin->duration_ns / bin->count;
        grids.loads[grids.points.count] = (struct workload){
            saturation > 0 ? load_of(law, saturation, bin->blocks / bin->count) : 1, .fixed = 1};
        APPEND(grids.points) = (struct observation){{{1, 1}}, ns, 0};
    }
    for (size_t count = 1; count <= 2; count++)
        rivals_offer(&grids, &(struct proposal){{.count = count}, .trust = &across_grids});
    return grids.best_score * GRIDS_WORTH / (double)usage->bins.count;
}

double typical_saturation(const struct usage *usage)
{
    double blocks = fmax(SATURATING_THREADS / fmax(usage->block_threads, 1), 1);
    return usage->resident_blocks > 0 ? fmin(blocks, usage->resident_blocks) : blocks;
}

static double most_saturation(const struct kernel_law *law)
{
    return fmax(law->usage->resident_blocks, typical_saturation(law->usage));
}

/* Threads that loop over data which is not staged in shared memory, and is too large for their
 * multiprocessor's cache, wait for it. Returns how many times longer than for data at hand. */
static double latency_ratio(const struct kernel_law *law)
{
    double overflow = ratio_or(law->largest_footprint_bytes,
                               (double)law->study->device.shared_bytes_per_multiprocessor, 1);
    return law->usage->shared_bytes < law->usage->block_threads
               ? clamp(sqrt(overflow), 1, MOST_LATENCY_RATIO)
               : 1;
}

/* The chance that a kernel needs more blocks than that to run at full speed. Where its grid does
 * not fill the GPU, counters show how far from full speed it is. */
static double chance_above(const struct kernel_law *law, double saturation, bool loops)
{
    const struct usage *usage = law->usage;
    double share = mean_grid(usage) / multiprocessors_of(law->study);
    double likely = fmax(SATURATING_THREADS / fmax(usage->block_threads, 1), 1) *
                    (loops ? latency_ratio(law) : 1);
    double spreads = log2(saturation / likely) / SATURATION_SPREAD;
    if (law->counted && share < most_saturation(law) && counted_each(law, COUNTED_BUSIEST_NS) > 0) {
        double speed = counted_each(law, COUNTED_BUSIEST_NS) / working_ns(law) / PEAK_BUSY_SHARE;
        spreads =
            log2(mean_load(law, saturation, usage, 1) * speed / share) / COUNTED_SATURATION_SPREAD;
    }
    return erfc(spreads / M_SQRT2) / 2;
}

/* Each saturation that is tried stands for those nearest it. A typical one has no surprise. */
static double saturation_surprise(const struct kernel_law *law, double saturation, bool loops)
{
    double reach = sqrt(SATURATION_RATIO);
    double from = saturation > LEAST_SATURATION ? chance_above(law, saturation / reach, loops) : 1;
    double to =
        saturation < most_saturation(law) ? chance_above(law, saturation * reach, loops) : 0;
    return -2 * log((LEAST_CHANCE + from - to) / TYPICAL_CHANCE);
}

static struct term growth_of(const struct kernel_variant *variant, const struct law *law,
                             struct size size, struct term blocks)
{
    struct term work = law_leading_term(variant->work.count ? &variant->work : law, size);
    return variant->saturation > 0 ? term_product(blocks, &work) : work;
}

/* What the kernel is expected to do. */
struct expectation {
    const struct time_prior *prior;
    struct term blocks;
    counted_works counted;
    bool grid_grows, data_grows;
};

/* Of all launches' work growing as `total`, where nothing but the times says so. */
static double shape_surprise(const struct kernel_law *law, struct term total, double rarity,
                             const struct expectation *expected)
{
    const struct term *data = &expected->prior->data;
    struct term squared = term_product(total, &total);
    struct term cubed = term_product(term_product(*data, data), data);
    bool loops = !term_equals(&total, &expected->blocks);
    /* A library's grids say little, and its work is often a product of square matrices. */
    bool is_plain =
        term_equals(&total, data) ||
        (law->changes_kernel ? term_equals(&squared, &cubed) && rarity <= COMMON_RARITY : !loops);
    double surprise = is_plain ? 0 : UNEXPECTED_WORK + 2 * rarity;
    double short_ns = SHORT_LAUNCH_IN_FLOORS * law->study->figures.least_work_ns;
    if (loops && expected->grid_grows && !law->has_fixed_grid)
        surprise += SHORT_LOOP * fmax(log(short_ns / working_ns(law)), 0);
    if (loops && !expected->data_grows && term_outgrows(&total, data))
        surprise += LOOPS_OVER_FIXED_DATA;
    return surprise + (expected->counted.count ? UNLIKE_THE_COUNTS : 0);
}

static double work_surprise(const struct kernel_law *law, const struct kernel_variant *variant,
                            const struct candidate_term *work, const struct expectation *expected)
{
    struct law shape = {1, {work->term}, .coefficients = {1}};
    struct term total = growth_of(variant, &shape, LAST(law->rivals.points).size, expected->blocks);
    double surprise = variant->work.count ? 0 : shape_surprise(law, total, work->rarity, expected);
    if (variant->saturation > 0)
        return surprise + saturation_surprise(law, variant->saturation,
                                              !term_equals(&total, &expected->blocks));
    /* Threads that wait for memory may as well wait for one block, or for each other. */
    return surprise +
           (expected->grid_grows ? IGNORES_GROWING_GRID - 2 * log(latency_ratio(law)) : 0);
}

static bool is_short(const struct kernel_law *law)
{
    return working_ns(law) < SHORT_LAUNCH_IN_FLOORS * law->study->figures.least_work_ns;
}

static void offer_work(struct kernel_law *law, struct proposal proposal,
                       const struct candidate_term *work, const struct expectation *expected)
{
    const struct kernel_variant *variant = &law->variants.items[proposal.variant];
    proposal.surprise = variant->surprise + work_surprise(law, variant, work, expected);
    proposal.law.terms[0] = work->term;
    proposal.law.count = 1;
    rivals_offer(&law->rivals, &proposal);
    proposal.law.count = 2;
    bool is_unfilled = variant->saturation > 0 && !law->has_fixed_grid &&
                       kernel_fill(&law->study->device, law->usage) < 1 && !is_short(law);
    proposal.surprise += is_unfilled ? FIXED_PART_UNFILLED : FIXED_PART;
    rivals_offer(&law->rivals, &proposal);
    /* Beside its loop, a block has work that does not grow. For all blocks together, that is a pass
     * over the data. */
    struct term lesser = variant->saturation > 0 ? (struct term){0} : expected->prior->data;
    if (!term_outgrows(&work->term, &lesser) || work->rarity > COMMON_RARITY)
        return;
    proposal.surprise += SECOND_TERM;
    proposal.law = (struct law){.count = 2, .terms = {lesser, work->term}};
    rivals_offer(&law->rivals, &proposal);
    proposal.law = (struct law){.count = 3, .terms = {lesser, {{0}, {0}}, work->term}};
    rivals_offer(&law->rivals, &proposal);
}

static void add_variants(struct kernel_law *law, double saturation,
                         const struct expectation *expected)
{
    double surprise = score_across_grids(law, saturation);
    APPEND(law->variants) = (struct kernel_variant){saturation, .surprise = surprise};
    FOR_EACH (work, expected->counted)
        APPEND(law->variants) = (struct kernel_variant){
            saturation, saturation > 0 ? work_of_a_block(&work->law, &expected->blocks) : work->law,
            .surprise = surprise + work->surprise};
}

/* A library's kernel may leave most of the GPU idle whatever its grid, as a factorisation does
 * along its diagonal. Its counted work then takes over only when it keeps a unit busy. */
static void add_waiting_variants(struct kernel_law *law)
{
    double busy_share =
        counted_each(law, COUNTED_BUSIEST_NS) / working_ns(law) / LIBRARY_BUSY_SHARE;
    if (!(busy_share > 0 && busy_share < 1))
        return;
    size_t count = law->variants.count;
    for (size_t i = 1; i < count; i++) {
        struct kernel_variant plain = law->variants.items[i];
        struct term work = law_leading_term(&plain.work, law->largest_size);
        law->variants.items[i].surprise -= IDLE_YET_BOUND * log(busy_share);
        for (struct term waiting = {0}; term_outgrows(&work, &waiting); waiting.powers[0]++)
            APPEND(law->variants) =
                (struct kernel_variant){0, plain.work, plain.surprise, busy_share, waiting};
    }
}

static double data_bytes_of(const struct level *level)
{
    return level_typical(level)->peak_device_bytes;
}

static void add_points(struct kernel_law *law, struct sizes sizes, uint32_t group)
{
    const struct level *levels = sizes.study->levels.items;
    struct rivals *rivals = &law->rivals;
    rivals->variant_count = law->variants.count;
    rivals->loads = allocate(sizes.count * rivals->variant_count, sizeof *rivals->loads);
    for (const struct level *level = levels; level < levels + sizes.count; level++) {
        const struct usage *usage = usage_at(&level_typical(level)->usage, group);
        struct observation point = level_point(level, amount_probe(group, QUANTITY_DEVICE_NS));
        if (usage->amounts[QUANTITY_DEVICE_NS] <= 0 || point.value <= 0)
            continue;
        fill_loads(law, usage, level->size,
                   (struct kernel_amounts){launches_of(usage), usage->amounts[QUANTITY_BLOCKS],
                                           data_bytes_of(level)},
                   rivals->loads + rivals->points.count * rivals->variant_count);
        double floors_ns = launches_of(usage) * law->study->figures.least_work_ns;
        double changing =
            law->changes_kernel
                ? CHANGING_SCATTER * fmin(sqrt(SHORT_LAUNCH_IN_FLOORS * floors_ns / point.value), 1)
                : 0;
        for (size_t i = 0; i < rivals->variant_count; i++)
            rivals->loads[rivals->points.count * rivals->variant_count + i].scatter =
                hypot(FLOOR_SCATTER * floors_ns, changing * point.value);
        APPEND(rivals->points) = point;
    }
}

struct kernel_law kernel_law_fit(struct sizes sizes, uint32_t group, const struct time_prior *prior,
                                 struct term blocks)
{
    const struct level *levels = sizes.study->levels.items, *largest = levels + sizes.count - 1;
    struct kernel_law law = {.study = sizes.study,
                             .usage = usage_at(&level_typical(largest)->usage, group),
                             .counted = level_counted(largest, group),
                             .workspace_bytes = level_typical(levels)->library_bytes,
                             .largest_size = largest->size,
                             .largest_footprint_bytes = data_bytes_of(largest)};
    for (const struct level *level = levels; level < largest; level++)
        law.count_varies |= level_amount(level, group, QUANTITY_COUNT) != launches_of(law.usage);
    law.least_blocks = ratio_or(INDEPENDENT_THREADS, law.usage->block_threads, 0);
    law.changes_kernel = sizes.study->table.groups.items[group].changes_kernel;
    law.has_fixed_grid = sizes.count > 1 && mean_grid(usage_at(&level_typical(largest - 1)->usage,
                                                               group)) == mean_grid(law.usage);
    law.l2_step = fit_l2_step(&law);
    struct expectation expected = {prior, blocks, counted_works_fit(sizes, group, prior, blocks),
                                   !term_is_constant(&blocks) && !law.changes_kernel,
                                   data_bytes_of(levels) < law.largest_footprint_bytes};
    if (law.counted && !law.changes_kernel && expected.counted.count &&
        expected.counted.items->kind == COUNTED_INSTRUCTIONS)
        law.instructions = expected.counted.items->law;
    add_variants(&law, 0, &expected);
    if (law.changes_kernel && law.counted)
        add_waiting_variants(&law);
    for (int i = 0; !law.changes_kernel && LAST(law.variants).saturation < most_saturation(&law);
         i++)
        add_variants(&law, fmin(LEAST_SATURATION * pow(SATURATION_RATIO, i), most_saturation(&law)),
                     &expected);
    add_points(&law, sizes, group);
    for (size_t i = 0; i < law.variants.count && law.rivals.points.count; i++) {
        struct proposal proposal = {.trust = &kernel_trust, .variant = i};
        offer_work(&law, proposal, &(struct candidate_term){0}, &expected);
        for (size_t j = 0; !law.variants.items[i].work.count && j < prior->candidates->count; j++)
            offer_work(&law, proposal, &prior->candidates->items[j], &expected);
    }
    free(expected.counted.items);
    rivals_settle(&law.rivals);
    if (law.rivals.laws.count)
        law.growth = growth_of(&law.variants.items[law.rivals.laws.items[0].variant],
                               rivals_best(&law.rivals), largest->size, blocks);
    return law;
}

void kernel_law_destroy(struct kernel_law *law)
{
    rivals_destroy(&law->rivals);
    free(law->variants.items);
}

/* Times that stay level while a grid fills the GPU fit laws in which the multiprocessors would
 * later run beyond their peak. */
static struct estimate within_peak(const struct kernel_law *law, struct size size,
                                   struct estimate ns)
{
    if (!law->instructions.count)
        return ns;
    double busy_ns = counted_total(law->counted, COUNTED_SM_NS);
    double busy_share = busy_ns / law->usage->amounts[QUANTITY_DEVICE_NS];
    double least_ns = busy_ns / fmax(busy_share, 1) *
                      ratio_or(law_at(&law->instructions, size),
                               law_at(&law->instructions, law->largest_size), 0);
    double factor =
        fmax(ratio_or(least_ns / clamp(busy_share, PEAK_BUSY_SHARE, 1), ns.value, 1), 1);
    ns.value *= factor;
    ns.high *= factor;
    ns.low = fmax(ns.low, least_ns);
    return ns;
}

struct estimate kernel_law_at(const struct kernel_law *law, struct size size,
                              struct kernel_amounts launches)
{
    AUTO_FREE struct workload *loads = allocate(law->variants.count, sizeof *loads);
    fill_loads(law, law->usage, size, launches, loads);
    return within_peak(law, size, rivals_at(&law->rivals, size, loads));
}

bool kernel_leaves_l2(const struct kernel_law *law, double footprint_bytes)
{
    const double notable_step = 1.05;
    return slowdown_at(law, footprint_bytes).factor >
           notable_step * slowdown_at(law, law->largest_footprint_bytes).factor;
}

double kernel_scaled_ns(const struct study *study, const struct usage *usage, double grid_factor)
{
    struct kernel_law law = {.study = study};
    double saturation = typical_saturation(usage);
    double fixed_ns = floor_ns(study, usage) * launches_of(usage);
    return fixed_ns + (usage->amounts[QUANTITY_DEVICE_NS] - fixed_ns) *
                          mean_load(&law, saturation, usage, grid_factor) /
                          mean_load(&law, saturation, usage, 1);
}

double kernel_fill(const struct device *device, const struct usage *usage)
{
    return fmin(
        ratio_or(usage->largest_grid, usage->resident_blocks * (double)device->multiprocessors, 1),
        1);
}
