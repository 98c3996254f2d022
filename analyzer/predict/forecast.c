#include "analyzer/predict/forecast.h"

#include "analyzer/predict/copy_law.h"
#include "analyzer/predict/kernel_law.h"

/* The driver's tear-down has taken from 43 to 128 ms in equal runs. */
#define TEAR_DOWN_NOISE_NS 100e6
/* A rise that is to be multiplied by ten must be known to about a third. */
#define CLEAR_RISE_IN_SPREADS 3.0
/* Several times what unmapping or unpinning memory takes. */
#define SLOWEST_RELEASE_NS_PER_BYTE 1.0
/* Beyond this share of the device's memory, what is left to grow may be a workspace. */
#define MOSTLY_FIXED 0.8

static struct sizes sizes_of(const struct growth_laws *laws)
{
    return (struct sizes){laws->study, laws->level_count};
}

static const struct level *largest_level(const struct growth_laws *laws)
{
    return &laws->study->levels.items[laws->level_count - 1];
}

static struct amount_prior prior_of(const struct growth_laws *laws)
{
    return (struct amount_prior){.candidates = &laws->candidates,
                                 .data = laws->data,
                                 .lonely = laws->data,
                                 .has_one_axis = laws->study->axes.count == 1};
}

static struct law fit_exact(const struct growth_laws *laws, uint32_t group, enum quantity quantity)
{
    AUTO_FREE point_list points = points_of(sizes_of(laws), amount_probe(group, quantity));
    struct amount_prior prior = prior_of(laws);
    if (quantity == QUANTITY_COUNT)
        prior.lonely = (struct term){0};
    return amount_law_fit(&points, &prior);
}

static double mean_bytes(const struct level *level, uint32_t group)
{
    return ratio_or(level_amount(level, group, QUANTITY_BYTES),
                    level_amount(level, group, QUANTITY_COUNT), 0);
}

/* Whether the copies of some line grew at the last step between sizes, by nearer the size's factor
 * than 1. Those of a loop over batches only vary. */
static bool buffers_grow(const struct growth_laws *laws)
{
    const struct level *last = largest_level(laws), *before = last - 1;
    double factor =
        last->size.axes[0] * last->size.axes[1] / (before->size.axes[0] * before->size.axes[1]);
    for (uint32_t group = 0; group < laws->study->table.groups.count; group++) {
        if (laws->study->table.groups.items[group].key.operation == OP_COPY &&
            ratio_or(mean_bytes(last, group), mean_bytes(before, group), 0) > sqrt(factor))
            return true;
    }
    return false;
}

static struct peak_law fit_peak(const struct growth_laws *laws, struct reading probe)
{
    AUTO_FREE point_list points = points_of(sizes_of(laws), probe);
    struct amount_prior prior = prior_of(laws);
    return peak_law_fit(&points, &prior, buffers_grow(laws));
}

static struct law_pair fit_noisy(const struct growth_laws *laws, struct reading probe,
                                 const struct term *expected, size_t expected_count)
{
    AUTO_FREE point_list points = points_of(sizes_of(laws), probe);
    return law_fit_noisy(&points, &laws->candidates, expected, expected_count, false);
}

static double held_bytes(const struct level *level)
{
    return level_typical(level)->peak_host_bytes + level_typical(level)->peak_device_bytes;
}

static double widest_spread(const struct growth_laws *laws, struct reading probe)
{
    double widest = 0;
    for (const struct level *level = laws->study->levels.items; level <= largest_level(laws);
         level++) {
        point_list runs = {0};
        for (size_t i = 0; i < level->count; i++)
            APPEND(runs) =
                level_point(&(struct level){.samples = &level->samples[i], .count = 1}, probe);
        widest = fmax(widest, range_of(&runs).most - range_of(&runs).least);
        free(runs.items);
    }
    return widest;
}

/* A few sizes easily mistake tear-down's noise for growth. A rise that small is believed only if it
 * is far beyond what repeats differ by, and the memory to give back explains it or every step
 * between sizes shows it. */
static bool is_chance_growth(const struct growth_laws *laws, struct reading probe,
                             const struct law_pair *law)
{
    const struct level *first = laws->study->levels.items, *last = largest_level(laws);
    double rise_ns = law_pair_at(law, last->size).value - law_pair_at(law, first->size).value;
    AUTO_FREE point_list points = points_of(sizes_of(laws), probe);
    bool has_cause =
        law_growth(&law->best, last->size).constant_share < 1 &&
        (law_shows_at_every_step(&points, &law->best) ||
         rise_ns <= SLOWEST_RELEASE_NS_PER_BYTE * (held_bytes(last) - held_bytes(first)));
    return rise_ns < TEAR_DOWN_NOISE_NS &&
           (!has_cause || rise_ns < CLEAR_RISE_IN_SPREADS * widest_spread(laws, probe));
}

