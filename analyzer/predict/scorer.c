#include "analyzer/predict/scorer.h"

/* Before it is measured, a coefficient could be anywhere in a factor of 100. This is its logarithm.
 */
#define COEFFICIENT_SPAN 4.6
/* A term is not expected to be too small to show, so one that shows nothing counts against its law.
 */
#define LEAST_SPAN_IN_ERRORS 8.0
/* A step changes the cost of the growing part by about this share. */
#define STEP_SPREAD 0.5
/* For a law that grows, of something that is least at the last size. */
#define UNSEEN_GROWTH 20.0
#define ERRATIC_SURPRISE 6.0
/* A law with under a three-hundredth of the likeliest's odds cannot move an answer. */
#define HOPELESS_SCORE 11.4
/* A measurement counts as it is from this many times its noise. */
#define CLEAR_IN_NOISES 2.0
/* A 90% range leaves this out at either end. */
#define TAIL 0.05
/* Further down, a step changes nothing at the largest size, which predictions start from. */
enum { STEPS_TRIED = 6 };

static const struct workload no_load = {.growing = 1, .fixed = 1};

static struct workload load_at(const struct rivals *rivals, size_t point, size_t variant)
{
    return rivals->loads ? rivals->loads[point * rivals->variant_count + variant] : no_load;
}

static bool is_fixed(const struct law *law, size_t column)
{
    return column > 0 && term_is_constant(&law->terms[column]);
}

static double column_at(const struct law *law, size_t column, struct size size,
                        struct workload load)
{
    return is_fixed(law, column)
               ? load.fixed
               : load.growing * term_at(&law->terms[column], law->pads ? size_padded(size) : size);
}

static double doublings_between(struct size from, struct size to)
{
    return fabs(log2(to.axes[0] / from.axes[0])) + fabs(log2(to.axes[1] / from.axes[1]));
}

/* One point, as a proposal sees it. Rows run from the largest size down. */
struct row {
    double columns[LAW_COLUMNS + 1]; /* then its value */
    double variance;
    double growing;        /* about how much of the value grows */
    double drift_variance; /* of that part's cost, as a share, since the row before */
};

struct trial {
    const struct proposal *proposal;
    struct row *rows;
    size_t count;
    double *matrix;
    struct size smallest;
};

/* The growing part has the shape of its terms, and is as large as the values' rise implies. */
static void size_growing_part(struct trial *trial)
{
    const struct law *law = &trial->proposal->law;
    struct row *rows = trial->rows, *end = rows + trial->count;
    double least = INFINITY, most = 0;
    for (struct row *row = rows; row < end; row++) {
        least = fmin(least, row->columns[law->count]);
        most = fmax(most, row->columns[law->count]);
        for (size_t column = 0; column < law->count; column++)
            row->growing += is_fixed(law, column)
                                ? 0
                                : ratio_or(row->columns[column], rows->columns[column], 0);
    }
    double whole = rows->growing, largest = rows->columns[law->count];
    if (law->count > 1 && is_fixed(law, 1))
        largest = fmin(largest, ratio_or(most - least, 1 - end[-1].growing / whole, INFINITY));
    for (struct row *row = rows; row < end; row++)
        row->growing *= ratio_or(largest, whole, 0);
}

static void fill_rows(struct trial *trial, const struct rivals *rivals)
{
    const struct proposal *proposal = trial->proposal;
    const struct law *law = &proposal->law;
    double least = INFINITY;
    for (size_t i = 0; i < trial->count; i++) {
        size_t index = rivals->points.count - proposal->skips_last - 1 - i;
        const struct observation *point = &rivals->points.items[index];
        struct workload load = load_at(rivals, index, proposal->variant);
        struct row *row = &trial->rows[i];
        for (size_t column = 0; column < law->count; column++)
            row->columns[column] = column_at(law, column, point->size, load);
        row->columns[law->count] = point->value - load.known;
        row->variance = pow(point->noise, 2) + pow(proposal->trust->noise, 2) +
                        pow(load.scatter, 2) + pow(proposal->trust->scatter * point->value, 2);
        least = fmin(least, point->value + CLEAR_IN_NOISES * sqrt(2 * row->variance));
        if (proposal->trust->may_be_disturbed && point->size.axes[1] == 1)
            row->variance += pow(fmax(point->value - least, 0), 2);
        if (i)
            row->drift_variance =
                pow(proposal->trust->drift, 2) * doublings_between(point->size, point[1].size) +
                pow(load_at(rivals, index + 1, proposal->variant).doubt - load.doubt, 2);
    }
    size_growing_part(trial);
}

