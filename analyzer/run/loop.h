/* The program's main loop, whose *turns* the user knows as steps (docs/steps.md). loop_search.h
 * finds it when a run is loaded, and turn_walk.h cuts a cursor's calls into its turns.
 *
 * A turn ends when its closing call and that call's work have ended, and the next begins there. So
 * the host code that leads up to a turn's first call belongs to it, and a host that runs ahead of
 * the GPU does not shorten it.
 *
 *     start of the run | warm-up turns | steady turns, in rounds | end of the run
 *                   start_ns       steady_ns                  end_ns
 */
#ifndef GPUANALYZE_LOOP_H
#define GPUANALYZE_LOOP_H

#include "analyzer/base/memory.h"

/* What an origin is to the loop. */
enum loop_role {
    ROLE_NONE,   /* it is no beat (tape.h) */
    ROLE_USUAL,  /* most turns have it */
    ROLE_CLOSER, /* each turn has one of these, at its end */
    ROLE_RARE,   /* few turns have it, or none */
};

struct loop {
    int64_t turns;         /* all that ran; 0 if there is no loop, and then the rest is 0 too */
    int64_t warm_up_turns; /* of those, the ones before steady_ns */
    int64_t eager_turns;   /* of those, the ones before start_ns, which a graph later replaced */
    int64_t start_ns, steady_ns, end_ns;
    int64_t first_call, steady_call, end_call; /* numbers; the last is the one after the loop */

    uint32_t closer;     /* the origin that closes most turns */
    uint32_t device;     /* on which it does, or NONE if it is a wait */
    bool is_parallel;    /* several threads each run it, at the same time */
    int64_t usual_beats; /* in a turn; 0 if it is not to be divided into rounds */
    uint8_t *roles;      /* enum loop_role, for each origin; the run owns it */
};

#endif
