/* Lets through a part of a run's events, with the time in between taken out. narrow.c chooses the
 * part, and a cursor applies the filter to each segment. */
#ifndef GPUANALYZE_FILTER_H
#define GPUANALYZE_FILTER_H

#include "analyzer/run/scope.h"

struct stretch {
    int64_t from_ns, to_ns;
};

struct filter {
    bool by_range;
    struct scope scope;           /* without a range, it has only `open` */
    struct stretch stretch, wide; /* as asked for, and widened to hold its copies */
    int64_t last_finished_call;   /* those after it were still queued when the run was killed */
    span_list active;             /* each of these is followed by a seam */
    span_list kept;               /* the time that stays */
    int64_t start_ns;             /* where that is moved to */
};

/* It may be NULL. */
void filter_destroy(struct filter *filter);

int64_t filter_time_ns(const struct filter *filter, int64_t time_ns);
void filter_move(const struct filter *filter, int64_t *start_ns, int64_t *duration_ns);

/* The other way: where the first unbroken piece of a stretch came from. It is empty past the end.
 */
struct stretch filter_origin(const struct filter *filter, int64_t from_ns, int64_t to_ns);

static inline bool stretch_overlaps(struct stretch stretch, int64_t start_ns, int64_t end_ns)
{
    return start_ns < stretch.to_ns && (end_ns > stretch.from_ns || start_ns >= stretch.from_ns);
}

/* One pass through a filter: give each segment in turn to one of the two functions that take one.
 * What they return is valid until the next. */
struct filtering *filtering_create(const struct filter *filter, const struct run *run);
void filtering_destroy(struct filtering *filtering);

/* Whether each piece of the segment's work stays. It needs neither `active` nor `kept`. */
const bool *filtering_choose(struct filtering *filtering, const struct segment *segment);
const struct segment *filtering_apply(struct filtering *filtering, const struct segment *segment);

/* So far: those that threads with ranges of their own made while the range was open. */
int64_t filtering_other_calls(const struct filtering *filtering);

#endif
