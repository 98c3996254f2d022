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

/* `values` and the law's columns of `matrix` have room for a value of each point. */
static double solve(const point_list *points, struct law *law, double *values, double *matrix)
{
    const struct term *terms = law->terms;
    size_t count = law->count;
    int rows = (int)points->count;
    double scales[LAW_COLUMNS];
    for (size_t column = 0; column < count; column++) {
        scales[column] = term_at(&terms[column], LAST(*points).size);
        for (int row = 0; row < rows; row++) {
            const struct observation *point = &points->items[row];
            matrix[column * rows + row] =
                term_at(&terms[column], point->size) / scales[column] / point->noise;
            values[row] = point->value / point->noise;
        }
    }
    if (LAPACKE_dgels(LAPACK_COL_MAJOR, 'N', rows, (int)count, 1, matrix, rows, values, rows) !=
            0 ||
        fabs(matrix[(count - 1) * (rows + 1)]) < 1e-9 * fabs(matrix[0]) ||
        !fill_covariance(law, matrix, rows, scales))
        return INFINITY;
    for (size_t column = 0; column < count; column++)
        law->coefficients[column] = values[column] / scales[column];
    for (size_t column = 0; column < count; column++) {
        bool outgrown = false;
        for (size_t other = 0; other < count; other++)
            outgrown |= term_outgrows(&terms[other], &terms[column]) &&
                        !term_outgrows(&terms[column], &terms[other]);
        if (!outgrown && law->coefficients[column] < 0)
            return INFINITY;
    }
    double residual = 0;
    for (size_t row = count; row < points->count; row++)
        residual += values[row] * values[row];
    return residual;
}

double law_fit_terms(const point_list *points, const struct term *terms, size_t count,
                     struct law *law)
{
    *law = (struct law){.count = count};
    if (count > points->count)
        return INFINITY;
    memcpy(law->terms, terms, count * sizeof *terms);
    double *values = allocate(points->count * (1 + count), sizeof *values);
    double residual = solve(points, law, values, values + points->count);
    free(values);
    return residual;
}

struct value_range range_of(const point_list *points)
{
    struct value_range range = {INFINITY, 0};
    FOR_EACH (point, *points)
        range =
            (struct value_range){fmin(range.least, point->value), fmax(range.most, point->value)};
    return range;
}

