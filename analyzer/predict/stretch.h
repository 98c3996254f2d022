/* Replays a recorded run with the counts and durations of a forecast, so that what overlapped in
 * the recording overlaps at the new size too. Stretches of steps whose counts grow are repeated;
 * what whole repeats leave over is taken up by the durations. */
#ifndef GPUANALYZE_STRETCH_H
#define GPUANALYZE_STRETCH_H

#include "analyzer/predict/forecast.h"

/* Beyond this many steps, more repeats change nothing but the time that the replay takes. */
#define MOST_STEPS 200000.0

/* The recorded run to stretch. */
struct pattern {
    const struct report *report;
    const usage_list *usage;
    uint32_t *groups;  /* of each origin */
    double most_steps; /* beyond which a replay lengthens steps instead of repeating them */
};

/* Which end of their ranges some of the forecast's amounts are taken at. */
enum lean { LEAN_NOTHING, LEAN_KERNELS, LEAN_COPIES, LEAN_HOST, LEAN_SET_UP, LEAN_COUNT };

struct scenario {
    enum lean lean;
    bool high;
};

/* For steps other than the recorded ones, such as those of the run with a fix applied. The last
 * call frees the stretcher. */
struct stretcher *stretcher_create(const struct pattern *pattern, const struct forecast *forecast,
                                   struct scenario scenario);
void stretcher_add(void *stretcher, const struct step *step);
struct replay_result stretcher_finish(struct stretcher *stretcher);

/* Changes a step once it has been stretched. The step then stands for `count` operations, which
 * need not be whole: its times are those of them all, and its bytes are those of one. */
typedef void step_change(void *context, struct step *step, double count);
void stretcher_change_steps(struct stretcher *stretcher, step_change *change, void *context);

struct replay_result stretch_replay(const struct pattern *pattern, const struct forecast *forecast,
                                    struct scenario scenario);

#endif