/* The growing part's cost wanders from size to size, so neighbours miss alike. A Kalman filter
 * takes out of each row what the larger sizes foretell, which leaves independent errors of one
 * unit. The cost may step before row `step`. Returns the sum of the logarithms of the variances. */
static double whiten(struct trial *trial, size_t step)
{
    double wandered[LAW_COLUMNS + 1] = {0}, uncertainty = 0, logarithms = 0;
    for (size_t i = 0; i < trial->count; i++) {
        const struct row *row = &trial->rows[i];
        uncertainty += row->drift_variance + (i && i == step ? STEP_SPREAD * STEP_SPREAD : 0);
        double variance = row->variance + uncertainty * row->growing * row->growing;
        for (size_t column = 0; column <= trial->proposal->law.count; column++) {
            double news = row->columns[column] - wandered[column] * row->growing;
            wandered[column] += news * uncertainty * row->growing / variance;
            trial->matrix[column * trial->count + i] = news / sqrt(variance);
        }
        uncertainty *= row->variance / variance;
        logarithms += log(variance);
    }
    return logarithms;
}

/* Infinite for a law that is not of the kind proposed: one without that term stands in for it. */
static double negative_surprise(const struct trial *trial, const struct law *law)
{
    double negative = 0;
    for (size_t column = 0; column < law->count; column++)
        negative -= fmin(law->coefficients[column] * trial->rows->columns[column], 0);
    if (negative == 0)
        return 0;
    struct size further = {{1.01 * trial->smallest.axes[0], trial->smallest.axes[1]}};
    bool rises =
        !law_falls_in_the_end(law) && law_sum(law, further) >= law_sum(law, trial->smallest);
    return trial->proposal->trust->negative_surprise > 0 && rises
               ? trial->proposal->trust->negative_surprise *
                     ratio_or(negative, trial->rows->columns[law->count], INFINITY)
               : INFINITY;
}

/* Twice the negative logarithm of the points' probability under the law, over all its coefficients.
 * The noise may have been misjudged, so its scale is summed over too, which gives Student's tails.
 */
static double score_of(struct trial *trial, size_t step, struct law *law)
{
    double score = whiten(trial, step);
    double certainty = trial->proposal->trust->certainty;
    double misfit = certainty + law_solve(law, trial->matrix, trial->count);
    score += isfinite(misfit) ? negative_surprise(trial, law) : INFINITY;
    if (!isfinite(score))
        return INFINITY;
    double spare = (double)(trial->count - law->count), freedom = certainty + spare;
    double scale = sqrt(misfit / freedom);
    score += freedom * log(misfit) - certainty * log(certainty) + spare * log(M_PI) +
             2 * (lgamma(certainty / 2) - lgamma(freedom / 2));
    for (size_t row = 0; row < law->count; row++) {
        double span = COEFFICIENT_SPAN * law->coefficients[row] / law->errors[row][row] /
                      fmax(trial->proposal->trust->unit, 1);
        score += log(span * span + pow(LEAST_SPAN_IN_ERRORS * scale, 2));
        /* About as much wider as Student's 90% range is than a normal one. */
        for (size_t column = row; column < law->count; column++)
            law->errors[row][column] *= scale * (1 + 1.4 / freedom);
    }
    return score;
}

static void keep(struct rivals *rivals, struct rival rival)
{
    if (!isfinite(rival.score) ||
        (rivals->laws.count && rival.score > rivals->best_score + HOPELESS_SCORE))
        return;
    rivals->best_score = rivals->laws.count ? fmin(rivals->best_score, rival.score) : rival.score;
    APPEND(rivals->laws) = rival;
}

