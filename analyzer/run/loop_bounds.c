#include "analyzer/run/loop_bounds.h"

/* A turn is slow if it takes this many times what all but the slowest tenth of the later ones do.
 * After the very first few it takes more, since turns may also get shorter by degrees. */
#define SLOW_FACTOR 1.25
#define LATER_SLOW_FACTOR 2
/* The first turn has no clear start, so it is steady only if it is close to the median both with
 * and without the time that leads up to its first call. Later layers count that time as its own. */
#define FIRST_TURN_TOLERANCE 0.1

enum { MOST_TURNS = 1024 };

/* The first turns on the tape, up to its first gap after the loop has begun. */
struct taped_turns {
    const struct beat *beats;
    const struct loop *loop;
    struct places ends;
};

static struct taped_turns taped_turns_of(const struct run *run, const struct level *level,
                                         const struct loop *loop)
{
    struct taped_turns turns = {run->census.tape.beats.items, loop, level->ends};
    turns.ends.count = 1;
    while (turns.ends.count < level->ends.count && turns.ends.count < MOST_TURNS &&
           tape_window_of(place_at(turns.ends, turns.ends.count)) ==
               tape_window_of(place_at(turns.ends, 0)))
        turns.ends.count++;
    return turns;
}

static const struct beat *end_of(const struct taped_turns *turns, size_t index)
{
    return &turns->beats[place_at(turns->ends, index)];
}

/* Of the beats from `first` to `last`. */
static struct turn_size size_of(const struct taped_turns *turns, const struct beat *first,
                                const struct beat *last)
{
    struct turn_size size = {0};
    for (const struct beat *beat = first; beat <= last; beat++)
        turn_size_add(&size, turns->loop->roles[beat->origin]);
    return size;
}

static struct turn_size turn_size(const struct taped_turns *turns, size_t index)
{
    return size_of(turns, end_of(turns, index - 1) + 1, end_of(turns, index));
}

static double turn_ns(const struct taped_turns *turns, size_t index)
{
    return (double)(end_of(turns, index)->done_ns - end_of(turns, index - 1)->done_ns);
}

/* What lies between rounds is not to set the measure for warm-up. */
static double steady_turn_ns(const struct taped_turns *turns, size_t index)
{
    struct turn_size size = turn_size(turns, index);
    return turns->loop->has_rounds && opens_round(turns->loop, &size) ? NAN : turn_ns(turns, index);
}

static double turn_beats(const struct taped_turns *turns, size_t index)
{
    return (double)(end_of(turns, index) - end_of(turns, index - 1));
}

static double turn_uploads(const struct taped_turns *turns, size_t index)
{
    return (double)turn_size(turns, index).uploads;
}

/* Of the turns from `first` on whose value is a number. */
static double quantile_of(const struct taped_turns *turns, size_t first, double fraction,
                          double (*value)(const struct taped_turns *turns, size_t index))
{
    double values[MOST_TURNS];
    size_t count = 0;
    for (size_t i = first; i < turns->ends.count; i++) {
        values[count] = value(turns, i);
        count += !isnan(values[count]);
    }
    return quantile(values, count, fraction);
}

/* Rounds make sense only if most turns open none. */
static void find_rounds(const struct taped_turns *turns, struct loop *loop)
{
    loop->usual.all = (int64_t)quantile_of(turns, 1, 0.5, turn_beats);
    loop->usual.uploads = (int64_t)quantile_of(turns, 1, 0.5, turn_uploads);
    size_t openings = 0;
    for (size_t i = 1; i < turns->ends.count; i++) {
        struct turn_size size = turn_size(turns, i);
        openings += opens_round(loop, &size);
    }
    loop->has_rounds = !loop->is_parallel && 3 * openings < turns->ends.count;
}

/* Goes back from the first turn's end until it has passed what the second turn has. What the loop
 * shares with the set-up, and so has an odd count, does not lead further back. */
static const struct beat *first_beat(const struct alphabet *alphabet, const struct level *level,
                                     const struct taped_turns *turns)
{
    uint32_t end = place_at(turns->ends, 0), first = end;
    int64_t *wanted = allocate(alphabet->symbols.count, sizeof *wanted), missing = 0;
    for (uint32_t i = end + 1; turns->ends.count > 1 && i < place_at(turns->ends, 1); i++) {
        const struct symbol *symbol = &alphabet->symbols.items[alphabet->text[i]];
        bool counts = level->in_body[alphabet->text[i]] && symbol->all.beats % level->turns == 0;
        wanted[alphabet->text[i]] += counts;
        missing += counts;
    }
    for (uint32_t i = end; missing && i-- > tape_window_of(end);) {
        if (wanted[alphabet->text[i]]-- > 0) {
            first = i;
            missing--;
        }
    }
    free(wanted);
    return &turns->beats[first];
}

/* How many turns after the first are warm-up. A few quick ones may lie between two slow ones, as
 * between compiling a step and capturing it. */
