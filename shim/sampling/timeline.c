#include "shim/sampling/timeline.h"

#include "shim/base/clock.h"
#include "shim/queues/threads.h"

enum {
    /* Ticks come this much early or late, and the fastest are 1 ms apart. */
    JITTER_NS = 400000,
    BEAT_SLACK_NS = 50000,
    BEAT_AGREEMENTS = 3,
    COST_GRAIN_NS = 4096, /* finer digits would only make the trace larger */
    MAX_OWED_NS = 20 * NS_PER_MS,
    ENTRY_LIFE_NS = 500 * NS_PER_MS,
    /* A killed program loses its open rows. So one is closed when it is this long, and also this
     * part of the time for which nothing has changed. */
    OPEN_ROW_NS = NS_PER_SECOND,
    UNCHANGED_PARTS = 4,
    /* Where ticks miss the kernel, this much of its time for each of the user's is taken to be page
     * faults and short calls of the same code. */
    KERNEL_TIME_FACTOR = 4,
};

/* Over this much of a thread's time, its ticks are off by less than this part through chance. */
#define CLOCK_MEMORY_NS 200e6
#define TICK_NOISE 0.1
#define OFTEN_IN_KERNEL 0.1 /* of its time */

static int64_t least(int64_t first, int64_t second)
{
    return first < second ? first : second;
}

static int64_t greatest(int64_t first, int64_t second)
{
    return first > second ? first : second;
}

static struct doing at_stack(enum thread_activity activity, int64_t stack_id)
{
    return (struct doing){activity, stack_id, ABSENT};
}

/* A tick may be handed over after a look that came later, so a row makes room for itself. */
static void write_row(struct timeline *timeline, struct doing doing, struct sightings seen,
                      int64_t start_ns, int64_t end_ns)
{
    start_ns = greatest(start_ns, greatest(timeline->end_ns, timeline->first_ns));
    int64_t first_ns = greatest(seen.first_ns, start_ns + 1);
    int64_t last_ns = greatest(seen.last_ns, first_ns);
    bool is_watched =
        timeline->has_run_on || (timeline->watched_ns && timeline->end_ns >= timeline->watched_ns);
    timeline->end_ns = greatest(end_ns, last_ns);
    record_host_sample(&(struct host_sample_row){
        timeline->thread_id, start_ns, timeline->end_ns - start_ns, doing.activity, doing.stack_id,
        doing.awaited_thread_id, seen.count == 1 ? ABSENT : seen.count, seen.weight_ns,
        seen.count > 1 ? first_ns - start_ns : ABSENT,
        timeline->end_ns > last_ns ? timeline->end_ns - last_ns : ABSENT, is_watched ? 1 : ABSENT});
}

/* A thread that shares a core may lose it between ticks more often than at one, or less. Its exact
 * clock shows that. */
static double cpu_factor(double cpu_ns, double ticked_ns)
{
    double factor = ticked_ns > 0 ? cpu_ns / ticked_ns : 1;
    return factor > 1 - TICK_NOISE && factor < 1 + TICK_NOISE ? 1 : factor;
}

/* From one tick to the next with no wait in between, the clocks should agree exactly. Otherwise
 * only their recent sums should. */
static void compare_clocks(struct timeline *timeline, const struct tick_sighting *tick)
{
    if (!timeline->tick.at.time_ns)
        return;
    double cpu_ns = (double)(tick->at.cpu_ns - timeline->tick.at.cpu_ns);
    double ticked_ns = (double)(tick->ticked_ns - timeline->tick.ticked_ns);
    double kept = CLOCK_MEMORY_NS / (CLOCK_MEMORY_NS + cpu_ns);
    timeline->recent_cpu_ns = kept * timeline->recent_cpu_ns + cpu_ns;
    timeline->recent_ticked_ns = kept * timeline->recent_ticked_ns + ticked_ns;
    int64_t kernel_ns = tick->at.kernel_ns - tick->calls_ns -
                        (timeline->tick.at.kernel_ns - timeline->tick.calls_ns);
    timeline->recent_kernel_ns = kept * timeline->recent_kernel_ns + (double)kernel_ns;
    bool is_exact = timeline->has_run_on && !tick->call_ns && !timeline->tick.call_ns;
    timeline->exact_factor = is_exact ? cpu_factor(cpu_ns, ticked_ns) : 0;
}