void rivals_offer(struct rivals *rivals, const struct proposal *proposal)
{
    size_t count = rivals->points.count - proposal->skips_first - proposal->skips_last;
    if (count < proposal->law.count)
        return;
    AUTO_FREE struct row *rows = allocate(count, sizeof *rows);
    AUTO_FREE double *matrix = allocate(count, sizeof rows->columns);
    struct trial trial = {proposal, rows, count, matrix, rivals->points.items[0].size};
    fill_rows(&trial, rivals);
    bool has_risen = rivals->loads || LAST(rivals->points).value > range_of(&rivals->points).least;
    double surprise = proposal->surprise +
                      (has_risen || term_is_constant(proposal->law.terms) ? 0 : UNSEEN_GROWTH);
    for (size_t step = 0; step < count && step <= STEPS_TRIED; step++) {
        struct rival rival = {proposal->law, proposal->variant,
                              .score = surprise + (step ? proposal->trust->step_surprise : 0)};
        if (isfinite(rival.score))
            rival.score += score_of(&trial, step, &rival.law);
        keep(rivals, rival);
    }
}

void rivals_offer_erratic(struct rivals *rivals, double surprise)
{
    static const struct trust erratic = {
        .noise = 1, .scatter = 0.05, .drift = 0.25, .step_surprise = INFINITY, .certainty = 2};
    rivals_offer(rivals, &(struct proposal){
                             {.count = 1}, &erratic, .surprise = ERRATIC_SURPRISE + surprise});
}

void rivals_add(struct rivals *rivals, const struct law *law, double score)
{
    keep(rivals, (struct rival){*law, .score = score});
}

double free_value_score(double value)
{
    return 2 * log(COEFFICIENT_SPAN * fmax(value, 1));
}

/* What one law says of one size, or one end of its error. */
struct guess {
    double value, odds;
};

typedef ARRAY(struct guess) guess_list;

/* The mean of the guesses that lie between two shares of all their odds. They are in order. */
static double mean_between(const guess_list *guesses, double from, double to)
{
    double below = 0, sum = 0;
    FOR_EACH (guess, *guesses) {
        sum += guess->value * (clamp(below + guess->odds, from, to) - clamp(below, from, to));
        below += guess->odds;
    }
    return sum / (to - from);
}

static struct estimate rival_at(const struct rivals *rivals, const struct rival *rival,
                                struct size size, struct workload load)
{
    const struct law *law = &rival->law;
    double sum = 0, growing = 0, moves[LAW_COLUMNS] = {0};
    /* A difference of terms is known to rise only from the smallest size on. */
    const struct size smallest = rivals->points.items[0].size;
    for (size_t row = 0; size.axes[0] < smallest.axes[0] && row < law->count; row++) {
        if (law->coefficients[row] < 0 && !term_is_constant(&law->terms[row])) {
            struct term leading = law_leading_term(law, smallest);
            load.growing *= term_at(&leading, size);
            size.axes[0] = smallest.axes[0];
            load.growing /= term_at(&leading, size);
        }
    }
    for (size_t row = 0; row < law->count; row++) {
        double amount = column_at(law, row, size, load);
        sum += law->coefficients[row] * amount;
        growing += is_fixed(law, row) ? 0 : law->coefficients[row] * amount;
        for (size_t column = row; column < law->count; column++)
            moves[column] += law->errors[row][column] * amount;
    }
    double doubt = load.doubt - load_at(rivals, rivals->points.count - 1, rival->variant).doubt;
    double margin =
        RANGE_IN_ERRORS * hypot(hypot(moves[0], moves[1]), hypot(moves[2], doubt * growing));
    return (struct estimate){load.known + law_of_sum(law, sum),
                             load.known + law_of_sum(law, sum - margin),
                             load.known + law_of_sum(law, sum + margin)};
}

/* The value is the mean of the middle half of the odds. A median would jump from one law to the
 * next as a point comes or goes, and a plain mean would follow the wildest. */
static struct estimate blend(const struct rivals *rivals, struct size size,
                             const struct workload *loads)
{
    AUTO_FREE guess_list values = {0}, ends = {0};
    FOR_EACH (rival, rivals->laws) {
        struct estimate own =
            rival_at(rivals, rival, size, loads ? loads[rival->variant] : no_load);
        APPEND(values) = (struct guess){own.value, rival->odds};
        /* Three guesses with the spread of a normal error. */
        APPEND(ends) = (struct guess){own.low, rival->odds / 6};
        APPEND(ends) = (struct guess){own.value, rival->odds * 2 / 3};
        APPEND(ends) = (struct guess){own.high, rival->odds / 6};
    }
    SORT_BY(values, value, RISING);
    SORT_BY(ends, value, RISING);
    double value = mean_between(&values, 0.25, 0.75);
    return (struct estimate){value, fmin(mean_between(&ends, 0.8 * TAIL, 1.2 * TAIL), value),
                             fmax(mean_between(&ends, 1 - 1.2 * TAIL, 1 - 0.8 * TAIL), value)};
}

