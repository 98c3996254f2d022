#include "analyzer/predict/forecast.h"

#include "analyzer/predict/amount_law.h"

/* The driver's tear-down has taken from 43 to 128 ms in equal runs. It grows only with the memory
 * that it gives back, at about this cost. */
#define TEAR_DOWN_NOISE_NS 100e6
#define TEAR_DOWN_GROWS 6.0
#define RELEASE_NS_PER_BYTE 0.2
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

/* `calls` is how the number of calls grows, that the amount is the sum over. */
static struct rivals fit_sum(const struct growth_laws *laws, struct reading probe,
                             struct term calls)
{
    struct amount_prior prior = {&laws->candidates,
                                 laws->data,
                                 laws->data,
                                 laws->study->axes.count == 1,
                                 probe.figure == FIGURE_AMOUNT ? AMOUNT_OF_CALLS : AMOUNT_OF_MEMORY,
                                 .passes = term_product(calls, &laws->data)};
    if (probe.figure == FIGURE_AMOUNT && probe.quantity == QUANTITY_COUNT)
        prior.lonely = (struct term){0};
    return amount_law_fit(points_of(sizes_of(laws), probe), &prior);
}

static struct rivals fit_amount(const struct growth_laws *laws, struct reading probe)
{
    return fit_sum(laws, probe, (struct term){0});
}

static struct growth growth_of(const struct growth_laws *laws, const struct rivals *rivals)
{
    return law_growth(rivals_best(rivals), largest_level(laws)->size);
}

