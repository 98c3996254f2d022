#include "analyzer/predict/law.h"

#include <lapacke.h>
#include <string.h>

/* Fits are compared by a score in the units of chi-squared. These are what a law must gain. */
#define EXACT_PER_COEFFICIENT 7.0
#define NOISY_TO_GROW 4.0
#define NOISY_UNEXPECTED 6.0
#define NOISY_TO_OUTGROW 10.0

/* A law that is not exact is likely off by rounding, as grids of two dimensions are by about this
 * much. Another term would only fit that rounding. */
#define EXACTLY 1e-9
#define ROUNDED_GRIDS 3e-3

/* The rarity of a square: the steepest growth that is allowed for without proof. */
#define COMMON_RARITY 1.0

struct fit {
    struct law law;
    double residual; /* the sum of squares, in units of each point's tolerance */
};

struct problem {
    const point_list *points;
    double *tolerances, *matrix, *values;
};

static struct problem problem_create(const point_list *points)
{
    return (struct problem){points, allocate(points->count, sizeof(double)),
                            allocate(points->count * LAW_COLUMNS, sizeof(double)),
                            allocate(points->count, sizeof(double))};
}

static void problem_destroy(struct problem *problem)
{
    free(problem->tolerances);
    free(problem->matrix);
    free(problem->values);
}

static double sum_at(const struct law *law, struct size size)
{
    double sum = 0;
    for (size_t i = 0; i < law->count; i++)
        sum += law->coefficients[i] * term_at(&law->terms[i], size);
    return sum;
}

/* The inverse of R'R, from the triangle R that the least-squares solver leaves behind. */
static bool fill_covariance(struct law *law, double *triangle, int rows, const double *scales)
{
    if (LAPACKE_dpotri(LAPACK_COL_MAJOR, 'U', (int)law->count, triangle, rows) != 0)
        return false;
    for (size_t column = 0; column < law->count; column++) {
        for (size_t row = 0; row <= column; row++)
            law->covariance[row][column] = law->covariance[column][row] =
                triangle[column * rows + row] / (scales[row] * scales[column]);
    }
    return true;
}

/* Its residual is infinite if the points do not determine it, or if it falls at large sizes. */
static struct fit solve(const struct problem *problem, const struct term *terms, size_t count)
{
    const point_list *points = problem->points;
    struct fit fit = {{.count = count}, INFINITY};
    int rows = (int)points->count;
    double scales[LAW_COLUMNS];
    if (count > points->count)
        return fit;
    for (size_t column = 0; column < count; column++) {
        fit.law.terms[column] = terms[column];
        scales[column] = term_at(&terms[column], LAST(*points).size);
        for (int row = 0; row < rows; row++) {
            const struct observation *point = &points->items[row];
            problem->matrix[column * rows + row] =
                term_at(&terms[column], point->size) / scales[column] / problem->tolerances[row];
            problem->values[row] = point->value / problem->tolerances[row];
        }
    }
    if (LAPACKE_dgels(LAPACK_COL_MAJOR, 'N', rows, (int)count, 1, problem->matrix, rows,
                      problem->values, rows) != 0 ||
        fabs(problem->matrix[(count - 1) * (rows + 1)]) < 1e-9 * fabs(problem->matrix[0]) ||
        !fill_covariance(&fit.law, problem->matrix, rows, scales))
        return fit;
    for (size_t column = 0; column < count; column++)
        fit.law.coefficients[column] = problem->values[column] / scales[column];
    for (size_t column = 0; column < count; column++) {
        bool outgrown = false;
        for (size_t other = 0; other < count; other++)
            outgrown |= term_outgrows(&terms[other], &terms[column]) &&
                        !term_outgrows(&terms[column], &terms[other]);
        if (!outgrown && fit.law.coefficients[column] < 0)
            return fit;
    }
    fit.residual = 0;
    for (size_t row = count; row < points->count; row++)
        fit.residual += problem->values[row] * problem->values[row];
    return fit;
}

struct value_range range_of(const point_list *points)
{
    struct value_range range = {INFINITY, 0};
    FOR_EACH (point, *points)
        range =
            (struct value_range){fmin(range.least, point->value), fmax(range.most, point->value)};
    return range;
}