/* The laws' value stands, as far as noise can explain the measurement. And a fall that noise can
 * explain is none. */
static void tie_knots(struct rivals *rivals)
{
    EXTEND(rivals->knots, rivals->points.count);
    for (size_t i = rivals->points.count; i-- > 0;) {
        const struct observation *point = &rivals->points.items[i];
        struct knot *knot = &rivals->knots.items[i];
        const struct workload *loads =
            rivals->loads ? rivals->loads + i * rivals->variant_count : NULL;
        double fitted = blend(rivals, point->size, loads).value;
        double room = CLEAR_IN_NOISES * point->noise;
        *knot = (struct knot){point->size, clamp(fitted, point->value - room, point->value + room),
                              fitted};
        if (knot < &LAST(rivals->knots) &&
            point->value - point[1].value <= room + CLEAR_IN_NOISES * point[1].noise)
            knot->value = fmin(knot->value, knot[1].value);
    }
}

void rivals_settle(struct rivals *rivals)
{
    SORT_BY(rivals->laws, score, RISING);
    while (rivals->laws.count &&
           LAST(rivals->laws).score > rivals->laws.items[0].score + HOPELESS_SCORE)
        rivals->laws.count--;
    double all = 0;
    FOR_EACH (rival, rivals->laws)
        all += rival->odds = exp((rivals->laws.items[0].score - rival->score) / 2);
    FOR_EACH (rival, rivals->laws)
        rival->odds /= all;
    tie_knots(rivals);
}

void rivals_destroy(struct rivals *rivals)
{
    free(rivals->points.items);
    free(rivals->loads);
    free(rivals->laws.items);
    free(rivals->knots.items);
}

/* From one knot to the next, the value moves as the laws do, or if they are level, as a power. */
static double along_one_axis(const struct rivals *rivals, double size, double fitted)
{
    const struct knot *to = rivals->knots.items, *last = &LAST(rivals->knots);
    if (size < to->size.axes[0])
        return to->value * fmin(ratio_or(fitted, to->fitted, 1), 1);
    if (size > last->size.axes[0])
        return last->value + fmax(fitted - last->fitted, 0);
    while (to->size.axes[0] < size)
        to++;
    if (to->size.axes[0] == size)
        return to->value;
    const struct knot *from = to - 1;
    double progress = log(size / from->size.axes[0]) / log(to->size.axes[0] / from->size.axes[0]);
    if (to->fitted <= from->fitted && from->value > 0)
        return from->value * pow(to->value / from->value, progress);
    progress = clamp(ratio_or(fitted - from->fitted, to->fitted - from->fitted, progress), 0, 1);
    return from->value + progress * (to->value - from->value);
}

/* Each knot's miss counts by its nearness, and fades beyond a doubling. */
static double over_two_axes(const struct rivals *rivals, struct size size, double fitted)
{
    double miss = 0, weights = 1;
    FOR_EACH (knot, rivals->knots) {
        double distance = doublings_between(knot->size, size);
        if (distance == 0)
            return knot->value;
        miss += (knot->value - knot->fitted) / (distance * distance);
        weights += 1 / (distance * distance);
    }
    return fmax(fitted + miss / weights, 0);
}

struct estimate rivals_at(const struct rivals *rivals, struct size size,
                          const struct workload *loads)
{
    struct estimate fitted = blend(rivals, size, loads);
    if (!rivals->knots.count)
        return fitted;
    bool has_one_axis = true;
    FOR_EACH (knot, rivals->knots)
        has_one_axis &= knot->size.axes[1] == size.axes[1];
    double value = has_one_axis ? along_one_axis(rivals, size.axes[0], fitted.value)
                                : over_two_axes(rivals, size, fitted.value);
    return (struct estimate){value, fmax(value - (fitted.value - fitted.low), 0),
                             value + (fitted.high - fitted.value)};
}