static void fit_group(const struct growth_laws *laws, uint32_t group, struct group_laws *fitted)
{
    const struct level *largest = largest_level(laws);
    struct law_pair *amounts = fitted->amounts;
    fitted->is_used = level_amount(largest, group, QUANTITY_COUNT) > 0;
    if (!fitted->is_used)
        return;
    for (enum quantity quantity = QUANTITY_COUNT; quantity <= QUANTITY_BLOCKS; quantity++)
        amounts[quantity].best = fit_exact(laws, group, quantity);

    struct term expected[] = {law_leading_term(&amounts[QUANTITY_COUNT].best, largest->size),
                              law_leading_term(&amounts[QUANTITY_BYTES].best, largest->size),
                              laws->data};
    for (enum quantity quantity = QUANTITY_CALL_NS; quantity < QUANTITY_SET_UP_NS; quantity++)
        amounts[quantity] =
            fit_noisy(laws, amount_probe(group, quantity), expected, COUNT_OF(expected));
    for (enum quantity quantity = QUANTITY_HOST_NS; quantity <= QUANTITY_FIRST_HOST_NS; quantity++)
        fitted->functions[quantity] =
            function_laws_fit(sizes_of(laws), amount_probe(group, quantity), &laws->candidates,
                              expected, &amounts[quantity]);
    /* Start-up is the noisiest part of a run, and has no reason to grow. */
    amounts[QUANTITY_SET_UP_NS] =
        pooled_law(sizes_of(laws), amount_probe(group, QUANTITY_SET_UP_NS));
    struct reading tear_down = amount_probe(EXIT_GROUP, QUANTITY_CALL_NS);
    if (group == EXIT_GROUP && is_chance_growth(laws, tear_down, &amounts[QUANTITY_CALL_NS]))
        amounts[QUANTITY_CALL_NS] = pooled_law(sizes_of(laws), tear_down);
}

/* The data is what grows of the device's memory, or where that is little, of the bytes copied. */
static void fit_data(struct growth_laws *laws)
{
    /* Until it is known, the data is taken to grow with every parameter. */
    laws->data = (struct term){.powers = {1, laws->study->axes.count > 1}};
    struct peak_law copies = fit_peak(laws, probe_of(FIGURE_COPY_BYTES, NONE));
    struct term copied = peak_law_term(&copies);
    peak_law_destroy(&copies);
    if (!term_is_constant(&copied))
        laws->data = copied;
    laws->peak_device_bytes = fit_peak(laws, probe_of(FIGURE_OWN_DEVICE_BYTES, NONE));
    const struct study *study = laws->study;
    size_t count = study->followed == NONE ? 1 : study->samples.items[0].process_count;
    for (uint32_t i = 0; i < count; i++)
        APPEND(laws->fullest) =
            fit_peak(laws, probe_of(FIGURE_DEVICE_BYTES, study->followed == NONE ? NONE : i));
    struct term held = peak_law_term(&laws->peak_device_bytes);
    if (term_is_constant(&copied))
        laws->data = term_is_constant(&held) ? laws->candidates.items[0].term : held;
    else if (!term_is_constant(&held) &&
             peak_law_fixed_share(&laws->peak_device_bytes) <= MOSTLY_FIXED)
        laws->data = held;
}

struct growth_laws growth_laws_fit(const struct study *study, size_t level_count)
{
    struct growth_laws laws = {study, level_count, term_candidates(study->axes.count),
                               .groups = allocate(study->table.groups.count, sizeof *laws.groups),
                               .group_count = study->table.groups.count};
    fit_data(&laws);
    laws.peak_host_bytes = fit_noisy(&laws, probe_of(FIGURE_HOST_BYTES, NONE), &laws.data, 1).best;
    for (uint32_t group = 0; group < study->table.groups.count; group++)
        fit_group(&laws, group, &laws.groups[group]);
    return laws;
}

void growth_laws_destroy(struct growth_laws *laws)
{
    free(laws->candidates.items);
    for (size_t i = 0; i < laws->group_count * QUANTITY_LIMIT; i++)
        free(laws->groups[i / QUANTITY_LIMIT].functions[i % QUANTITY_LIMIT].items);
    free(laws->groups);
    peak_law_destroy(&laws->peak_device_bytes);
    FOR_EACH (law, laws->fullest)
        peak_law_destroy(law);
    free(laws->fullest.items);
}

