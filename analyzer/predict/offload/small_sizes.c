#include "analyzer/predict/offload/small_sizes.h"

struct amount {
    const struct predictor *predictor;
    uint32_t group;
    enum quantity quantity;
};

static double miss_ns(const struct amount *amount, const struct level *level)
{
    const struct group_laws *laws = &amount->predictor->laws.groups[amount->group];
    return level == amount->predictor->level
               ? 0
               : level_amount(level, amount->group, amount->quantity) -
                     group_amount_at(laws, amount->quantity, level->size).value;
}

static double anchored_ns(const struct amount *amount, struct size size, double ns)
{
    const struct level *below = amount->predictor->study->levels.items;
    if (size.axes[0] <= below->size.axes[0]) {
        /* Less data takes no longer, and at best the time falls as the data does. */
        double measured_ns = level_amount(below, amount->group, amount->quantity);
        double data_share = predictor_reach(amount->predictor, size) /
                            predictor_reach(amount->predictor, below->size);
        return clamp(ns + miss_ns(amount, below), measured_ns * data_share, measured_ns);
    }
    while (below[1].size.axes[0] < size.axes[0])
        below++;
    double part =
        (size.axes[0] - below->size.axes[0]) / (below[1].size.axes[0] - below->size.axes[0]);
    return fmax(ns + (1 - part) * miss_ns(amount, below) + part * miss_ns(amount, below + 1), 0);
}

struct forecast anchored_forecast(const struct predictor *predictor, struct size size)
{
    struct forecast forecast = predictor_forecast(predictor, size);
    if (predictor->assumes || predictor->study->axes.count > 1 ||
        size.axes[0] >= predictor->level->size.axes[0])
        return forecast;
    for (uint32_t group = 0; group < forecast.count; group++) {
        const struct usage *usage = usage_at(predictor->pattern.usage, group);
        /* A pageable copy's call has no law: see copy_law.h. */
        enum quantity first =
            usage->uploads_pageable || usage->downloads_pageable || group == EXIT_GROUP
                ? QUANTITY_HOST_NS
                : QUANTITY_CALL_NS;
        for (enum quantity quantity = first;
             predictor->laws.groups[group].is_used && quantity <= QUANTITY_FIRST_HOST_NS;
             quantity++) {
            struct estimate *ns = &forecast.groups[group].amounts[quantity];
            double value =
                anchored_ns(&(struct amount){predictor, group, quantity}, size, ns->value);
            *ns = (struct estimate){value, fmax(value - (ns->value - ns->low), 0),
                                    value + (ns->high - ns->value)};
        }
    }
    return forecast;
}
