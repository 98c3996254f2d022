#include "analyzer/findings/before_after.h"

#include "analyzer/findings/pricing.h"

/* Of the steady turns, that a fix must change for one of them to be called typical. */
#define TYPICAL_SHARE 0.9

/* Calls, by their places (step.h). */
struct window {
    int64_t first, end;
};

struct windows {
    ARRAY(struct window) turns; /* steady, replayed whole, and with a call that the fix changes */
    size_t steady_turns;        /* with such a call or not */
    struct window changed;
    int64_t gap; /* where the first excerpt with a changed call ends, or INT64_MAX */
};

static struct windows windows_of(const struct report *report, const struct finding *finding)
{
    struct windows windows = {.changed = {INT64_MAX, 0}, .gap = INT64_MAX};
    struct turn_walk turns = turn_walk(report->run);
    int64_t unbroken_from = 0, next_call = 0; /* numbers */
    int64_t end = 0;
    struct schedule_walk *walk = schedule_walk(report->schedule, WITHOUT_RECORDER);
    for (struct step step; schedule_next(walk, &step);) {
        if (!step.call || step.continues_call)
            continue;
        /* Turns and windows go by the order of the calls, which is not always that of steps. */
        step.call += end++ - step_place(&step);
        /* An excerpt that counts for nothing only fills the queues. */
        if (step.call->number != next_call || step_weight(&step) <= 0)
            unbroken_from = step.call->number + 1;
        if (step.call->number != next_call && windows.changed.end)
            windows.gap = min_i64(windows.gap, end - 1);
        next_call = step.call->number + 1;
        if (role_in_fix(finding, &step))
            windows.changed = (struct window){min_i64(windows.changed.first, end - 1), end};
        const struct turn *turn = turn_walk_add(&turns, step.call);
        if (!turn || turn->kind != TURN_STEADY || turn->first_call < unbroken_from)
            continue;
        int64_t first = end - (turn->end_call - turn->first_call);
        windows.steady_turns++;
        if (windows.changed.end > first)
            APPEND(windows.turns) = (struct window){first, end};
    }
    windows.changed.first = min_i64(windows.changed.first, windows.changed.end);
    return windows;
}

struct take {
    const struct finding *finding;
    struct replay *replay;
    double reached_ns;      /* by all calls and work so far */
    ARRAY(double) marks_ns; /* that, as each place came up */
    struct played_stretch all;
};

static void play(void *context, const struct step *step)
{
    struct take *take = context;
    while (step->call && (int64_t)take->marks_ns.count <= step_place(step))
        APPEND(take->marks_ns) = take->reached_ns;
    struct step_times times = replay_timed_step(take->replay, step);
    if (!step->call && !step->seam && !step->added)
        return;
    take->reached_ns = max_ns(take->reached_ns, max_ns(times.call_end_ns, times.work_end_ns));
    struct step whole_call = {.call = step->call, .excerpt = step->excerpt};
    APPEND(take->all.steps) =
        (struct played_step){times,
                             step->bytes,
                             step->call && !step->continues_call ? step->call->origin : NONE,
                             step->origin,
                             step->thread,
                             step->stream,
                             step->engine,
                             step->pageable,
                             step->added,
                             role_in_fix(take->finding, &whole_call)};
}

static struct take take_of(const struct diagnosis *diagnosis, const struct finding *finding,
                           finding_set fixes)
{
    struct take take = {finding, .replay = replay_create(diagnosis->report->run)};
    diagnosis_send_steps(diagnosis, fixes, play, &take);
    replay_finish(take.replay);
    while ((int64_t)take.marks_ns.count <= schedule_places(diagnosis->report->schedule))
        APPEND(take.marks_ns) = take.reached_ns;
    return take;
}

static double window_ns(const struct take *take, struct window window)
{
    return take->marks_ns.items[window.end] - take->marks_ns.items[window.first];
}

/* A fix may touch every turn and shorten only some, as more workers do for a loader whose batches
 * come in bursts. The others would show no change. */
static void keep_gaining_turns(struct windows *windows, const struct take *before,
                               const struct take *after)
{
    double mean_ns = 0;
    FOR_EACH (turn, windows->turns)
        mean_ns +=
            (window_ns(before, *turn) - window_ns(after, *turn)) / (double)windows->turns.count;
    size_t kept = 0;
    FOR_EACH (turn, windows->turns) {
        if (mean_ns <= 0 || window_ns(before, *turn) - window_ns(after, *turn) >= mean_ns / 2)
            windows->turns.items[kept++] = *turn;
    }
    windows->turns.count = kept;
}

/* The one whose times are nearest to the means. */
static struct window typical_turn(const struct windows *windows, const struct take *before,
                                  const struct take *after)
{
    double old_ns = 0, new_ns = 0, least_ns = INFINITY;
    FOR_EACH (turn, windows->turns) {
        old_ns += window_ns(before, *turn) / (double)windows->turns.count;
        new_ns += window_ns(after, *turn) / (double)windows->turns.count;
    }
    struct window best = *windows->turns.items;
    FOR_EACH (turn, windows->turns) {
        double off_ns =
            fabs(window_ns(before, *turn) - old_ns) + fabs(window_ns(after, *turn) - new_ns);
        best = off_ns < least_ns ? *turn : best;
        least_ns = min_ns(least_ns, off_ns);
    }
    return best;
}

/* Frees the rest of the take. */
static struct played_stretch cut_out(struct take *take, struct window window)
{
    struct played_stretch stretch = {.ns = window_ns(take, window)};
    double from_ns = take->marks_ns.items[window.first];
    FOR_EACH (step, take->all.steps) {
        struct step_times *times = &step->times;
        *times = (struct step_times){times->gap_start_ns - from_ns, times->call_start_ns - from_ns,
                                     times->call_end_ns - from_ns, times->work_start_ns - from_ns,
                                     times->work_end_ns - from_ns};
        if ((times->gap_start_ns < stretch.ns && times->call_end_ns > 0) ||
            (times->work_start_ns < stretch.ns && times->work_end_ns > 0))
            APPEND(stretch.steps) = *step;
    }
    free(take->all.steps.items);
    free(take->marks_ns.items);
    return stretch;
}

struct before_after before_after_of(const struct diagnosis *diagnosis,
                                    const struct finding *finding, int64_t most_calls)
{
    struct windows windows = windows_of(diagnosis->report, finding);
    struct take before = take_of(diagnosis, finding, finding->needs);
    struct take after = take_of(diagnosis, finding, finding->needs | finding->self);
    keep_gaining_turns(&windows, &before, &after);
    struct before_after pair = {.shows = SHOWS_ALL_CALLS};
    struct window window = windows.changed;
    double turns = (double)diagnosis->report->turns.figures.steady_count;
    if (windows.turns.count &&
        2 * turns * finding->turn_saving_ns.value > finding->saving_ns.value) {
        pair.shows = (double)windows.turns.count < TYPICAL_SHARE * (double)windows.steady_turns
                         ? SHOWS_RARE_TURN
                         : SHOWS_TURN;
        window = typical_turn(&windows, &before, &after);
    } else if (window.end - window.first > most_calls ||
               schedule_has_excerpts(diagnosis->report->schedule)) {
        pair.shows = SHOWS_FIRST_CALLS;
        window.end = min_i64(min_i64(window.end, windows.gap), window.first + most_calls);
    }
    pair.before = cut_out(&before, window);
    pair.after = cut_out(&after, window);
    free(windows.turns.items);
    return pair;
}

void before_after_destroy(struct before_after *pair)
{
    free(pair->before.steps.items);
    free(pair->after.steps.items);
}
