#include "analyzer/summary/timeline.h"

#include "analyzer/run/cursor.h"
#include "analyzer/run/intervals.h"
#include "analyzer/run/names.h"
#include "analyzer/summary/spans.h"

/* A lane's stretches must come in order of their start. */
struct painter {
    const struct run *run;
    struct timeline *timeline;
    int64_t painted_ns[LANE_COUNT]; /* since the run's start */
    int64_t busy_until_ns;
};

static void paint(struct painter *painter, enum lane lane, int64_t start_ns, int64_t end_ns)
{
    int64_t wall_ns = painter->timeline->wall_ns;
    start_ns = max_i64(start_ns - painter->run->start_ns, painter->painted_ns[lane]);
    end_ns = min_i64(end_ns - painter->run->start_ns, wall_ns);
    if (end_ns <= start_ns)
        return;
    painter->painted_ns[lane] = end_ns;
    struct activity *activity = &painter->timeline->lanes[lane];
    activity->busy_ns += end_ns - start_ns;
    double bins_per_ns = TIMELINE_BINS / (double)wall_ns;
    double from = (double)start_ns * bins_per_ns, to = (double)end_ns * bins_per_ns;
    for (int bin = (int)from; bin < TIMELINE_BINS && bin < to; bin++)
        activity->shares[bin] += clamp(to, bin, bin + 1) - clamp(from, bin, bin + 1);
}

static enum lane lane_of(const struct shape *shape)
{
    if (shape->kernel)
        return is_communication(shape->kernel) ? LANE_COLLECTIVES : LANE_KERNELS;
    return shape->direction == DIRECTION_UPLOAD     ? LANE_UPLOADS
           : shape->direction == DIRECTION_DOWNLOAD ? LANE_DOWNLOADS
                                                    : LANE_DEVICE_MEMORY;
}

static span_list spans_with_tear_down(const struct run *run, unsigned kinds)
{
    AUTO_FREE span_list phases = spans_of(run, kinds), tear_down = {0};
    spans_add(&tear_down, run->exiting_ns, run->end_ns);
    return spans_union(&phases, &tear_down);
}

/* The host's lane has the gaps that are left. LANE_HOST stands for what is in no lane. */
static void paint_interval(void *context, const struct interval *interval)
{
    struct painter *painter = context;
    paint(painter, LANE_HOST, painter->busy_until_ns, interval->start_ns);
    painter->busy_until_ns = max_i64(painter->busy_until_ns, interval->end_ns);
    if (interval->kind != LANE_HOST)
        paint(painter, interval->kind, interval->start_ns, interval->end_ns);
}

static void add_interval(interval_list *list, enum lane lane, int64_t start_ns, int64_t end_ns)
{
    APPEND(*list) = (struct interval){start_ns, end_ns, .kind = lane};
}

static void paint_events(struct painter *painter)
{
    const struct run *run = painter->run;
    AUTO_FREE enum lane *lanes = allocate(run->shapes.count, sizeof *lanes);
    for (size_t i = 0; i < run->shapes.count; i++)
        lanes[i] = lane_of(&run->shapes.items[i]);
    AUTO_FREE span_list phases = spans_with_tear_down(run, SPANS_START_UP | SPANS_RECORDER);
    AUTO_FREE interval_list waiting = {0};
    size_t next = 0;
    FOR_EACH_SEGMENT (segment, run) {
        FOR_EACH (work, segment->work) {
            if (work_is_timed(work))
                add_interval(&waiting, lanes[work->shape], work->start_ns, work_end_ns(work));
        }
        FOR_EACH (call, segment->calls)
            add_interval(&waiting, LANE_CALLS, call->start_ns, call_end_ns(call));
        FOR_EACH (seam, segment->seams)
            add_interval(&waiting, LANE_HOST, seam->start_ns, seam->end_ns);
        for (; next < phases.count && phases.items[next].start_ns < segment->settled_ns; next++)
            add_interval(&waiting, LANE_HOST, phases.items[next].start_ns,
                         phases.items[next].end_ns);
        intervals_use(&waiting, segment->settled_ns, paint_interval, painter);
    }
    paint(painter, LANE_HOST, painter->busy_until_ns, run->end_ns);
}

struct timeline *timeline_of(const struct run *run)
{
    struct painter painter = {run, .timeline = allocate(1, sizeof(struct timeline)),
                              .busy_until_ns = run->start_ns};
    painter.timeline->wall_ns = run_wall_ns(run);
    paint_events(&painter);
    AUTO_FREE span_list set_up = spans_with_tear_down(run, SPANS_START_UP);
    FOR_EACH (span, set_up)
        paint(&painter, LANE_SET_UP, span->start_ns, span->end_ns);
    return painter.timeline;
}
