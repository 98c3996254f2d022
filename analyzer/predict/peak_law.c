#include "analyzer/predict/peak_law.h"

/* Scores are logarithms of odds against a law. An exact fit outweighs all of these. */
#define UNLIKE_THE_DATA 1.0
/* The size of an array is a product of its sides. */
#define UNLIKE_AN_ARRAY 3.0
/* For a negative part as large as all the growth that was measured. */
#define NEGATIVE_PART 10.0
/* A law with under a hundredth of the likeliest's odds cannot move a 90% range. */
#define HOPELESS_SCORE 4.6
/* As in law_fit_exact: rarer pairs of terms are not tried. */
#define RAREST_PAIR 6.0

/* A law with a coefficient for each point shows nothing of the slack. That is then taken as this
 * share of the growth, from a plausible span of this logarithm: 0.3% to 30%. */
#define UNSEEN_SLACK 0.03
#define SLACK_SPAN 4.6

/* A 90% range leaves this out at either end. */
#define TAIL 0.05
#define LEAST_ERROR_BYTES 0.1
enum { HALVINGS = 64 };

/* How much wider Student's 90% range is than a normal one, by the points to spare. */
static const double student_widths[] = {1, 3.84, 1.78, 1.43, 1.30, 1.22};

static double rise_of(const point_list *points)
{
    return fmax(range_of(points).most - range_of(points).least, 1);
}

static double surprise_of(const struct candidate_term *candidate, const struct term *data)
{
    if (term_equals(&candidate->term, data))
        return 0;
    bool is_product = true;
    for (size_t i = 0; i < MAX_AXES; i++)
        is_product &= candidate->term.logs[i] == 0 && fmod(candidate->term.powers[i], 1) == 0;
    return UNLIKE_THE_DATA + candidate->rarity + (is_product ? 0 : UNLIKE_AN_ARRAY);
}

/* The volume of the coefficients that fit, at unit slack, with each as a share of the growth. */
static double volume_of(const struct law *law, struct size size, double rise)
{
    struct law rest = *law;
    double volume = 1;
    for (size_t pivot = 0; pivot < law->count; pivot++) {
        const double *own = rest.covariance[pivot];
        volume *= sqrt(fmax(own[pivot], 0)) * term_at(&law->terms[pivot], size) / rise;
        for (size_t row = pivot + 1; row < law->count; row++) {
            for (size_t column = pivot + 1; column < law->count; column++)
                rest.covariance[row][column] -= ratio_or(own[row] * own[column], own[pivot], 0);
        }
    }
    return volume;
}

/* The score is Bayes's evidence for the law, where any scale of slack is as likely as another. */
static void offer(struct peak_law *peak, const struct term *terms, size_t count, double surprise)
{
    const point_list *points = &peak->points;
    struct size size = LAST(*points).size;
    struct law law;
    double residual = law_fit_terms(points, terms, count, &law), rise = rise_of(points);
    if (count > points->count || !isfinite(residual))
        return;
    size_t spare = points->count - count;
    /* Peaks that are whole blocks of a pool can fit an unlikely law exactly by chance. */
    double block = (surprise > 0 ? fmax(common_divisor(points), 1) : 1) / rise;
    double half = (double)spare / 2, misfit = fmax(residual, (double)spare * block * block / 12);
    double score = surprise - log(volume_of(&law, size, rise)) +
                   (spare ? half * log(M_PI * misfit) - lgamma(half) + M_LN2 : -log(SLACK_SPAN));
    double slack = (spare ? sqrt(residual / (double)spare) : UNSEEN_SLACK) *
                   student_widths[min_i64((int64_t)spare, COUNT_OF(student_widths) - 1)];
    for (size_t row = 0; row < count; row++)
        score -= NEGATIVE_PART * fmin(law.coefficients[row] * term_at(&terms[row], size), 0) / rise;
    law_scale_errors(&law, slack);
    APPEND(peak->laws) = (struct scored_law){law, score};
}

static void fit_growth(struct peak_law *peak, const term_list *candidates)
{
    /* Misses are measured against the growth, which a large fixed part would otherwise hide. */
    double rise = rise_of(&peak->points), largest = fmax(LAST(peak->points).value, rise);
    FOR_EACH (point, peak->points)
        point->noise = rise * fmax(point->value / largest, 0.25);
    offer(peak, &(struct term){0}, 1, UNLIKE_THE_DATA);
    FOR_EACH (first, *candidates) {
        struct term terms[LAW_COLUMNS] = {first->term};
        double surprise = surprise_of(first, &peak->data);
        offer(peak, terms, 2, surprise);
        for (const struct candidate_term *second = candidates->items; second < first; second++) {
            terms[2] = second->term;
            if (first->rarity + second->rarity <= RAREST_PAIR)
                offer(peak, terms, 3, surprise + surprise_of(second, &peak->data));
        }
    }
    SORT_BY(peak->laws, score, RISING);
    while (LAST(peak->laws).score > peak->laws.items[0].score + HOPELESS_SCORE)
        peak->laws.count--;
}

