#include "analyzer/run/filter.h"

/* In less time between two pieces, the host has done nothing but go round its loop. */
enum { NOTABLE_ABSENCE_NS = 10000 };

struct filtering {
    const struct filter *filter;
    const struct run *run;
    struct scope_walk scope;
    bool is_queuing;
    int64_t other_calls;
    ARRAY(bool) keeps_call, keeps_work;
    ARRAY(int64_t) links; /* where each call that stays is in the new segment */

    struct segment segment;
    struct seam seam; /* what is known of the next one */
    size_t next_seam;
    int64_t calls_end_ns, work_end_ns; /* of what was kept so far, as moved */
};

void filter_destroy(struct filter *filter)
{
    if (!filter)
        return;
    scope_destroy(&filter->scope);
    free(filter->active.items);
    free(filter->kept.items);
    free(filter);
}

int64_t filter_time_ns(const struct filter *filter, int64_t time_ns)
{
    return filter->start_ns + spans_before_ns(&filter->kept, time_ns);
}

void filter_move(const struct filter *filter, int64_t *start_ns, int64_t *duration_ns)
{
    int64_t end_ns = filter_time_ns(filter, *start_ns + *duration_ns);
    *start_ns = filter_time_ns(filter, *start_ns);
    *duration_ns = end_ns - *start_ns;
}

struct stretch filter_origin(const struct filter *filter, int64_t from_ns, int64_t to_ns)
{
    int64_t kept_ns = from_ns - filter->start_ns;
    size_t low = COUNT_UP_TO(filter->kept, earlier_ns, kept_ns);
    if (!low)
        return (struct stretch){0};
    const struct span *span = &filter->kept.items[low - 1];
    int64_t start_ns = span->start_ns + kept_ns - span->earlier_ns;
    return (struct stretch){start_ns, min_i64(start_ns + to_ns - from_ns, span->end_ns)};
}

struct filtering *filtering_create(const struct filter *filter, const struct run *run)
{
    return NEW(struct filtering, filter, run, .scope = scope_walk(&filter->scope));
}

void filtering_destroy(struct filtering *filtering)
{
    free(filtering->scope.open_until_ns);
    free(filtering->keeps_call.items);
    free(filtering->keeps_work.items);
    free(filtering->links.items);
    segment_destroy(&filtering->segment);
    free(filtering);
}

int64_t filtering_other_calls(const struct filtering *filtering)
{
    return filtering->other_calls;
}

static bool runs_in_stretch(const struct filtering *filtering, const struct work *work)
{
    const struct filter *filter = filtering->filter;
    bool is_kernel = run_shape(filtering->run, work)->kernel;
    return work_is_timed(work) && stretch_overlaps(is_kernel ? filter->wide : filter->stretch,
                                                   work->start_ns, work_end_ns(work));
}

/* A call with timed work goes where that does. Events that order work which was queued before the
 * stretch and runs in it are kept too. What was still queued when a run was killed reaches to its
 * end. */
static bool is_in_stretch(struct filtering *filtering, const struct call *call)
{
    const struct filter *filter = filtering->filter;
    if (call_has_timed_work(call)) {
        bool is_in = false;
        for (size_t i = 0; i < call->work_count && !is_in; i++)
            is_in = runs_in_stretch(filtering, call->work[i]);
        filtering->is_queuing |= is_in;
        return is_in;
    }
    bool orders = call->operation == OP_EVENT_RECORD || call->operation == OP_STREAM_WAIT_EVENT;
    return stretch_overlaps(filter->stretch, call->start_ns, call_end_ns(call)) ||
           (filtering->is_queuing && orders && call->start_ns < filter->stretch.from_ns) ||
           (call->number > filter->last_finished_call && call_queues_work(call) &&
            call->start_ns < filter->stretch.to_ns);
}

static bool is_in_range(struct filtering *filtering, const struct call *call)
{
    bool is_in = scope_holds(&filtering->scope, call);
    filtering->other_calls += !is_in && call->start_ns < filtering->scope.any_until_ns;
    return is_in;
}

const bool *filtering_choose(struct filtering *filtering, const struct segment *segment)
{
    const struct filter *filter = filtering->filter;
    RESERVE(filtering->keeps_call, segment->calls.count);
    RESERVE(filtering->keeps_work, segment->work.count);
    bool *keeps_call = filtering->keeps_call.items, *keeps_work = filtering->keeps_work.items;
    for (size_t i = 0; i < segment->calls.count; i++)
        keeps_call[i] =
            (filter->by_range ? is_in_range : is_in_stretch)(filtering, &segment->calls.items[i]);
    for (size_t i = 0; i < segment->work.count; i++) {
        const struct work *work = &segment->work.items[i];
        if (!filter->by_range && work_is_timed(work))
            keeps_work[i] = runs_in_stretch(filtering, work);
        else if (work->call)
            keeps_work[i] = keeps_call[work->call - segment->calls.items];
        else
            keeps_work[i] =
                spans_overlap_ns(&filter->scope.open, work->start_ns, work->start_ns + 1);
    }
    return keeps_work;
}