struct choice {
    struct law best, second;
    double best_score, second_score;
};

static void offer(struct choice *choice, const struct law *law, double score)
{
    if (score < choice->best_score) {
        *choice = (struct choice){*law, choice->best, score, choice->best_score};
    } else if (score < choice->second_score) {
        choice->second = *law;
        choice->second_score = score;
    }
}

/* The points have no noise to measure a residual against, so fits are compared by their ratio,
 * down to what rounding explains. */
static void offer_exact(struct choice *choice, const struct problem *problem,
                        const struct term *terms, size_t count, double rarity, double rounding)
{
    double points = (double)problem->points->count;
    if (count >= problem->points->count && count > 1)
        rounding = fmax(rounding, 1e-3); /* it would fit any points, so its fit proves little */
    struct fit fit = solve(problem, terms, count);
    double spread = sqrt(fit.residual / points);
    for (size_t row = 0; row < count; row++) {
        for (size_t column = 0; column < count; column++)
            fit.law.covariance[row][column] *= spread * spread;
    }
    rounding = spread < EXACTLY ? rounding : fmax(rounding, ROUNDED_GRIDS);
    offer(choice, &fit.law,
          points * log(spread + rounding) + EXACT_PER_COEFFICIENT * (double)count + rarity);
}

struct law law_fit_exact(const point_list *points, const term_list *candidates)
{
    struct problem problem = problem_create(points);
    double largest = fmax(range_of(points).most, 1), rounding = 1e-9;
    bool is_constant = true;
    for (size_t i = 0; i < points->count; i++) {
        problem.tolerances[i] = fmax(points->items[i].value, largest / 4);
        rounding += 0.3 / problem.tolerances[i] / (double)points->count;
        is_constant &= points->items[i].value == points->items[0].value;
    }
    struct choice choice = {{1, .coefficients = {points->items[0].value}}, {0}, INFINITY, INFINITY};
    for (size_t i = 0; !is_constant && i < candidates->count; i++) {
        const struct candidate_term *first = &candidates->items[i];
        struct term terms[LAW_COLUMNS] = {first->term};
        offer_exact(&choice, &problem, terms, 1, first->rarity, rounding);
        offer_exact(&choice, &problem, terms, 2, first->rarity, rounding);
        for (size_t j = 0; j < i && points->count > LAW_COLUMNS; j++) {
            double rarity = first->rarity + candidates->items[j].rarity;
            terms[2] = candidates->items[j].term;
            if (rarity <= 6)
                offer_exact(&choice, &problem, terms, 3, rarity, rounding);
        }
    }
    if (!is_constant)
        offer_exact(&choice, &problem, &(struct term){0}, 1, 0, rounding);
    problem_destroy(&problem);
    return choice.best;
}

bool law_shows_at_every_step(const point_list *points, const struct law *law)
{
    enum { STEPS = 3 };
    if (points->count < STEPS)
        return false;
    for (size_t i = points->count > STEPS ? points->count - STEPS : 1; i < points->count; i++) {
        const struct observation *from = &points->items[i - 1], *to = &points->items[i];
        double rise = to->value - from->value,
               fitted = sum_at(law, to->size) - sum_at(law, from->size);
        if (fitted > 0 && (rise < 2 * from->noise || rise > 1.5 * fitted || rise < fitted / 1.5))
            return false;
    }
    return true;
}

static bool outgrows_all(const struct term *term, const struct term *others, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!term_outgrows(term, &others[i]))
            return false;
    }
    return true;
}

static double surprise_of(const struct candidate_term *candidate, const struct term *expected,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (term_equals(&candidate->term, &expected[i]))
            return NOISY_TO_GROW;
    }
    return NOISY_TO_GROW + candidate->rarity +
           (outgrows_all(&candidate->term, expected, count) ? NOISY_TO_OUTGROW : NOISY_UNEXPECTED);
}

