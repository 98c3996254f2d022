#include "analyzer/findings/stopwatch.h"

struct stopwatch {
    struct replay *replay;
    const struct turns *turns;
    const struct loop *loop;
    /* How far a loop on several threads has got; 0 for another. A fix may let it fall behind a
     * thread that does other work, whose lead is then no time of its steps. */
    double reached_ns;
    size_t passed; /* of the stretches' ends, two for each */
    int64_t next_call;
    double started_ns, loop_ns, turn_count, rounds_ns;
};

struct stopwatch *stopwatch_create(const struct report *report)
{
    struct stopwatch *stopwatch = allocate(1, sizeof *stopwatch);
    *stopwatch = (struct stopwatch){replay_create(report->run), .turns = &report->turns,
                                    .loop = &report->run->loop};
    return stopwatch;
}

static void pass_stretches(struct stopwatch *stopwatch, int64_t call)
{
    double now_ns = stopwatch->reached_ns > 0
                        ? replay_weighted_ns(stopwatch->replay, stopwatch->reached_ns)
                        : replay_elapsed_ns(stopwatch->replay);
    for (; stopwatch->passed < 2 * stopwatch->turns->stretches.count; stopwatch->passed++) {
        const struct turn_stretch *stretch =
            &stopwatch->turns->stretches.items[stopwatch->passed / 2];
        bool is_end = stopwatch->passed % 2;
        stopwatch->next_call = is_end ? stretch->end_call : stretch->first_call;
        if (call < stopwatch->next_call)
            return;
        if (is_end && stretch->steady_turns) {
            stopwatch->loop_ns += now_ns - stopwatch->started_ns;
            stopwatch->turn_count += (double)stretch->turns;
        } else if (is_end && stopwatch->turn_count > 0) {
            stopwatch->rounds_ns += now_ns - stopwatch->started_ns;
        }
        stopwatch->started_ns = now_ns;
    }
    stopwatch->next_call = INT64_MAX;
}

void stopwatch_step(void *context, const struct step *step)
{
    struct stopwatch *stopwatch = context;
    int64_t call = step->call ? step->call->number : step->seam ? step->seam->next_call : INT64_MAX;
    if (call >= stopwatch->next_call)
        pass_stretches(stopwatch, call);
    if (stopwatch->loop->is_parallel && step->origin != NONE &&
        stopwatch->loop->roles[step->origin] & ROLE_USUAL) {
        struct step_times times = replay_timed_step(stopwatch->replay, step);
        stopwatch->reached_ns =
            max_ns(stopwatch->reached_ns, max_ns(times.call_end_ns, times.work_end_ns));
    } else {
        replay_step(stopwatch->replay, step);
    }
}

struct timing stopwatch_finish(struct stopwatch *stopwatch)
{
    struct timing timing = {replay_finish(stopwatch->replay).wall_ns,
                            ratio_or(stopwatch->loop_ns, stopwatch->turn_count, 0),
                            stopwatch->rounds_ns};
    free(stopwatch);
    return timing;
}
