#include "shim/sampling/timeline.h"

#include "shim/base/clock.h"
#include "shim/queues/threads.h"

enum {
    /* Ticks come this much early or late, and the fastest are 1 ms apart. */
    JITTER_NS = 400000,
    BEAT_SLACK_NS = 50000,
    BEAT_AGREEMENTS = 3,
    MAX_OWED_NS = 20 * NS_PER_MS,
    CREDIT_LIFE_NS = 500 * NS_PER_MS,
    /* A killed program loses its open rows. So one is closed when it is this long, and also this
     * part of the time for which nothing has changed. */
    OPEN_ROW_NS = NS_PER_SECOND,
    UNCHANGED_PARTS = 4,
    /* Where ticks miss the kernel, this much of its time for each of the user's is taken to be page
     * faults and short calls of the same code. */
    KERNEL_TIME_FACTOR = 4,
    SLOWEST_FAULT_NS = 200000, /* to clear a huge page */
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

static bool are_alike(const struct sighting *first, const struct sighting *second)
{
    return first->activity == second->activity && first->stack_id == second->stack_id &&
           first->awaited_thread_id == second->awaited_thread_id;
}

/* A new one takes the place of that which has gone unseen for longest. */
static struct credit *credit_for(struct timeline *timeline, const struct sighting *look)
{
    struct credit *oldest = timeline->credits;
    for (struct credit *credit = oldest; credit < timeline->credits + MAX_CREDITS; credit++) {
        if (credit->look.time_ns && are_alike(&credit->look, look))
            return credit;
        oldest = credit->look.time_ns < oldest->look.time_ns ? credit : oldest;
    }
    *oldest = (struct credit){*look, 0};
    return oldest;
}

/* Looks meet each kind of wait in proportion to its time, but miss most short ones. So a gap that
 * none has met goes to the kind that is owed most. The nearest look would favour long waits. */
static struct sighting most_owed(const struct timeline *timeline)
{
    struct credit best = {timeline->look, INT64_MIN};
    for (const struct credit *credit = timeline->credits; credit < timeline->credits + MAX_CREDITS;
         credit++) {
        if (credit->look.time_ns && credit->ns > best.ns &&
            timeline->look.time_ns - credit->look.time_ns < CREDIT_LIFE_NS)
            best = *credit;
    }
    return best.look;
}

/* A look speaks for no more than this on either side. */
static int64_t reach_ns(int64_t period_ns)
{
    return period_ns + 2 * tick_clock.interval_ns;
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
    if (seen.time_ns)
        credit_for(timeline, &seen)->ns -= end_ns - timeline->end_ns;
    if (seen.time_ns && seen.activity == THREAD_WAITS_FOR_CORE)
        timeline->queued_ns -= end_ns - timeline->end_ns;
    if (seen.activity == THREAD_RUNNING) {
        timeline->kernel_ns -= end_ns - timeline->end_ns;
        timeline->cpu_ns += end_ns - timeline->end_ns;
    }
    timeline->end_ns = end_ns;
    row->duration_ns = end_ns - row->start_ns;
    if (row->duration_ns >=
        greatest(OPEN_ROW_NS, (end_ns - timeline->unchanged_since_ns) / UNCHANGED_PARTS))
        timeline_flush(timeline);
}

/* A row of its own, so that the reader knows when it was seen. */
static void add_instant(struct timeline *timeline, struct sighting seen)
{
    if (seen.time_ns <= timeline->end_ns)
        return;
    timeline_flush(timeline);
    record_host_sample(&(struct host_sample_row){timeline->thread_id, timeline->end_ns,
                                                 seen.time_ns - timeline->end_ns, seen.activity,
                                                 seen.stack_id, seen.awaited_thread_id, ABSENT});
    timeline->end_ns = seen.time_ns;
}

static struct sighting at_stack(enum thread_activity activity, int64_t stack_id)
{
    return (struct sighting){0, activity, stack_id, ABSENT};
}

/* A thread looks the same with a core and without, but only one moves its clock. */
static void fill_as_seen(struct timeline *timeline, int64_t end_ns, struct sighting look,
                         int64_t cpu_ns)
{
    if (look.activity == THREAD_RUNNING) {
        struct sighting queued = {look.time_ns, THREAD_WAITS_FOR_CORE, look.stack_id, ABSENT};
        fill_until(timeline, end_ns - whole_intervals_ns(cpu_ns - timeline->cpu_ns), queued);
    }
    fill_until(timeline, end_ns, look);
}

/* The part of a gap that was a wait for a core. Short ones add up until they fill an interval. A
 * look may have taken some for another wait, so a little more stays owed. */
static int64_t take_queued_ns(struct timeline *timeline, int64_t gap_ns)
{
    int64_t taken_ns = least(whole_intervals_ns(timeline->queued_ns), greatest(gap_ns, 0));
    timeline->queued_ns = least(greatest(timeline->queued_ns - taken_ns, 0), MAX_OWED_NS);
    return taken_ns;
}

/* The tick of a call is taken when that returns, and would then push the next one's row aside. The
 * scheduler's ticks keep a strict beat, which most signals show, so the others are put back on it.
 */
static int64_t on_beat_ns(int64_t time_ns)
{
    static int64_t beat_ns, last_ns, agreeing_count;
    int64_t period_ns = tick_clock.period_ns;
    bool agrees = (time_ns - last_ns + BEAT_SLACK_NS) % period_ns < 2 * BEAT_SLACK_NS;
    agreeing_count = agrees && time_ns > last_ns + BEAT_SLACK_NS ? agreeing_count + 1 : 0;
    last_ns = time_ns;
    if (agreeing_count >= BEAT_AGREEMENTS)
        beat_ns = time_ns % period_ns;
    int64_t late_ns = (time_ns - beat_ns + JITTER_NS / 2) % period_ns - JITTER_NS / 2;
    return late_ns > JITTER_NS / 2 ? time_ns - late_ns : time_ns;
}

/* No tick shows where a thread was while it ran in the kernel. The few that find it just returning
 * are a fair sample of where it goes in, so the last of those speaks for that time. */
static int64_t kernel_stack_id(const struct timeline *timeline, const struct tick_sighting *tick,
                               int64_t kernel_ns)
{
    bool has_faulted =
        (tick->fault_count - timeline->tick.fault_count) * SLOWEST_FAULT_NS > kernel_ns;
    const struct tick_sighting *entry = &timeline->entries[has_faulted ? BY_FAULT : BY_SYSTEM_CALL];
    if (entry->time_ns && tick->time_ns - entry->time_ns < CREDIT_LIFE_NS)
        return entry->stack_id;
    return has_faulted || kernel_ns <= KERNEL_TIME_FACTOR * tick->weight_ns ? tick->stack_id
                                                                            : ABSENT;
}

/* A thread that has not blocked has either run or waited for a core, and its clock tells which. */
static void fill_runnable_gap(struct timeline *timeline, const struct tick_sighting *tick,
                              int64_t end_ns)
{
    int64_t woken_ns = end_ns - greatest(tick->cpu_ns - timeline->cpu_ns, JITTER_NS);
    timeline->queued_ns -= greatest(woken_ns - timeline->end_ns, 0);
    if (woken_ns - timeline->end_ns > JITTER_NS)
        fill_until(timeline, woken_ns, at_stack(THREAD_WAITS_FOR_CORE, tick->stack_id));
}

static void fill_blocked_gap(struct timeline *timeline, const struct tick_sighting *tick,
                             int64_t start_ns, int64_t period_ns)
{
    if (timeline->end_ns && start_ns - timeline->end_ns <= JITTER_NS)
        return;
    int64_t woken_ns = start_ns - take_queued_ns(timeline, start_ns - timeline->end_ns);
    int64_t seen_ns = timeline->look.time_ns;
    if (seen_ns)
        fill_as_seen(timeline,
                     least(woken_ns, greatest(seen_ns, timeline->end_ns) + reach_ns(period_ns)),
                     seen_ns > timeline->tick.time_ns ? timeline->look : most_owed(timeline),
                     tick->cpu_ns - tick->weight_ns);
    skip_until(timeline, woken_ns);
    fill_until(timeline, start_ns, at_stack(THREAD_WAITS_FOR_CORE, tick->stack_id));
}

/* Since the tick before, a thread is taken to have waited, then run in the kernel, then run. */
void timeline_add_tick(struct timeline *timeline, const struct tick_sighting *tick,
                       int64_t period_ns)
{
    int64_t end_ns = on_beat_ns(tick->time_ns), start_ns = end_ns - tick->weight_ns;
    timeline->kernel_ns += tick->kernel_ns - timeline->tick.kernel_ns;
    int64_t kernel_ns = greatest(timeline->kernel_ns, 0);
    if (timeline->tick.time_ns && tick->block_count == timeline->tick.block_count)
        fill_runnable_gap(timeline, tick, end_ns);
    else
        fill_blocked_gap(timeline, tick, start_ns - kernel_ns, period_ns);
    if (tick->entry != NO_ENTRY)
        timeline->entries[tick->entry] = *tick;
    if (kernel_ns > JITTER_NS && start_ns - timeline->end_ns > JITTER_NS)
        fill_until(timeline, start_ns,
                   at_stack(THREAD_RUNNING, kernel_stack_id(timeline, tick, kernel_ns)));
    /* A look may have taken some of that time for a wait, so a later wait gives it back. */
    timeline->kernel_ns = least(greatest(timeline->kernel_ns, 0), MAX_OWED_NS);
    timeline->tick = *tick;
    timeline->cpu_ns = tick->cpu_ns;
    add_instant(timeline, (struct sighting){end_ns, THREAD_RUNNING, tick->stack_id, ABSENT});
}

/* Where a thread ran since it was last seen, if the tick before or this look can tell. */
static int64_t unseen_stack_id(const struct timeline *timeline, struct sighting look,
                               int64_t ran_ns)
{
    const struct tick_sighting *tick = &timeline->tick;
    if (look.activity == THREAD_RUNNING)
        return look.stack_id;
    bool is_near = tick->entry != NO_ENTRY || ran_ns <= KERNEL_TIME_FACTOR * tick->weight_ns;
    return tick->time_ns > timeline->look.time_ns && is_near ? tick->stack_id : ABSENT;
}

/* Of the time that no look reaches, the thread's clocks tell how much it ran or lacked a core. */
static void fill_unseen(struct timeline *timeline, struct sighting look, int64_t end_ns,
                        int64_t cpu_ns)
{
    if (end_ns <= timeline->end_ns)
        return;
    int64_t ran_ns = whole_intervals_ns(cpu_ns - timeline->cpu_ns);
    int64_t stack_id = unseen_stack_id(timeline, look, ran_ns);
    fill_until(timeline, least(end_ns, timeline->end_ns + ran_ns),
               at_stack(THREAD_RUNNING, stack_id));
    fill_until(timeline, timeline->end_ns + take_queued_ns(timeline, end_ns - timeline->end_ns),
               at_stack(THREAD_WAITS_FOR_CORE, stack_id));
    skip_until(timeline, end_ns);
}

/* Only whole intervals are filled, since the next tick may claim the rest. */
void timeline_add_look(struct timeline *timeline, struct sighting look, int64_t cpu_ns,
                       int64_t period_ns)
{
    if (!timeline->end_ns) {
        skip_until(timeline, look.time_ns - tick_clock.interval_ns);
        timeline->cpu_ns = cpu_ns - tick_clock.interval_ns;
    }
    int64_t start_ns = timeline->end_ns;
    int64_t end_ns = start_ns + whole_intervals_ns(look.time_ns - start_ns);
    int64_t seen_ns = timeline->look.time_ns;
    if (seen_ns > timeline->tick.time_ns) {
        int64_t change_ns = seen_ns + least((look.time_ns - seen_ns) / 2, reach_ns(period_ns));
        int64_t nearest_ns = whole_intervals_ns(change_ns - start_ns + tick_clock.interval_ns / 2);
        fill_as_seen(timeline, least(start_ns + nearest_ns, end_ns), timeline->look, cpu_ns);
        /* One that has blocked in a new place lacked a core elsewhere, which is left to a tick. */
        if (look.activity != THREAD_RUNNING && look.stack_id == timeline->look.stack_id)
            fill_until(timeline,
                       timeline->end_ns + take_queued_ns(timeline, end_ns - timeline->end_ns),
                       at_stack(THREAD_WAITS_FOR_CORE, look.stack_id));
    }
    fill_unseen(timeline, look, end_ns - whole_intervals_ns(reach_ns(period_ns)), cpu_ns);
    fill_as_seen(timeline, end_ns, look, cpu_ns);
    timeline->look = look;
    timeline->cpu_ns = greatest(timeline->cpu_ns, cpu_ns - MAX_OWED_NS);
    struct credit *credit = credit_for(timeline, &look);
    *credit = (struct credit){look, credit->ns + period_ns};
}

void timeline_add_lone_look(struct timeline *timeline, struct sighting look, bool has_rested,
                            int64_t period_ns)
{
    skip_until(timeline, look.time_ns - period_ns);
    if (has_rested && are_alike(&look, &timeline->look))
        fill_until(timeline, look.time_ns, look);
    else
        add_instant(timeline, look);
    timeline->look = look;
}
