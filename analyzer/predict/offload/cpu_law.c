#include "analyzer/predict/offload/cpu_law.h"

/* The share of its time that a single run is off by. */
#define SINGLE_RUN_NOISE 0.04
/* Caches change the time per item as the data grows, by about this much for each doubling. */
#define DRIFT_PER_DOUBLING 0.03
#define DRIFT_FROM_ONE_SIZE 0.15

/* What a law must gain in chi-squared: for each further term, for not growing as the GPU's work
 * does, and for having a power that no algorithm explains. */
#define PER_TERM 2.0
#define UNEXPECTED 4.0
#define FREE_POWER_RARITY 7.0
#define FREE_POWER_STEP 0.05
#define LEAST_LEADING_SHARE 0.25
enum { FREE_POWERS = 70, KEPT_LAWS = 12 };

/* The chi-squared under which a law is exact: with one size more than it has terms, and with
 * several. Noise gives some law such a fit less than once in a hundred. */
#define EXACT_WITH_ONE_SPARE 1e-8
#define EXACT_WITH_SPARES 1e-4

static int smaller_first(const void *left, const void *right)
{
    return size_order(((const struct observation *)left)->size,
                      ((const struct observation *)right)->size);
}

/* The noise is the standard error of the median, from a spread that one slow run does not move. */
static struct observation median_of(const struct observation *runs, size_t count)
{
    AUTO_FREE double *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = runs[i].value;
    struct observation point = {runs->size, median(values, count), 0};
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - point.value);
    double spread = count > 1 ? 1.86 * median(values, count) : SINGLE_RUN_NOISE * point.value;
    point.noise = hypot(spread / sqrt((double)count), MODEL_TOLERANCE * point.value);
    return point;
}

static point_list medians_of(const struct cpu_timings *timings)
{
    point_list runs = {0}, points = {0};
    FOR_EACH (run, timings->runs)
        APPEND(runs) = (struct observation){
            {{run->sizes[0], timings->axes->count > 1 ? run->sizes[1] : 1}}, run->ns, 0};
    SORT(runs, smaller_first);
    for (size_t first = 0, end = 0; first < runs.count; first = end) {
        while (end < runs.count && smaller_first(&runs.items[first], &runs.items[end]) == 0)
            end++;
        APPEND(points) = median_of(&runs.items[first], end - first);
    }
    free(runs.items);
    return points;
}

struct trial {
    struct law law;
    double residual, penalty;
};

typedef ARRAY(struct trial) trial_list;

static void keep_if_exact(struct cpu_law *law, const struct trial *trial)
{
    size_t terms = trial->law.count, kept = law->exact.count;
    bool is_exact = law->points.count > terms &&
                    trial->residual <
                        (law->points.count > terms + 1 ? EXACT_WITH_SPARES : EXACT_WITH_ONE_SPARE);
    if (is_exact &&
        (!kept || terms < kept || (terms == kept && trial->residual < law->exact_residual))) {
        law->exact = trial->law;
        law->exact_residual = trial->residual;
    }
}

/* A negative part would make the time at small sizes negative. And a faster term that hardly shows
 * at the largest size only fits noise, yet would decide the time far beyond it. */
static void try_terms(trial_list *trials, struct cpu_law *law, const struct term *terms,
                      size_t count, double penalty)
{
    const point_list *points = &law->points;
    struct trial trial = {.penalty = penalty + PER_TERM * (double)count};
    trial.residual = law_fit_terms(points, terms, count, &trial.law);
    for (size_t i = 0; i < count; i++)
        trial.residual = trial.law.coefficients[i] > 0 ? trial.residual : INFINITY;
    keep_if_exact(law, &trial);
    struct size largest = LAST(*points).size;
    double leading_ns = trial.law.coefficients[0] * term_at(terms, largest);
    bool is_hidden = term_outgrows(terms, &(struct term){.powers = {1}}) && count > 1 &&
                     leading_ns < LEAST_LEADING_SHARE * law_at(&trial.law, largest);
    if (isfinite(trial.residual) && !is_hidden)
        APPEND(*trials) = trial;
}

