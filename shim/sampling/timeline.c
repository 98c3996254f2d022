#include "shim/sampling/timeline.h"

#include "shim/base/clock.h"
#include "shim/queues/threads.h"
#include "shim/sampling/tick_clock.h"

enum {
    /* Ticks come this much early or late, and the fastest are 1 ms apart. */
    JITTER_NS = 400000,
    /* A killed program loses its open rows. So one is closed when it is this long, and also this
     * part of the time for which nothing has changed. */
    OPEN_ROW_NS = NS_PER_SECOND,
    UNCHANGED_PARTS = 4,
    /* Where ticks miss the kernel, this much of its time for each of the user's is taken to be page
     * faults and short calls of the same code. */
    KERNEL_TIME_FACTOR = 4,
};

static int64_t least(int64_t first, int64_t second)
{
    return first < second ? first : second;
}

static int64_t greatest(int64_t first, int64_t second)
{
    return first > second ? first : second;
}

static int64_t whole_intervals_ns(int64_t ns)
{
    return ns > 0 ? ns - ns % tick_clock.interval_ns : 0;
}

void timeline_flush(struct timeline *timeline)
{
    struct host_sample_row *row = &timeline->open_row;
    int64_t looks = (row->duration_ns + tick_clock.interval_ns / 2) / tick_clock.interval_ns;
    row->look_count = looks > 1 ? looks : ABSENT;
    if (row->duration_ns)
        record_host_sample(row);
    row->start_ns += row->duration_ns;
    row->duration_ns = 0;
}

static void skip_until(struct timeline *timeline, int64_t end_ns)
{
    timeline->end_ns = greatest(greatest(timeline->end_ns, timeline->first_ns), end_ns);
}

static void fill_until(struct timeline *timeline, int64_t end_ns, struct sighting seen)
{
    struct host_sample_row *row = &timeline->open_row;
    if (end_ns <= timeline->end_ns)
        return;
    if (row->start_ns + row->duration_ns != timeline->end_ns || row->activity != seen.activity ||
        row->stack_id != seen.stack_id || row->awaited_thread_id != seen.awaited_thread_id) {
        timeline_flush(timeline);
        *row = (struct host_sample_row){
            timeline->thread_id, timeline->end_ns,       0,     seen.activity,
            seen.stack_id,       seen.awaited_thread_id, ABSENT};
        timeline->unchanged_since_ns = timeline->end_ns;
    }
    timeline->end_ns = end_ns;
    row->duration_ns = end_ns - row->start_ns;
    if (row->duration_ns >=
        greatest(OPEN_ROW_NS, (end_ns - timeline->unchanged_since_ns) / UNCHANGED_PARTS))
        timeline_flush(timeline);
}

static struct sighting at_stack(enum thread_activity activity, int64_t stack_id)
{
    return (struct sighting){0, activity, stack_id, ABSENT};
}

/* Takes from the waits for a core that are owed, for a gap of this length. */
static int64_t take_queued_ns(struct timeline *timeline, int64_t gap_ns)
{
    int64_t taken_ns = least(whole_intervals_ns(timeline->queued_ns), greatest(gap_ns, 0));
    timeline->queued_ns -= taken_ns;
    return taken_ns;
}

/* A thread that has not blocked has either run or waited for a core, and its clock tells which. */
static void fill_runnable_gap(struct timeline *timeline, const struct tick_sighting *tick)
{
    int64_t ran_ns = tick->cpu_ns - timeline->tick.cpu_ns, start_ns = tick->time_ns - ran_ns;
    int64_t queued_ns = start_ns - timeline->tick.time_ns;
    timeline->queued_ns = greatest(timeline->queued_ns - queued_ns, 0);
    if (start_ns - timeline->end_ns > JITTER_NS)
        fill_until(timeline, start_ns, at_stack(THREAD_WAITS_FOR_CORE, tick->stack_id));
    if (ran_ns > (1 + KERNEL_TIME_FACTOR) * tick->weight_ns)
        fill_until(timeline, tick->time_ns - tick->weight_ns, at_stack(THREAD_RUNNING, ABSENT));
}

/* A wait that no look has met is taken to be like the last that one has. Looks meet each kind of
 * wait in proportion to its time, so that is fair over many. */
static void fill_blocked_gap(struct timeline *timeline, const struct tick_sighting *tick,
                             int64_t reach_ns)
{
    int64_t start_ns = tick->time_ns - tick->weight_ns;
    if (timeline->end_ns && start_ns - timeline->end_ns <= JITTER_NS)
        return;
    int64_t woken_ns = start_ns - take_queued_ns(timeline, start_ns - timeline->end_ns);
    if (timeline->look.time_ns)
        fill_until(timeline,
                   least(woken_ns, greatest(timeline->look.time_ns, timeline->end_ns) + reach_ns),
                   timeline->look);
    skip_until(timeline, woken_ns);
    fill_until(timeline, start_ns, at_stack(THREAD_WAITS_FOR_CORE, tick->stack_id));
}

void timeline_add_tick(struct timeline *timeline, const struct tick_sighting *tick,
                       int64_t reach_ns)
{
    if (timeline->tick.time_ns && tick->block_count == timeline->tick.block_count)
        fill_runnable_gap(timeline, tick);
    else
        fill_blocked_gap(timeline, tick, reach_ns);
    timeline->tick = *tick;
    if (tick->time_ns <= timeline->end_ns)
        return;
    timeline_flush(timeline);
    record_host_sample(&(struct host_sample_row){timeline->thread_id, timeline->end_ns,
                                                 tick->time_ns - timeline->end_ns, THREAD_RUNNING,
                                                 tick->stack_id, ABSENT, ABSENT});
    timeline->end_ns = tick->time_ns;
}

/* Only whole intervals are filled, since the next tick may claim the rest. */
void timeline_add_look(struct timeline *timeline, const struct sighting *look, int64_t reach_ns)
{
    if (!timeline->end_ns)
        skip_until(timeline, look->time_ns - tick_clock.interval_ns);
    int64_t start_ns = timeline->end_ns;
    int64_t end_ns = start_ns + whole_intervals_ns(look->time_ns - start_ns);
    int64_t seen_ns = timeline->look.time_ns;
    if (seen_ns > timeline->tick.time_ns) {
        int64_t change_ns = seen_ns + least((look->time_ns - seen_ns) / 2, reach_ns);
        fill_until(timeline, start_ns + whole_intervals_ns(change_ns - start_ns), timeline->look);
    }
    fill_until(timeline, timeline->end_ns + take_queued_ns(timeline, end_ns - timeline->end_ns),
               at_stack(THREAD_WAITS_FOR_CORE, look->stack_id));
    /* Looks found it running, and no tick came: it has been in this system call all along. */
    bool is_same_call = tick_clock.kind == CLOCK_ALL_TICKS && timeline->tick.time_ns;
    fill_until(timeline, end_ns - whole_intervals_ns(reach_ns),
               at_stack(THREAD_RUNNING, is_same_call ? look->stack_id : ABSENT));
    fill_until(timeline, end_ns, *look);
    timeline->look = *look;
}
