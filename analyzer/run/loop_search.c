/* Chooses among the levels (loop_levels.h) the one that a programmer would call the step: from the
 * outermost loop of the nest that counts most, inwards for as long as the outer loop only repeats
 * something that is whole in itself. docs/steps.md gives the reasons. */
#include "analyzer/run/loop_search.h"

#include "analyzer/run/loop_bounds.h"

/* Levels whose counts are closer than this are versions of one loop, not one within the other. */
#define LEAST_FAN_OUT 2.5
/* A level that repeats less than this share of what its inner loop does comes at odd intervals. */
#define REGULAR_SHARE 0.75

enum {
    FEW_STAGES = 8, /* of Runge-Kutta, or passes of a radix sort */
    FEW_LAYERS = 16,
    MOST_SOLVER_KERNELS = 16, /* an iteration of conjugate gradients has a dozen */
    MOST_LAYERS = 128,        /* Llama 3.1's largest has 126 */
    MOST_CHECK_KERNELS = 3,   /* of a check on progress, such as (a - b).abs().max() */
};

struct search {
    const struct census *census;
    const struct alphabet *alphabet;
    level_list levels;
};

static double fan_out(const struct level *outer, const struct level *inner)
{
    return (double)inner->turns / (double)outer->turns;
}

/* An optimiser's own loop over the parameters does not. */
static bool trains(const struct level *level)
{
    return level->body.with[TRAIT_OPTIMISER] > 0 &&
           level->body.with[TRAIT_OPTIMISER] < level->body.with[TRAIT_KERNEL];
}

static bool talks_to_host(const struct level *level)
{
    return level->body.with[TRAIT_UPLOAD] || level->body.with[TRAIT_DOWNLOAD];
}

/* Loading weights or tuning a kernel may take longer than the steps, but has few kinds of kernel or
 * none. Validation may take longer than training, and eager warm-up longer than its graph. */
static double weight(const struct level *level)
{
    return level->ns * (0.005 + sqrt((double)level->body.with[TRAIT_KERNEL])) *
           (trains(level) ? 10 : 1) * (level->body.with[TRAIT_GRAPH] ? 10 : 1);
}

static bool holds(const struct level *outer, const struct level *inner)
{
    return outer->in_body[inner->closer] && 2 * outer->beats >= inner->beats;
}

/* Whether the loop runs within one call of a model or a native library, as layers and the passes of
 * a sort do: that call has other kernels too, which each turn of `outer` has. Without an outer loop
 * they must follow the last turn, since a model's first call has kernels of its own. A script's
 * only call of compiled code may hold the whole program, as under JAX. */
static bool is_enclosed(const struct search *search, const struct level *level,
                        const struct level *outer)
{
    const struct symbol *symbols = search->alphabet->symbols.items;
    const struct symbol *closer = &symbols[level->closer];
    bool has_more = false;
    for (size_t i = 0; closer->enclosure && i < search->alphabet->symbols.count; i++) {
        if (symbols[i].enclosure != closer->enclosure) {
            if (level->in_body[i])
                return false;
        } else if (!level->in_body[i] && has_trait(&symbols[i], TRAIT_KERNEL)) {
            has_more |= outer                 ? outer->in_body[i]
                        : closer->is_in_model ? symbols[i].all.last_call > closer->all.last_call
                                              : !closer->is_python;
        }
    }
    return has_more;
}

/* Whether turns go round several streams with no wait, and so overlap: the chunks of one batch. */
static bool is_pipelined(const struct search *search, const struct level *outer,
                         const struct level *inner)
{
    const struct symbol *closer = &search->alphabet->symbols.items[inner->closer];
    return 2 * closer->all.stream_changes >= closer->all.beats && !closer->has_threads &&
           !inner->body.with[TRAIT_WAIT] && outer->body.with[TRAIT_WAIT];
}

/* Whether the outer loop has a kernel that leads up to the inner one, and a kernel or download that
 * follows it. What an `if` within one loop does every so often is all on one side. */
