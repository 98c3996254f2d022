#include "analyzer/run/cursor.h"

#include "analyzer/base/task.h"
#include "analyzer/run/store.h"

struct listener {
    segment_listener *listen;
    void *context;
    const struct segment *segment;
};

struct cursor {
    struct store *store;
    struct feeder *feeder;
    struct segment read;
    struct filtering *filtering;
    const struct segment *segment;
    size_t next_call;
    ARRAY(struct listener) listeners;
    struct task_group tasks;
};

struct cursor *cursor_open(const struct run *run)
{
    struct cursor *cursor = allocate(1, sizeof *cursor);
    struct store *store = cursor->store = run->store;
    if (!store->is_held)
        cursor->feeder = feeder_create(&store->ids, &store->source, store->segment_rows);
    if (store->filter)
        cursor->filtering = filtering_create(store->filter, run);
    return cursor;
}

void cursor_close(struct cursor *cursor)
{
    tasks_await(&cursor->tasks);
    if (cursor->feeder) {
        cursor->store->lost_calls = feeder_lost_calls(cursor->feeder);
        feeder_destroy(cursor->feeder);
    }
    if (cursor->filtering)
        filtering_destroy(cursor->filtering);
    segment_destroy(&cursor->read);
    free(cursor->listeners.items);
    free(cursor);
}

void cursor_listen(struct cursor *cursor, segment_listener *listen, void *context)
{
    APPEND(cursor->listeners) = (struct listener){listen, context, NULL};
}

static void tell_listener(void *context)
{
    const struct listener *listener = context;
    listener->listen(listener->context, listener->segment);
}

static void flag_lacking_calls(const span_list *lacking, struct segment *segment)
{
    for (size_t i = 0; lacking->count && i < segment->calls.count; i++) {
        struct call *call = &segment->calls.items[i];
        if (!call->work_count && spans_overlap_ns(lacking, call->number, call->number + 1))
            call->flags |= CALL_LACKS_WORK;
    }
}

const struct segment *cursor_next_segment(struct cursor *cursor)
{
    if (cursor->segment && segment_is_last(cursor->segment)) {
        cursor_close(cursor);
        return NULL;
    }
    tasks_await(&cursor->tasks);
    struct segment *segment = cursor->feeder ? &cursor->read : &cursor->store->held;
    if (cursor->feeder)
        feeder_next(cursor->feeder, segment);
    flag_lacking_calls(&cursor->store->lacking, segment);
    cursor->segment = cursor->filtering ? filtering_apply(cursor->filtering, segment) : segment;
    cursor->next_call = 0;
    FOR_EACH (listener, cursor->listeners) {
        listener->segment = cursor->segment;
        task_start(&cursor->tasks, tell_listener, listener);
    }
    return cursor->segment;
}

const struct call *cursor_next_call(struct cursor *cursor)
{
    while (!cursor->segment || cursor->next_call == cursor->segment->calls.count) {
        if (!cursor_next_segment(cursor))
            return NULL;
    }
    return &cursor->segment->calls.items[cursor->next_call++];
}

const struct segment *run_held_segment(const struct run *run)
{
    return run->store->is_held && !run->store->filter ? &run->store->held : NULL;
}