static void write_running(struct timeline *timeline, int64_t stack_id, struct sightings seen,
                          int64_t cost_ns)
{
    if (!seen.count || seen.weight_ns <= 0)
        return;
    int64_t start_ns = seen.first_ns - seen.weight_ns / seen.count;
    double factor = timeline->exact_factor > 0
                        ? timeline->exact_factor
                        : cpu_factor(timeline->recent_cpu_ns, timeline->recent_ticked_ns);
    seen.weight_ns = (int64_t)(factor * (double)seen.weight_ns);
    write_row(timeline, at_stack(THREAD_RUNNING, stack_id), seen, start_ns,
              seen.last_ns + cost_ns - cost_ns % COST_GRAIN_NS);
}

static struct sightings once(int64_t time_ns, int64_t weight_ns)
{
    return (struct sightings){1, time_ns, time_ns, weight_ns};
}

static void add_sightings(struct sightings *sum, struct sightings added)
{
    *sum = (struct sightings){sum->count + added.count, sum->count ? sum->first_ns : added.first_ns,
                              added.last_ns, sum->weight_ns + added.weight_ns};
}

static void end_wait(struct timeline *timeline, int64_t end_ns)
{
    if (timeline->waits.count)
        write_row(timeline, timeline->wait, timeline->waits, timeline->wait_start_ns, end_ns);
    timeline->waits = (struct sightings){0};
}

/* The latest at which the open wait can have ended, given how long the thread has run since. */
static int64_t woken_by_ns(const struct timeline *timeline, const struct reading *at)
{
    return at->time_ns - greatest(at->cpu_ns - timeline->wait_cpu_ns, 1);
}

/* The scheduler's ticks keep a strict beat, which most signals show. */
static int64_t beat_ns;

static void learn_beat(int64_t time_ns)
{
    static int64_t last_ns, agreeing_count;
    bool agrees = (time_ns - last_ns + BEAT_SLACK_NS) % tick_clock.period_ns < 2 * BEAT_SLACK_NS;
    agreeing_count = agrees && time_ns > last_ns + BEAT_SLACK_NS ? agreeing_count + 1 : 0;
    last_ns = time_ns;
    if (agreeing_count >= BEAT_AGREEMENTS)
        beat_ns = time_ns % tick_clock.period_ns - BEAT_SLACK_NS / 2;
}

static int64_t last_beat_ns(int64_t time_ns)
{
    return time_ns - (time_ns - beat_ns) % tick_clock.period_ns;
}

static int64_t intervals_in(int64_t ns)
{
    return ns > 0 ? (ns + tick_clock.interval_ns / 2) / tick_clock.interval_ns : 0;
}

/* Ticks that found the thread in the kernel, on the last beats up to `until_ns`. */
static struct sightings ticks_until(int64_t until_ns, int64_t weight_ns, int64_t count)
{
    int64_t last_ns = last_beat_ns(until_ns);
    return (struct sightings){count, last_ns - (count - 1) * tick_clock.interval_ns, last_ns,
                              weight_ns};
}

/* Its time in the kernel that is neither an ended call's, nor noted. */
static int64_t unnoted_ns(const struct timeline *timeline, const struct reading *at)
{
    return at->kernel_ns - timeline->calls_ns - timeline->kernel_ns -
           timeline->kernel_ticks.weight_ns;
}

/* They are taken to be the last before `until_ns`, if any beat between the readings is. */
static void note_kernel_ticks(struct timeline *timeline, const struct reading *at, int64_t until_ns)
{
    int64_t since_ns = greatest(timeline->latest.time_ns, timeline->first_ns);
    int64_t ns = unnoted_ns(timeline, at), most_ns = at->time_ns - since_ns + MAX_OWED_NS;
    timeline->kernel_ns += greatest(ns - most_ns, 0); /* from before the recording began */
    int64_t count = intervals_in(least(ns, most_ns));
    if (!count)
        return;
    until_ns = last_beat_ns(until_ns) > since_ns ? until_ns : at->time_ns - 1;
    add_sightings(&timeline->kernel_ticks,
                  ticks_until(until_ns, count * tick_clock.interval_ns, count));
    timeline->kernel_tick_ns = timeline->kernel_ticks.last_ns;
    timeline->kernel_until_cpu_ns = at->cpu_ns + tick_clock.interval_ns;
}

