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

struct lister {
    const struct predictor *predictor;
    const struct times *times;
    struct size size;
    contribution_list list;
};

/* "120 ms + 3.1 ns * n^2", through the predicted value. A constant that hardly counts is left out.
 */
static char *formula_of(const struct lister *lister, struct growth growth, double ns)
{
    const struct predictor *predictor = lister->predictor;
    if (term_is_constant(&growth.term) || growth.constant_share > 0.99)
        return format_string("constant");
    double constant_ns = growth.constant_share < 0.02 ? 0 : growth.constant_share * ns;
    struct params axes = predictor->study->axes;
    struct size size = lister->size;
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

static struct growth host_growth(const struct lister *lister, uint32_t group,
                                 enum quantity quantity, double ns)
{
    const struct predictor *predictor = lister->predictor;
    if (!predictor->assumes)
        return law_growth(&predictor->laws.groups[group].amounts[quantity].best, lister->size);
    const struct usage *usage = usage_at(predictor->pattern.usage, group);
    if (quantity == QUANTITY_HOST_NS)
        return (struct growth){{.powers = {predictor->assumed.host_power}},
                               fixed_host_share(usage, ns)};
    return (struct growth){.term.powers = {ns != usage->amounts[quantity]}};
}

/* NULL if it is too small to be listed. */
static struct contribution *add(struct lister *lister, uint32_t group, enum contribution_kind kind,
                                double ns, struct growth growth)
{
    const struct predictor *predictor = lister->predictor;
    if (ns <= LARGE_SHARE * lister->times->wall_ns.value &&
        !(kind == CONTRIBUTION_KERNEL && ns > LARGE_KERNEL_SHARE * lister->times->kernel_ns.value))
        return NULL;
    const struct group *place = &predictor->study->table.groups.items[group];
    APPEND(lister->list) =
        (struct contribution){place->where,
                              place->action,
                              kind,
                              ns,
                              formula_of(lister, growth, ns),
                              .class = kind == CONTRIBUTION_HOST && !predictor->assumes
                                           ? class_of_growth(&predictor->laws, growth)
                                           : CLASS_HOST};
    return &LAST(lister->list);
}

contribution_list contributions_of(const struct predictor *predictor,
                                   const struct forecast *forecast, const struct times *times,
                                   struct size size)
{
    const struct group_table *table = &predictor->study->table;
    struct lister lister = {predictor, times, .size = size};
    AUTO_FREE function_growths functions = {0};
    for (uint32_t i = 0; i < forecast->count; i++) {
        const struct group_forecast *group = &forecast->groups[i];
        double call_ns = group->amounts[QUANTITY_CALL_NS].value;
        double host_ns = group->amounts[QUANTITY_HOST_NS].value;
        add(&lister, i,
            table->groups.items[i].key.operation == OP_LAUNCH ? CONTRIBUTION_KERNEL
                                                              : CONTRIBUTION_COPY,
            group->amounts[QUANTITY_DEVICE_NS].value, (struct growth){group->device_growth, 0});
        add(&lister, i, CONTRIBUTION_CALL, call_ns,
            host_growth(&lister, i, QUANTITY_CALL_NS, call_ns));
        if (!predictor->assumes)
            host_ns = function_growths_add(
                &functions, host_code_of(&predictor->laws, level_typical(predictor->level), i),
                size, host_ns);
        add(&lister, i, CONTRIBUTION_HOST, host_ns,
            host_growth(&lister, i, QUANTITY_HOST_NS, host_ns));
    }
    FOR_EACH (part, functions) {
        struct contribution *added =
            add(&lister, part->group, CONTRIBUTION_HOST, part->ns, part->growth);
        if (added)
            added->function = function_text(&table->functions.items.items[part->function]);
    }
    SORT_BY(lister.list, ns, FALLING);
    return lister.list;
}

void contributions_destroy(contribution_list *list)
{
    FOR_EACH (contribution, *list) {
        free(contribution->formula);
        free(contribution->function);
    }
    free(list->items);
}
