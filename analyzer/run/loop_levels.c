#include "analyzer/run/loop_levels.h"

#include <string.h>

/* These bound the work. A level is measured on pairs of turns from all over the tape, until it has
 * had the most pairs, or enough beats and the fewest pairs. Levels with more symbols go first,
 * until the effort is spent: a beat that is read counts 1, and so does each symbol for each level.
 */
enum { MOST_PAIRS = 256, FEWEST_PAIRS = 5, ENOUGH_BEATS = 1 << 16, MOST_EFFORT = 1 << 24 };

/* How many of a symbol's first places are looked at, and with how many levels it is compared. */
enum { LOOKED_AT = 64 };

static void add_to_makeup(struct makeup *makeup, const struct symbol *symbol)
{
    makeup->symbols++;
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        makeup->with[trait] += trait == TRAIT_KERNEL ? symbol->kinds : has_trait(symbol, trait);
}

static int by_count_and_call(const void *left_index, const void *right_index, void *symbols)
{
    const struct recurrence *left = &((struct symbol *)symbols)[*(const uint32_t *)left_index].all;
    const struct recurrence *right =
        &((struct symbol *)symbols)[*(const uint32_t *)right_index].all;
    int order = COMPARE(left->beats, right->beats);
    return order ? order : COMPARE(left->first_call, right->first_call);
}

/* Whether the two alternate, give or take the threads that run them and a window's edge. */
static bool take_turns(const struct run *run, const struct symbol *left, const struct symbol *right)
{
    uint32_t window = tape_window_of(place_at(left->places, 0));
    size_t slack = 1 + (window > 0) + (left->has_threads ? run->thread_count : 0);
    for (size_t i = slack; i < LOOKED_AT && i < left->places.count && i < right->places.count;
         i++) {
        if (tape_window_of(place_at(left->places, i)) != window)
            break;
        if (place_at(left->places, i) < place_at(right->places, i - slack) ||
            place_at(right->places, i) < place_at(left->places, i - slack))
            return false;
    }
    return left->all.first_call < right->all.last_call &&
           right->all.first_call < left->all.last_call;
}

static struct level *level_for(const struct run *run, const struct alphabet *alphabet,
                               level_list *levels, uint32_t index)
{
    const struct symbol *symbols = alphabet->symbols.items, *symbol = &symbols[index];
    for (size_t i = levels->count;
         i-- && levels->count - i <= LOOKED_AT && levels->items[i].turns == symbol->all.beats;) {
        if (take_turns(run, &symbols[levels->items[i].closer], symbol))
            return &levels->items[i];
    }
    APPEND(*levels) =
        (struct level){symbol->all.beats, index, .first_call = symbol->all.first_call};
    return &LAST(*levels);
}

static level_list group_symbols(const struct run *run, const struct alphabet *alphabet)
{
    struct symbol *symbols = alphabet->symbols.items;
    ARRAY(uint32_t) order = {0};
    for (uint32_t i = 0; i < alphabet->symbols.count; i++) {
        if (symbols[i].recurs && symbols[i].places.count > 1 && !symbols[i].is_tuning)
            APPEND(order) = i;
    }
    if (order.count)
        qsort_r(order.items, order.count, sizeof *order.items, by_count_and_call, symbols);
    level_list levels = {0};
    FOR_EACH (index, order) {
        struct level *level = level_for(run, alphabet, &levels, *index);
        add_to_makeup(&level->own, &symbols[*index]);
        if (symbols[*index].all.last_ns >= symbols[level->closer].all.last_ns) {
            level->closer = *index;
            level->ends = symbols[*index].places;
        }
    }
    free(order.items);
    return levels;
}

/* The length of the bursts in which a symbol comes, if all are alike; otherwise 0. */
static size_t burst_length(struct places places)
{
    size_t length = 0;
    uint32_t inner = places.all[1] - places.all[0];
    for (size_t i = 2; i < places.count && i < (length ? length : LOOKED_AT) * LOOKED_AT &&
                       places.all[i] < TAPE_HEAD;
         i++) {
        bool pauses = places.all[i] - places.all[i - 1] > inner;
        length = !length && pauses ? i : length;
        if (length && pauses != (i % length == 0))
            return 0;
    }
    return length;
}