/* The open wait ended before the thread ran, and was found over at that reading. */
static void end_wait_before(struct timeline *timeline, const struct reading *at, int64_t end_ns)
{
    if (timeline->wait_deadline_ns && timeline->wait_deadline_ns <= at->time_ns &&
        timeline->wait.activity == THREAD_WAITS_FOR_LOCK &&
        timeline->wait.awaited_thread_id == ABSENT)
        timeline->wait.awaited_thread_id = timeline->thread_id;
    const struct sightings *ticks = &timeline->kernel_ticks;
    end_wait(timeline, ticks->count ? least(end_ns, ticks->first_ns - 1) : end_ns);
}

static void write_kernel_ticks(struct timeline *timeline, int64_t stack_id)
{
    write_running(timeline, stack_id, timeline->kernel_ticks, 0);
    timeline->kernel_ns += timeline->kernel_ticks.weight_ns;
    timeline->kernel_ticks = (struct sightings){0};
}

/* No tick shows where a thread was while it ran in the kernel. The few that find it just returning
 * are a fair sample of where it goes in, so the last of those speaks for that time. */
static int64_t kernel_stack_id(const struct timeline *timeline, const struct tick_sighting *tick)
{
    int64_t kernel_ns = timeline->kernel_ticks.weight_ns;
    if (timeline->running_stack_id != ABSENT)
        return timeline->running_stack_id;
    bool has_faulted =
        (tick->fault_count - timeline->tick.fault_count) * SLOWEST_FAULT_NS > kernel_ns;
    const struct entry *entry = &timeline->entries[has_faulted ? BY_FAULT : BY_SYSTEM_CALL];
    if (entry->time_ns && tick->at.time_ns - entry->time_ns < ENTRY_LIFE_NS)
        return entry->stack_id;
    return has_faulted || kernel_ns <= KERNEL_TIME_FACTOR * tick->weight_ns ? tick->stack_id
                                                                            : ABSENT;
}

static void write_core_wait(struct timeline *timeline, int64_t stack_id, int64_t ns, int64_t end_ns)
{
    if (ns <= JITTER_NS)
        return;
    bool fits = end_ns - ns >= greatest(timeline->end_ns, timeline->first_ns);
    write_row(timeline, at_stack(THREAD_WAITS_FOR_CORE, stack_id),
              (struct sightings){0, end_ns, end_ns, fits ? ABSENT : ns}, end_ns - ns, end_ns);
    timeline->queued_ns -= ns;
    timeline->stalled_ns += ns;
}

/* A thread that has not blocked has either run or waited for a core, and its clock tells which.
 * Otherwise Linux's count does. The scheduler mostly takes a core away at a tick, whose signal then
 * comes when the thread has one again, so the wait is put just before the tick. */
static void settle_core_waits(struct timeline *timeline, const struct tick_sighting *tick,
                              int64_t end_ns)
{
    const struct reading *before = &timeline->tick.at;
    int64_t off_ns = tick->at.time_ns - before->time_ns - (tick->at.cpu_ns - before->cpu_ns);
    write_core_wait(timeline, tick->stack_id,
                    timeline->has_run_on ? off_ns - timeline->stalled_ns : timeline->queued_ns,
                    end_ns);
    if (!timeline->has_run_on)
        timeline->queued_ns = greatest(timeline->queued_ns, -MAX_OWED_NS);
    timeline->stalled_ns = 0;
}

/* A read or write takes a tick for its time in the kernel as it ends, but looks may have noted some
 * of that already. Returns how much of it they have also written. */
