#include "analyzer/predict/kernel_law.h"

/* An empty kernel on an H100 takes this long. Higher floors, each so many times the one before,
 * stand for a kernel's own fixed work and its ramp at the start and the end. */
#define LEAST_FLOOR_NS 900.0
#define FLOOR_RATIO 1.4
#define LONG_FLOOR_SCORE 7.0
enum { FLOORS = 12, LONG_FLOORS = 9, SIZES_TO_SHOW_A_POWER = 3 };

/* Threads that a multiprocessor typically needs to run at full speed, and how far the true figure
 * strays from that, in doublings. */
#define SATURATING_THREADS 384.0
#define SATURATION_SPREAD 1.5

/* Leaving L2 has been seen to raise the cost of a block once, by up to the first figure. */
#define L2_STEP_MOST 1.9
#define L2_STEP_TYPICAL 1.5
/* A wave of blocks that each read from memory once, outside L2, takes about this long on an H200.
 */
#define WAVE_FROM_MEMORY_NS 1100.0

/* How far a right hypothesis may be off: at the next size, and for each doubling of data beyond. */
#define TOLERANCE 0.01
#define TOLERANCE_PER_DOUBLING 0.025
/* A library's kernels for different sizes differ this much in how well they use the device. */
#define TOLERANCE_ACROSS_KERNELS 0.15
/* Kernels use the device better as sizes grow. So a small size that is slower than a hypothesis
 * says is this many times less surprising than one that is faster. */
#define SMALL_SIZE_LENIENCY 2.5
/* As logarithms of the ratio between the times at two neighbouring sizes. */
#define FOLLOWS_DATA 0.05
#define MISSES_BY_FAR 0.25

struct hypothesis {
    double floor_ns, saturation; /* in blocks per multiprocessor; 0 ignores the grid */
    double sharpness;            /* of the bend at saturation */
    struct term work;
    double score, device_ns;
};

static double load_of(const struct hypothesis *hypothesis, const struct device *device,
                      double blocks)
{
    double share = ceil(blocks / (double)max_i64(device->multiprocessors, 1) - 1e-9);
    double larger = fmax(share, hypothesis->saturation),
           smaller = fmin(share, hypothesis->saturation);
    return larger *
           pow(1 + pow(smaller / larger, hypothesis->sharpness), 1 / hypothesis->sharpness);
}

/* The mean load of the launches, had each of them `grid_factor` times the blocks. */
static double mean_load(const struct hypothesis *hypothesis, const struct device *device,
                        const struct usage *usage, double grid_factor)
{
    double sum = 0, count = 0;
    FOR_EACH (bin, usage->bins) {
        sum += bin->count * load_of(hypothesis, device, grid_factor * bin->blocks / bin->count);
        count += bin->count;
    }
    return ratio_or(sum, count, 1);
}

static double launches_of(const struct usage *usage)
{
    return fmax(usage->amounts[QUANTITY_COUNT], 1);
}

static double mean_grid(const struct usage *usage)
{
    return usage->amounts[QUANTITY_BLOCKS] / launches_of(usage);
}

static double total_load(const struct hypothesis *hypothesis, const struct device *device,
                         const struct usage *usage)
{
    return hypothesis->saturation > 0 ? launches_of(usage) * mean_load(hypothesis, device, usage, 1)
                                      : 1;
}

static double doublings_between(const struct term *data, struct size from, struct size to)
{
    double doublings = 0;
    for (size_t i = 0; i < MAX_AXES; i++)
        doublings += fabs(log2(to.axes[i] / from.axes[i])) * fmax(data->powers[i], 1);
    return doublings;
}

/* Heavy-tailed, so that one odd size cannot outvote the others. */
static double loss_of(double log_error, double tolerance)
{
    return 4 * log1p(log_error * log_error / (3 * tolerance * tolerance));
}

double l2_missed_share(double l2_bytes, double footprint_bytes)
{
    double filled = ratio_or(footprint_bytes, l2_bytes, 0);
    return filled > 0 ? clamp(log(filled / 0.6) / log(1.6 / 0.6), 0, 1) : 1;
}

static double l2_progress(const struct device *device, double footprint_bytes)
{
    return l2_missed_share((double)device->l2_bytes, footprint_bytes);
}

