#include "analyzer/replay/unnamed_waits.h"

/* Work that was queued later, and ended sooner, is passed over this far. */
enum { MOST_SEARCHED = 256 };

static int by_end(const void *left, const void *right, void *all_work)
{
    const struct work *work = all_work;
    uint32_t left_index = *(const uint32_t *)left, right_index = *(const uint32_t *)right;
    int order = COMPARE(work_end_ns(&work[left_index]), work_end_ns(&work[right_index]));
    return order ? order : COMPARE(left_index, right_index);
}

bool may_have_unnamed_waits(const struct run *run)
{
    bool may = run->is_foreign;
    FOR_EACH (shape, run->shapes)
        may |= shape->direction == DIRECTION_PEER;
    return may;
}

work_endings work_endings_of(const struct segment *segment)
{
    work_endings endings = {0};
    for (uint32_t i = 0; i < segment->work.count; i++) {
        if (work_is_timed(&segment->work.items[i]))
            APPEND(endings) = i;
    }
    if (endings.count)
        qsort_r(endings.items, endings.count, sizeof *endings.items, by_end, segment->work.items);
    return endings;
}

uint32_t work_ended_last(const struct segment *segment, const work_endings *endings,
                         int64_t end_call, int64_t after_ns, int64_t by_ns)
{
    size_t low = 0, high = endings->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (work_end_ns(&segment->work.items[endings->items[middle]]) <= by_ns)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t back = 1; back <= low && back <= MOST_SEARCHED; back++) {
        const struct work *work = &segment->work.items[endings->items[low - back]];
        if (work_end_ns(work) <= after_ns)
            break;
        if (!work->call || work->call->number < end_call)
            return endings->items[low - back];
    }
    return NONE;
}