/* A loop whose body is nothing but inner loops has no symbol of its own: AAABB AAABB. */
static void add_loops_of_bursts(const struct alphabet *alphabet, level_list *levels)
{
    const struct symbol *symbols = alphabet->symbols.items;
    struct interner counts = {0};
    FOR_EACH (level, *levels)
        intern(&counts, &level->turns, sizeof level->turns);
    size_t inner_count = levels->count, known = counts.entries.count;
    for (size_t i = 0; i < inner_count; i++) {
        struct level inner = levels->items[i];
        size_t length = burst_length(inner.ends), taped = 0;
        if (!length || inner.turns % (int64_t)length || symbols[inner.closer].has_threads)
            continue;
        while (taped < inner.ends.count && inner.ends.all[taped] < TAPE_HEAD)
            taped++;
        struct level outer = {inner.turns / (int64_t)length, inner.closer,
                              .ends = {inner.ends.all, taped / length, length}, inner.first_call};
        size_t index = intern(&counts, &outer.turns, sizeof outer.turns);
        if (index < known)
            continue;
        index += inner_count - known;
        if (index == levels->count)
            APPEND(*levels) = outer;
        else if (symbols[outer.closer].all.last_ns >
                 symbols[levels->items[index].closer].all.last_ns)
            levels->items[index] = outer;
    }
    interner_destroy(&counts);
}

struct meter {
    const struct tape *tape;
    const struct alphabet *alphabet;
    int32_t *unmatched;   /* by symbol: its beats in the earlier turn; all 0 between pairs */
    int32_t *pairs_with;  /* by symbol: the pairs in which both turns have it */
    int32_t *latest_pair; /* by symbol: the last of those, from 1 */
    int64_t effort;
    uint32_t *first_by_thread; /* its first place on the tape */
};

/* The places from `first` to `last`. With a thread, only that one's beats count. */
struct cut {
    uint32_t first, last, thread;
};

static struct cut turn_at(const struct meter *meter, struct places ends, size_t index,
                          bool by_thread)
{
    const struct beat *beats = meter->tape->beats.items;
    uint32_t last = place_at(ends, index), thread = by_thread ? beats[last].thread : NONE;
    uint32_t first = tape_window_of(last);
    if (by_thread && meter->first_by_thread[thread] > first)
        first = meter->first_by_thread[thread];
    while (index-- && place_at(ends, index) >= first) {
        if (!by_thread || beats[place_at(ends, index)].thread == thread)
            return (struct cut){place_at(ends, index) + 1, last, thread};
    }
    return (struct cut){first, last, thread};
}

static inline bool cut_holds(const struct meter *meter, struct cut cut, uint32_t place)
{
    return cut.thread == NONE || meter->tape->beats.items[place].thread == cut.thread;
}

struct measure {
    int32_t pairs, overlaps;
    int64_t read;
    double beats, ns;
};

static double cut_ns(const struct meter *meter, struct cut cut)
{
    const struct beat *beats = meter->tape->beats.items;
    return (double)max_i64(beats[cut.last].done_ns - beats[cut.first - !!cut.first].done_ns, 1);
}

static void compare_turns(struct meter *meter, struct cut earlier, struct cut later,
                          struct measure *measure)
{
    const uint32_t *text = meter->alphabet->text;
    int64_t sizes[2] = {0}, matched = 0;
    measure->pairs++;
    for (uint32_t i = earlier.first; i <= earlier.last; i++) {
        bool holds = cut_holds(meter, earlier, i);
        meter->unmatched[text[i]] += holds;
        sizes[0] += holds;
    }
    for (uint32_t i = later.first; i <= later.last; i++) {
        if (!cut_holds(meter, later, i))
            continue;
        measure->overlaps += !sizes[1]++ && i < earlier.last;
        if (!meter->unmatched[text[i]])
            continue;
        meter->unmatched[text[i]]--;
        matched++;
        meter->pairs_with[text[i]] += meter->latest_pair[text[i]] != measure->pairs;
        meter->latest_pair[text[i]] = measure->pairs;
    }
    for (uint32_t i = earlier.first; i <= earlier.last; i++)
        meter->unmatched[text[i]] = 0;
    measure->read += earlier.last - earlier.first + later.last - later.first;
    measure->beats += (double)matched;
    measure->ns += (double)matched * fmin(cut_ns(meter, earlier) / (double)sizes[0],
                                          cut_ns(meter, later) / (double)sizes[1]);
}

static size_t common_divisor(size_t left, size_t right)
{
    return right ? common_divisor(right, left % right) : left;
}