static double size_loss(const struct kernel_history *history, const struct kernel_point *anchor,
                        const struct kernel_point *point, double predicted_ns)
{
    double error = log(fmax(predicted_ns, 1) / fmax(point->device_ns, 1));
    double tolerance = TOLERANCE + TOLERANCE_PER_DOUBLING *
                                       doublings_between(&history->data, point->size, anchor->size);
    tolerance += history->changes_kernel ? TOLERANCE_ACROSS_KERNELS : 0;
    tolerance *= (point < anchor) == (error < 0) ? SMALL_SIZE_LENIENCY : 1;
    double step =
        log(L2_STEP_MOST) * clamp(2 * (l2_progress(history->device, anchor->footprint_bytes) -
                                       l2_progress(history->device, point->footprint_bytes)),
                                  -1, 1);
    double unexplained = error - clamp(error, fmin(step, 0), fmax(step, 0));
    return fmin(loss_of(error, tolerance), 2.5 + loss_of(unexplained, tolerance));
}

/* Where grids vary within a run, its own launches show how time follows the grid. */
static double grid_loss(const struct hypothesis *hypothesis, const struct device *device,
                        const struct usage *usage, double per_load_ns)
{
    if (usage->bins.count < 4 || hypothesis->saturation == 0)
        return 0;
    double loss = 0;
    FOR_EACH (bin, usage->bins) {
        double predicted_ns = hypothesis->floor_ns +
                              per_load_ns * load_of(hypothesis, device, bin->blocks / bin->count);
        loss +=
            bin->count * loss_of(log(predicted_ns * bin->count / fmax(bin->duration_ns, 1)), 0.04);
    }
    return 3 * loss / launches_of(usage);
}

struct search {
    const struct kernel_history *history;
    const struct kernel_target *target;
    const struct kernel_point *anchor;
    double *loads, target_load; /* under the current floor and saturation */
    ARRAY(struct hypothesis) weighed;
};

/* Whether a kernel on a fixed grid followed the data over the last step, which `work` would miss by
 * far. Then that steeper shape rests on a small size alone, and one odd run can be all there is to
 * it. */
static bool last_step_refutes(const struct search *search, const struct term *work)
{
    const struct kernel_history *history = search->history;
    const struct kernel_point *anchor = search->anchor;
    if (anchor == history->points || mean_grid(anchor->usage) != mean_grid(anchor[-1].usage))
        return false;
    double step = log(anchor->device_ns / anchor[-1].device_ns);
    double data_step =
        log(term_at(&history->data, anchor->size) / term_at(&history->data, anchor[-1].size));
    double work_step = log(term_at(work, anchor->size) / term_at(work, anchor[-1].size));
    return fabs(step - data_step) < FOLLOWS_DATA && work_step - step > MISSES_BY_FAR;
}

static void weigh(struct search *search, struct hypothesis hypothesis)
{
    const struct kernel_history *history = search->history;
    const struct kernel_point *anchor = search->anchor;
    double above_floor_ns = anchor->device_ns - hypothesis.floor_ns * launches_of(anchor->usage);
    double per_load_ns = above_floor_ns / search->loads[anchor - history->points];
    double unit_ns = per_load_ns / term_at(&hypothesis.work, anchor->size);
    size_t hidden = 0; /* sizes at which the floor would hide how the work grows */
    for (size_t i = 0; i < history->count; i++) {
        const struct kernel_point *point = &history->points[i];
        hidden += point->device_ns < 2 * hypothesis.floor_ns * launches_of(point->usage);
        hypothesis.score +=
            size_loss(history, anchor, point,
                      hypothesis.floor_ns * launches_of(point->usage) +
                          unit_ns * term_at(&hypothesis.work, point->size) * search->loads[i]);
    }
    bool is_expected =
        term_is_constant(&hypothesis.work) ||
        (hypothesis.saturation == 0 && term_equals(&hypothesis.work, &history->data));
    if (!is_expected && hidden && history->count - hidden < SIZES_TO_SHOW_A_POWER)
        return;
    if (!is_expected && last_step_refutes(search, &hypothesis.work))
        return;
    hypothesis.device_ns =
        hypothesis.floor_ns * search->target->launches +
        unit_ns * term_at(&hypothesis.work, search->target->size) * search->target_load;
    APPEND(search->weighed) = hypothesis;
}

