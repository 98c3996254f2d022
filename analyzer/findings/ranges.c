#include "analyzer/findings/ranges.h"

#include <string.h>

#include "analyzer/base/numbers.h"

struct range *ranges_find(const range_set *ranges, int64_t address)
{
    size_t index = COUNT_UP_TO(*ranges, end, address);
    return index < ranges->count && ranges->items[index].start <= address ? &ranges->items[index]
                                                                          : NULL;
}

int64_t ranges_add(range_set *ranges, struct range range)
{
    if (range.end <= range.start)
        return 0;
    size_t first = COUNT_UP_TO(*ranges, end, range.start), past = first;
    int64_t new_bytes = range.end - range.start;
    struct range joined = range;
    for (; past < ranges->count && ranges->items[past].start < range.end; past++) {
        const struct range *old = &ranges->items[past];
        new_bytes -= min_i64(old->end, range.end) - max_i64(old->start, range.start);
        joined.start = min_i64(joined.start, old->start);
        joined.end = max_i64(joined.end, old->end);
    }
    size_t later = ranges->count - past;
    if (past == first && ranges->count == MAX_RANGES)
        return new_bytes;
    if (past == first)
        APPEND(*ranges) = joined;
    if (past != first + 1)
        memmove(ranges->items + first + 1, ranges->items + past, later * sizeof range);
    ranges->items[first] = joined;
    ranges->count = first + 1 + later;
    return new_bytes;
}

void ranges_remove(range_set *ranges, struct range *range)
{
    ranges->count--;
    memmove(range, range + 1, (size_t)(ranges->items + ranges->count - range) * sizeof *range);
}
