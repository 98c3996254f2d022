#include "analyzer/predict/amount_law.h"

/* About the error of rounding to a whole number. */
#define ROUNDING_NOISE 0.25

static const struct trust exact = {
    .noise = ROUNDING_NOISE, .step_surprise = 14, .certainty = 1, .negative_surprise = 3};

/* Where an amount is not exact. The rounds of a solver or a library's grids follow a law roughly.
 * The peak of a caching allocator has a slack that differs from size to size. */
static const struct trust loose_trusts[] = {
    [AMOUNT_OF_CALLS] = {.scatter = 0.005, .drift = 0.02, .step_surprise = 6},
    [AMOUNT_OF_MEMORY] = {.scatter = 0.007, .step_surprise = INFINITY, .negative_surprise = 30},
    [AMOUNT_OF_WORK] = {.scatter = 0.01, .drift = 0.005, .step_surprise = 12},
    [AMOUNT_OF_LIBRARY_WORK] = {.scatter = 0.06, .drift = 0.02, .step_surprise = 12}};

#define UNLIKE_THE_DATA 2.0
/* The size of an array is a product of its sides. */
#define UNLIKE_AN_ARRAY 6.0
/* Of growth faster than the data's, where it does not fit to the unit. */
#define ROUGHLY_OUTGROWS 2.0
/* Rarer pairs of terms are not tried. */
#define RAREST_PAIR 6.0
#define BATCHES_SURPRISE 2.0
#define ONLY_FULL_SURPRISE 4.0
#define LATE_START_SURPRISE 4.0
#define LEVEL_SURPRISE 4.0
/* An amount that stood still before and then rose again is climbing an allocator's steps. */
#define LEVEL_AGAIN_SURPRISE 40.0
/* A last point that is only this share below the law of the others is as likely rounded as capped.
 */
#define BARELY_CAPPED 0.2
#define PADDING_SURPRISE 10.0
/* The most items that a block typically takes, so the most by which a padded size is divided. */
#define LARGEST_TILE 4096.0

struct search {
    struct rivals rivals;
    const struct amount_prior *prior;
    double block; /* the values' greatest common divisor */
    size_t zeros; /* the sizes that do not reach the line */
};

static double surprise_of(const struct search *search, const struct candidate_term *candidate,
                          bool is_loose)
{
    const struct amount_prior *prior = search->prior;
    if (term_equals(&candidate->term, &prior->data) ||
        term_equals(&candidate->term, &prior->passes))
        return 0;
    bool is_product = true;
    for (size_t i = 0; i < MAX_AXES; i++)
        is_product &= candidate->term.logs[i] == 0 && fmod(candidate->term.powers[i], 1) == 0;
    return UNLIKE_THE_DATA + 2 * candidate->rarity +
           (prior->kind == AMOUNT_OF_MEMORY && !is_product ? UNLIKE_AN_ARRAY : 0) +
           (is_loose && prior->kind < AMOUNT_OF_WORK &&
                    term_outgrows(&candidate->term, &prior->data)
                ? ROUGHLY_OUTGROWS * candidate->rarity
                : 0);
}

/* A law that is to stop at a cap must have passed it by then. */
static void offer(struct search *search, struct proposal proposal, size_t count, double surprise)
{
    struct rivals *rivals = &search->rivals;
    size_t first = rivals->laws.count;
    double best_score = rivals->best_score;
    proposal.law.count = count;
    proposal.surprise += surprise;
    rivals_offer(rivals, &proposal);
    for (size_t i = first; proposal.skips_last && i < rivals->laws.count; i++) {
        struct rival *rival = &rivals->laws.items[i];
        const struct observation *capped = &LAST(rivals->points) + 1 - proposal.skips_last;
        double excess = 1 - ratio_or(capped->value, law_at(&rival->law, capped->size), INFINITY);
        rival->law.cap = capped->value;
        rival->score += proposal.skips_last > 1 ? (excess > -0.01 ? 0 : INFINITY)
                                                : pow(2 * BARELY_CAPPED / fmax(excess, 0), 2);
        rivals->best_score = best_score = fmin(best_score, rival->score);
    }
}

/* A constant, each term alone, with a constant, and with another term too. */
static void offer_sums(struct search *search, struct proposal proposal, bool with_pairs)
{
    const term_list *candidates = search->prior->candidates;
    bool is_loose = proposal.trust->noise > ROUNDING_NOISE || proposal.trust->scatter > 0;
    bool has_slack = proposal.trust->scatter > 0 && search->prior->kind == AMOUNT_OF_MEMORY;
    proposal.skips_first = search->zeros;
    proposal.surprise += search->zeros ? LATE_START_SURPRISE : 0;
    offer(search, proposal, 1, UNLIKE_THE_DATA);
    FOR_EACH (first, *candidates) {
        double surprise = surprise_of(search, first, is_loose);
        proposal.law.terms[0] = first->term;
        offer(search, proposal, 1, surprise + (has_slack ? UNLIKE_AN_ARRAY : 0));
        offer(search, proposal, 2, surprise);
        for (const struct candidate_term *second = candidates->items;
             with_pairs && search->rivals.points.count > LAW_COLUMNS && second < first; second++) {
            proposal.law.terms[2] = second->term;
            if (first->rarity + second->rarity <= RAREST_PAIR)
                offer(search, proposal, 3, surprise + surprise_of(search, second, is_loose));
        }
    }
}

static double common_divisor(const point_list *points)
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

/* Every point may be a whole number of batches of one size. The last of them is partly full, or
 * with `only_full` is left to another line. The more sizes of batch would do, the likelier that is.
 */
