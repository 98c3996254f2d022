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

#include <stdbool.h>

#include "analyzer/base/memory.h"

/* What an origin is to the loop, as bits. One that has none is no beat (tape.h). */
enum loop_role {
    ROLE_USUAL = 1, /* most turns have it */
    ROLE_RARE = 2,  /* few turns have it, or none */
    ROLE_CLOSER = 4,
    ROLE_UPLOAD = 8,
};

/* What a turn has, in beats. */
struct turn_size {
    int64_t all, rare, uploads;
};

struct loop {
    int64_t turns;         /* all that ran; 0 if there is no loop, and then the rest is 0 too */
    int64_t warm_up_turns; /* of those, the ones before steady_ns */
    int64_t eager_turns;   /* of those, the ones before start_ns, which a graph later replaced */
    int64_t start_ns, steady_ns, end_ns;
    int64_t first_call, steady_call, end_call; /* numbers; the last is the one after the loop */

    uint32_t closer;  /* the origin that closes most turns */
    int64_t period;   /* every so many of the closers' beats end a turn; nearly always 1 */
    uint32_t device;  /* on which it does, or NONE if it is a wait */
    bool is_parallel; /* several threads each run it, at the same time */
    bool has_rounds;
    struct turn_size usual;
    uint8_t *roles; /* enum loop_role, for each origin; the run owns it */
};

/* Whether the call with that number comes after warm-up, and before the loop's end. */
static inline bool is_steady_call(const struct loop *loop, int64_t call)
{
    return call >= loop->steady_call && call < loop->end_call;
}

static inline void turn_size_add(struct turn_size *size, unsigned roles)
{
    size->all++;
    size->rare += !!(roles & ROLE_RARE);
    size->uploads += !!(roles & ROLE_UPLOAD);
}

/* Whether the turn also holds something of an outer loop: much code that other turns do not run, or
 * some that takes in new data. Logging does neither, and a kernel that is chosen by the size of its
 * input only takes another's place. */
static inline bool opens_round(const struct loop *loop, const struct turn_size *size)
{
    enum { FEWEST_RARE = 5, FEWEST_RARE_WITH_DATA = 2 };
    return (size->rare >= FEWEST_RARE && 2 * size->rare >= loop->usual.all) ||
           (size->rare >= FEWEST_RARE_WITH_DATA && size->uploads > loop->usual.uploads);
}

#endif
