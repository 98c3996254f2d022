#include "analyzer/run/events.h"

#include "analyzer/base/merge_sort.h"

const struct call_detail absent_detail = {NONE,   NONE,   NONE,   NONE,   ABSENT, ABSENT,
                                          ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT,
                                          ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT};

void segment_clear(struct segment *segment)
{
    segment->calls.count = segment->work.count = segment->seams.count = segment->details.count = 0;
}

struct call *segment_add_call(struct segment *segment, const struct call *call)
{
    if (call->detail != &absent_detail)
        APPEND(segment->details) = *call->detail;
    APPEND(segment->calls) = *call;
    LAST(segment->calls).work_count = 0;
    return &LAST(segment->calls);
}

static int by_start(const void *left_work, const void *right_work)
{
    const struct work *left = left_work, *right = right_work;
    int order = COMPARE(left->start_ns, right->start_ns);
    return order ? order : COMPARE(left->link, right->link);
}

void segment_sort_work(struct segment *segment)
{
    merge_sort(segment->work.items, segment->work.count, sizeof(struct work), by_start);
}

void segment_link(struct segment *segment)
{
    RESERVE(segment->work_by_call, segment->work.count);
    const struct work **next_work = segment->work_by_call.items;
    size_t next_detail = 0;
    FOR_EACH (call, segment->calls) {
        call->work = next_work += call->work_count;
        if (call->detail != &absent_detail)
            call->detail = &segment->details.items[next_detail++];
    }
    for (size_t i = segment->work.count; i-- > 0;) {
        struct work *work = &segment->work.items[i];
        struct call *call = work->link == NO_LINK ? NULL : &segment->calls.items[work->link];
        work->call = call;
        if (call)
            *--call->work = work;
    }
}

void segment_destroy(struct segment *segment)
{
    free(segment->calls.items);
    free(segment->work.items);
    free(segment->seams.items);
    free(segment->details.items);
    free((void *)segment->work_by_call.items);
}