static struct estimate process_wall_at(const struct growth_laws *laws, uint32_t process,
                                       struct size size)
{
    struct law_pair pair = fit_noisy(laws, probe_of(FIGURE_WALL_NS, process), &laws->data, 1);
    return law_pair_at(&pair, size);
}

uint32_t slowest_process_at(const struct growth_laws *laws, struct size size)
{
    uint32_t slowest = laws->study->followed;
    if (slowest == NONE)
        return NONE;
    double most_ns = process_wall_at(laws, slowest, size).value;
    for (uint32_t i = 0; i < laws->study->samples.items[0].process_count; i++) {
        struct estimate ns = process_wall_at(laws, i, size);
        if (ns.low > most_ns) {
            most_ns = ns.low;
            slowest = i;
        }
    }
    return slowest;
}

/* Blocks or bytes that follow no exact law, as in a loop that runs until it converges, leave the
 * device's time in doubt by as much. */
static void add_doubt_of_amount(struct group_forecast *forecast, enum quantity quantity)
{
    const struct estimate *amount = &forecast->amounts[quantity];
    forecast->amounts[QUANTITY_DEVICE_NS].low *= ratio_or(amount->low, amount->value, 1);
    forecast->amounts[QUANTITY_DEVICE_NS].high *= ratio_or(amount->high, amount->value, 1);
}

static void forecast_copies(const struct growth_laws *laws, uint32_t group,
                            struct group_forecast *forecast)
{
    const struct level *largest = largest_level(laws);
    const struct sample *samples = laws->study->samples.items;
    ARRAY(const struct usage *) history = {0};
    for (const struct sample *sample = samples; sample < largest->samples + largest->count;
         sample++) {
        if (usage_at(&sample->usage, group)->amounts[QUANTITY_COUNT] > 0)
            APPEND(history) = usage_at(&sample->usage, group);
    }
    copy_forecast(history.items, history.count, forecast->amounts);
    add_doubt_of_amount(forecast, QUANTITY_BYTES);
    free(history.items);
    forecast->device_growth =
        law_leading_term(&laws->groups[group].amounts[QUANTITY_BYTES].best, largest->size);
}

static void forecast_kernel(const struct growth_laws *laws, uint32_t group, struct size size,
                            double footprint_bytes, struct group_forecast *forecast)
{
    const struct study *study = laws->study;
    ARRAY(struct kernel_point) points = {0};
    for (size_t i = 0; i < laws->level_count; i++) {
        const struct level *level = &study->levels.items[i];
        const struct sample *typical = level_typical(level);
        const struct usage *usage = usage_at(&typical->usage, group);
        if (usage->amounts[QUANTITY_DEVICE_NS] > 0)
            APPEND(points) = (struct kernel_point){
                level->size, usage, fmax(level_amount(level, group, QUANTITY_DEVICE_NS), 1),
                typical->peak_device_bytes};
    }
    if (!points.count)
        return;
    struct kernel_history history = {
        &study->device,
        points.items,
        points.count,
        &laws->candidates,
        laws->data,
        study->table.groups.items[group].changes_kernel,
        law_is_capped_at(&laws->groups[group].amounts[QUANTITY_BLOCKS].best,
                         largest_level(laws)->size)};
    struct kernel_target target = {size, forecast->amounts[QUANTITY_COUNT].value,
                                   forecast->amounts[QUANTITY_BLOCKS].value, footprint_bytes};
    struct kernel_forecast kernel = kernel_forecast(&history, &target);
    free(points.items);

    forecast->amounts[QUANTITY_DEVICE_NS] = kernel.device_ns;
    forecast->fill = kernel.fill;
    forecast->leaves_l2 = kernel.leaves_l2;
    if (!history.changes_kernel)
        add_doubt_of_amount(forecast, QUANTITY_BLOCKS);
    struct term blocks = law_leading_term(&laws->groups[group].amounts[QUANTITY_BLOCKS].best,
                                          largest_level(laws)->size);
    forecast->device_growth =
        kernel.ignores_grid ? kernel.work : term_product(blocks, &kernel.work);
}

/* Where `value` lies from `from` to `to`, from 0 to 1, on a logarithmic scale. */
static double progress_of(double value, double from, double to)
{
    return clamp(log((value + 1) / (from + 1)) / log((to + 1) / (from + 1)), 0, 1);
}

