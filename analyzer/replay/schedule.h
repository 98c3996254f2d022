/* Turns a run into steps (step.h). What a call spent waiting for the device is taken out of its
 * cost and becomes a dependency. Queued work starts after its dependencies and the delay that is
 * typical of its origin, not at its recorded time. Steps are made as they are read, in the order
 * in which the driver took their calls (call_order.h).
 *
 * Joins and mutexes are invisible. A thread that made no call while another did is assumed to have
 * waited for that thread's last call, unless the two run side by side (schedule_threads.c). */
#ifndef GPUANALYZE_SCHEDULE_H
#define GPUANALYZE_SCHEDULE_H

#include "analyzer/replay/replay.h"
#include "analyzer/run/cursor.h"

enum recorder_cost { AS_RECORDED, WITHOUT_RECORDER };

/* The run must outlive the schedule, and the schedule its walks. Replays go through calls that it
 * keeps in memory: all of them or, of a long run, excerpts (excerpts.h). Before any replay, it must
 * listen to a cursor (cursor.h), and then be settled. */
struct schedule *schedule_create(const struct run *run);
void schedule_listen(void *schedule, const struct segment *segment);
void schedule_settle(struct schedule *schedule);
void schedule_destroy(struct schedule *schedule);

bool schedule_has_excerpts(const struct schedule *schedule);

/* How many calls are replayed, and the place of one among them; ABSENT if it is not. */
int64_t schedule_places(const struct schedule *schedule);
int64_t schedule_place(const struct schedule *schedule, int64_t call_number);

/* struct schedule_walk *walk = schedule_walk(schedule, WITHOUT_RECORDER);
 * for (struct step step; schedule_next(walk, &step);) ...
 * The walk is freed by the call that returns false, so read it to the end. */
struct schedule_walk *schedule_walk(const struct schedule *schedule, enum recorder_cost cost);
bool schedule_next(struct schedule_walk *walk, struct step *step);

/* A walk through every call of the cursor, which it takes, without the recorder's cost. What a step
 * points to is gone by the next. Until the schedule is settled, steps lack their typical delays. */
struct schedule_walk *schedule_survey(const struct schedule *schedule, struct cursor *cursor);

/* Replays the steps as they are. */
struct replay_result schedule_replay(const struct schedule *schedule, enum recorder_cost cost);

#endif
