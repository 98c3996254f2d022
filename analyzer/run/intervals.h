/* Puts stretches of time from several segments in one order. Segments overlap, since work runs
 * after its call: append a segment's, sort, and use those that start before the segment is settled.
 */
#ifndef GPUANALYZE_INTERVALS_H
#define GPUANALYZE_INTERVALS_H

#include "analyzer/base/merge_sort.h"
#include "analyzer/base/numbers.h"

struct interval {
    int64_t start_ns, end_ns;
    int64_t early_ns, late_ns, amount; /* the user's, like the rest */
    uint32_t origin, kind;
};

/* Starts zeroed; free(items) releases it. */
typedef ARRAY(struct interval) interval_list;

static inline int interval_order(const void *left, const void *right)
{
    return COMPARE(((const struct interval *)left)->start_ns,
                   ((const struct interval *)right)->start_ns);
}

/* Those that start together stay in their order. */
static inline void intervals_sort(interval_list *list)
{
    merge_sort(list->items, list->count, sizeof *list->items, interval_order);
}

/* Gives `use` those that start before `settled_ns`, in order, and takes them out. */
static inline void intervals_use(interval_list *list, int64_t settled_ns,
                                 void (*use)(void *context, const struct interval *interval),
                                 void *context)
{
    intervals_sort(list);
    size_t left = 0;
    FOR_EACH (interval, *list) {
        if (interval->start_ns < settled_ns)
            use(context, interval);
        else
            list->items[left++] = *interval;
    }
    list->count = left;
}

#endif
