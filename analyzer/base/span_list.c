#include "analyzer/base/span_list.h"

void spans_add(span_list *spans, int64_t start_ns, int64_t end_ns)
{
    if (end_ns <= start_ns)
        return;
    struct span *last = spans->count ? &LAST(*spans) : NULL;
    if (last && start_ns <= last->end_ns) {
        last->end_ns = max_i64(last->end_ns, end_ns);
        return;
    }
    int64_t earlier_ns = last ? last->earlier_ns + last->end_ns - last->start_ns : 0;
    APPEND(*spans) = (struct span){start_ns, end_ns, earlier_ns};
}

span_list spans_union(const span_list *left, const span_list *right)
{
    span_list both = {0};
    for (size_t i = 0, j = 0; i < left->count || j < right->count;) {
        const struct span *next =
            j == right->count ||
                    (i < left->count && left->items[i].start_ns < right->items[j].start_ns)
                ? &left->items[i++]
                : &right->items[j++];
        spans_add(&both, next->start_ns, next->end_ns);
    }
    return both;
}

span_list spans_without(const span_list *spans, const span_list *removed)
{
    span_list rest = {0};
    size_t first = 0;
    FOR_EACH (span, *spans) {
        while (first < removed->count && removed->items[first].end_ns <= span->start_ns)
            first++;
        int64_t from_ns = span->start_ns;
        for (size_t i = first; i < removed->count && removed->items[i].start_ns < span->end_ns;
             i++) {
            spans_add(&rest, from_ns, removed->items[i].start_ns);
            from_ns = removed->items[i].end_ns;
        }
        spans_add(&rest, from_ns, span->end_ns);
    }
    return rest;
}

int64_t spans_before_ns(const span_list *spans, int64_t time_ns)
{
    size_t begun = COUNT_UP_TO(*spans, start_ns, time_ns);
    if (!begun)
        return 0;
    const struct span *span = &spans->items[begun - 1];
    return span->earlier_ns + min_i64(time_ns, span->end_ns) - span->start_ns;
}