static void offer_batches(struct search *search, const struct candidate_term *candidate,
                          bool only_full)
{
    double step = search->block, low = 0, high = INFINITY;
    FOR_EACH (point, search->rivals.points) {
        double batches = point->value / step + only_full;
        double amount = term_at(&candidate->term, point->size);
        low = fmax(low, (batches - 1) / amount);
        high = fmin(high, batches / amount);
    }
    struct law law = {2,
                      {candidate->term},
                      {(low + high) / 2, -(double)only_full},
                      {{(high - low) / 3}},
                      .step = step};
    if (low < high)
        rivals_add(&search->rivals, &law,
                   free_value_score(step) + free_value_score(high / (high - low)) +
                       BATCHES_SURPRISE + only_full * ONLY_FULL_SURPRISE +
                       surprise_of(search, candidate, true));
}

static double odd_part(double value)
{
    while (value >= 2 && fmod(value, 2) == 0)
        value /= 2;
    return value;
}

/* Sizes that double fit a program that pads them to a power of two as well as a plain one. The
 * factors of the values tell them apart: they are those of the power of two, and not those of the
 * size. A fixed part spoils the factors of the values, but not those of their differences. */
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

/* Grids and buffers grow up to a limit, by a law or by none. */
static void offer_levels(struct search *search)
{
    const point_list *points = &search->rivals.points;
    size_t start = points->count - 1;
    while (start && points->items[start - 1].value == LAST(*points).value)
        start--;
    double block = search->block;
    double surprise = LEVEL_SURPRISE, free_values = free_value_score(block);
    for (size_t i = search->zeros; i < start; i++) {
        free_values += free_value_score(points->items[i].value / block);
        if (i && points->items[i].value == points->items[i - 1].value)
            surprise = LEVEL_AGAIN_SURPRISE;
    }
    if (start + 1 < points->count)
        rivals_add(&search->rivals, &(struct law){1, .coefficients = {LAST(*points).value}},
                   surprise + free_values + free_value_score(LAST(*points).value / block));
    if (start > search->zeros + 1 && points->items[start - 1].value < LAST(*points).value)
        offer_sums(search,
                   (struct proposal){.trust = &exact,
                                     .surprise = surprise + free_value_score(LAST(*points).value),
                                     .skips_last = points->count - start},
                   false);
}

/* Values with a large common divisor come from round coefficients, or are rounded to whole blocks.
 * Either way they have fewer ways to turn out than other numbers of their size. */
static void offer_round_sums(struct search *search)
{
    const double beyond_doubt = 1e4;
    double block = search->block, surprise = free_value_score(block);
    struct trust round = {.noise = ROUNDING_NOISE,
                          .step_surprise = INFINITY,
                          .certainty = beyond_doubt,
                          .negative_surprise = exact.negative_surprise,
                          .unit = block};
    offer_sums(search, (struct proposal){.trust = &round, .surprise = surprise}, true);
    struct trust rounded = loose_trusts[AMOUNT_OF_MEMORY];
    rounded.scatter = 0;
    rounded.noise = ROUNDING_NOISE * block;
    rounded.certainty = 4;
    surprise +=
        BATCHES_SURPRISE - 2 * (double)(search->rivals.points.count - search->zeros) * log(block);
    offer_sums(search, (struct proposal){.trust = &rounded, .surprise = surprise}, true);
}

static void offer_all(struct search *search)
{
    const struct amount_prior *prior = search->prior;
    const point_list *points = &search->rivals.points;
    struct trust loose = loose_trusts[prior->kind];
    loose.noise = ROUNDING_NOISE;
    loose.certainty = 1;
    offer_sums(search, (struct proposal){.trust = &loose},
               prior->kind == AMOUNT_OF_MEMORY ||
                   (prior->kind != AMOUNT_OF_CALLS && !prior->is_measured));
    rivals_offer_erratic(&search->rivals, UNLIKE_THE_DATA);
    if (prior->is_measured)
        return;
    offer_sums(search, (struct proposal){.trust = &exact}, true);
    if (search->block > 1)
        offer_round_sums(search);
    FOR_EACH (candidate, *prior->candidates) {
        offer_batches(search, candidate, false);
        offer_batches(search, candidate, true);
    }
    if (!prior->has_one_axis)
        return;
    offer_levels(search);
    /* Values that double fit padding by chance, where a plain law needs one more coefficient. */
    double padding = looks_padded(points)
                         ? -PADDING_SURPRISE
                         : PADDING_SURPRISE + free_value_score(LAST(*points).value);
    offer_sums(search, (struct proposal){{.pads = true}, &exact, .surprise = padding}, false);
}

struct rivals amount_law_fit(point_list points, const struct amount_prior *prior)
{
    struct search search = {{.points = points}, prior, common_divisor(&points), 0};
    FOR_EACH (point, points)
        point->noise = 0;
    while (search.zeros + 1 < points.count && points.items[search.zeros].value == 0)
        search.zeros++;
    const struct observation *last = &LAST(points);
    bool is_constant = range_of(&points).least == range_of(&points).most;
    if (is_constant || search.zeros + 1 == points.count) {
        struct term term = is_constant ? (struct term){0} : prior->lonely;
        rivals_add(
            &search.rivals,
            &(struct law){1, {term}, .coefficients = {last->value / term_at(&term, last->size)}},
            0);
    } else {
        offer_all(&search);
    }
    rivals_settle(&search.rivals);
    return search.rivals;
}
