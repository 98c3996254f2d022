#include "analyzer/predict/host_law.h"

/* At the largest size. Fewer say too little of how a function grows. */
#define LEAST_LOOKS 10.0

/* Repeats may agree by chance, and a single run shows no noise at all. So a point is no surer than
 * its looks allow: to one at each visit, unless there is nothing else that they could have seen. */
static void add_sampling_noise(point_list *points, struct sizes sizes, double *rest_variances,
                               const struct function_time *largest, double whole_ns)
{
    double look_ns = largest->ns / largest->looks;
    for (size_t i = 0; i < points->count; i++) {
        struct observation *point = &points->items[i];
        double visits = largest->visits * point->value / largest->ns;
        double variance = look_ns * look_ns * (0.5 + visits * fmax(1 - largest->ns / whole_ns, 0)) /
                          (double)sizes.study->levels.items[i].count;
        point->noise = fmax(point->noise, sqrt(variance));
        rest_variances[i] += variance;
    }
}

function_laws function_laws_fit(struct sizes sizes, struct reading probe,
                                const term_list *candidates,
                                const struct term expected[EXPECTED_TERMS], struct law_pair *law)
{
    const struct level *level = &sizes.study->levels.items[sizes.count - 1];
    /* In a run without samples, every function would seem to take no time. */
    for (const struct sample *run = sizes.study->samples.items; run < level->samples + level->count;
         run++) {
        if (!run->has_host_samples)
            return (function_laws){0};
    }
    const struct usage *largest = usage_at(&level_typical(level)->usage, probe.index);
    function_laws laws = {0};
    AUTO_FREE ARRAY(uint32_t) functions = {0};
    AUTO_FREE double *rest_variances = allocate(sizes.count, sizeof *rest_variances);
    FOR_EACH (time, usage_host(largest, probe.quantity)->functions) {
        if (time->looks < LEAST_LOOKS || time->ns <= 0)
            continue;
        APPEND(functions) = time->function;
        struct reading own = {FIGURE_IN_FUNCTIONS, probe.index, probe.quantity, &time->function, 1};
        AUTO_FREE point_list points = points_of(sizes, own);
        add_sampling_noise(&points, sizes, rest_variances, time, largest->amounts[probe.quantity]);
        /* Compilation may depend on the shapes. */
        enum host_kind kind = sizes.study->table.functions.items.items[time->function].kind;
        bool is_fixed = kind == HOST_IMPORT || kind == HOST_INTERPRETER;
        APPEND(laws) = (struct function_law){
            time->function,
            is_fixed ? pooled_law(sizes, own)
                     : law_fit_noisy(&points, candidates, expected, EXPECTED_TERMS, true)};
    }
    if (!laws.count)
        return laws;
    AUTO_FREE point_list rest =
        points_of(sizes, (struct reading){FIGURE_OUTSIDE_FUNCTIONS, probe.index, probe.quantity,
                                          functions.items, functions.count});
    for (size_t i = 0; i < rest.count; i++)
        rest.items[i].noise = fmax(rest.items[i].noise, sqrt(rest_variances[i]));
    *law = law_fit_noisy(&rest, candidates, expected, EXPECTED_TERMS, false);
    return laws;
}

static const struct law_pair *law_of(struct host_code code, uint32_t function)
{
    FOR_EACH (own, *code.laws) {
        if (own->function == function)
            return &own->law;
    }
    return code.rest;
}

static double grown_ns(struct host_code code, const struct law_pair *law, double ns,
                       struct size size)
{
    return ns * ratio_or(law_pair_at(law, size).value, law_pair_at(law, code.size).value, 1);
}

static void add_growth(function_growths *growths, struct function_growth added)
{
    FOR_EACH (known, *growths) {
        if (known->function != added.function ||
            !term_equals(&known->growth.term, &added.growth.term))
            continue;
        known->ns += added.ns;
        known->growth.constant_share +=
            (added.growth.constant_share - known->growth.constant_share) *
            ratio_or(added.ns, known->ns, 0);
        known->group = added.ns > known->group_ns ? added.group : known->group;
        known->group_ns = fmax(known->group_ns, added.ns);
        return;
    }
    APPEND(*growths) = added;
}

double function_growths_add(function_growths *growths, struct host_code code, struct size size,
                            double ns)
{
    const struct host_usage *host = usage_host(code.usage, QUANTITY_HOST_NS);
    double unnamed_ns = code.usage->amounts[QUANTITY_HOST_NS], all_ns = 0, left_ns = ns;
    FOR_EACH (time, host->functions) {
        unnamed_ns -= time->ns;
        all_ns += grown_ns(code, law_of(code, time->function), time->ns, size);
    }
    all_ns += grown_ns(code, code.rest, fmax(unnamed_ns, 0), size);
    FOR_EACH (time, host->functions) {
        const struct law_pair *law = law_of(code, time->function);
        double own_ns = ns * ratio_or(grown_ns(code, law, time->ns, size), all_ns, 0);
        add_growth(growths, (struct function_growth){time->function, code.group,
                                                     law_growth(&law->best, size), own_ns, own_ns});
        left_ns -= own_ns;
    }
    return fmax(left_ns, 0);
}