/* The first of the equal points at the end. A peak that stood still before and then rose again is
 * climbing an allocator's steps, and has not stopped: then it is the last point. */
static size_t start_of_level(const point_list *points)
{
    size_t start = points->count - 1;
    while (start && points->items[start - 1].value == LAST(*points).value)
        start--;
    for (size_t i = 1; i < start; i++) {
        if (points->items[i].value == points->items[i - 1].value)
            return points->count - 1;
    }
    return start;
}

struct peak_law peak_law_fit(const point_list *points, const struct amount_prior *prior,
                             bool buffers_grow)
{
    struct peak_law peak = {.data = prior->data, .largest = LAST(*points).size};
    struct law exact = amount_law_fit(points, prior);
    size_t start = start_of_level(points), last = points->count - 1;
    if (start && (exact.pads || !prior->has_one_axis))
        start = last;
    peak.is_level = start < last || (exact.cap > 0 && points->items[last - 1].value < exact.cap);
    peak.may_resume = peak.is_level && (start > 0 || buffers_grow);
    for (size_t i = 0; i <= start; i++)
        APPEND(peak.points) = points->items[i];
    if (exact.pads)
        APPEND(peak.laws) = (struct scored_law){.law = exact};
    else
        fit_growth(&peak, prior->candidates);
    return peak;
}

void peak_law_destroy(struct peak_law *law)
{
    free(law->points.items);
    free(law->laws.items);
}

/* The law, moved to pass through the points: each one's miss counts by its nearness. */
static double through_points(const struct law *law, const point_list *points, struct size size)
{
    double miss = 0, weights = 0;
    FOR_EACH (point, *points) {
        double distance =
            hypot(log(size.axes[0] / point->size.axes[0]), log(size.axes[1] / point->size.axes[1]));
        if (distance == 0)
            return point->value;
        miss += (point->value - law_at(law, point->size)) / (distance * distance);
        weights += 1 / (distance * distance);
    }
    return fmax(law_at(law, size) + miss / weights, 0);
}

/* What one law says of one size. */
struct guess {
    double bytes, error_bytes, odds;
};

static double quantile_of(const struct guess *guesses, size_t count, double share)
{
    double low = 0, high = 0, all = 0;
    for (const struct guess *guess = guesses; guess < guesses + count; guess++) {
        high = fmax(high, guess->bytes + 2 * guess->error_bytes);
        all += guess->odds;
    }
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2, below = 0;
        for (const struct guess *guess = guesses; guess < guesses + count; guess++)
            below += guess->odds * erfc((guess->bytes - middle) / guess->error_bytes / M_SQRT2) / 2;
        *(below < share * all ? &low : &high) = middle;
    }
    return round(high);
}

/* The median and the range of all the laws together, by their odds. */
static struct estimate growth_at(const struct peak_law *law, struct size size)
{
    size_t count = law->laws.count;
    AUTO_FREE struct guess *guesses = allocate(count, sizeof *guesses);
    for (size_t i = 0; i < count; i++) {
        const struct scored_law *rival = &law->laws.items[i];
        guesses[i] = (struct guess){through_points(&rival->law, &law->points, size),
                                    law_error_at(&rival->law, size) + LEAST_ERROR_BYTES,
                                    exp(law->laws.items[0].score - rival->score)};
    }
    struct estimate bytes = {quantile_of(guesses, count, 0.5), quantile_of(guesses, count, TAIL),
                             quantile_of(guesses, count, 1 - TAIL)};
    return bytes;
}

static bool is_at_least(struct size size, struct size other)
{
    return size.axes[0] >= other.axes[0] && size.axes[1] >= other.axes[1];
}

struct estimate peak_law_at(const struct peak_law *law, struct size size)
{
    if (!law->points.count)
        return (struct estimate){0};
    const struct observation *last = &LAST(law->points);
    bool is_beyond = is_at_least(size, last->size);
    if (law->is_level && (is_beyond || law->points.count == 1)) {
        double growth = term_at(&law->data, size) / term_at(&law->data, law->largest);
        return (struct estimate){last->value, last->value,
                                 last->value * (law->may_resume ? fmax(growth, 1) : 1)};
    }
    struct estimate bytes = growth_at(law, size);
    /* More data takes no less memory. */
    double least = is_beyond ? last->value : 0, most = law->is_level ? last->value : INFINITY;
    return (struct estimate){clamp(bytes.value, least, most), clamp(bytes.low, least, most),
                             clamp(bytes.high, least, most)};
}

struct term peak_law_term(const struct peak_law *law)
{
    return law->is_level ? (struct term){0}
                         : law_leading_term(&law->laws.items[0].law, law->largest);
}

double peak_law_fixed_share(const struct peak_law *law)
{
    return law->is_level ? 1 : law_growth(&law->laws.items[0].law, law->largest).constant_share;
}
