#include "shim/sampling/watch.h"

#include <stdlib.h>

#include "shim/base/clock.h"
#include "shim/python/helpers.h"
#include "shim/python/interpreter.h"
#include "shim/python/threads.h"
#include "shim/sampling/sampled_stacks.h"
#include "shim/sampling/tick_clock.h"
#include "shim/sampling/ticks.h"
#include "shim/sampling/timeline.h"
#include "shim/sampling/timers.h"
#include "shim/sampling/waits.h"

enum {
    LISTING_PERIOD_NS = 200 * NS_PER_MS, /* for threads that start without pthread_create */
    RAN_THROUGH_PERCENT = 95,
    /* A thread that has been woken but has no core yet looks unchanged. So one that has run this
     * recently is looked at all the same. */
    RECENT_NS = 50 * NS_PER_MS,
};

struct watched {
    struct watched *next;
    pid_t id;
    struct thread_facts facts;
    unsigned facts_version; /* 0, or timers_change_count() + 1 */
    uintptr_t python_state;
    int64_t cpu_ns, queued_ns; /* at the last look, or ABSENT */
    int64_t ran_ns;            /* the last look that found it had run */
    bool is_known_blocked, has_ended;
    struct timeline timeline;
};

static struct listing *tasks; /* NULL if threads cannot be seen from outside */
static struct watched *first_thread;
static struct map threads_by_id;
static int64_t since_ns, looked_ns, listed_ns;

static struct watched *find_thread(pid_t id)
{
    const int64_t *known = map_find(&threads_by_id, (uint64_t)id);
    return known ? (struct watched *)*known : NULL;
}

/* NULL if memory ran out. */
static struct watched *add_thread(pid_t id)
{
    struct watched *thread = find_thread(id);
    if (thread || !(thread = malloc(sizeof *thread)))
        return thread;
    int64_t *entry = map_insert(&threads_by_id, (uint64_t)id);
    if (!entry) {
        free(thread);
        return NULL;
    }
    *thread = (struct watched){.next = first_thread,
                               .id = id,
                               .cpu_ns = ABSENT,
                               .queued_ns = ABSENT,
                               .timeline = {.thread_id = id, .first_ns = since_ns}};
    *entry = (int64_t)thread;
    return first_thread = thread;
}

static void remove_thread(struct watched **link)
{
    struct watched *thread = *link;
    timeline_flush(&thread->timeline);
    map_remove(&threads_by_id, (uint64_t)thread->id);
    *link = thread->next;
    free(thread);
}

static void list_threads(int64_t time_ns)
{
    static unsigned version;
    if (version == timers_change_count() && time_ns - listed_ns < LISTING_PERIOD_NS)
        return;
    version = timers_change_count();
    listed_ns = time_ns;
    listing_rewind(tasks);
    for (pid_t id; (id = next_task(tasks));)
        add_thread(id);
}

static const struct thread_facts *facts_of(struct watched *thread)
{
    unsigned version = timers_change_count() + 1;
    if (thread->facts_version != version)
        thread->facts = timers_thread_facts(thread->id);
    thread->facts_version = version;
    return &thread->facts;
}

static void note_core_waits(struct watched *thread)
{
    int64_t queued_ns = tasks ? task_queued_ns(tasks, thread->id) : ABSENT;
    if (thread->queued_ns != ABSENT && queued_ns > thread->queued_ns)
        thread->timeline.queued_ns += queued_ns - thread->queued_ns;
    thread->queued_ns = queued_ns;
}

static void add_tick(const struct tick *tick)
{
    struct watched *thread = tick->time_ns > since_ns ? add_thread(tick->thread_id) : NULL;
    if (!thread)
        return;
    int64_t stack_id = sampled_stack_id(&tick->stack, &tick->python, helper_last_stack(thread->id));
    struct tick_sighting seen = {tick->time_ns,     tick_weight_ns(tick), stack_id,
                                 tick->cpu_ns,      tick->kernel_ns,      tick->block_count,
                                 tick->fault_count, tick->entry};
    if (tick->block_count != thread->timeline.tick.block_count)
        note_core_waits(thread);
    timeline_add_tick(&thread->timeline, &seen, now_ns() - looked_ns);
}

static int64_t cpu_ns_of(const struct watched *thread)
{
    struct timespec used;
    return clock_gettime(thread_clock(thread->id, CLOCK_EXACT), &used) == 0
               ? used.tv_sec * NS_PER_SECOND + used.tv_nsec
               : ABSENT;
}

static uintptr_t python_state_of(struct watched *thread)
{
    if (!interpreter.is_readable || interpreter.is_finalizing())
        return 0;
    return thread->python_state =
               python_thread_state(thread->id, facts_of(thread)->handle, thread->python_state);
}

static int64_t gil_holder_id(uintptr_t state)
{
    for (int is_slow = 0; state && is_slow < 2; is_slow++) {
        for (struct watched *thread = first_thread; thread; thread = thread->next) {
            if ((is_slow || thread->python_state == state) && python_state_of(thread) == state)
                return thread->id;
        }
    }
    return ABSENT;
}

static void name_awaited(const struct watched *thread, const struct wait *wait,
                         struct sighting *seen)
{
    uintptr_t holder;
    if (wait->futex && interpreter.is_readable && python_is_gil(wait->futex, &holder)) {
        seen->activity = THREAD_WAITS_FOR_GIL;
        seen->awaited_thread_id = gil_holder_id(holder);
    } else if (find_thread(wait->suspect)) {
        seen->awaited_thread_id = wait->suspect;
    }
    if (seen->awaited_thread_id == thread->id)
        seen->awaited_thread_id = ABSENT;
}

