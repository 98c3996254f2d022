#include "analyzer/model/growth/forecast.h"

#include "analyzer/model/growth/amount_law.h"
#include "analyzer/model/growth/copy_law.h"
#include "analyzer/model/growth/kernel_law.h"

/* The driver's tear-down has taken from 43 to 128 ms in equal runs. */
#define TEAR_DOWN_NOISE_NS 100e6
/* Several times what unmapping or unpinning memory takes. */
#define SLOWEST_RELEASE_NS_PER_BYTE 1.0

/* What is measured from a sample: one group's quantity, or something about the whole run. */
struct probe {
    double (*read)(const struct sample *sample, const struct probe *probe);
    uint32_t group;
    enum quantity quantity;
};

static double read_amount(const struct sample *sample, const struct probe *probe)
{
    return usage_at(&sample->usage, probe->group)->amounts[probe->quantity];
}

static double read_copied(const struct sample *sample, const struct probe *probe)
{
    (void)probe;
    return (double)sample->totals.copy_bytes;
}

static double read_peak_host(const struct sample *sample, const struct probe *probe)
{
    (void)probe;
    return sample->peak_host_bytes;
}

static double read_peak_device(const struct sample *sample, const struct probe *probe)
{
    (void)probe;
    return sample->peak_device_bytes;
}

/* The median, and as its noise the mean distance of the repeats from it. */
static struct observation level_point(const struct level *level, struct probe probe)
{
    double *values = allocate(level->count, sizeof *values);
    for (size_t i = 0; i < level->count; i++)
        values[i] = probe.read(&level->samples[i], &probe);
    struct observation point = {level->size, median(values, level->count), 0};
    for (size_t i = 0; i < level->count; i++)
        point.noise += fabs(values[i] - point.value) / (double)level->count;
    free(values);
    return point;
}

double level_amount(const struct level *level, uint32_t group, enum quantity quantity)
{
    return level_point(level, (struct probe){read_amount, group, quantity}).value;
}

/* Three repeats say little about the noise of one size, so none is taken to be quieter than the
 * typical one. With single runs, the noise is that of process times on a quiet machine. */
static point_list points_of(const struct growth_laws *laws, struct probe probe)
{
    point_list points = {0};
    double *noises = allocate(laws->level_count, sizeof *noises);
    for (size_t i = 0; i < laws->level_count; i++) {
        const struct level *level = &laws->study->levels.items[i];
        struct observation point = level_point(level, probe);
        noises[i] = point.noise = level->count > 1 ? point.noise : 0.06 * point.value;
        APPEND(points) = point;
    }
    double typical = median(noises, laws->level_count);
    FOR_EACH (point, points)
        point->noise = fmax(point->noise, typical);
    free(noises);
    return points;
}

static const struct level *largest_level(const struct growth_laws *laws)
{
    return &laws->study->levels.items[laws->level_count - 1];
}

static struct law fit_exact(const struct growth_laws *laws, struct probe probe)
{
    point_list points = points_of(laws, probe);
    bool is_count = probe.read == read_amount && probe.quantity == QUANTITY_COUNT;
    struct term lonely = is_count ? (struct term){0} : laws->data;
    struct amount_prior prior = {.candidates = &laws->candidates,
                                 .data = laws->data,
                                 .lonely = lonely,
                                 .has_one_axis = laws->study->axes.count == 1};
    struct law law = amount_law_fit(&points, &prior);
    free(points.items);
    return law;
}

static struct law_pair fit_noisy(const struct growth_laws *laws, struct probe probe,
                                 const struct term *expected, size_t expected_count)
{
    point_list points = points_of(laws, probe);
    struct law_pair pair = law_fit_noisy(&points, &laws->candidates, expected, expected_count);
    free(points.items);
    return pair;
}

/* A constant, from the runs of all sizes together. */
static struct law_pair fit_pooled(const struct growth_laws *laws, struct probe probe)
{
    const struct level *largest = largest_level(laws);
    const struct sample *samples = laws->study->samples.items;
    struct level all = {.samples = samples,
                        .count = (size_t)(largest->samples - samples) + largest->count};
    struct observation pooled = level_point(&all, probe);
    return (struct law_pair){
        .best = {1, .coefficients = {pooled.value}, .covariance = {{pooled.noise * pooled.noise}}}};
}

static double held_bytes(const struct level *level)
{
    return level_typical(level)->peak_host_bytes + level_typical(level)->peak_device_bytes;
}

/* A few sizes easily mistake tear-down's noise for growth. A rise that small is believed only if
 * the memory to give back explains it, or if every step between sizes shows it. */