static void weigh_shapes_of_work(struct search *search, struct hypothesis hypothesis)
{
    const struct kernel_history *history = search->history;
    const struct kernel_target *target = search->target;
    const struct usage *usage = search->anchor->usage;
    for (size_t i = 0; i < history->count; i++)
        search->loads[i] = total_load(&hypothesis, history->device, history->points[i].usage);
    double grid_factor =
        ratio_or(ratio_or(target->blocks, target->launches, 0), mean_grid(usage), 1);
    search->target_load =
        hypothesis.saturation > 0
            ? target->launches * mean_load(&hypothesis, history->device, usage, grid_factor)
            : 1;
    hypothesis.score +=
        grid_loss(&hypothesis, history->device, usage,
                  (search->anchor->device_ns - hypothesis.floor_ns * launches_of(usage)) /
                      search->loads[search->anchor - history->points]);
    weigh(search, hypothesis);
    double base_score = hypothesis.score;
    FOR_EACH (candidate, *history->candidates) {
        hypothesis.work = candidate->term;
        bool is_data = term_equals(&candidate->term, &history->data);
        hypothesis.score = base_score + (hypothesis.saturation > 0 ? 4 : 0) +
                           (is_data ? 0 : 2 * candidate->rarity);
        weigh(search, hypothesis);
    }
}

double typical_saturation(const struct usage *usage)
{
    double blocks = fmax(SATURATING_THREADS / fmax(usage->block_threads, 1), 1);
    return usage->resident_blocks > 0 ? fmin(blocks, usage->resident_blocks) : blocks;
}

static void weigh_floor(struct search *search, struct hypothesis hypothesis)
{
    const struct kernel_history *history = search->history;
    const struct usage *usage = search->anchor->usage;
    double most_blocks = fmax(usage->resident_blocks, typical_saturation(usage));
    /* A grid that grows says how the work does. One that does not leaves only the total to go by.
     */
    const struct kernel_point *last = &history->points[history->count - 1];
    bool has_stopped = history->grid_is_capped ||
                       (history->count > 1 && last->size.axes[1] == last[-1].size.axes[1] &&
                        mean_grid(last->usage) == mean_grid(last[-1].usage));
    bool grid_grows =
        mean_grid(last->usage) > 1.5 * mean_grid(history->points[0].usage) && !has_stopped;
    if (!grid_grows || history->changes_kernel)
        weigh_shapes_of_work(search, hypothesis);
    for (int half_doublings = -2;
         !history->changes_kernel && exp2(half_doublings / 2.0) < 1.4 * most_blocks;
         half_doublings++) {
        struct hypothesis saturating = hypothesis;
        saturating.saturation = fmin(exp2(half_doublings / 2.0), most_blocks);
        saturating.score +=
            pow(log2(saturating.saturation / typical_saturation(usage)) / SATURATION_SPREAD, 2);
        saturating.sharpness = 3;
        weigh_shapes_of_work(search, saturating);
        saturating.sharpness = 8;
        weigh_shapes_of_work(search, saturating);
    }
}

static void weigh_all(struct search *search)
{
    const struct kernel_point *smallest = search->history->points;
    double mean_ns = search->anchor->device_ns / launches_of(search->anchor->usage);
    double floor_ns = LEAST_FLOOR_NS;
    for (int i = 0; i < FLOORS && (i == 0 || floor_ns < 0.95 * mean_ns); i++) {
        weigh_floor(search, (struct hypothesis){.floor_ns = fmin(floor_ns, 0.95 * mean_ns),
                                                .score = 0.4 * i});
        floor_ns *= FLOOR_RATIO;
    }
    /* A long kernel may have a long fixed part, which is then much of its shortest launch. With
     * two parameters, there are too few sizes along each to tell. */
    double shortest_ns = fmin(smallest->device_ns / launches_of(smallest->usage), mean_ns);
    bool can_tell =
        search->history->count >= SIZES_TO_SHOW_A_POWER && search->anchor->size.axes[1] == 1;
    for (int i = 0; can_tell && i < LONG_FLOORS; i++) {
        double long_ns = shortest_ns * (1 - 0.7 * pow(0.7, i));
        if (long_ns > floor_ns)
            weigh_floor(search,
                        (struct hypothesis){.floor_ns = long_ns, .score = LONG_FLOOR_SCORE});
    }
}