static struct measure measure_turns(struct meter *meter, struct places ends, bool by_thread)
{
    const struct alphabet *alphabet = meter->alphabet;
    size_t count = ends.count;
    memset(meter->pairs_with, 0, alphabet->symbols.count * sizeof *meter->pairs_with);
    memset(meter->latest_pair, 0, alphabet->symbols.count * sizeof *meter->latest_pair);
    struct measure measure = {0};
    if (count < 2)
        return measure;
    /* Strides of the golden section spread evenly, and fall in step with no period. */
    size_t stride = (size_t)(0.618 * (double)(count - 1)) + 1;
    while (common_divisor(stride, count - 1) != 1)
        stride++;
    for (size_t i = 1; i < count && i <= MOST_PAIRS &&
                       (measure.read < ENOUGH_BEATS || measure.pairs < FEWEST_PAIRS);
         i++) {
        size_t index = i * stride % (count - 1);
        if (tape_window_of(place_at(ends, index)) == tape_window_of(place_at(ends, index + 1)))
            compare_turns(meter, turn_at(meter, ends, index, by_thread),
                          turn_at(meter, ends, index + 1, by_thread), &measure);
    }
    meter->effort += measure.read + (int64_t)alphabet->symbols.count;
    return measure;
}

static void measure_level(struct meter *meter, struct level *level)
{
    const struct alphabet *alphabet = meter->alphabet;
    struct measure apart = {0};
    if (alphabet->symbols.items[level->closer].has_threads)
        apart = measure_turns(meter, level->ends, true);
    struct measure measure = measure_turns(meter, level->ends, false);
    /* The order of the calls hides turns that overlap if each is one call, or if the driver serves
     * a thread many times in a row. */
    const struct recurrence *closer = &alphabet->symbols.items[level->closer].all;
    level->is_parallel =
        (2 * apart.overlaps > apart.pairs || 2 * closer->meetings > closer->beats) &&
        apart.beats * measure.pairs >= 0.9 * measure.beats * apart.pairs;
    level->ns = (double)level->turns * ratio_or(measure.ns, measure.pairs, 0);
    if (level->is_parallel)
        measure = measure_turns(meter, level->ends, true);
    level->beats = (double)level->turns * ratio_or(measure.beats, measure.pairs, 0);
    level->in_body = allocate(alphabet->symbols.count, sizeof *level->in_body);
    for (size_t i = 0; i < alphabet->symbols.count; i++) {
        level->in_body[i] = 2 * meter->pairs_with[i] > measure.pairs;
        if (!level->in_body[i])
            continue;
        const struct symbol *symbol = &alphabet->symbols.items[i];
        add_to_makeup(&level->body, symbol);
        level->steps_optimiser |=
            has_trait(symbol, TRAIT_OPTIMISER) && symbol->all.beats % level->turns == 0;
    }
}

static int most_symbols_first(const void *left_level, const void *right_level)
{
    const struct level *left = left_level, *right = right_level;
    int order = COMPARE(right->own.symbols, left->own.symbols);
    order = order ? order : COMPARE(right->turns, left->turns);
    return order ? order : COMPARE(left->closer, right->closer);
}

static int fewest_turns_first(const void *left_level, const void *right_level)
{
    const struct level *left = left_level, *right = right_level;
    int order = COMPARE(left->turns, right->turns);
    return order ? order : most_symbols_first(left, right);
}

level_list levels_of(const struct run *run, const struct alphabet *alphabet)
{
    level_list levels = group_symbols(run, alphabet);
    add_loops_of_bursts(alphabet, &levels);
    SORT(levels, most_symbols_first);
    size_t symbols = alphabet->symbols.count, measured = 0;
    struct meter meter = {&run->census.tape,
                          alphabet,
                          allocate(symbols, sizeof(int32_t)),
                          allocate(symbols, sizeof(int32_t)),
                          allocate(symbols, sizeof(int32_t)),
                          .first_by_thread = allocate(run->thread_count, sizeof(uint32_t))};
    for (uint32_t i = (uint32_t)meter.tape->beats.count; i--;)
        meter.first_by_thread[meter.tape->beats.items[i].thread] = i;
    while (measured < levels.count && meter.effort < MOST_EFFORT)
        measure_level(&meter, &levels.items[measured++]);
    levels.count = measured;
    SORT(levels, fewest_turns_first);
    free(meter.unmatched);
    free(meter.pairs_with);
    free(meter.latest_pair);
    free(meter.first_by_thread);
    return levels;
}

void levels_destroy(level_list *levels)
{
    FOR_EACH (level, *levels)
        free(level->in_body);
    free(levels->items);
}
