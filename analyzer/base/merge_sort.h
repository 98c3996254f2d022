/* A stable sort for large tables that are nearly in order, as records are that arrive thread by
 * thread and stream by stream. It touches and copies only what is out of place, where qsort would
 * copy the whole table at each level, and need as much memory again. It is inlined for the sake of
 * the comparison. */
#ifndef GPUANALYZE_MERGE_SORT_H
#define GPUANALYZE_MERGE_SORT_H

#include <string.h>

#include "analyzer/base/memory.h"

typedef int item_order(const void *left, const void *right);

#define INLINED static inline __attribute__((always_inline))

/* The first of the sorted items that belongs after `key`. */
INLINED char *first_after(char *items, size_t count, size_t size, item_order *compare,
                          const void *key)
{
    while (count) {
        size_t half = count / 2;
        if (compare(items + half * size, key) <= 0) {
            items += (half + 1) * size;
            count -= half + 1;
        } else {
            count = half;
        }
    }
    return items;
}

INLINED void merge_runs(char *to, char *right, const char *end, size_t size, item_order *compare,
                        char *spare)
{
    const char *left = spare, *left_end = mempcpy(spare, to, (size_t)(right - to));
    for (; left < left_end && right < end; to += size) {
        if (compare(left, right) <= 0) {
            memcpy(to, left, size);
            left += size;
        } else {
            memcpy(to, right, size);
            right += size;
        }
    }
    memcpy(to, left, (size_t)(left_end - left));
}

INLINED void merge_sort(void *items, size_t count, size_t size, item_order *compare)
{
    if (count < 2)
        return;
    ARRAY(char *) starts = {0}; /* of the runs that are in order, and then the end */
    char *end = (char *)items + count * size;
    for (char *item = items; item < end; item += size) {
        prefetch_ahead(item);
        if (item == items || compare(item - size, item) > 0)
            APPEND(starts) = item;
    }
    size_t runs = starts.count;
    APPEND(starts) = end;
    char *spare = malloc(runs > 1 ? count * size : 1); /* not zeroed, and seldom all touched */
    if (!spare)
        out_of_memory();
    for (size_t width = 1; width < runs; width *= 2) {
        for (size_t middle = width; middle < runs; middle += 2 * width) {
            char *left = starts.items[middle - width], *right = starts.items[middle];
            merge_runs(first_after(left, (size_t)(right - left) / size, size, compare, right),
                       right, starts.items[middle + width < runs ? middle + width : runs], size,
                       compare, spare);
        }
    }
    free(starts.items);
    free(spare);
}

#undef INLINED

#endif