/* False if a blocked thread woke while it was copied. */
static bool describe(struct watched *thread, const struct wait *wait, struct sighting *seen)
{
    static struct stack_copy native;
    static struct python_snapshot python;
    static struct snapshot_room room;
    *seen = (struct sighting){seen->time_ns, wait->activity, ABSENT, ABSENT};
    native.pc = wait->pc;
    native.sp = wait->sp;
    native.bytes = wait->sp ? copy_memory(native.words, wait->sp, sizeof native.words) : 0;
    snapshot_take(&python, python_state_of(thread), &room);
    name_awaited(thread, wait, seen);
    if (wait->sp && cpu_ns_of(thread) != thread->cpu_ns)
        return false;
    seen->stack_id =
        sampled_stack_id(&native, &python,
                         wait->activity == THREAD_RUNNING ? helper_last_stack(thread->id) : ABSENT);
    return true;
}

/* Otherwise a look is all that there will be of this stretch. A look finds only Python frames in a
 * running thread, so any other is left to the tick that ends its time in the kernel. */
static bool expects_tick(struct watched *thread)
{
    const struct tick_sighting *last = &thread->timeline.tick;
    return facts_of(thread)->has_timer &&
           (thread->cpu_ns - last->cpu_ns < last->weight_ns + 2 * tick_clock.interval_ns ||
            !python_state_of(thread));
}

static bool has_rested(const struct watched *thread, int64_t time_ns)
{
    return time_ns - thread->ran_ns >= RECENT_NS;
}

static void add_look(struct watched *thread, struct sighting seen)
{
    int64_t period_ns = seen.time_ns - looked_ns;
    if (facts_of(thread)->has_timer)
        timeline_add_look(&thread->timeline, seen, thread->cpu_ns, period_ns);
    else
        timeline_add_lone_look(&thread->timeline, seen, has_rested(thread, seen.time_ns),
                               period_ns);
}

/* A thread that has not run since it was seen blocked is still at that stack. */
static void look_again(struct watched *thread, int64_t time_ns)
{
    struct sighting seen = thread->timeline.look;
    struct wait wait;
    seen.time_ns = time_ns;
    if (!has_rested(thread, time_ns) && wait_read(tasks, thread->id, &wait) &&
        wait.activity == THREAD_RUNNING)
        seen = (struct sighting){time_ns, THREAD_WAITS_FOR_CORE, seen.stack_id, ABSENT};
    add_look(thread, seen);
}

static void look_anew(struct watched *thread, int64_t time_ns)
{
    struct wait wait;
    struct sighting seen = {.time_ns = time_ns};
    thread->has_ended = !wait_read(tasks, thread->id, &wait);
    if (thread->has_ended || (wait.activity == THREAD_RUNNING && expects_tick(thread)) ||
        !describe(thread, &wait, &seen))
        return;
    if (facts_of(thread)->has_timer)
        note_core_waits(thread);
    add_look(thread, seen);
    /* Under gVisor a clock misses short runs. That is no loss in a thread that shows no frames. */
    thread->is_known_blocked = wait.sp || (wait.activity != THREAD_RUNNING &&
                                           seen.stack_id == ABSENT && has_rested(thread, time_ns));
}

/* True if the thread has both run and not run since the last time. */
static bool look_at(struct watched *thread, int64_t time_ns)
{
    int64_t before_ns = thread->cpu_ns;
    thread->has_ended = (thread->cpu_ns = cpu_ns_of(thread)) == ABSENT;
    if (thread->has_ended)
        return false;
    if (thread->is_known_blocked && thread->cpu_ns == before_ns) {
        look_again(thread, time_ns);
        return false;
    }
    thread->is_known_blocked = false;
    if (before_ns != ABSENT && thread->cpu_ns != before_ns)
        thread->ran_ns = time_ns;
    if (before_ns != ABSENT && expects_tick(thread) &&
        100 * (thread->cpu_ns - before_ns) >= RAN_THROUGH_PERCENT * (time_ns - looked_ns))
        return false;
    look_anew(thread, time_ns);
    return true;
}

void watch_prepare(void)
{
    static struct listing listing;
    tasks = isolate_descriptors() && listing_open(&listing, "/proc/self/task") ? &listing : NULL;
}

void watch_begin(int64_t first_ns)
{
    since_ns = first_ns;
    looked_ns = now_ns();
    listed_ns = 0;
}

void watch_take_ticks(void)
{
    sampled_stacks_expire();
    ticks_collect(add_tick);
}

/* A thread that has ended stays until the next time, since its last tick may be on its way. */
bool watch_look(void)
{
    int64_t time_ns = now_ns();
    bool has_changed = false;
    if (tasks)
        list_threads(time_ns);
    python_threads_expire();
    for (struct watched **link = &first_thread; *link;) {
        struct watched *thread = *link;
        if (thread->has_ended) {
            remove_thread(link);
            continue;
        }
        if (tasks)
            has_changed |= look_at(thread, time_ns);
        else
            thread->has_ended = cpu_ns_of(thread) == ABSENT;
        link = &thread->next;
    }
    looked_ns = time_ns;
    return has_changed;
}

void watch_end(void)
{
    while (first_thread)
        remove_thread(&first_thread);
}