static bool is_chance_growth(const struct growth_laws *laws, struct probe probe,
                             const struct law_pair *law)
{
    const struct level *first = laws->study->levels.items, *last = largest_level(laws);
    double rise_ns = law_pair_at(law, last->size).value - law_pair_at(law, first->size).value;
    point_list points = points_of(laws, probe);
    bool is_steady = law_constant_share(&law->best, last->size) == 1 ||
                     law_shows_at_every_step(&points, &law->best);
    free(points.items);
    return !is_steady && rise_ns < TEAR_DOWN_NOISE_NS &&
           rise_ns > SLOWEST_RELEASE_NS_PER_BYTE * (held_bytes(last) - held_bytes(first));
}

static void fit_group(const struct growth_laws *laws, uint32_t group, struct group_laws *fitted)
{
    const struct level *largest = largest_level(laws);
    struct law_pair *amounts = fitted->amounts;
    fitted->is_used = level_amount(largest, group, QUANTITY_COUNT) > 0;
    if (!fitted->is_used)
        return;
    for (enum quantity quantity = QUANTITY_COUNT; quantity <= QUANTITY_BLOCKS; quantity++)
        amounts[quantity].best = fit_exact(laws, (struct probe){read_amount, group, quantity});

    struct term expected[] = {law_leading_term(&amounts[QUANTITY_COUNT].best, largest->size),
                              law_leading_term(&amounts[QUANTITY_BYTES].best, largest->size),
                              laws->data};
    for (enum quantity quantity = QUANTITY_CALL_NS; quantity < QUANTITY_SET_UP_NS; quantity++)
        amounts[quantity] = fit_noisy(laws, (struct probe){read_amount, group, quantity}, expected,
                                      COUNT_OF(expected));
    /* Start-up is the noisiest part of a run, and has no reason to grow. */
    amounts[QUANTITY_SET_UP_NS] =
        fit_pooled(laws, (struct probe){read_amount, group, QUANTITY_SET_UP_NS});
    struct probe tear_down = {read_amount, EXIT_GROUP, QUANTITY_CALL_NS};
    if (group == EXIT_GROUP && is_chance_growth(laws, tear_down, &amounts[QUANTITY_CALL_NS]))
        amounts[QUANTITY_CALL_NS] = fit_pooled(laws, tear_down);
}

static struct term data_term(const struct growth_laws *laws)
{
    struct size size = largest_level(laws)->size;
    struct term term = law_leading_term(&laws->peak_device_bytes, size);
    double constant_share = law_constant_share(&laws->peak_device_bytes, size);
    if (term_is_constant(&term) || constant_share > 0.8) {
        struct law copied = fit_exact(laws, (struct probe){.read = read_copied});
        term = law_leading_term(&copied, size);
    }
    return term_is_constant(&term) ? laws->candidates.items[0].term : term;
}

struct growth_laws growth_laws_fit(const struct study *study, size_t level_count)
{
    struct growth_laws laws = {study, level_count, term_candidates(study->axes.count),
                               .groups = allocate(study->table.groups.count, sizeof *laws.groups)};
    /* Until it is known, the data is taken to grow with every parameter. */
    laws.data = (struct term){.powers = {1, study->axes.count > 1}};
    laws.peak_device_bytes = fit_exact(&laws, (struct probe){.read = read_peak_device});
    laws.data = data_term(&laws);

    laws.peak_host_bytes =
        fit_noisy(&laws, (struct probe){.read = read_peak_host}, &laws.data, 1).best;
    for (uint32_t group = 0; group < study->table.groups.count; group++)
        fit_group(&laws, group, &laws.groups[group]);
    return laws;
}

void growth_laws_destroy(struct growth_laws *laws)
{
    free(laws->candidates.items);
    free(laws->groups);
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

struct forecast forecast_at(const struct growth_laws *laws, struct size size)
{
    const struct study *study = laws->study;
    struct forecast forecast = {allocate(study->table.groups.count, sizeof *forecast.groups),
                                study->table.groups.count, law_at(&laws->peak_host_bytes, size),
                                law_at(&laws->peak_device_bytes, size)};
    for (uint32_t group = 0; group < forecast.count; group++) {
        const struct group_laws *fitted = &laws->groups[group];
        struct group_forecast *result = &forecast.groups[group];
        result->fill = 1;
        if (!fitted->is_used)
            continue;
        for (enum quantity quantity = 0; quantity < QUANTITY_LIMIT; quantity++)
            result->amounts[quantity] = law_pair_at(&fitted->amounts[quantity], size);
        if (level_amount(largest_level(laws), group, QUANTITY_DEVICE_NS) == 0)
            continue;
        if (study->table.groups.items[group].key.operation == OP_LAUNCH)
            forecast_kernel(laws, group, size, forecast.peak_device_bytes, result);
        else
            forecast_copies(laws, group, result);
    }
    return forecast;
}
