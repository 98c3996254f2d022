#include "analyzer/summary/pace.h"

/* Neighbouring turns are alike, so only long blocks of them show the noise. With six, a change of
 * level does not pass for a line: its slope is at most 3.7 standard errors. */
enum { BLOCKS = 6 };
#define CLEAR_SLOPE_IN_ERRORS 5.0
/* Clocks and caches move a pace by about this share in the course of a run. */
#define DRIFT_SHARE 0.05

/* A new level differs by the factor that marks warm-up, and has lasted for so many turns. */
#define SHIFT_FACTOR 1.25
#define LEAST_SHIFTED_TURNS 10.0

struct block {
    double turns, amount, place; /* the last is a sum of the turns' numbers */
};

static size_t cut_into_blocks(const struct turns *turns, const double *amounts,
                              struct block blocks[BLOCKS])
{
    size_t count = 0;
    int64_t number = 0, steady = 0;
    FOR_EACH (stretch, turns->stretches) {
        number += stretch->turns;
        if (!stretch->steady_turns)
            continue;
        count += count < BLOCKS && steady * BLOCKS >= (int64_t)count * turns->figures.steady_count;
        steady += stretch->steady_turns;
        struct block *block = &blocks[count - 1];
        block->turns += (double)stretch->steady_turns;
        block->amount += amounts[stretch - turns->stretches.items];
        block->place +=
            (double)stretch->steady_turns * ((double)number - (double)stretch->turns / 2);
    }
    return count;
}

/* The one change of level that explains most of the turns' variance, if that is over half of it and
 * over `least_variance`. So it goes when caches have filled, or a loader's head start is used up.
 */
static bool find_shift(const struct turns *turns, const double *amounts, double least_variance,
                       struct trend *trend)
{
    double all = (double)turns->figures.steady_count, variance = 0, best = 0, early = 0, excess = 0;
    struct trend shifted = *trend;
    FOR_EACH (stretch, turns->stretches) {
        double count = (double)stretch->steady_turns;
        double own = amounts[stretch - turns->stretches.items] - count * trend->mean;
        variance += ratio_or(own * own, count * all, 0);
        early += count;
        excess += own;
        if (fmin(early, all - early) < LEAST_SHIFTED_TURNS)
            continue;
        double before = trend->mean + excess / early, after = trend->mean - excess / (all - early);
        double explained = excess * excess / (early * (all - early));
        if (explained > best) {
            best = explained;
            shifted.shift =
                fmax(before, after) > SHIFT_FACTOR * fmin(before, after) ? after - before : 0;
            shifted.early_turns = early;
        }
    }
    bool is_found = shifted.shift != 0 && best > fmax(variance / 2, least_variance);
    *trend = is_found ? shifted : *trend;
    return is_found;
}

struct trend trend_over(const struct turns *turns, const double *amounts)
{
    struct block blocks[BLOCKS] = {0};
    size_t count = cut_into_blocks(turns, amounts, blocks);
    double all = (double)turns->figures.steady_count, mean = 0, middle = 0;
    for (size_t i = 0; i < count; i++) {
        mean += blocks[i].amount / all;
        middle += blocks[i].place / all;
    }
    double spread = 0, together = 0, variance = 0;
    for (const struct block *block = blocks; block < blocks + count; block++) {
        double from_middle = block->place / block->turns - middle;
        double from_mean = block->amount / block->turns - mean;
        spread += block->turns / all * from_middle * from_middle;
        together += block->turns / all * from_middle * from_mean;
        variance += block->turns / all * from_mean * from_mean;
    }
    double slope = ratio_or(together, spread, 0);
    double left = ratio_or(fmax(variance - slope * together, 0), (double)count - 2, 0);
    double slope_error = sqrt(ratio_or(left, spread, 0));
    struct trend level = {mean, .error = sqrt(ratio_or(variance, (double)count - 1, mean * mean))};
    if (!find_shift(turns, amounts, slope * together, &level) && count == BLOCKS &&
        fabs(slope) > CLEAR_SLOPE_IN_ERRORS * slope_error &&
        fabs(slope) * all > DRIFT_SHARE * fabs(mean))
        return (struct trend){mean, sqrt(left), slope, .slope_error = slope_error};
    return level;
}

static double lone_ns_of(const struct turns *turns)
{
    if (turns->slowest.count < 3)
        return 0;
    const struct slow_turn *slowest = turns->slowest.items;
    int64_t lead_ns = slowest[0].duration_ns - slowest[1].duration_ns;
    return lead_ns > slowest[1].duration_ns - turns->figures.median_ns ? (double)lead_ns : 0;
}

struct pace pace_of(const struct turns *turns)
{
    const struct turn_figures *figures = &turns->figures;
    if (!figures->count)
        return (struct pace){0};
    struct pace pace = {(double)figures->count, (double)figures->warm_up_count,
                        .lone_ns = lone_ns_of(turns), .openings = (double)figures->opening_count};
    double *amounts = allocate(turns->stretches.count, sizeof *amounts);
    int64_t lone_end_ns = pace.lone_ns > 0 ? turns->slowest.items[0].end_ns : INT64_MAX;
    int64_t later_turns = 0, last_round_turns = 0;
    for (size_t i = turns->stretches.count; i--;) {
        const struct turn_stretch *stretch = &turns->stretches.items[i];
        bool has_lone = stretch->start_ns < lone_end_ns && lone_end_ns <= stretch->end_ns;
        amounts[i] = fmax((double)stretch->steady_ns - has_lone * pace.lone_ns, 0);
        later_turns += stretch->turns;
        if (!last_round_turns && stretch->turns > stretch->steady_turns)
            last_round_turns = later_turns;
    }
    pace.turn_ns = trend_over(turns, amounts);
    /* A checkpoint after the last turn is one more of those between the turns. */
    if (turns->trailing_ns) {
        pace.turn_ns.mean +=
            ((double)turns->trailing_ns + pace.lone_ns) / (double)figures->steady_count;
        pace.lone_ns = 0;
    }
    free(amounts);
    pace.opening_ns = ratio_or((double)figures->opening_ns, pace.openings, 0) -
                      (pace.openings > 0 ? pace.turn_ns.mean : 0);
    /* The last round may have been cut short. If it is the longest, the others came by chance. */
    pace.round_turns = fmax(ratio_or(pace.turns - (double)last_round_turns, pace.openings, 0),
                            pace.turns / (pace.openings + 1));
    return pace;
}

double trend_sum(const struct pace *pace, struct trend trend, double turns)
{
    double summed = turns - pace->warm_up_turns;
    double sloping = trend.slope < 0 ? fmin(turns, pace->turns) - pace->warm_up_turns : summed;
    double later_share = 1 - ratio_or(trend.early_turns, pace->turns - pace->warm_up_turns, 0);
    double shifted = fmax(summed - trend.early_turns, 0) - summed * later_share;
    return fmax(summed * trend.mean + trend.shift * shifted +
                    trend.slope * sloping * (turns - pace->turns) / 2,
                0);
}

double pace_loop_ns(const struct pace *pace, double turns)
{
    double openings = fmax(pace->openings + ratio_or(turns - pace->turns, pace->round_turns, 0), 0);
    return fmax(trend_sum(pace, pace->turn_ns, turns) + openings * pace->opening_ns, 0);
}