static struct time_prior time_prior_of(const struct growth_laws *laws)
{
    return (struct time_prior){&laws->candidates, laws->data, .kernels = laws->kernels};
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

/* A peak that has stopped growing may be a pool with room to spare, if it grew before or the
 * buffers still do. */
struct estimate peak_bytes_at(const struct growth_laws *laws, const struct rivals *peak,
                              struct size size)
{
    struct estimate bytes = rivals_at(peak, size, NULL);
    struct value_range measured = range_of(&peak->points);
    if (growth_of(laws, peak).constant_share == 1 &&
        (measured.least < measured.most || buffers_grow(laws)))
        bytes.high = fmax(bytes.high, LAST(peak->points).value * term_at(&laws->data, size) /
                                          term_at(&laws->data, largest_level(laws)->size));
    return (struct estimate){round(bytes.value), round(bytes.low), round(bytes.high)};
}

static double held_bytes(const struct level *level)
{
    return level_typical(level)->peak_host_bytes + level_typical(level)->peak_device_bytes;
}

/* Growth in tear-down is the more surprising, and a jump the less, the more its rise looks like the
 * driver's noise, and the less of it the memory to give back explains. */
static struct rivals fit_tear_down(const struct growth_laws *laws)
{
    point_list points = points_of(sizes_of(laws), amount_probe(EXIT_GROUP, QUANTITY_CALL_NS));
    double release_ns = RELEASE_NS_PER_BYTE *
                        (held_bytes(largest_level(laws)) - held_bytes(laws->study->levels.items));
    double rise_ns = range_of(&points).most - range_of(&points).least;
    struct time_prior prior = time_prior_of(laws);
    double explained = clamp(ratio_or(release_ns, rise_ns, 0), 0, 1);
    double by_chance = fmin(ratio_or(TEAR_DOWN_NOISE_NS, rise_ns, 1), 1);
    prior.growth_surprise = TEAR_DOWN_GROWS * by_chance * (2 - explained);
    prior.jump_surprise = TEAR_DOWN_GROWS * (3 * explained * explained - by_chance);
    return time_law_fit(points, &prior);
}

static bool is_kernel(const struct growth_laws *laws, uint32_t group)
{
    return laws->study->table.groups.items[group].key.operation == OP_LAUNCH;
}

/* Returns the device's time at the largest size. */
static double fit_device(const struct growth_laws *laws, uint32_t group, struct group_laws *fitted)
{
    fitted->amounts[QUANTITY_COUNT] = fit_amount(laws, amount_probe(group, QUANTITY_COUNT));
    struct term calls = growth_of(laws, &fitted->amounts[QUANTITY_COUNT]).term;
    for (enum quantity quantity = QUANTITY_BYTES; quantity <= QUANTITY_BLOCKS; quantity++)
        fitted->amounts[quantity] = fit_sum(laws, amount_probe(group, quantity), calls);
    double device_ns = level_amount(largest_level(laws), group, QUANTITY_DEVICE_NS);
    struct time_prior prior = time_prior_of(laws);
    if (device_ns > 0 && is_kernel(laws, group))
        fitted->kernel = kernel_law_fit(sizes_of(laws), group, &prior,
                                        growth_of(laws, &fitted->amounts[QUANTITY_BLOCKS]).term);
    else if (device_ns > 0)
        fitted->copy = copy_law_fit(sizes_of(laws), group);
    return device_ns;
}

static void fit_host(const struct growth_laws *laws, uint32_t group, struct group_laws *fitted)
{
    struct rivals *amounts = fitted->amounts;
    struct time_prior prior = time_prior_of(laws);
    prior.count = growth_of(laws, &amounts[QUANTITY_COUNT]).term;
    prior.bytes = growth_of(laws, &amounts[QUANTITY_BYTES]).term;
    amounts[QUANTITY_CALL_NS] =
        group == EXIT_GROUP
            ? fit_tear_down(laws)
            : time_law_fit(points_of(sizes_of(laws), amount_probe(group, QUANTITY_CALL_NS)),
                           &prior);
    for (enum quantity quantity = QUANTITY_HOST_NS; quantity <= QUANTITY_FIRST_HOST_NS;
         quantity++) {
        fitted->functions[quantity] = function_laws_fit(
            sizes_of(laws), amount_probe(group, quantity), &prior, &amounts[quantity]);
        prior.count = (struct term){0};
    }
    /* Start-up is the noisiest part of a run, and has no reason to grow. */
    amounts[QUANTITY_SET_UP_NS] =
        pooled_law(sizes_of(laws), amount_probe(group, QUANTITY_SET_UP_NS));
}

/* The data is what grows of the device's memory, or where that is little, of the bytes copied. */
static void fit_data(struct growth_laws *laws)
{
    /* Until it is known, the data is taken to grow with every parameter. */
    laws->data = (struct term){.powers = {1, laws->study->axes.count > 1}};
    AUTO(rivals_destroy) struct rivals copies = fit_amount(laws, probe_of(FIGURE_COPY_BYTES, NONE));
    struct term copied = growth_of(laws, &copies).term;
    if (!term_is_constant(&copied))
        laws->data = copied;
    laws->peak_device_bytes = fit_amount(laws, probe_of(FIGURE_OWN_DEVICE_BYTES, NONE));
    const struct study *study = laws->study;
    size_t count = study->followed == NONE ? 1 : study->samples.items[0].process_count;
    for (uint32_t i = 0; i < count; i++)
        APPEND(laws->fullest) =
            fit_amount(laws, probe_of(FIGURE_DEVICE_BYTES, study->followed == NONE ? NONE : i));
    struct growth held = growth_of(laws, &laws->peak_device_bytes);
    if (term_is_constant(&copied))
        laws->data = term_is_constant(&held.term) ? laws->candidates.items[0].term : held.term;
    else if (held.constant_share <= MOSTLY_FIXED)
        laws->data = held.term;
}

static struct rivals fit_total(const struct growth_laws *laws, struct reading probe)
{
    struct time_prior prior = time_prior_of(laws);
    return time_law_fit(points_of(sizes_of(laws), probe), &prior);
}

struct growth_laws growth_laws_fit(const struct study *study, size_t level_count)
{
    struct growth_laws laws = {study, level_count, term_candidates(study->axes.count),
                               .groups = allocate(study->table.groups.count, sizeof *laws.groups),
                               .group_count = study->table.groups.count};
    fit_data(&laws);
    laws.peak_host_bytes = fit_total(&laws, probe_of(FIGURE_HOST_BYTES, NONE));
    double longest_ns = 0;
    for (uint32_t group = 0; group < laws.group_count; group++) {
        struct group_laws *fitted = &laws.groups[group];
        fitted->is_used = level_amount(largest_level(&laws), group, QUANTITY_COUNT) > 0;
        double device_ns = fitted->is_used ? fit_device(&laws, group, fitted) : 0;
        if (is_kernel(&laws, group) && device_ns > longest_ns) {
            longest_ns = device_ns;
            laws.kernels = fitted->kernel.growth;
        }
    }
    for (uint32_t group = 0; group < laws.group_count; group++) {
        if (laws.groups[group].is_used)
            fit_host(&laws, group, &laws.groups[group]);
    }
    return laws;
}

void growth_laws_destroy(struct growth_laws *laws)
{
    free(laws->candidates.items);
    for (size_t i = 0; i < laws->group_count; i++) {
        struct group_laws *group = &laws->groups[i];
        for (enum quantity quantity = 0; quantity < QUANTITY_LIMIT; quantity++) {
            rivals_destroy(&group->amounts[quantity]);
            function_laws_destroy(&group->functions[quantity]);
        }
        kernel_law_destroy(&group->kernel);
        copy_law_destroy(&group->copy);
    }
    free(laws->groups);
    rivals_destroy(&laws->peak_host_bytes);
    rivals_destroy(&laws->peak_device_bytes);
    FOR_EACH (law, laws->fullest)
        rivals_destroy(law);
    free(laws->fullest.items);
}

static struct estimate process_wall_at(const struct growth_laws *laws, uint32_t process,
                                       struct size size)
{
    AUTO(rivals_destroy) struct rivals wall = fit_total(laws, probe_of(FIGURE_WALL_NS, process));
    return rivals_at(&wall, size, NULL);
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

static void forecast_device(const struct growth_laws *laws, uint32_t group, struct size size,
                            double footprint_bytes, struct group_forecast *forecast)
{
    const struct group_laws *fitted = &laws->groups[group];
    struct estimate *amounts = forecast->amounts;
    if (fitted->copy.usage) {
        copy_law_at(&fitted->copy, size, amounts);
        add_doubt_of_amount(forecast, QUANTITY_BYTES);
        forecast->device_growth = growth_of(laws, &fitted->amounts[QUANTITY_BYTES]).term;
    } else if (fitted->kernel.usage) {
        amounts[QUANTITY_DEVICE_NS] =
            kernel_law_at(&fitted->kernel, size,
                          (struct kernel_amounts){amounts[QUANTITY_COUNT].value,
                                                  amounts[QUANTITY_BLOCKS].value, footprint_bytes});
        if (!laws->study->table.groups.items[group].changes_kernel)
            add_doubt_of_amount(forecast, QUANTITY_BLOCKS);
        forecast->device_growth = fitted->kernel.growth;
        forecast->fill = kernel_fill(&laws->study->device, fitted->kernel.usage);
        forecast->leaves_l2 = kernel_leaves_l2(&fitted->kernel, footprint_bytes);
    }
}

struct estimate group_amount_at(const struct group_laws *laws, enum quantity quantity,
                                struct size size)
{
    struct estimate amount = rivals_at(&laws->amounts[quantity], size, NULL);
    FOR_EACH (function, laws->functions[quantity])
        estimate_add(&amount, rivals_at(&function->law, size, NULL), 1);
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
                                study->table.groups.count,
                                rivals_at(&laws->peak_host_bytes, size, NULL).value,
                                rivals_at(&laws->peak_device_bytes, size, NULL).value};
    for (uint32_t group = 0; group < forecast.count; group++) {
        const struct group_laws *fitted = &laws->groups[group];
        struct group_forecast *result = &forecast.groups[group];
        result->fill = 1;
        if (!fitted->is_used)
            continue;
        for (enum quantity quantity = 0; quantity < QUANTITY_LIMIT; quantity++)
            result->amounts[quantity] = group_amount_at(fitted, quantity, size);
        forecast_device(laws, group, size, forecast.peak_device_bytes, result);
    }
    return forecast;
}