static int64_t leave_to_call(struct timeline *timeline, const struct reading *at)
{
    struct sightings *noted = &timeline->kernel_ticks;
    int64_t count = noted->count - least(intervals_in(-unnoted_ns(timeline, at)), noted->count);
    *noted = (struct sightings){
        count, noted->first_ns,
        least(noted->last_ns, noted->first_ns + (count - 1) * tick_clock.interval_ns),
        count * tick_clock.interval_ns};
    int64_t twice_ns = intervals_in(-unnoted_ns(timeline, at)) * tick_clock.interval_ns;
    timeline->kernel_ns -= twice_ns;
    return twice_ns;
}

static struct sightings own_sightings(struct timeline *timeline, const struct tick_sighting *tick)
{
    /* Looks have counted the calls of before the first tick as other time in the kernel. */
    if (!timeline->tick.at.time_ns && timeline->watched_ns)
        timeline->kernel_ns -= tick->calls_ns - (tick->call_ns ? tick->weight_ns : 0);
    timeline->calls_ns = tick->calls_ns;
    if (!tick->call_ns) {
        learn_beat(tick->at.time_ns);
        return once(tick->at.time_ns, tick->weight_ns);
    }
    int64_t weight_ns = tick->weight_ns - leave_to_call(timeline, &tick->at);
    return ticks_until(tick->at.time_ns, weight_ns,
                       greatest(intervals_in(least(weight_ns, tick->call_ns)), 1));
}

static void note_reading(struct timeline *timeline, const struct reading *at)
{
    if (at->time_ns > timeline->latest.time_ns)
        timeline->latest = *at;
}

void timeline_add_tick(struct timeline *timeline, const struct tick_sighting *tick)
{
    const struct reading *at = &tick->at;
    if (tick->entry != NO_ENTRY)
        timeline->entries[tick->entry] = (struct entry){at->time_ns, tick->stack_id};
    timeline->has_run_on =
        timeline->tick.at.time_ns && tick->block_count == timeline->tick.block_count;
    compare_clocks(timeline, tick);
    struct sightings own = own_sightings(timeline, tick);
    note_kernel_ticks(timeline, at, own.first_ns - own.weight_ns / own.count + JITTER_NS);
    if (at->cpu_ns > timeline->wait_cpu_ns)
        end_wait_before(timeline, at, least(woken_by_ns(timeline, at), own.first_ns - 1));
    write_kernel_ticks(timeline, kernel_stack_id(timeline, tick));
    settle_core_waits(timeline, tick, own.first_ns - 1);
    write_running(timeline, tick->stack_id, own, tick->call_ns ? 0 : tick->cost_ns);
    timeline->has_run_on = false;
    timeline->exact_factor = 0;
    timeline->tick = *tick;
    timeline->running_stack_id = ABSENT;
    note_reading(timeline, at);
}

bool timeline_lacks_stack(const struct timeline *timeline, const struct reading *at)
{
    return intervals_in(unnoted_ns(timeline, at)) > 0 || at->cpu_ns < timeline->kernel_until_cpu_ns;
}

bool timeline_is_often_in_kernel(const struct timeline *timeline)
{
    return timeline->recent_kernel_ns > OFTEN_IN_KERNEL * timeline->recent_ticked_ns;
}

int64_t next_beat_ns(int64_t time_ns)
{
    return last_beat_ns(time_ns - BEAT_SLACK_NS) + tick_clock.period_ns + BEAT_SLACK_NS;
}

/* Time in the kernel that ends in a wait belongs to code that was just seen running, or else to the
 * call that waits. */
static int64_t stack_before_wait(const struct timeline *timeline, const struct doing *wait)
{
    const struct tick_sighting *tick = &timeline->tick;
    if (timeline->running_stack_id != ABSENT)
        return timeline->running_stack_id;
    int64_t since_ns = timeline->kernel_ticks.last_ns - tick->at.time_ns;
    bool is_near = tick->entry != NO_ENTRY || since_ns <= KERNEL_TIME_FACTOR * tick->weight_ns;
    return tick->at.time_ns >= timeline->end_ns && is_near && !tick->call_ns &&
                   wait->activity != THREAD_WAITS_FOR_FILE
               ? tick->stack_id
               : wait->stack_id;
}