static bool wraps(const struct search *search, const struct level *outer, const struct level *inner)
{
    const struct symbol *symbols = search->alphabet->symbols.items;
    const struct recurrence *closer = &symbols[inner->closer].all;
    bool leads = false, follows = false;
    for (size_t i = 0; i < search->alphabet->symbols.count; i++) {
        const struct recurrence *own = &symbols[i].all;
        if (!outer->in_body[i] || inner->in_body[i] || own->beats >= 2 * outer->turns)
            continue;
        bool is_kernel = has_trait(&symbols[i], TRAIT_KERNEL);
        leads |=
            is_kernel && own->first_call < closer->first_call && own->last_call < closer->last_call;
        follows |= (is_kernel || has_trait(&symbols[i], TRAIT_DOWNLOAD)) &&
                   own->first_call > closer->first_call && own->last_call > closer->last_call;
    }
    return leads && follows;
}

/* As a solver's iterations are in a time step, unless the outer loop has only a few problems. */
static bool is_solver_within(const struct level *outer, const struct level *inner)
{
    double few = outer->body.with[TRAIT_UPLOAD] ? fan_out(outer, inner) : FEW_STAGES;
    return (double)outer->turns > few && !inner->body.with[TRAIT_UPLOAD] &&
           inner->body.with[TRAIT_KERNEL] <= MOST_SOLVER_KERNELS;
}

static bool adds_few_kernels(const struct level *outer, const struct level *inner)
{
    return outer->body.with[TRAIT_KERNEL] - inner->body.with[TRAIT_KERNEL] <= MOST_CHECK_KERNELS;
}

static bool has_few_trials(const struct level *outer, const struct level *inner)
{
    return adds_few_kernels(outer, inner) &&
           fan_out(outer, inner) > fmax((double)outer->turns, FEW_LAYERS);
}

/* Whether what the outer loop adds, all on one side, is a check on progress or some upkeep. Without
 * lines, the kernels that follow a model's layers cannot be told from the layers' own. */
static bool is_interlude(const struct search *search, const struct level *outer,
                         const struct level *inner)
{
    if (outer->body.with[TRAIT_UPLOAD])
        return false;
    return (adds_few_kernels(outer, inner) && outer->body.with[TRAIT_DOWNLOAD]) ||
           (inner->body.with[TRAIT_KERNEL] > 1 && fan_out(outer, inner) > FEW_STAGES &&
            search->alphabet->symbols.items[inner->closer].has_users_line);
}

/* As a loop that calls a model and then works on its output does, or one that launches a graph. */
static bool runs_whole_model(const struct level *level)
{
    const int64_t *with = level->body.with;
    return with[TRAIT_GRAPH] ||
           (with[TRAIT_MODEL_KERNEL] && with[TRAIT_MODEL_KERNEL] < with[TRAIT_KERNEL]);
}

/* Of a loop's versions, that with the optimiser; or else with the read-back, since a request's
 * first token, or a video's key frame, comes from other kernels than the rest; or else with the
 * most symbols. */
static bool is_better_version(const struct level *level, const struct level *more_often)
{
    const struct makeup *own = &level->own, *other = &more_often->own;
    if (level->steps_optimiser || more_often->steps_optimiser)
        return more_often->steps_optimiser &&
               (!level->steps_optimiser || other->symbols > own->symbols);
    return (other->with[TRAIT_DOWNLOAD] &&
            (other->with[TRAIT_KERNEL] > 1 || other->with[TRAIT_UPLOAD]) &&
            fan_out(level, more_often) < 1.9) ||
           other->symbols + other->with[TRAIT_KERNEL] > own->symbols + own->with[TRAIT_KERNEL];
}

static const struct level *best_version(const struct search *search, const struct level *level)
{
    FOR_EACH (other, search->levels) {
        if (other > level && fan_out(level, other) < LEAST_FAN_OUT &&
            level->in_body[other->closer] && other->beats >= 0.6 * level->beats &&
            is_better_version(level, other))
            level = other;
    }
    /* Without stacks, kernels that training shares with validation make a version of their own. */
    FOR_EACH (other, search->levels) {
        if (!level->steps_optimiser && other->own.with[TRAIT_OPTIMISER] && trains(other) &&
            other < level && fan_out(other, level) < LEAST_FAN_OUT && level->in_body[other->closer])
            level = other;
    }
    return level;
}

/* Whether most of what the outer loop does, if there is one, is this loop. */
static bool fills(const struct level *outer, const struct level *inner)
{
    if (!outer)
        return inner->beats > 0;
    return fan_out(outer, inner) >= LEAST_FAN_OUT && outer->in_body[inner->closer] &&
           inner->body.with[TRAIT_KERNEL] >= min_i64(outer->body.with[TRAIT_KERNEL], 1) &&
           inner->beats >= (trains(inner) ? 0.1 : 0.5) * outer->beats;
}

