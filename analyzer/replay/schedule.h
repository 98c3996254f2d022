/* Turns a run into steps (step.h). What a call spent waiting for the device is taken out of its
 * cost and becomes a dependency. Queued work starts after its dependencies and the delay that is
 * typical of its origin, not at its recorded time. Steps are made as they are read, so a schedule
 * takes no memory per operation.
 *
 * Joins and mutexes are invisible. A thread that made no call while another did is assumed to have
 * waited for that thread's last call. */
#ifndef GPUANALYZE_SCHEDULE_H
#define GPUANALYZE_SCHEDULE_H

#include "analyzer/replay/replay.h"

enum recorder_cost { AS_RECORDED, WITHOUT_RECORDER };

/* The run must outlive the schedule, and the schedule its walks. */
struct schedule *schedule_create(const struct run *run);
void schedule_destroy(struct schedule *schedule);

/* For replays: the schedule itself or, of a long run, one that walks only excerpts (excerpts.h).
 * It lives as long as the schedule. */
const struct schedule *schedule_abridged(const struct schedule *schedule);

/* struct schedule_walk *walk = schedule_walk(schedule, WITHOUT_RECORDER);
 * for (struct step step; schedule_next(walk, &step);) ...
 * The walk is freed by the call that returns false, so read it to the end. */
struct schedule_walk *schedule_walk(const struct schedule *schedule, enum recorder_cost cost);
bool schedule_next(struct schedule_walk *walk, struct step *step);

/* Replays the steps as they are, abridged. */
struct replay_result schedule_replay(const struct schedule *schedule, enum recorder_cost cost);

#endif
