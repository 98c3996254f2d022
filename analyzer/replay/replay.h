/* The replay engine: plays steps (step.h) against modelled threads, streams, events and engines,
 * and gives the wall time that results. Savings and predictions both come from it. */
#ifndef GPUANALYZE_REPLAY_H
#define GPUANALYZE_REPLAY_H

#include "analyzer/replay/step.h"
#include "analyzer/summary/classes.h"

/* Operations that CUDA queues for a stream before a launch has to wait for room. */
enum { REPLAY_QUEUE_DEPTH = 1024 };

/* Threads that fixes may add, numbered on from the run's own. */
enum { REPLAY_ADDED_THREADS = 32 };

/* Of excerpts, the wall time is weighted, and the classes are only scaled to it. */
struct replay_result {
    double wall_ns, classes[CLASS_COUNT];
    double loop_ns, loop_classes[CLASS_COUNT]; /* of those, in the loop's turns after warm-up */
};

/* The run supplies the threads, streams and devices, and must outlive the replay. */
struct replay *replay_create(const struct run *run);

void replay_step(struct replay *replay, const struct step *step);

/* When a step's host code began, and when its call and its work ran. Those of work are 0 if it has
 * none. Excerpts follow one another, with no weight. */
struct step_times {
    double gap_start_ns, call_start_ns, call_end_ns, work_start_ns, work_end_ns;
};

/* In place of replay_step, for drawing the replay. */
struct step_times replay_timed_step(struct replay *replay, const struct step *step);

/* replay_step, as a callback. */
static inline void replay_sink(void *replay, const struct step *step)
{
    replay_step(replay, step);
}

/* The wall time of the steps so far. */
double replay_elapsed_ns(const struct replay *replay);

/* Likewise up to one of a recent step's times, which leave out the weights of excerpts. */
double replay_weighted_ns(const struct replay *replay, double now_ns);

/* Frees the replay. */
struct replay_result replay_finish(struct replay *replay);

#endif