static double copies_ns_at(const struct growth_laws *laws, uint32_t group,
                           const struct level *level)
{
    struct group_forecast copies = {0};
    copies.amounts[QUANTITY_COUNT] = exactly(level_amount(level, group, QUANTITY_COUNT));
    copies.amounts[QUANTITY_BYTES] = exactly(level_amount(level, group, QUANTITY_BYTES));
    forecast_copies(laws, group, &copies);
    return copies.amounts[QUANTITY_DEVICE_NS].value;
}

/* A kernel's model gives what was measured there. Copies are noisier, and go by nearby sizes too,
 * but never above a larger size that moves more. */
static double device_ns_at(const struct growth_laws *laws, uint32_t group, enum quantity quantity,
                           const struct level *level)
{
    double ns = level_amount(level, group, QUANTITY_DEVICE_NS);
    if (quantity == QUANTITY_BLOCKS || ns <= 0)
        return ns;
    ns = copies_ns_at(laws, group, level);
    for (; level < largest_level(laws) &&
           level_amount(level + 1, group, quantity) > level_amount(level, group, quantity);
         level++)
        ns = fmin(ns, copies_ns_at(laws, group, level + 1));
    return ns;
}

/* The device's models go by the nearest measured size, and would jump where that changes. So along
 * one axis, its time runs from one such size to the next as `quantity`, its blocks or bytes, does,
 * or else as the size does. Beyond them, more of that takes no less time. */
static void join_sizes(const struct growth_laws *laws, uint32_t group, enum quantity quantity,
                       struct size size, struct group_forecast *forecast)
{
    const struct level *to = laws->study->levels.items + 1;
    while (to < largest_level(laws) && to->size.axes[0] < size.axes[0])
        to++;
    const struct level *from = to - 1;
    double amount = forecast->amounts[quantity].value;
    double amounts[] = {level_amount(from, group, quantity), level_amount(to, group, quantity)};
    double from_ns = device_ns_at(laws, group, quantity, from),
           to_ns = device_ns_at(laws, group, quantity, to);
    double progress =
        log(size.axes[0] / from->size.axes[0]) / log(to->size.axes[0] / from->size.axes[0]);
    struct estimate *device_ns = &forecast->amounts[QUANTITY_DEVICE_NS];
    double ns = device_ns->value;
    if (progress > 1)
        ns = amount >= amounts[1] ? fmax(ns, to_ns) : ns;
    else if (progress < 0)
        ns = amount <= amounts[0] ? fmin(ns, from_ns) : ns;
    else if (from_ns > 0)
        ns = from_ns * pow(to_ns / from_ns, amounts[1] > amounts[0]
                                                ? progress_of(amount, amounts[0], amounts[1])
                                                : progress);
    *device_ns = (struct estimate){ns, fmin(device_ns->low, ns), fmax(device_ns->high, ns)};
}

struct estimate group_amount_at(const struct group_laws *laws, enum quantity quantity,
                                struct size size)
{
    struct estimate amount = law_pair_at(&laws->amounts[quantity], size);
    FOR_EACH (function, laws->functions[quantity])
        estimate_add(&amount, law_pair_at(&function->law, size), 1);
    return amount;
}

struct host_code host_code_of(const struct growth_laws *laws, const struct sample *run,
                              uint32_t group)
{
    return (struct host_code){group, usage_at(&run->usage, group), run->size,
                              &laws->groups[group].functions[QUANTITY_HOST_NS],
                              &laws->groups[group].amounts[QUANTITY_HOST_NS]};
}

struct forecast forecast_at(const struct growth_laws *laws, struct size size)
{
    const struct study *study = laws->study;
    struct forecast forecast = {allocate(study->table.groups.count, sizeof *forecast.groups),
                                study->table.groups.count, law_at(&laws->peak_host_bytes, size),
                                peak_law_at(&laws->peak_device_bytes, size).value};
    for (uint32_t group = 0; group < forecast.count; group++) {
        const struct group_laws *fitted = &laws->groups[group];
        struct group_forecast *result = &forecast.groups[group];
        result->fill = 1;
        if (!fitted->is_used)
            continue;
        for (enum quantity quantity = 0; quantity < QUANTITY_LIMIT; quantity++)
            result->amounts[quantity] = group_amount_at(fitted, quantity, size);
        if (level_amount(largest_level(laws), group, QUANTITY_DEVICE_NS) == 0)
            continue;
        bool is_kernel = study->table.groups.items[group].key.operation == OP_LAUNCH;
        if (is_kernel)
            forecast_kernel(laws, group, size, forecast.peak_device_bytes, result);
        else
            forecast_copies(laws, group, result);
        if (study->axes.count == 1)
            join_sizes(laws, group, is_kernel ? QUANTITY_BLOCKS : QUANTITY_BYTES, size, result);
    }
    return forecast;
}
