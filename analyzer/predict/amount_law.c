#include "analyzer/predict/amount_law.h"

/* Shares of the largest value: what counts as no error, and as rounding to whole blocks. */
#define EXACT_MISFIT 1e-6
#define ROUNDING_MISFIT 2e-3
/* Padding is believed if it leaves no more than this share of a plain law's error. */
#define PADDED_SHARE 0.1
/* A last point this far below the law of the others has met a cap. */
#define CLEARLY_BELOW 0.9
/* The most items that a block typically takes, so the most by which a padded size is divided. */
#define LARGEST_TILE 4096.0

enum { POINTS_TO_SHOW_A_LAW = 3 };

static point_list part_of(const point_list *points, size_t first, size_t end)
{
    return (point_list){points->items + first, end - first, end - first};
}

static double misfit_of(const struct law *law, const point_list *points)
{
    double misfit = 0;
    FOR_EACH (point, *points)
        misfit = fmax(misfit, fabs(law_at(law, point->size) - point->value));
    return misfit / fmax(range_of(points).most, 1);
}

static struct law through(const struct observation *point, struct term term)
{
    return (struct law){1, {term}, .coefficients = {point->value / term_at(&term, point->size)}};
}

double common_divisor(const point_list *points)
{
    double divisor = 0;
    FOR_EACH (point, *points) {
        for (double value = round(point->value); value > 0;) {
            double rest = fmod(divisor, value);
            divisor = value;
            value = rest;
        }
    }
    return divisor;
}

/* Whether every point is a whole number of batches of one size. The last of them is partly full, or
 * with `only_full` is left to another line. */
static bool fit_batches(const point_list *points, const struct term *term, bool only_full,
                        struct law *law)
{
    double step = common_divisor(points), low = 0, high = INFINITY;
    FOR_EACH (point, *points) {
        double batches = point->value / step + only_full, amount = term_at(term, point->size);
        low = fmax(low, (batches - 1) / amount);
        high = fmin(high, batches / amount);
    }
    if (!(low < high))
        return false;
    *law = (struct law){2,
                        {*term},
                        {(low + high) / 2, -(double)only_full},
                        {{pow((high - low) / 3 * step, 2)}},
                        .step = step};
    return true;
}

static double odd_part(double value)
{
    while (value >= 2 && fmod(value, 2) == 0)
        value /= 2;
    return value;
}

/* Sizes that double fit a padded program as well as a plain one. The factors of the values tell
 * them apart: they are those of the power of two, and not those of the size. A fixed part spoils
 * the factors of the values, but not those of their differences. */
static bool looks_padded(const point_list *points)
{
    bool lost_a_factor = false;
    FOR_EACH (point, *points) {
        double twos = point->value / odd_part(fmax(point->value, 1));
        if (twos * LARGEST_TILE < size_padded(point->size).axes[0] || twos < 8)
            return false;
        double factor = odd_part(point->size.axes[0]);
        lost_a_factor |= fmod(point->value, factor) != 0 &&
                         fmod(point->value - points->items[0].value, factor) != 0;
    }
    return lost_a_factor;
}

/* For programs that round their size up to a power of two. */
static bool fit_padded(const point_list *points, const term_list *candidates, double plain_misfit,
                       struct law *law)
{
    AUTO_FREE point_list padded = {0};
    FOR_EACH (point, *points) {
        struct observation moved = {size_padded(point->size), point->value, point->noise};
        if (!padded.count || LAST(padded).size.axes[0] != moved.size.axes[0])
            APPEND(padded) = moved;
    }
    *law = law_fit_exact(&padded, candidates);
    law->pads = true;
    return padded.count >= POINTS_TO_SHOW_A_LAW &&
           misfit_of(law, points) < EXACT_MISFIT + PADDED_SHARE * plain_misfit;
}

/* For grids and buffers that grow up to a limit. */
static bool fit_capped(const point_list *points, const struct amount_prior *prior, struct law *law)
{
    const struct observation *last = &LAST(*points);
    size_t below = points->count - 1;
    while (below && points->items[below - 1].value == last->value)
        below--;
    bool is_level = below + 1 < points->count;
    if (!below || (!is_level && below < POINTS_TO_SHOW_A_LAW))
        return false;
    point_list rising = part_of(points, 0, below);
    struct law fitted =
        below > 1 ? law_fit_exact(&rising, prior->candidates) : through(rising.items, prior->data);
    double uncapped = law_at(&fitted, last->size);
    if (!is_level && (misfit_of(&fitted, &rising) > ROUNDING_MISFIT || fitted.count >= below ||
                      last->value > CLEARLY_BELOW * uncapped || last->value < LAST(rising).value))
        return false;
    *law = uncapped < last->value ? through(&points->items[below], prior->data) : fitted;
    law->cap = last->value;
    return true;
}

/* A jump at the last size fits a high power well, so such a power is refused. */
static struct law fit_no_faster_than_data(const point_list *points,
                                          const struct amount_prior *prior)
{
    AUTO_FREE term_list tame = {0};
    FOR_EACH (candidate, *prior->candidates) {
        if (!term_outgrows(&candidate->term, &prior->data))
            APPEND(tame) = *candidate;
    }
    return law_fit_exact(points, &tame);
}

/* For points that are all above zero, or else follow one law throughout. */
static struct law fit_irregular(const point_list *points, const struct amount_prior *prior,
                                struct law plain)
{
    struct law law;
    struct term leading = law_leading_term(&plain, LAST(*points).size);
    if (fit_batches(points, &prior->candidates->items[0].term, false, &law) ||
        (!term_is_constant(&leading) && fit_batches(points, &leading, false, &law)))
        return law;
    if (misfit_of(&plain, points) < ROUNDING_MISFIT)
        return plain;
    if (fit_batches(points, &prior->data, true, &law) ||
        (prior->has_one_axis && fit_capped(points, prior, &law)))
        return law;
    if (prior->has_one_axis && points->count >= POINTS_TO_SHOW_A_LAW &&
        term_outgrows(&leading, &prior->data) && !law_shows_at_every_step(points, &plain))
        return fit_no_faster_than_data(points, prior);
    return plain;
}

struct law amount_law_fit(const point_list *points, const struct amount_prior *prior)
{
    size_t zeros = 0;
    while (zeros < points->count && points->items[zeros].value == 0)
        zeros++;
    if (zeros && zeros + 1 == points->count)
        return through(&LAST(*points), prior->lonely);

    struct law law, plain = law_fit_exact(points, prior->candidates);
    bool is_constant = plain.count == 1 && term_is_constant(plain.terms);
    bool is_exact = misfit_of(&plain, points) < EXACT_MISFIT;
    if (prior->has_one_axis && !(is_constant && is_exact) && looks_padded(points) &&
        fit_padded(points, prior->candidates, misfit_of(&plain, points), &law))
        return law;
    if (is_exact)
        return plain;
    if (!zeros)
        return fit_irregular(points, prior, plain);

    /* A line that small sizes never reach either takes the full batches, or has a law of its own.
     */
    point_list reached = part_of(points, zeros, points->count);
    if (LAST(*points).value > reached.items[0].value &&
        fit_batches(points, &prior->data, true, &law) && reached.items[0].value == law.step &&
        LAST(*points).value != 2 * law.step)
        return law;
    return amount_law_fit(&reached, prior);
}