static void add_seam(struct filtering *filtering, int64_t from_ns, int64_t to_ns)
{
    struct seam seam = filtering->seam;
    filtering->seam.hides = filtering->seam.hides_transfer = false;
    seam.end_ns = filter_time_ns(filtering->filter, to_ns);
    seam.start_ns =
        clamp_i64(filtering->calls_end_ns, filter_time_ns(filtering->filter, from_ns), seam.end_ns);
    seam.hides |= to_ns - from_ns > NOTABLE_ABSENCE_NS;
    seam.drains = filtering->work_end_ns > seam.start_ns && filtering->work_end_ns <= seam.end_ns;
    if (seam.next_call && (seam.start_ns < seam.end_ns || (to_ns < INT64_MAX && seam.hides)))
        APPEND(filtering->segment.seams) = seam;
}

static void add_seams_until(struct filtering *filtering, int64_t time_ns)
{
    const span_list *active = &filtering->filter->active;
    for (; filtering->next_seam < active->count; filtering->next_seam++) {
        const struct span *span = &active->items[filtering->next_seam];
        int64_t to_ns = filtering->next_seam + 1 == active->count ? INT64_MAX : span[1].start_ns;
        if (to_ns > time_ns)
            return;
        add_seam(filtering, span->end_ns, to_ns);
    }
}

static void drop(struct filtering *filtering, const struct call *call)
{
    struct seam *seam = &filtering->seam;
    seam->hides = true;
    seam->hides_transfer |= call->operation == OP_COPY && call->flags & CALL_ASYNC;
    seam->hides_transfer &= !is_wait(call->operation);
}

static void keep(struct filtering *filtering, const struct segment *segment,
                 const struct call *call)
{
    const struct filter *filter = filtering->filter;
    for (size_t i = 0; i < call->work_count; i++) {
        const struct work *work = call->work[i];
        if (filtering->keeps_work.items[work - segment->work.items] && work_is_timed(work))
            filtering->work_end_ns =
                max_i64(filtering->work_end_ns, filter_time_ns(filter, work_end_ns(work)));
    }
    struct call *moved = segment_add_call(&filtering->segment, call);
    moved->number = filtering->seam.next_call++;
    filter_move(filter, &moved->start_ns, &moved->duration_ns);
    if (call->detail->recorder_ns > 0)
        LAST(filtering->segment.details).recorder_ns =
            call_end_ns(moved) - filter_time_ns(filter, driver_return_ns(call));
    filtering->calls_end_ns = max_i64(filtering->calls_end_ns, call_end_ns(moved));
    filtering->seam.thread = call->thread;
}

/* The next seam is made only when the call after it comes. */
static int64_t settled_ns(const struct filtering *filtering, const struct segment *segment)
{
    const span_list *active = &filtering->filter->active;
    int64_t ns = segment->settled_ns;
    if (filtering->next_seam < active->count)
        ns = min_i64(ns, active->items[filtering->next_seam].end_ns);
    return segment_is_last(segment) ? INT64_MAX : filter_time_ns(filtering->filter, ns);
}

const struct segment *filtering_apply(struct filtering *filtering, const struct segment *segment)
{
    const bool *keeps_work = filtering_choose(filtering, segment);
    struct segment *left = &filtering->segment;
    segment_clear(left);
    RESERVE(filtering->links, segment->calls.count);
    for (size_t i = 0; i < segment->calls.count; i++) {
        add_seams_until(filtering, segment->calls.items[i].start_ns);
        filtering->links.items[i] = (int64_t)left->calls.count;
        if (filtering->keeps_call.items[i])
            keep(filtering, segment, &segment->calls.items[i]);
        else
            drop(filtering, &segment->calls.items[i]);
    }
    if (segment_is_last(segment))
        add_seams_until(filtering, INT64_MAX);
    for (size_t i = 0; i < segment->work.count; i++) {
        struct work work = segment->work.items[i];
        if (!keeps_work[i])
            continue;
        if (work_is_timed(&work))
            filter_move(filtering->filter, &work.start_ns, &work.duration_ns);
        segment_add_work(left, &work,
                         work.call ? filtering->links.items[work.call - segment->calls.items]
                                   : NO_LINK);
    }
    left->settled_ns = settled_ns(filtering, segment);
    segment_link(left);
    return left;
}
