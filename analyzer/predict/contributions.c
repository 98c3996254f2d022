#include "analyzer/predict/contributions.h"

#include <stdio.h>

#include "analyzer/predict/classify.h"

/* Of the wall time, or for a kernel of all kernel time. */
#define LARGE_SHARE 0.01
#define LARGE_KERNEL_SHARE 0.2

/* Coefficients are often far below a nanosecond. */
static struct label coefficient_text(double ns)
{
    struct label label = duration_text(ns);
    if (fabs(ns) < 1000)
        snprintf(label.text, sizeof label.text, "%.3g ns", ns);
    return label;
}

/* Formulas go through the prediction for so many times the data, whichever size is asked for. */
#define FORMULA_REACH 10.0

/* Any part of a forecast, however small. */
struct cost {
    uint32_t group, function; /* the second is NONE unless it is a host function's */
    enum contribution_kind kind;
    double ns;
    struct growth growth;
};

typedef ARRAY(struct cost) cost_list;

/* "120 ms + 3.1 ns * n^2", through the cost at `size`. A constant that hardly counts even at the
 * measured sizes is left out. */
static char *formula_of(const struct predictor *predictor, const struct cost *cost,
                        struct size size)
{
    struct growth growth = cost->growth;
    double ns = cost->ns;
    if (term_is_constant(&growth.term) || growth.constant_share > 0.99)
        return format_string("constant");
    double constant_ns =
        growth.constant_share < 0.02 / FORMULA_REACH ? 0 : growth.constant_share * ns;
    struct params axes = predictor->study->axes;
    if (predictor->assumes) {
        axes = (struct params){{{.name = "scale"}}, 1};
        size.axes[0] = predictor_reach(predictor, size);
    }
    AUTO_FREE char *term = term_text(&growth.term, &axes);
    return format_string("%s%s%s * %s", constant_ns > 0 ? duration_text(constant_ns).text : "",
                         constant_ns > 0 ? " + " : "",
                         coefficient_text((ns - constant_ns) / term_at(&growth.term, size)).text,
                         term);
}

static struct growth host_growth(const struct predictor *predictor, uint32_t group,
                                 enum quantity quantity, struct size size, double ns)
{
    if (!predictor->assumes)
        return law_growth(rivals_best(&predictor->laws.groups[group].amounts[quantity]), size);
    const struct usage *usage = usage_at(predictor->pattern.usage, group);
    if (quantity == QUANTITY_HOST_NS)
        return (struct growth){{.powers = {predictor->assumed.host_power}},
                               fixed_host_share(usage, ns)};
    return (struct growth){.term.powers = {ns != usage->amounts[quantity]}};
}

/* The same costs in the same order, at any size. */
static cost_list costs_of(const struct predictor *predictor, const struct forecast *forecast,
                          struct size size)
{
    cost_list costs = {0};
    AUTO_FREE function_growths functions = {0};
    for (uint32_t i = 0; i < forecast->count; i++) {
        const struct group_forecast *group = &forecast->groups[i];
        bool is_kernel = predictor->study->table.groups.items[i].key.operation == OP_LAUNCH;
        double call_ns = group->amounts[QUANTITY_CALL_NS].value;
        double host_ns = group->amounts[QUANTITY_HOST_NS].value;
        if (!predictor->assumes)
            host_ns = function_growths_add(
                &functions, host_code_of(&predictor->laws, level_typical(predictor->level), i),
                size, host_ns);
        APPEND(costs) = (struct cost){i,
                                      NONE,
                                      is_kernel ? CONTRIBUTION_KERNEL : CONTRIBUTION_COPY,
                                      group->amounts[QUANTITY_DEVICE_NS].value,
                                      {group->device_growth, 0}};
        APPEND(costs) = (struct cost){i, NONE, CONTRIBUTION_CALL, call_ns,
                                      host_growth(predictor, i, QUANTITY_CALL_NS, size, call_ns)};
        APPEND(costs) = (struct cost){i, NONE, CONTRIBUTION_HOST, host_ns,
                                      host_growth(predictor, i, QUANTITY_HOST_NS, size, host_ns)};
    }
    FOR_EACH (part, functions)
        APPEND(costs) =
            (struct cost){part->group, part->function, CONTRIBUTION_HOST, part->ns, part->growth};
    return costs;
}

static bool is_large(const struct cost *cost, const struct times *times)
{
    return cost->ns > LARGE_SHARE * times->wall_ns.value ||
           (cost->kind == CONTRIBUTION_KERNEL &&
            cost->ns > LARGE_KERNEL_SHARE * times->kernel_ns.value);
}

contribution_list contributions_of(const struct predictor *predictor,
                                   const struct forecast *forecast, const struct times *times,
                                   struct size size)
{
    const struct group_table *table = &predictor->study->table;
    struct size far_size = predictor_scaled_size(predictor, FORMULA_REACH);
    AUTO_FREE struct forecast far = predictor_forecast(predictor, far_size);
    AUTO_FREE cost_list costs = costs_of(predictor, forecast, size),
                        far_costs = costs_of(predictor, &far, far_size);
    contribution_list list = {0};
    for (size_t i = 0; i < costs.count && i < far_costs.count; i++) {
        const struct cost *cost = &costs.items[i];
        const struct group *place = &table->groups.items[cost->group];
        if (is_large(cost, times))
            APPEND(list) = (struct contribution){
                place->where,
                place->action,
                (const char *)(uintptr_t)place->key.kernel,
                cost->kind,
                cost->ns,
                formula_of(predictor, &far_costs.items[i], far_size),
                cost->function == NONE
                    ? NULL
                    : function_text(&table->functions.items.items[cost->function]),
                cost->kind == CONTRIBUTION_HOST && !predictor->assumes
                    ? class_of_growth(&predictor->laws, cost->growth)
                    : CLASS_HOST};
    }
    SORT_BY(list, ns, FALLING);
    return list;
}

void contributions_destroy(contribution_list *list)
{
    FOR_EACH (contribution, *list) {
        free(contribution->formula);
        free(contribution->function);
    }
    free(list->items);
}