static trial_list try_all(struct cpu_law *law, struct term expected)
{
    AUTO_FREE term_list candidates = term_candidates(law->axis_count);
    for (int i = 1; law->axis_count == 1 && i <= FREE_POWERS; i++)
        APPEND(candidates) =
            (struct candidate_term){{.powers = {FREE_POWER_STEP * i}}, FREE_POWER_RARITY};
    APPEND(candidates) = (struct candidate_term){expected, -UNEXPECTED};
    trial_list trials = {0};
    try_terms(&trials, law, &(struct term){0}, 1, 2 * UNEXPECTED);
    FOR_EACH (candidate, candidates) {
        struct term terms[LAW_COLUMNS] = {candidate->term, {{0}, {0}}, {.powers = {1}}};
        double penalty = candidate->rarity + UNEXPECTED;
        bool has_linear_part =
            term_outgrows(terms, &terms[2]) && candidate->rarity < FREE_POWER_RARITY;
        for (size_t count = 1; count <= 2u + has_linear_part; count++)
            try_terms(&trials, law, terms, count, penalty);
        if (has_linear_part)
            try_terms(&trials, law, (struct term[]){terms[0], terms[2]}, 2, penalty + 1);
    }
    return trials;
}

/* Where even the best law misses by more than the noise, the noise was underrated. */
static void weigh(struct cpu_law *law, const trial_list *trials)
{
    double least_residual = INFINITY, total = 0;
    FOR_EACH (trial, *trials)
        least_residual = fmin(least_residual, trial->residual);
    double misfit = fmax(least_residual / fmax((double)law->points.count - 2, 1), 1);
    FOR_EACH (trial, *trials) {
        double score = (trial->residual - least_residual) / misfit + trial->penalty;
        APPEND(law->laws) = (struct weighed_law){trial->law, exp(-score / 2)};
    }
    SORT_BY(law->laws, weight, FALLING);
    size_t kept = law->points.count == 1 ? 1 : KEPT_LAWS;
    law->laws.count = law->laws.count < kept ? law->laws.count : kept;
    FOR_EACH (each, law->laws)
        total += each->weight;
    FOR_EACH (each, law->laws)
        each->weight /= total;
}

bool cpu_law_fit(const struct cpu_timings *timings, struct term expected, struct cpu_law *law)
{
    *law = (struct cpu_law){.points = medians_of(timings),
                            .run_count = timings->runs.count,
                            .axis_count = timings->axes->count};
    if (law->points.count > MAX_CPU_SIZES)
        return complain("the CPU timings have %zu sizes; the limit is %d", law->points.count,
                        MAX_CPU_SIZES);
    AUTO_FREE trial_list trials = try_all(law, expected);
    weigh(law, &trials);
    return true;
}

void cpu_law_destroy(struct cpu_law *law)
{
    free(law->points.items);
    free(law->laws.items);
}

static double doublings_between(struct size from, struct size to)
{
    return fabs(log2(to.axes[0] / from.axes[0])) + fabs(log2(to.axes[1] / from.axes[1]));
}

/* The logarithm of the law's time, corrected by its misses at the measured sizes nearby. */
static double bent_log(const struct law *law, const point_list *points, struct size size,
                       double nearest_doublings)
{
    double miss = 0, total = 0;
    FOR_EACH (point, *points) {
        double further = doublings_between(point->size, size) - nearest_doublings;
        double weight = exp2(-2 * further / clamp(2 * nearest_doublings, 1e-3, 1));
        miss += weight * log(point->value / law_at(law, point->size));
        total += weight;
    }
    return log(law_at(law, size)) + miss / total;
}

struct estimate cpu_law_at(const struct cpu_law *law, struct size size)
{
    double doublings = INFINITY, noise = 0, mean = 0, mean_square = 0;
    FOR_EACH (point, law->points) {
        noise =
            doublings_between(point->size, size) < doublings ? point->noise / point->value : noise;
        doublings = fmin(doublings, doublings_between(point->size, size));
    }
    FOR_EACH (each, law->laws) {
        double value = bent_log(&each->law, &law->points, size, doublings);
        mean += each->weight * value;
        mean_square += each->weight * value * value;
    }
    double drift = doublings * (law->points.count > 1 ? DRIFT_PER_DOUBLING : DRIFT_FROM_ONE_SIZE);
    double middle = law->exact.count ? bent_log(&law->exact, &law->points, size, doublings) : mean;
    double variance = fmax(mean_square - mean * mean, 0) + (mean - middle) * (mean - middle);
    double width = RANGE_IN_ERRORS * hypot(hypot(noise, drift), sqrt(variance));
    return (struct estimate){exp(middle), exp(middle - width), exp(middle + width)};
}

struct term cpu_law_growth(const struct cpu_law *law)
{
    return law_leading_term(law->exact.count ? &law->exact : &law->laws.items[0].law,
                            LAST(law->points).size);
}
