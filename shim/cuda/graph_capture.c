#include "shim/cuda/graph_capture.h"

#include <pthread.h>

#include "shim/base/map.h"

_Atomic int graph_captures_under_way;

/* Both give the id of the stream on which the capture began. An event that is recorded in a
 * capture carries it to every stream that waits for the event. */
static struct map streams, events;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int64_t capture_of(const struct map *members, int64_t id)
{
    const int64_t *origin = map_find(members, (uint64_t)id);
    return origin ? *origin : ABSENT;
}

static bool set_capture(struct map *members, int64_t id, int64_t origin)
{
    int64_t *entry =
        origin == ABSENT ? map_find(members, (uint64_t)id) : map_insert(members, (uint64_t)id);
    if (entry)
        *entry = origin;
    return entry != NULL;
}

static bool follow(const struct call_row *call, const struct arguments *arguments,
                   int64_t stream_id)
{
    int64_t origin = capture_of(&streams, stream_id);
    /* Ending a capture that went wrong returns an error, and ends it all the same. */
    if (arguments->traits & API_ENDS_CAPTURE) {
        if (origin == stream_id) {
            map_remove_value(&streams, origin);
            map_remove_value(&events, origin);
            graph_captures_under_way--;
        }
        return false;
    }
    if (call->flags & CALL_FAILED)
        return false;
    if (arguments->traits & API_BEGINS_CAPTURE) {
        graph_captures_under_way += set_capture(&streams, stream_id, stream_id);
        return false;
    }
    if (call->operation == OP_EVENT_RECORD && !arguments->is_external_event)
        set_capture(&events, call->event_id, origin);
    if (call->operation == OP_STREAM_WAIT_EVENT && origin == ABSENT) {
        origin = capture_of(&events, call->event_id);
        set_capture(&streams, stream_id, origin);
    }
    return origin != ABSENT;
}

bool graph_capture_follow(const struct call_row *call, const struct arguments *arguments,
                          int64_t stream_id)
{
    if (stream_id == ABSENT)
        return false;
    pthread_mutex_lock(&lock);
    bool is_captured = follow(call, arguments, stream_id);
    pthread_mutex_unlock(&lock);
    return is_captured;
}