/* As cuDNN's trials of each convolution are, in a model's first pass. */
static bool is_in_first_turn(const struct search *search, const struct level *level)
{
    const struct symbol *symbols = search->alphabet->symbols.items;
    int64_t last_call = symbols[level->closer].all.last_call;
    FOR_EACH (other, search->levels) {
        if (other->turns > 2 && other->own.with[TRAIT_KERNEL] > 1 &&
            other->first_call < last_call && last_call < symbols[other->closer].all.first_call)
            return true;
    }
    return false;
}

/* A loop that only prepares for the real work, or tidies up after it, is not the program's. */
static bool matters(const struct search *search, const struct level *level)
{
    double kernel_ns[2] = {0};
    for (size_t i = 0; i < search->alphabet->symbols.count; i++) {
        const struct symbol *symbol = &search->alphabet->symbols.items[i];
        if (has_trait(symbol, TRAIT_KERNEL))
            kernel_ns[level->in_body[i]] += (double)symbol->all.busy_ns;
    }
    const struct census *census = search->census;
    if (is_enclosed(search, level, NULL) && !talks_to_host(level))
        return false;
    if (level->turns == 2 && level->body.with[TRAIT_KERNEL] < 2)
        return false;
    return 4 * kernel_ns[true] >= kernel_ns[false] || trains(level) ||
           level->body.with[TRAIT_MODEL_KERNEL] || level->body.with[TRAIT_GRAPH] ||
           2 * level->ns >= (double)(census->last_work_end_ns - census->first_call_ns);
}

/* As in a program that calls its main function once to warm up. Loading code makes both turns long.
 */
static bool is_set_up_twice(const struct search *search, const struct level *level)
{
    return level->turns == 2 && !matters(search, level);
}

/* The next loop inwards, or NULL: the outermost that holds the one that counts most. */
static const struct level *level_within(const struct search *search, const struct level *outer)
{
    const struct level *main = NULL;
    FOR_EACH (level, search->levels) {
        if (fills(outer, level) && (!main || weight(level) > weight(main)) &&
            !is_in_first_turn(search, level) && !is_set_up_twice(search, level))
            main = level;
    }
    for (const struct level *level = search->levels.items; main && level <= main; level++) {
        if (level == main || (fills(outer, level) && holds(level, main)))
            return best_version(search, level);
    }
    return NULL;
}

/* docs/steps.md has these rules as a table. */
static bool is_step_within(const struct search *search, const struct level *outer,
                           const struct level *inner)
{
    double turns_within = fan_out(outer, inner);
    if (trains(outer))
        return trains(inner);
    if (is_enclosed(search, inner, outer))
        return turns_within > MOST_LAYERS && talks_to_host(inner);
    if (runs_whole_model(inner))
        return true;
    if (is_pipelined(search, outer, inner))
        return false;
    bool is_brief = turns_within <= FEW_STAGES && turns_within < (double)outer->turns;
    if (wraps(search, outer, inner))
        return !is_brief && !is_solver_within(outer, inner) &&
               (turns_within > MOST_LAYERS || talks_to_host(inner) || has_few_trials(outer, inner));
    const struct level *innermost = level_within(search, inner);
    if (turns_within > MOST_LAYERS || talks_to_host(inner) || has_few_trials(outer, inner) ||
        outer->beats < REGULAR_SHARE * inner->beats ||
        (innermost && is_step_within(search, inner, innermost)))
        return true;
    return !is_brief && is_interlude(search, outer, inner);
}

void loop_find(struct run *run)
{
    struct alphabet alphabet = alphabet_of(run);
    struct search search = {&run->census, &alphabet, levels_of(run, &alphabet)};
    const struct level *level = level_within(&search, NULL);
    for (const struct level *inner; level && (inner = level_within(&search, level)) &&
                                    is_step_within(&search, level, inner) &&
                                    matters(&search, inner);)
        level = inner;
    if (level && matters(&search, level))
        run->loop = loop_of(run, &alphabet, level);
    levels_destroy(&search.levels);
    alphabet_destroy(&alphabet);
    tape_destroy(&run->census.tape);
}
