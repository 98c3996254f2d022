#include "analyzer/predict/target/move.h"

#include "analyzer/run/readings.h"

#include <string.h>

#include "analyzer/predict/copy_law.h"

/* The share of its change that a copy's time may be off by. */
#define COPY_DOUBT 0.2

/* The time of copies that were held up both by a link and by something else, such as the host's
 * memory, on another link. They go at about the speed of the slower of the two. */
static double relinked_ns(double ns, double from_link_ns, double to_link_ns)
{
    return pow(pow(ns, 4) - pow(from_link_ns, 4) + pow(to_link_ns, 4), 0.25);
}

static double transfer_ns(const struct target *target, const struct usage *usage, bool uploads,
                          double bytes, double ns)
{
    const struct link *from = &target->from.link, *to = &target->to.link;
    bool is_same = from->generation > 0 && from->generation == to->generation &&
                   from->width == to->width && !to->is_measured;
    if (!changes_link(target) || is_same)
        return ns;
    double from_ns = fmin(bytes / (uploads ? from->upload_rate : from->download_rate), ns);
    double to_ns = bytes / (uploads ? to->upload_rate : to->download_rate);
    if (usage->uploads_pageable || usage->downloads_pageable)
        return fmax(relinked_ns(ns, from_ns, to_ns), ns / 2);
    /* Pinned copies that ran below the link's peak, as they do both ways at once, stay below it. */
    double peak_ns = fmin(bytes / from->peak_rate, from_ns);
    return ns - from_ns +
           (to_ns > peak_ns ? relinked_ns(from_ns, peak_ns, to_ns)
                            : from_ns * ratio_or(to_ns, peak_ns, 1));
}

static struct estimate moved_copy_ns(const struct target *target, const struct forecast *forecast,
                                     uint32_t group)
{
    const struct group_key *key = &target->predictor->study->table.groups.items[group].key;
    const struct estimate *amounts = forecast->groups[group].amounts;
    double before_ns = amounts[QUANTITY_DEVICE_NS].value, ns = before_ns;
    if (is_transfer(key->direction)) {
        ns = transfer_ns(target, usage_at(target->predictor->pattern.usage, group),
                         key->direction == DIRECTION_UPLOAD, amounts[QUANTITY_BYTES].value, ns);
    } else if (changes_card(target) &&
               (key->operation == OP_MEMSET || key->direction == DIRECTION_ON_DEVICE)) {
        double floor_ns = fmin(
            target->predictor->study->figures.least_work_ns * amounts[QUANTITY_COUNT].value, ns);
        ns = floor_ns + (ns - floor_ns) * bound_slowdown(&target->from.card, &target->to.card,
                                                         BOUND_MEMORY, forecast->peak_device_bytes);
    }
    double doubt_ns = COPY_DOUBT * fmin(fabs(ns - before_ns), ns);
    return (struct estimate){ns, ns - doubt_ns, ns + doubt_ns};
}

/* A forecast from one run doubts every rate alike, even at the recorded size. That would hide what
 * the cases and --bound say, so the doubt comes in over the first doubling. */
static void narrow_near_recorded_size(struct forecast *forecast, double reach)
{
    double kept = fmin(fabs(log2(reach)), 1);
    for (size_t group = 0; group < forecast->count; group++) {
        for (enum quantity quantity = 0; quantity < QUANTITY_LIMIT; quantity++) {
            struct estimate *amount = &forecast->groups[group].amounts[quantity];
            amount->low = amount->value - kept * (amount->value - amount->low);
            amount->high = amount->value + kept * (amount->high - amount->value);
        }
    }
}

static void move_forecast(const void *context, struct forecast *forecast, double reach)
{
    const struct target *target = context;
    if (target->predictor->assumes)
        narrow_near_recorded_size(forecast, reach);
    struct run_memory memory = forecast_memory(target, forecast);
    for (uint32_t group = 0; group < forecast->count; group++) {
        struct estimate *ns = &forecast->groups[group].amounts[QUANTITY_DEVICE_NS];
        bool is_kernel = target->kernels[group].name;
        if (ns->value <= 0 || (is_kernel && !changes_card(target)))
            continue;
        struct estimate moved = is_kernel ? kernel_move(target, forecast, &memory, group).ns
                                          : moved_copy_ns(target, forecast, group);
        *ns = (struct estimate){moved.value, moved.low * ns->low / ns->value,
                                moved.high * ns->high / ns->value};
    }
}

static struct target_kernel kernel_at(const struct report *report, const struct origin *origin)
{
    const struct shape *shape = usual_shape(report->run, &report->accounting, origin->site);
    struct mean_launch mean = shape ? readings_mean(report->run, shape) : (struct mean_launch){0};
    return (struct target_kernel){origin->kernel,
                                  .is_counted = mean.reading_count && counts_are_full(&mean.counts),
                                  .counts = counts_as_traced(report->run, &mean)};
}

struct target *target_create(struct predictor *predictor, const struct hardware *from,
                             const struct hardware *to)
{
    struct target *target = allocate(1, sizeof *target);
    *target = (struct target){
        predictor, *from, *to,
        .kernels = allocate(predictor->study->table.groups.count, sizeof *target->kernels)};
    const struct run *run = predictor->pattern.report->run;
    for (size_t i = 0; i < run->origins.count; i++) {
        if (run->origins.items[i].kernel && run->origins.items[i].site != NONE)
            target->kernels[predictor->pattern.groups[i]] =
                kernel_at(predictor->pattern.report, &run->origins.items[i]);
    }
    if (target->from.card.multiprocessors == 0)
        target->from.card.multiprocessors = to->card.multiprocessors;
    if (changes_card(target))
        predictor->memory_bytes = round_i64(to->card.memory_bytes);
    predictor->move = move_forecast;
    predictor->move_context = target;
    return target;
}

/* Several paths through the program can end in one site, which gets one row. */
static void add_kernel(struct move *move, struct moved_kernel added)
{
    FOR_EACH (kernel, move->kernels) {
        if (kernel->name != added.name || strcmp(kernel->where, added.where) != 0)
            continue;
        double part = added.source_ns / (kernel->source_ns + added.source_ns);
        kernel->memory_use += part * (added.memory_use - kernel->memory_use);
        kernel->is_counted &= added.is_counted;
        kernel->is_launch_bound &= added.is_launch_bound;
        kernel->source_ns += added.source_ns;
        estimate_add(&kernel->ns, added.ns, 1);
        for (enum bound bound = 0; bound < BOUND_COUNT; bound++)
            kernel->case_ns[bound] += added.case_ns[bound];
        return;
    }
    APPEND(move->kernels) = added;
}

struct move target_move_at(const struct target *target, struct size size)
{
    struct predictor unmoved = *target->predictor;
    unmoved.move = NULL;
    struct forecast forecast = predictor_forecast(&unmoved, size);
    struct move move = {.source = predictor_times(&unmoved, &forecast)};
    struct run_memory memory = forecast_memory(target, &forecast);
    for (uint32_t group = 0; changes_card(target) && group < forecast.count; group++) {
        if (target->kernels[group].name &&
            forecast.groups[group].amounts[QUANTITY_DEVICE_NS].value > 0)
            add_kernel(&move, kernel_move(target, &forecast, &memory, group));
    }
    SORT_BY(move.kernels, ns.value, FALLING);
    free(forecast.groups);
    return move;
}