/* The hypotheses are in order of their time. */
static double weighted_quantile(const struct search *search, double best_score, double fraction)
{
    double total = 0, below = 0;
    FOR_EACH (hypothesis, search->weighed)
        total += exp((best_score - hypothesis->score) / 2);
    FOR_EACH (hypothesis, search->weighed) {
        below += exp((best_score - hypothesis->score) / 2);
        if (below >= fraction * total)
            return hypothesis->device_ns;
    }
    return 0;
}

/* How much slower the kernel gets once its data has left L2. The trace cannot see what bounds it.
 * But a kernel whose blocks loop over the data is unlikely to be bound by memory if it takes far
 * longer than one pass over the run's memory. And blocks that do a fixed amount of work are slowed
 * only if they are so short that one read from memory outlasts them. */
static double l2_step(const struct search *search, const struct hypothesis *best)
{
    const struct device *device = search->history->device;
    const struct kernel_point *anchor = search->anchor;
    double launch_ns = anchor->device_ns / launches_of(anchor->usage);
    if (!term_is_constant(&best->work)) {
        double pass_ns =
            ratio_or(1e9 * anchor->footprint_bytes, (double)device->memory_bytes_per_second, 0);
        return pow(L2_STEP_TYPICAL, clamp(5 * pass_ns / launch_ns, 0, 1));
    }
    double waves = ratio_or(mean_grid(anchor->usage),
                            anchor->usage->resident_blocks * (double)device->multiprocessors, 0);
    return waves < 1 ? 1
                     : clamp(WAVE_FROM_MEMORY_NS * waves / fmax(launch_ns - LEAST_FLOOR_NS, 1), 1,
                             L2_STEP_MOST);
}

static void add_l2_step(const struct search *search, const struct hypothesis *best,
                        struct kernel_forecast *forecast)
{
    const struct device *device = search->history->device;
    double ahead = l2_progress(device, search->target->footprint_bytes) -
                   l2_progress(device, search->anchor->footprint_bytes);
    if (ahead <= 0)
        return;
    double step = pow(l2_step(search, best), ahead);
    forecast->leaves_l2 = step > 1.05;
    forecast->device_ns.value *= step;
    forecast->device_ns.high *= step * pow(L2_STEP_MOST / L2_STEP_TYPICAL, ahead);
}

static const struct kernel_point *nearest_point(const struct kernel_history *history,
                                                struct size size)
{
    const struct kernel_point *nearest = history->points;
    for (size_t i = 1; i < history->count; i++) {
        if (doublings_between(&history->data, history->points[i].size, size) <=
            doublings_between(&history->data, nearest->size, size))
            nearest = &history->points[i];
    }
    return nearest;
}

struct kernel_forecast kernel_forecast(const struct kernel_history *history,
                                       const struct kernel_target *target)
{
    struct search search = {history, target, nearest_point(history, target->size),
                            .loads = allocate(history->count, sizeof(double))};
    weigh_all(&search);
    SORT_BY(search.weighed, device_ns, RISING);
    struct hypothesis best = {.score = INFINITY};
    FOR_EACH (hypothesis, search.weighed)
        best = hypothesis->score < best.score ? *hypothesis : best;
    struct kernel_forecast forecast = {{weighted_quantile(&search, best.score, 0.5),
                                        weighted_quantile(&search, best.score, 0.05),
                                        weighted_quantile(&search, best.score, 0.95)},
                                       best.work,
                                       best.saturation == 0,
                                       kernel_fill(history->device, search.anchor->usage),
                                       false};
    add_l2_step(&search, &best, &forecast);
    free(search.weighed.items);
    free(search.loads);
    return forecast;
}

double kernel_scaled_ns(const struct device *device, const struct usage *usage, double grid_factor)
{
    struct hypothesis typical = {.saturation = typical_saturation(usage), .sharpness = 8};
    double device_ns = usage->amounts[QUANTITY_DEVICE_NS];
    double floor_ns = fmin(LEAST_FLOOR_NS * launches_of(usage), device_ns / 2);
    return floor_ns + (device_ns - floor_ns) * mean_load(&typical, device, usage, grid_factor) /
                          mean_load(&typical, device, usage, 1);
}

double kernel_fill(const struct device *device, const struct usage *usage)
{
    return fmin(
        ratio_or(usage->largest_grid, usage->resident_blocks * (double)device->multiprocessors, 1),
        1);
}