struct law_pair law_fit_noisy(const point_list *points, const term_list *candidates,
                              const struct term *expected, size_t expected_count)
{
    struct problem problem = problem_create(points);
    double largest = range_of(points).most, least = range_of(points).least;
    for (size_t i = 0; i < points->count; i++) {
        double grown = fmax(points->items[i].value - least, (largest - least) / 2);
        problem.tolerances[i] =
            hypot(points->items[i].noise, MODEL_TOLERANCE * grown) + 1e-6 * largest + 1;
    }
    struct fit constant = solve(&problem, &(struct term){0}, 1);
    struct choice choice = {constant.law, constant.law, constant.residual, INFINITY};
    double least_residual = constant.residual;
    ARRAY(struct fit) fits = {0};
    FOR_EACH (candidate, *candidates) {
        APPEND(fits) = solve(&problem, (struct term[LAW_COLUMNS]){candidate->term}, 2);
        least_residual = fmin(least_residual, LAST(fits).residual);
    }
    /* Where even the best law misses by more than the noise, the noise was underrated. */
    double misfit = fmax(ratio_or(least_residual, (double)points->count - 2, 1), 1);
    choice.best_score /= misfit;
    struct choice unproven = {.best_score = INFINITY, .second_score = INFINITY};
    for (size_t i = 0; i < fits.count; i++) {
        const struct fit *fit = &fits.items[i];
        const struct candidate_term *candidate = &candidates->items[i];
        double score = fit->residual / misfit + surprise_of(candidate, expected, expected_count);
        if (!outgrows_all(&candidate->term, expected, expected_count) ||
            law_shows_at_every_step(points, &fit->law))
            offer(&choice, &fit->law, score);
        else if (candidate->rarity <= COMMON_RARITY)
            offer(&unproven, &fit->law, score);
    }
    free(fits.items);
    problem_destroy(&problem);
    return (struct law_pair){
        choice.best, choice.second, 1 / (1 + exp((choice.second_score - choice.best_score) / 2)),
        unproven.best_score < choice.best_score ? unproven.best : (struct law){0}};
}

struct size size_padded(struct size size)
{
    size.axes[0] = exp2(ceil(log2(size.axes[0])));
    return size;
}

double law_fit_terms(const point_list *points, const struct term *terms, size_t count,
                     struct law *law)
{
    struct problem problem = problem_create(points);
    for (size_t i = 0; i < points->count; i++)
        problem.tolerances[i] = points->items[i].noise;
    struct fit fit = solve(&problem, terms, count);
    problem_destroy(&problem);
    *law = fit.law;
    return fit.residual;
}

double law_at(const struct law *law, struct size size)
{
    double sum = fmax(sum_at(law, law->pads ? size_padded(size) : size), 0);
    sum = law->step > 0 ? law->step * ceil(sum) : sum;
    return law->cap > 0 ? fmin(sum, law->cap) : sum;
}

double law_error_at(const struct law *law, struct size size)
{
    if (law_is_capped_at(law, size))
        return 0;
    double variance = 0;
    for (size_t row = 0; row < law->count; row++) {
        for (size_t column = 0; column < law->count; column++)
            variance += law->covariance[row][column] * term_at(&law->terms[row], size) *
                        term_at(&law->terms[column], size);
    }
    return sqrt(fmax(variance, 0));
}

struct estimate law_pair_at(const struct law_pair *pair, struct size size)
{
    double best = law_at(&pair->best, size), weight = pair->second_weight;
    double apart = weight > 0 ? law_at(&pair->second, size) - best : 0,
           value = best + weight * apart;
    double margin = RANGE_IN_ERRORS *
                    hypot(law_error_at(&pair->best, size), sqrt(weight * (1 - weight)) * apart);
    return (struct estimate){value, fmax(value - margin, 0),
                             fmax(value + margin, law_at(&pair->unproven, size))};
}

struct term law_leading_term(const struct law *law, struct size size)
{
    struct term leading = {0};
    double most = 0;
    for (size_t i = 0; i < law->count && !law_is_capped_at(law, size); i++) {
        double amount = law->coefficients[i] * term_at(&law->terms[i], size);
        if (!term_is_constant(&law->terms[i]) && amount > most) {
            most = amount;
            leading = law->terms[i];
        }
    }
    return leading;
}

double law_constant_share(const struct law *law, struct size size)
{
    if (law_is_capped_at(law, size))
        return 1;
    for (size_t i = 0; i < law->count; i++) {
        if (term_is_constant(&law->terms[i]))
            return clamp(ratio_or(law->coefficients[i], sum_at(law, size), 1), 0, 1);
    }
    return 0;
}