/* Between two waits, nothing tells when the thread ran, so that is put in the middle. */
static void begin_wait(struct timeline *timeline, const struct look *look)
{
    const struct reading *at = &look->at, *before = &timeline->latest;
    int64_t ran_ns = before->time_ns ? greatest(at->cpu_ns - before->cpu_ns, 0) : 0;
    int64_t off_ns = before->time_ns ? at->time_ns - before->time_ns - ran_ns : look->weight_ns;
    int64_t start_ns = at->time_ns - greatest(timeline->waits.count ? off_ns / 2 : off_ns, 1);
    note_kernel_ticks(timeline, at, start_ns);
    end_wait_before(timeline, at, start_ns - ran_ns);
    write_kernel_ticks(timeline, stack_before_wait(timeline, &look->doing));
    timeline->wait = look->doing;
    timeline->wait_start_ns = timeline->unchanged_since_ns = start_ns;
    timeline->wait_cpu_ns = at->cpu_ns;
    timeline->wait_deadline_ns = look->deadline_ns;
}

static bool are_alike(const struct doing *first, const struct doing *second)
{
    return first->activity == second->activity && first->stack_id == second->stack_id &&
           first->awaited_thread_id == second->awaited_thread_id;
}

static void add_waiting_look(struct timeline *timeline, const struct look *look)
{
    int64_t time_ns = look->at.time_ns;
    if (!timeline->waits.count || !look->is_unmoved || !are_alike(&look->doing, &timeline->wait)) {
        begin_wait(timeline, look);
    } else if (time_ns - timeline->waits.first_ns >=
               greatest(OPEN_ROW_NS, (time_ns - timeline->unchanged_since_ns) / UNCHANGED_PARTS)) {
        end_wait(timeline, 0);
    }
    add_sightings(&timeline->waits, once(time_ns, look->weight_ns));
    if (look->doing.activity == THREAD_WAITS_FOR_CORE) {
        timeline->queued_ns -= look->weight_ns;
        timeline->stalled_ns += look->weight_ns;
    }
}

static void add_running_look(struct timeline *timeline, const struct look *look, bool has_timer)
{
    const struct reading *at = &look->at;
    note_kernel_ticks(timeline, at, at->time_ns);
    end_wait_before(timeline, at, woken_by_ns(timeline, at));
    bool is_nearer = timeline->running_stack_id == ABSENT ||
                     at->time_ns - timeline->kernel_tick_ns <
                         timeline->kernel_tick_ns - timeline->latest.time_ns;
    if (!has_timer) {
        write_running(timeline, look->doing.stack_id, once(at->time_ns, look->weight_ns), 0);
    } else if (look->doing.stack_id != ABSENT) {
        write_kernel_ticks(timeline, is_nearer ? look->doing.stack_id : timeline->running_stack_id);
        int64_t off_ns =
            at->time_ns - timeline->latest.time_ns - (at->cpu_ns - timeline->latest.cpu_ns);
        write_core_wait(timeline, look->doing.stack_id, least(timeline->queued_ns, off_ns),
                        at->time_ns);
    }
}

void timeline_add_look(struct timeline *timeline, const struct look *look, bool has_timer)
{
    /* What it did before it was first seen has no place. */
    if (!timeline->latest.time_ns)
        timeline->kernel_ns = look->at.kernel_ns - timeline->calls_ns;
    if (!timeline->watched_ns) {
        timeline->watched_ns = look->at.time_ns;
        timeline->running_stack_id = ABSENT;
    }
    if (look->doing.activity == THREAD_RUNNING)
        add_running_look(timeline, look, has_timer);
    else
        add_waiting_look(timeline, look);
    timeline->running_stack_id =
        look->doing.activity == THREAD_RUNNING ? look->doing.stack_id : ABSENT;
    note_reading(timeline, &look->at);
}

void timeline_flush(struct timeline *timeline)
{
    end_wait(timeline, 0);
    write_kernel_ticks(timeline, timeline->tick.stack_id);
}
