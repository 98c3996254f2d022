#include "analyzer/summary/timeline.h"

#include "analyzer/run/names.h"
#include "analyzer/summary/spans.h"

/* A lane's stretches must come in order of their start. */
struct painter {
    const struct run *run;
    struct timeline *timeline;
    int64_t painted_ns[LANE_COUNT]; /* since the run's start */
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

static void paint_work_and_calls(struct painter *painter)
{
    const struct run *run = painter->run;
    enum lane *lanes = allocate(run->shapes.count, sizeof *lanes);
    for (size_t i = 0; i < run->shapes.count; i++)
        lanes[i] = lane_of(&run->shapes.items[i]);
    FOR_EACH (work, run->work) {
        if (work_is_timed(work))
            paint(painter, lanes[work->shape], work->start_ns, work_end_ns(work));
    }
    free(lanes);
    FOR_EACH (call, run->calls) {
        if (!(call->flags & CALL_SEAM))
            paint(painter, LANE_CALLS, call->start_ns, call_end_ns(call));
    }
}

static span_list spans_with_tear_down(const struct run *run, unsigned kinds)
{
    span_list phases = spans_of(run, kinds), tear_down = {0};
    spans_add(&tear_down, run->exiting_ns, run->end_ns);
    span_list both = spans_union(&phases, &tear_down);
    free(phases.items);
    free(tear_down.items);
    return both;
}

/* Paints the gaps that are left when work, calls and phases are merged by their start. */
static void paint_host(struct painter *painter)
{
    const struct run *run = painter->run;
    span_list phases = spans_with_tear_down(run, SPANS_START_UP | SPANS_RECORDER);
    size_t work = 0, call = 0, phase = 0;
    while (work < run->work.count && !work_is_timed(&run->work.items[work]))
        work++;
    int64_t busy_until_ns = run->start_ns;
    for (;;) {
        int64_t work_ns = work < run->work.count ? run->work.items[work].start_ns : INT64_MAX;
        int64_t call_ns = call < run->calls.count ? run->calls.items[call].start_ns : INT64_MAX;
        int64_t phase_ns = phase < phases.count ? phases.items[phase].start_ns : INT64_MAX;
        int64_t next_ns = min_i64(work_ns, min_i64(call_ns, phase_ns));
        paint(painter, LANE_HOST, busy_until_ns, min_i64(next_ns, run->end_ns));
        if (next_ns >= run->end_ns)
            break;
        int64_t end_ns = next_ns == work_ns   ? work_end_ns(&run->work.items[work++])
                         : next_ns == call_ns ? call_end_ns(&run->calls.items[call++])
                                              : phases.items[phase++].end_ns;
        busy_until_ns = max_i64(busy_until_ns, end_ns);
    }
    free(phases.items);
}

struct timeline *timeline_of(const struct run *run)
{
    struct painter painter = {run, .timeline = allocate(1, sizeof(struct timeline))};
    painter.timeline->wall_ns = run_wall_ns(run);
    paint_work_and_calls(&painter);
    span_list set_up = spans_with_tear_down(run, SPANS_START_UP);
    FOR_EACH (span, set_up)
        paint(&painter, LANE_SET_UP, span->start_ns, span->end_ns);
    free(set_up.items);
    paint_host(&painter);
    return painter.timeline;
}
