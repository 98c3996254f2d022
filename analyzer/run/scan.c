#include "analyzer/run/scan.h"

#include "analyzer/run/census.h"
#include "analyzer/run/cursor.h"
#include "analyzer/run/scope.h"
#include "analyzer/run/sleep.h"
#include "analyzer/run/streams.h"

struct extent {
    int64_t first_ns, last_ns;
};

static void cover(struct extent *extent, int64_t start_ns, int64_t duration_ns)
{
    if (start_ns == ABSENT)
        return;
    extent->first_ns = min_i64(extent->first_ns, start_ns);
    extent->last_ns = max_i64(extent->last_ns, start_ns + duration_ns);
}

struct scan {
    struct run *run;
    struct extent extent;
    int64_t device_bytes, pinned_bytes;
};

static void follow_memory(struct scan *scan, const struct call *call)
{
    struct footprint *footprint = &scan->run->footprint;
    int64_t change = run_call_bytes(scan->run, call) * (is_release(call->operation) ? -1 : 1);
    bool on_device = call->operation == OP_ALLOCATE_DEVICE || call->operation == OP_FREE_DEVICE ||
                     call->operation == OP_ALLOCATE_MANAGED;
    *(on_device ? &scan->device_bytes : &scan->pinned_bytes) += change;
    footprint->uses_managed |= call->operation == OP_ALLOCATE_MANAGED;
    footprint->peak_device_bytes = max_i64(footprint->peak_device_bytes, scan->device_bytes);
    footprint->peak_pinned_bytes = max_i64(footprint->peak_pinned_bytes, scan->pinned_bytes);
}

static void scan_segment(struct scan *scan, const struct segment *segment)
{
    struct run *run = scan->run;
    FOR_EACH (call, segment->calls) {
        cover(&scan->extent, call->start_ns, call->duration_ns);
        run->gaps.calls_without_work += !call->work_count && call_queues_work(call);
        if (call->flags & CALL_FAILED)
            continue;
        if (call->operation == OP_MAP || call->flags & CALL_MAPPED)
            run->origins.items[call->origin].maps_memory = true;
        if (is_memory_management(call->operation))
            follow_memory(scan, call);
    }
    FOR_EACH (work, segment->work) {
        cover(&scan->extent, work->start_ns, work->duration_ns);
        run->gaps.untimed_work += !work_is_timed(work);
    }
}

static void settle_bounds(struct run *run, struct extent extent)
{
    /* What followed the size limit is unrecorded, not host time. */
    if (run->gaps.size_limit)
        run->exiting_ns = ABSENT;
    cover(&extent, run->loaded_ns, 0);
    cover(&extent, run->exiting_ns, 0);
    FOR_EACH (phase, run->phases)
        cover(&extent, phase->start_ns, phase->duration_ns);
    /* A killed program lived at least until its last sample. */
    if (run->cpu_samples.count && run->exiting_ns == ABSENT)
        cover(&extent, run->cpu_samples.items[run->cpu_samples.count - 1].time_ns, 0);
    extent.first_ns = min_i64(extent.first_ns, extent.last_ns);

    /* After an exec the parent saw only the exit. */
    if (run->start_ns == ABSENT)
        run->start_ns = extent.first_ns;
    /* Without an end, the time up to the exit is unrecorded, not tear-down: leave it out. */
    run->seen_by_parent =
        run->end_ns != ABSENT && run->exiting_ns != ABSENT && run->start_ns <= extent.first_ns;
    run->start_ns = run->seen_by_parent ? run->start_ns : extent.first_ns;
    run->end_ns = max_i64(run->seen_by_parent ? run->end_ns : 0, extent.last_ns);
    run->loaded_ns = extent.first_ns;
    if (run->exiting_ns == ABSENT)
        run->exiting_ns = run->end_ns;
}

void scan_run(struct run *run)
{
    struct scan scan = {run, .extent = {INT64_MAX, 0}};
    struct census_taker *census = census_begin(run);
    struct stream_watch *streams = streams_begin(run);
    struct sleep_watch *sleep = sleep_begin(run);
    struct range_watch *ranges = ranges_begin(run);
    FOR_EACH_SEGMENT (segment, run) {
        scan_segment(&scan, segment);
        census_add(census, segment);
        streams_add(streams, segment);
        sleep_add(sleep, segment);
        ranges_add_segment(ranges, segment);
    }
    census_end(census);
    streams_end(streams);
    sleep_end(sleep);
    ranges_end(ranges);
    run->gaps.work_without_call = run->census.work - run->census.joined_work;
    settle_bounds(run, scan.extent);
}
