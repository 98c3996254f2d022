#include "analyzer/predict/contributions.h"

#include <stdio.h>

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

/* "120 ms + 3.1 ns * n^2", through the predicted value. A constant that hardly counts is left out.
 */
static char *formula_of(const struct predictor *predictor, struct term growth, double ns,
                        double constant_share, struct size size)
{
    if (term_is_constant(&growth) || constant_share > 0.99)
        return format_string("constant");
    constant_share = constant_share < 0.02 ? 0 : constant_share;
    struct params axes = predictor->study->axes;
    if (predictor->assumes) {
        axes = (struct params){{{.name = "scale"}}, 1};
        size.axes[0] = predictor_reach(predictor, size);
    }
    char *term = term_text(&growth, &axes);
    char *text = format_string(
        "%s%s%s * %s", constant_share > 0 ? duration_text(ns * constant_share).text : "",
        constant_share > 0 ? " + " : "",
        coefficient_text(ns * (1 - constant_share) / term_at(&growth, size)).text, term);
    free(term);
    return text;
}

static char *host_formula(const struct predictor *predictor, uint32_t group, enum quantity quantity,
                          double ns, struct size size)
{
    if (!predictor->assumes) {
        const struct law *law = &predictor->laws.groups[group].amounts[quantity].best;
        return formula_of(predictor, law_leading_term(law, size), ns, law_constant_share(law, size),
                          size);
    }
    double recorded_ns = usage_at(predictor->pattern.usage, group)->amounts[quantity];
    struct term growth = {.powers = {quantity == QUANTITY_HOST_NS ? predictor->assumed.host_power
                                                                  : ns != recorded_ns}};
    return formula_of(predictor, growth, ns, 0, size);
}

contribution_list contributions_of(const struct predictor *predictor,
                                   const struct forecast *forecast, const struct times *times,
                                   struct size size)
{
    static const struct {
        enum quantity quantity;
        enum contribution_kind kind;
    } parts[] = {{QUANTITY_DEVICE_NS, CONTRIBUTION_COPY},
                 {QUANTITY_CALL_NS, CONTRIBUTION_CALL},
                 {QUANTITY_HOST_NS, CONTRIBUTION_HOST}};
    contribution_list list = {0};
    for (uint32_t i = 0; i < forecast->count; i++) {
        const struct group *group = &predictor->study->table.groups.items[i];
        for (size_t part = 0; part < COUNT_OF(parts); part++) {
            enum quantity quantity = parts[part].quantity;
            double ns = forecast->groups[i].amounts[quantity].value;
            bool is_kernel = quantity == QUANTITY_DEVICE_NS && group->key.operation == OP_LAUNCH;
            if (ns <= LARGE_SHARE * times->wall_ns.value &&
                !(is_kernel && ns > LARGE_KERNEL_SHARE * times->kernel_ns.value))
                continue;
            char *formula =
                quantity == QUANTITY_DEVICE_NS
                    ? formula_of(predictor, forecast->groups[i].device_growth, ns, 0, size)
                    : host_formula(predictor, i, quantity, ns, size);
            APPEND(list) = (struct contribution){group->where, group->action,
                                                 is_kernel ? CONTRIBUTION_KERNEL : parts[part].kind,
                                                 ns, formula};
        }
    }
    SORT_BY(list, ns, FALLING);
    return list;
}
