#include "analyzer/findings/offload/offload.h"

#include "analyzer/findings/repair.h"

struct race {
    const contest_curve *curve;
    enum form form;
    enum start_up start_up;
    enum optimism optimism;
    double from, until; /* the sizes between which wins are looked for */
};

/* Above 0 where the GPU wins. */
static double lead_ns(const struct race *race, ptrdiff_t index)
{
    const struct contest_times *point = &race->curve->items[index];
    struct estimate factor = speed_up(point, race->form, race->start_up);
    double chosen = race->optimism == TYPICAL      ? factor.value
                    : race->optimism == OPTIMISTIC ? factor.high
                                                   : factor.low;
    return (chosen - 1) * fmax(point->gpu_ns[race->form][race->start_up].value, 1);
}

/* The size between a point and the next at which the lead is 0. The lead is taken to be straight in
 * the CPU's time, which is exact where the GPU's is a constant plus a share of that. */
static double crossing_after(const struct race *race, ptrdiff_t index)
{
    const struct contest_times *left = &race->curve->items[index], *right = left + 1;
    double ratio = right->size.axes[0] / left->size.axes[0];
    double power = clamp(log(right->cpu_ns.value / left->cpu_ns.value) / log(ratio), 1, 4);
    double fraction = lead_ns(race, index) / (lead_ns(race, index) - lead_ns(race, index + 1));
    return left->size.axes[0] * pow(1 + fraction * (pow(ratio, power) - 1), 1 / power);
}

/* The first size at which the winner changes, going down (-1) or up (1) from a point. */
static double next_change(const struct race *race, ptrdiff_t index, int direction)
{
    bool wins = lead_ns(race, index) > 0;
    for (ptrdiff_t next = index + direction; next >= 0 && next < (ptrdiff_t)race->curve->count;
         next += direction) {
        if ((lead_ns(race, next) > 0) != wins)
            return crossing_after(race, direction > 0 ? next - 1 : next);
    }
    return direction > 0 ? INFINITY : 0;
}

/* -1 if the GPU wins nowhere. */
static ptrdiff_t nearest_win(const struct race *race, double size)
{
    ptrdiff_t nearest = -1;
    double least = INFINITY;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)race->curve->count; i++) {
        double place = race->curve->items[i].size.axes[0], distance = fabs(log(place / size));
        if (place >= race->from && place <= race->until && lead_ns(race, i) > 0 &&
            distance < least) {
            least = distance;
            nearest = i;
        }
    }
    return nearest;
}

/* Where the stretch of wins nearest to `size` begins. */
static double first_win(struct race race, enum optimism optimism, double size)
{
    race.optimism = optimism;
    ptrdiff_t index = nearest_win(&race, size);
    return index < 0 ? INFINITY : next_change(&race, index, -1);
}

struct break_even break_even_of(const contest_curve *curve, enum form form, enum start_up start_up,
                                double measured)
{
    struct race race = {curve, form, start_up, TYPICAL, 0, INFINITY};
    ptrdiff_t index = nearest_win(&race, measured);
    if (index < 0)
        return (struct break_even){
            OUTCOME_NEVER, {INFINITY, first_win(race, OPTIMISTIC, measured), INFINITY}, INFINITY};
    /* A sure win in another stretch says nothing about where this one begins. */
    race.from = next_change(&race, index, -1);
    race.until = next_change(&race, index, 1);
    double winning = curve->items[index].size.axes[0];
    return (struct break_even){
        race.from > 0          ? OUTCOME_FROM
        : isfinite(race.until) ? OUTCOME_BELOW
                               : OUTCOME_ALWAYS,
        {race.from, first_win(race, OPTIMISTIC, winning), first_win(race, PESSIMISTIC, winning)},
        race.until};
}

const char *const outcome_keys[] = {"never", "from", "below", "always"};
