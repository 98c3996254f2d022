/* A set of instants, as stretches of time that are in order and apart from each other. */
#ifndef GPUANALYZE_SPAN_LIST_H
#define GPUANALYZE_SPAN_LIST_H

#include "analyzer/base/memory.h"
#include "analyzer/base/numbers.h"

struct span {
    int64_t start_ns, end_ns;
    int64_t earlier_ns; /* the length of all the spans before this one */
};

/* Starts zeroed; free(spans.items) releases it. */
typedef ARRAY(struct span) span_list;

/* Stretches must come in order of their start. They may overlap; empty ones are ignored. */
void spans_add(span_list *spans, int64_t start_ns, int64_t end_ns);

span_list spans_union(const span_list *left, const span_list *right);
span_list spans_without(const span_list *spans, const span_list *removed);

int64_t spans_before_ns(const span_list *spans, int64_t time_ns);

static inline int64_t spans_length_ns(const span_list *spans)
{
    return spans_before_ns(spans, INT64_MAX);
}

static inline int64_t spans_overlap_ns(const span_list *spans, int64_t start_ns, int64_t end_ns)
{
    if (end_ns <= start_ns || !spans->count || LAST(*spans).end_ns <= start_ns)
        return 0;
    return spans_before_ns(spans, end_ns) - spans_before_ns(spans, start_ns);
}

/* A span holds the instant at which it ends, and not that at which it starts. */
static inline bool spans_hold(const span_list *spans, int64_t time_ns)
{
    return spans_overlap_ns(spans, time_ns - 1, time_ns) > 0;
}

#endif
