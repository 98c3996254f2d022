/* Goes through a run's events in time order, through its filter if it has one. A long run is read
 * from its file each time, so what a cursor gives is valid only until it moves to the next segment.
 *
 * A cursor frees itself when it gives NULL. Use one for calls or for segments, not for both. */
#ifndef GPUANALYZE_CURSOR_H
#define GPUANALYZE_CURSOR_H

#include "analyzer/run/run.h"

struct cursor *cursor_open(const struct run *run);
const struct call *cursor_next_call(struct cursor *cursor);
const struct segment *cursor_next_segment(struct cursor *cursor);

/* For a cursor that has not reached its end. */
void cursor_close(struct cursor *cursor);

/* Gives `listen` each segment too, on another thread, while the cursor's user has it. */
typedef void segment_listener(void *context, const struct segment *segment);
void cursor_listen(struct cursor *cursor, segment_listener *listen, void *context);

/* All the events, if they are in memory as a cursor would give them; otherwise NULL. */
const struct segment *run_held_segment(const struct run *run);

#define FOR_EACH_CALL(item, run)                                                                   \
    for (struct cursor *item##_cursor = cursor_open(run); item##_cursor; item##_cursor = NULL)     \
        for (const struct call *(item); ((item) = cursor_next_call(item##_cursor));)

#define FOR_EACH_SEGMENT(item, run)                                                                \
    for (struct cursor *item##_cursor = cursor_open(run); item##_cursor; item##_cursor = NULL)     \
        for (const struct segment *(item); ((item) = cursor_next_segment(item##_cursor));)

#endif