void law_scale_errors(struct law *law, double factor)
{
    for (size_t row = 0; row < law->count; row++) {
        for (size_t column = 0; column < law->count; column++)
            law->covariance[row][column] *= factor * factor;
    }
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
static void offer_exact(struct choice *choice, const point_list *points, const struct term *terms,
                        size_t count, double rarity, double rounding)
{
    if (count >= points->count && count > 1)
        rounding = fmax(rounding, 1e-3); /* it would fit any points, so its fit proves little */
    struct law law;
    double spread = sqrt(law_fit_terms(points, terms, count, &law) / (double)points->count);
    law_scale_errors(&law, spread);
    rounding = spread < EXACTLY ? rounding : fmax(rounding, ROUNDED_GRIDS);
    offer(choice, &law,
          (double)points->count * log(spread + rounding) + EXACT_PER_COEFFICIENT * (double)count +
              rarity);
}

struct law law_fit_exact(const point_list *points, const term_list *candidates)
{
    point_list weighed = {0};
    double largest = fmax(range_of(points).most, 1), rounding = 1e-9;
    bool is_constant = true;
    FOR_EACH (point, *points) {
        APPEND(weighed) =
            (struct observation){point->size, point->value, fmax(point->value, largest / 4)};
        rounding += 0.3 / LAST(weighed).noise / (double)points->count;
        is_constant &= point->value == points->items[0].value;
    }
    struct choice choice = {{1, .coefficients = {points->items[0].value}}, {0}, INFINITY, INFINITY};
    for (size_t i = 0; !is_constant && i < candidates->count; i++) {
        const struct candidate_term *first = &candidates->items[i];
        struct term terms[LAW_COLUMNS] = {first->term};
        offer_exact(&choice, &weighed, terms, 1, first->rarity, rounding);
        offer_exact(&choice, &weighed, terms, 2, first->rarity, rounding);
        for (size_t j = 0; j < i && points->count > LAW_COLUMNS; j++) {
            double rarity = first->rarity + candidates->items[j].rarity;
            terms[2] = candidates->items[j].term;
            if (rarity <= 6)
                offer_exact(&choice, &weighed, terms, 3, rarity, rounding);
        }
    }
    if (!is_constant)
        offer_exact(&choice, &weighed, &(struct term){0}, 1, 0, rounding);
    free(weighed.items);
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

/* More than a jump at the largest size. */
static bool rose_before_last(const point_list *points)
{
    const struct observation *last = &LAST(*points);
    return points->count > 2 && last[-1].value - last[-2].value > last[-1].noise;
}

struct law_pair law_fit_noisy(const point_list *points, const term_list *candidates,
                              const struct term *expected, size_t expected_count, bool is_sampled)
{
    point_list weighed = {0};
    double largest = range_of(points).most, least = range_of(points).least;
    FOR_EACH (point, *points) {
        double grown = fmax(point->value - least, (largest - least) / 2);
        APPEND(weighed) = *point;
        LAST(weighed).noise = hypot(point->noise, MODEL_TOLERANCE * grown) + 1e-6 * largest + 1;
    }
    struct law constant;
    double least_residual = law_fit_terms(&weighed, &(struct term){0}, 1, &constant);
    struct choice choice = {constant, constant, least_residual, INFINITY};
    ARRAY(struct scored_law) fits = {0};
    FOR_EACH (candidate, *candidates) {
        struct scored_law *fit = &APPEND(fits);
        fit->score =
            law_fit_terms(&weighed, (struct term[LAW_COLUMNS]){candidate->term}, 2, &fit->law);
        if (is_sampled && fit->law.coefficients[1] < 0)
            fit->score = law_fit_terms(&weighed, &candidate->term, 1, &fit->law);
        least_residual = fmin(least_residual, fit->score);
    }
    /* Where even the best law misses by more than the noise, the noise was underrated. */
    double misfit = fmax(ratio_or(least_residual, (double)points->count - 2, 1), 1);
    choice.best_score /= misfit;
    struct choice unproven = {.best_score = INFINITY, .second_score = INFINITY};
    for (size_t i = 0; i < fits.count; i++) {
        const struct scored_law *fit = &fits.items[i];
        const struct candidate_term *candidate = &candidates->items[i];
        double score = fit->score / misfit + surprise_of(candidate, expected, expected_count);
        if (!outgrows_all(&candidate->term, expected, expected_count) ||
            law_shows_at_every_step(points, &fit->law) || (is_sampled && rose_before_last(points)))
            offer(&choice, &fit->law, score);
        else if (candidate->rarity <= COMMON_RARITY)
            offer(&unproven, &fit->law, score);
    }
    free(fits.items);
    free(weighed.items);
    return (struct law_pair){
        choice.best, choice.second, 1 / (1 + exp((choice.second_score - choice.best_score) / 2)),
        unproven.best_score < choice.best_score ? unproven.best : (struct law){0}};
}

struct size size_padded(struct size size)
{
    size.axes[0] = exp2(ceil(log2(size.axes[0])));
    return size;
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

struct growth law_growth(const struct law *law, struct size size)
{
    struct growth growth = {law_leading_term(law, size), 0};
    for (size_t i = 0; i < law->count; i++) {
        if (term_is_constant(&law->terms[i]))
            growth.constant_share =
                clamp(ratio_or(law->coefficients[i], sum_at(law, size), 1), 0, 1);
    }
    return term_is_constant(&growth.term) ? (struct growth){.constant_share = 1} : growth;
}
