#include "analyzer/predict/host_law.h"

/* At the largest size. Fewer say too little of how a function grows. */
#define LEAST_LOOKS 10.0

/* The cost of an item changes as the data leaves the host's caches: gradually, or in one step. */
static const struct trust host_trust = {.noise = 1,
                                        .scatter = 0.003,
                                        .drift = 0.035,
                                        .step_surprise = 5,
                                        .may_be_disturbed = true,
                                        .certainty = 3};

/* Host code mostly goes over the data once, or does the same for each call. */
#define GROWS 2.0
#define JUMPS_WITHOUT_CAUSE 3.0
#define LIKE_THE_KERNELS 5.0 /* as a check of their results does */
#define UNEXPECTED 6.0
#define OUTGROWS 11.0
/* A loop takes at least this long for each turn. A steep law that implies less fits by chance,
 * unless the size counts far smaller things than the loop does. */
#define FASTEST_TURN_NS 0.05
#define TOO_FAST_FOR_A_LOOP 5.0
#define MORE_CALLS_FOR_FREE 5.0
#define NO_FIXED_PART 1.0
#define SECOND_TERM 1.0

static double surprise_of(const struct candidate_term *candidate, const struct time_prior *prior,
                          const struct observation *largest)
{
    const struct term *term = &candidate->term;
    const struct term expected[] = {prior->data, prior->count, prior->bytes};
    bool outgrows = true;
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        if (term_equals(term, &expected[i]))
            return 0;
        outgrows &= term_outgrows(term, &expected[i]);
    }
    double surprise = term_equals(term, &prior->kernels)
                          ? LIKE_THE_KERNELS
                          : (outgrows ? OUTGROWS : UNEXPECTED) + 1.5 * candidate->rarity;
    double turn_ns = largest->value / term_at(term, largest->size);
    return surprise +
           (outgrows ? clamp(2 * log(FASTEST_TURN_NS / turn_ns), 0, TOO_FAST_FOR_A_LOOP) : 0);
}

/* With a fixed part and without; and if it outgrows the data, beside a pass over that too. */
static void offer_term(struct rivals *rivals, const struct candidate_term *candidate,
                       const struct time_prior *prior)
{
    const struct term term = candidate->term, fixed = {0};
    const struct proposal forms[] = {
        {{.count = 2, .terms = {term, fixed}}, .surprise = 0},
        {{.count = 1, .terms = {term}}, .surprise = NO_FIXED_PART},
        {{.count = 3, .terms = {term, fixed, prior->data}}, .surprise = SECOND_TERM},
        {{.count = 2, .terms = {term, prior->data}}, .surprise = SECOND_TERM + NO_FIXED_PART}};
    for (size_t i = 0; i < (term_outgrows(&term, &prior->data) ? COUNT_OF(forms) : 2); i++) {
        struct proposal proposal = forms[i];
        proposal.trust = &host_trust;
        proposal.surprise +=
            prior->growth_surprise + surprise_of(candidate, prior, &LAST(rivals->points));
        rivals_offer(rivals, &proposal);
    }
}

struct rivals time_law_fit(point_list points, const struct time_prior *prior)
{
    struct rivals rivals = {.points = points};
    double surprise = term_is_constant(&prior->count) ? -GROWS : MORE_CALLS_FOR_FREE;
    struct trust level = host_trust;
    level.drift = 0;
    level.step_surprise += JUMPS_WITHOUT_CAUSE + prior->jump_surprise;
    rivals_offer(&rivals, &(struct proposal){{.count = 1}, &level, .surprise = surprise});
    rivals_offer_erratic(&rivals, surprise + JUMPS_WITHOUT_CAUSE + prior->jump_surprise);
    for (size_t i = 0; range_of(&points).most > 0 && i < prior->candidates->count; i++)
        offer_term(&rivals, &prior->candidates->items[i], prior);
    rivals_settle(&rivals);
    return rivals;
}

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

/* In a run without samples, every function would seem to take no time. */
static bool all_have_samples(struct sizes sizes)
{
    const struct level *level = &sizes.study->levels.items[sizes.count - 1];
    for (const struct sample *run = sizes.study->samples.items; run < level->samples + level->count;
         run++) {
        if (!run->has_host_samples)
            return false;
    }
    return true;
}

function_laws function_laws_fit(struct sizes sizes, struct reading probe,
                                const struct time_prior *prior, struct rivals *rest)
{
    const struct level *level = &sizes.study->levels.items[sizes.count - 1];
    const struct usage *largest = usage_at(&level_typical(level)->usage, probe.index);
    function_laws laws = {0};
    AUTO_FREE ARRAY(uint32_t) functions = {0};
    AUTO_FREE double *rest_variances = allocate(sizes.count, sizeof *rest_variances);
    FOR_EACH (time, usage_host(largest, probe.quantity)->functions) {
        if (time->looks < LEAST_LOOKS || time->ns <= 0 || !all_have_samples(sizes))
            continue;
        APPEND(functions) = time->function;
        struct reading own = {FIGURE_IN_FUNCTIONS, probe.index, probe.quantity, &time->function, 1};
        point_list points = points_of(sizes, own);
        add_sampling_noise(&points, sizes, rest_variances, time, largest->amounts[probe.quantity]);
        /* Compilation may depend on the shapes. */
        enum host_kind kind = sizes.study->table.functions.items.items[time->function].kind;
        bool is_fixed = kind == HOST_IMPORT || kind == HOST_INTERPRETER;
        APPEND(laws) = (struct function_law){
            time->function, is_fixed ? pooled_law(sizes, own) : time_law_fit(points, prior)};
        if (is_fixed)
            free(points.items);
    }
    point_list points =
        points_of(sizes, (struct reading){FIGURE_OUTSIDE_FUNCTIONS, probe.index, probe.quantity,
                                          functions.items, functions.count});
    for (size_t i = 0; i < points.count; i++)
        points.items[i].noise = fmax(points.items[i].noise, sqrt(rest_variances[i]));
    *rest = time_law_fit(points, prior);
    return laws;
}

void function_laws_destroy(function_laws *laws)
{
    FOR_EACH (own, *laws)
        rivals_destroy(&own->law);
    free(laws->items);
}

static const struct rivals *law_of(struct host_code code, uint32_t function)
{
    FOR_EACH (own, *code.laws) {
        if (own->function == function)
            return &own->law;
    }
    return code.rest;
}

static double grown_ns(struct host_code code, const struct rivals *law, double ns, struct size size)
{
    return ns *
           ratio_or(rivals_at(law, size, NULL).value, rivals_at(law, code.size, NULL).value, 1);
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
        const struct rivals *law = law_of(code, time->function);
        double own_ns = ns * ratio_or(grown_ns(code, law, time->ns, size), all_ns, 0);
        add_growth(growths,
                   (struct function_growth){time->function, code.group,
                                            law_growth(rivals_best(law), size), own_ns, own_ns});
        left_ns -= own_ns;
    }
    return fmax(left_ns, 0);
}