static size_t count_slow_turns(const struct taped_turns *turns)
{
    enum { LONGEST_LULL = 4 };
    size_t count = turns->ends.count, early = count / 4 + (count > 2), last_slow = 0;
    double usual_ns = quantile_of(turns, early + 1, 0.9, steady_turn_ns);
    for (size_t i = 1; i <= early && i <= last_slow + LONGEST_LULL + 1; i++) {
        if (steady_turn_ns(turns, i) >
            usual_ns * (i <= LONGEST_LULL ? SLOW_FACTOR : LATER_SLOW_FACTOR))
            last_slow = i;
    }
    return last_slow;
}

static void find_start(const struct run *run, const struct taped_turns *turns,
                       const struct beat *first, struct loop *loop)
{
    const struct recurrence *origin = &run->census.tape.origins.items[first->origin];
    if (first->call < loop->first_call) {
        loop->first_call = first->call;
        loop->start_ns = min_i64(
            loop->start_ns, origin->first_call == first->call ? origin->first_ns : first->done_ns);
    }
    size_t slow = count_slow_turns(turns);
    double usual_ns = quantile_of(turns, 1, 0.5, turn_ns);
    double first_ns = (double)(end_of(turns, 0)->done_ns - loop->start_ns);
    int64_t lead_ns = loop->start_ns - (first > turns->beats ? first[-1].done_ns : run->start_ns);
    struct turn_size size = size_of(turns, first, end_of(turns, 0));
    bool starts_steady =
        !slow && !opens_round(loop, &size) &&
        fabs(first_ns - usual_ns) + (double)max_i64(lead_ns, 0) <= FIRST_TURN_TOLERANCE * usual_ns;
    /* Of threads side by side, one may be kept out for long while the others get on. */
    for (size_t i = 0; loop->is_parallel && i <= slow; i++)
        starts_steady |= end_of(turns, i)->done_ns > end_of(turns, turns->ends.count - 1)->done_ns;
    loop->warm_up_turns = starts_steady ? 0 : (int64_t)slow + 1;
    loop->steady_call = starts_steady ? loop->first_call : end_of(turns, slow)->call + 1;
    loop->steady_ns = loop->start_ns;
    for (size_t i = 0; i < (size_t)loop->warm_up_turns; i++)
        loop->steady_ns = clamp_i64(end_of(turns, i)->done_ns, loop->steady_ns, loop->end_ns);
}

struct kernel_runs {
    double eager, in_graphs;
};

/* A graph is captured after some eager turns, in which its kernels ran under other origins. Most of
 * its kernels then ran at least so many times as often before the loop as they do in a turn. */
static int64_t count_eager_turns(const struct run *run, const struct loop *loop)
{
    struct interner names = {0};
    ARRAY(struct kernel_runs) kernels = {0};
    for (size_t i = 0; i < run->census.tape.origins.count; i++) {
        const struct recurrence *beats = &run->census.tape.origins.items[i];
        const struct origin *origin = &run->origins.items[i];
        double work = (double)run->census.origins.items[i].work;
        if (!origin->kernel)
            continue;
        uint32_t name = intern(&names, (const void *)&origin->kernel, sizeof origin->kernel);
        EXTEND(kernels, (size_t)name + 1);
        if (beats->beats && !beats->graph_size)
            kernels.items[name].eager += beats->last_call < loop->first_call ? work : 0;
        else
            kernels.items[name].in_graphs += work;
    }
    ARRAY(double) votes = {0};
    FOR_EACH (kernel, kernels) {
        if (kernel->in_graphs >= (double)loop->turns)
            APPEND(votes) = kernel->eager * (double)loop->turns / kernel->in_graphs;
    }
    int64_t turns = (int64_t)(quantile(votes.items, votes.count, 0.25) + 0.01);
    interner_destroy(&names);
    free(kernels.items);
    free(votes.items);
    return turns;
}

static uint8_t roles_of(const struct alphabet *alphabet, const struct level *level, uint32_t symbol)
{
    if (symbol == NONE)
        return 0;
    return (level->in_body[symbol] ? ROLE_USUAL : ROLE_RARE) |
           (symbol == level->closer ? ROLE_CLOSER : 0) |
           (has_trait(&alphabet->symbols.items[symbol], TRAIT_UPLOAD) ? ROLE_UPLOAD : 0);
}

struct loop loop_of(const struct run *run, const struct alphabet *alphabet,
                    const struct level *level)
{
    const struct symbol *closer = &alphabet->symbols.items[level->closer];
    struct loop loop = {.turns = level->turns,
                        .start_ns = closer->all.first_ns,
                        .end_ns = closer->all.last_ns,
                        .first_call = closer->all.first_call,
                        .end_call = closer->all.last_call + 1,
                        .closer = closer->origin,
                        .period = (int64_t)level->ends.period,
                        .device = closer->all.device,
                        .is_parallel = level->is_parallel,
                        .roles = allocate(run->origins.count, sizeof *loop.roles)};
    for (size_t i = 0; i < run->origins.count; i++)
        loop.roles[i] = roles_of(alphabet, level, alphabet->of_origin[i]);
    struct taped_turns turns = taped_turns_of(run, level, &loop);
    find_rounds(&turns, &loop);
    find_start(run, &turns, first_beat(alphabet, level, &turns), &loop);
    loop.eager_turns = count_eager_turns(run, &loop);
    loop.turns += loop.eager_turns;
    loop.warm_up_turns += loop.eager_turns;
    return loop;
}
