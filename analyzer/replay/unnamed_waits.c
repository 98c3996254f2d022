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

work_endings work_endings_of(const struct run *run)
{
    work_endings endings = {0};
    bool is_needed = run->is_foreign;
    FOR_EACH (shape, run->shapes)
        is_needed |= shape->direction == DIRECTION_PEER;
    for (uint32_t i = 0; is_needed && i < run->work.count; i++) {
        if (work_is_timed(&run->work.items[i]))
            APPEND(endings) = i;
    }
    if (endings.count)
        qsort_r(endings.items, endings.count, sizeof *endings.items, by_end, run->work.items);
    return endings;
}

uint32_t work_ended_last(const struct run *run, const work_endings *endings, size_t call_index,
                         int64_t after_ns, int64_t by_ns)
{
    size_t low = 0, high = endings->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (work_end_ns(&run->work.items[endings->items[middle]]) <= by_ns)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t back = 1; back <= low && back <= MOST_SEARCHED; back++) {
        const struct work *work = &run->work.items[endings->items[low - back]];
        if (work_end_ns(work) <= after_ns)
            break;
        if (work->call == NONE || work->call < call_index)
            return endings->items[low - back];
    }
    return NONE;
}
