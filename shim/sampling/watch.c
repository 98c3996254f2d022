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
    /* A thread that wakes for less than this part of the time only polls, as the driver's do. */
    POLLING_ONE_IN = 500,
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
    struct reading at;   /* of the last look; its time is 0 before the first */
    struct doing doing;  /* likewise */
    int64_t deadline_ns; /* of the wait that it was last found in, or 0 */
    int64_t queued_ns;   /* when it was last read, or ABSENT */
    int64_t ran_ns;      /* the last look that found it had run */
    bool is_known_blocked, has_ended;
    int64_t blocked_ns; /* when a tick or a look last showed that it had blocked */
    struct trail trail; /* of its last tick */
    struct faults {
        int64_t count, time_ns;
    } faults; /* when they were last counted */
    struct timeline timeline;
};

static const struct doing left_to_ticks = {THREAD_RUNNING, ABSENT, ABSENT};

static struct listing *tasks; /* NULL if threads cannot be seen from outside */
static struct watched *first_thread;
static struct map threads_by_id;
static int64_t since_ns, listed_ns;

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
    thread->trail.count = 0;
    thread->faults = (struct faults){tick->fault_count, tick->time_ns};
    int64_t stack_id = sampled_stack_id(&tick->stack, &tick->python, helper_last_stack(thread->id),
                                        &thread->trail);
    struct tick_sighting seen = {{tick->time_ns, tick->cpu_ns, tick->kernel_ns},
                                 tick_weight_ns(tick),
                                 stack_id,
                                 tick->cost_ns,
                                 tick->call_ns,
                                 tick->calls_ns,
                                 tick->ticked_ns,
                                 tick->block_count,
                                 tick->fault_count,
                                 tick->entry};
    if (tick->block_count != thread->timeline.tick.block_count) {
        note_core_waits(thread);
        thread->blocked_ns = tick->time_ns;
    }
    timeline_add_tick(&thread->timeline, &seen);
}

/* ABSENT if the thread has ended. */
static int64_t clock_of(const struct watched *thread, enum cpu_clock kind)
{
    struct timespec used;
    return clock_gettime(thread_clock(thread->id, kind), &used) == 0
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

static void name_awaited(const struct watched *thread, const struct wait *wait, struct doing *seen)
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
    /* The other kinds of lock are between processes. */
    if (wait->activity == THREAD_WAITS_FOR_LOCK && !wait->futex)
        seen->awaited_thread_id = thread->id;
}

/* A blocked thread that wakes while it is copied counts as running, with no stack. */
static struct doing describe(struct watched *thread, const struct wait *wait)
{
    static struct stack_copy native;
    static struct python_snapshot python;
    static struct snapshot_room room;
    struct doing seen = {wait->activity, ABSENT, ABSENT};
    native.pc = wait->pc;
    native.sp = wait->sp;
    native.bytes = wait->sp ? copy_memory(native.words, wait->sp, sizeof native.words) : 0;
    snapshot_take(&python, python_state_of(thread), &room);
    name_awaited(thread, wait, &seen);
    if (wait->sp && clock_of(thread, CLOCK_EXACT) != thread->at.cpu_ns)
        return left_to_ticks;
    seen.stack_id = sampled_stack_id(
        &native, &python,
        wait->activity <= THREAD_WAITS_FOR_CORE ? helper_last_stack(thread->id) : ABSENT, NULL);
    return seen;
}

static bool has_rested(const struct watched *thread)
{
    return thread->at.time_ns - thread->ran_ns >= RECENT_NS;
}

/* A thread that has not run since it was seen blocked is still at that stack. */
static struct doing look_again(struct watched *thread)
{
    struct wait wait;
    if (!has_rested(thread) && wait_read(tasks, thread->id, &wait) &&
        wait.activity == THREAD_RUNNING)
        return (struct doing){THREAD_WAITS_FOR_CORE, thread->doing.stack_id, ABSENT};
    return thread->doing;
}

/* Where a thread without Python's frames runs in the kernel. */
static struct doing describe_in_kernel(struct watched *thread)
{
    if (!thread->trail.count)
        return left_to_ticks;
    struct faults before = thread->faults;
    thread->faults = (struct faults){task_fault_count(tasks, thread->id), thread->at.time_ns};
    bool is_faulting = (thread->faults.count - before.count) * SLOWEST_FAULT_NS >
                       thread->at.time_ns - before.time_ns;
    int64_t stack_id = sampled_stack_from_trail(&thread->trail, is_faulting);
    return (struct doing){THREAD_RUNNING,
                          stack_id == ABSENT ? thread->timeline.tick.stack_id : stack_id, ABSENT};
}

/* One that has lost its core is still where the last look found it, if that did. */
static struct doing describe_stall(const struct watched *thread)
{
    return thread->doing.stack_id == ABSENT
               ? left_to_ticks
               : (struct doing){THREAD_WAITS_FOR_CORE, thread->doing.stack_id, ABSENT};
}

/* Linux does not show the registers of a thread that is not blocked. So its stack is taken only for
 * time that no tick shows: in the kernel, or without a core. */
static struct doing look_anew(struct watched *thread, bool is_unmoved)
{
    struct wait wait = {.activity = THREAD_RUNNING};
    bool is_on_core = !is_unmoved && clock_of(thread, CLOCK_EXACT) != thread->at.cpu_ns;
    thread->has_ended = !is_on_core && !wait_read(tasks, thread->id, &wait);
    if (thread->has_ended)
        return left_to_ticks;
    if (facts_of(thread)->has_timer && wait.activity == THREAD_RUNNING) {
        if (!is_unmoved && !timeline_lacks_stack(&thread->timeline, &thread->at))
            return left_to_ticks;
        if (!python_state_of(thread))
            return is_unmoved ? describe_stall(thread) : describe_in_kernel(thread);
        wait.activity = is_unmoved ? THREAD_WAITS_FOR_CORE : THREAD_RUNNING;
    }
    struct doing seen = describe(thread, &wait);
    thread->deadline_ns = wait.deadline_ns;
    /* Under gVisor a clock misses short runs. That is no loss in a thread that shows no frames. */
    thread->is_known_blocked = seen.activity > THREAD_WAITS_FOR_CORE &&
                               (wait.sp || (seen.stack_id == ABSENT && has_rested(thread)));
    return seen;
}

static bool read_clocks(struct watched *thread)
{
    struct reading at = {0, clock_of(thread, CLOCK_EXACT), thread->at.kernel_ns};
    at.time_ns = now_ns();
    if (at.cpu_ns != thread->at.cpu_ns && facts_of(thread)->has_timer) {
        int64_t all_ns = clock_of(thread, CLOCK_ALL_TICKS);
        int64_t user_ns = clock_of(thread, CLOCK_USER_TICKS);
        at.kernel_ns = user_ns == ABSENT ? at.kernel_ns : all_ns - user_ns;
    }
    thread->at = at;
    return at.cpu_ns != ABSENT;
}

/* A round that is late may have been kept from a core by this very thread. So the delay counts only
 * as far as the thread was off its own. */
static void look_at(struct watched *thread, struct slot slot, struct bustle *bustle)
{
    struct reading before = thread->at;
    thread->has_ended = !read_clocks(thread);
    if (thread->has_ended)
        return;
    int64_t ran_ns = before.time_ns ? thread->at.cpu_ns - before.cpu_ns : 0;
    int64_t passed_ns = before.time_ns ? thread->at.time_ns - before.time_ns : 0;
    bool is_unmoved = before.time_ns && !ran_ns;
    bool has_stopped = 100 * ran_ns < RAN_THROUGH_PERCENT * passed_ns;
    bustle->has_changed |= thread->at.kernel_ns > before.kernel_ns ||
                           (has_stopped && thread->at.time_ns - thread->blocked_ns < RECENT_NS &&
                            POLLING_ONE_IN * ran_ns >= thread->at.time_ns - thread->ran_ns);
    thread->ran_ns = ran_ns ? thread->at.time_ns : thread->ran_ns;
    thread->is_known_blocked &= is_unmoved;
    thread->doing = thread->is_known_blocked ? look_again(thread) : look_anew(thread, is_unmoved);
    thread->blocked_ns = thread->is_known_blocked || !facts_of(thread)->has_timer
                             ? thread->at.time_ns
                             : thread->blocked_ns;
    bool is_running = thread->doing.activity == THREAD_RUNNING;
    bustle->running_count += is_running;
    bustle->has_kernel_time |=
        !has_rested(thread) && timeline_is_often_in_kernel(&thread->timeline);
    if (is_running && thread->doing.stack_id != ABSENT && has_stopped &&
        facts_of(thread)->has_timer)
        note_core_waits(thread);
    int64_t most_ns = is_running ? passed_ns : passed_ns - ran_ns;
    int64_t late_ns = slot.late_ns < most_ns ? slot.late_ns : most_ns;
    struct look look = {thread->at, slot.length_ns + (late_ns > 0 ? late_ns : 0), thread->doing,
                        is_unmoved &&
                            (thread->is_known_blocked || tick_clock.is_safe || has_rested(thread)),
                        thread->deadline_ns};
    if (!thread->has_ended)
        timeline_add_look(&thread->timeline, &look, facts_of(thread)->has_timer);
}

/* It is no sample of waits, so it leaves a thread that is not on a core as it was. */
static void look_into_kernel(struct watched *thread)
{
    struct reading before = thread->at;
    if (!read_clocks(thread) || thread->at.kernel_ns <= before.kernel_ns ||
        clock_of(thread, CLOCK_EXACT) == thread->at.cpu_ns) {
        thread->at = before;
        return;
    }
    thread->is_known_blocked = false;
    thread->doing = python_state_of(thread)
                        ? describe(thread, &(struct wait){.activity = THREAD_RUNNING})
                        : describe_in_kernel(thread);
    timeline_add_look(&thread->timeline, &(struct look){.at = thread->at, .doing = thread->doing},
                      true);
}

void watch_look_into_kernel(void)
{
    python_threads_expire();
    for (struct watched *thread = first_thread; thread; thread = thread->next) {
        if (thread->at.time_ns && !thread->has_ended &&
            timeline_is_often_in_kernel(&thread->timeline))
            look_into_kernel(thread);
    }
}

void watch_prepare(void)
{
    static struct listing listing;
    tasks = isolate_descriptors() && listing_open(&listing, "/proc/self/task") ? &listing : NULL;
}

void watch_begin(int64_t first_ns)
{
    since_ns = first_ns;
    listed_ns = 0;
}

void watch_take_ticks(void)
{
    sampled_stacks_expire();
    ticks_collect(add_tick);
}

/* A thread that has ended stays until the next time, since its last tick may be on its way. */
struct bustle watch_look(struct slot slot)
{
    struct bustle bustle = {0};
    if (tasks)
        list_threads(now_ns());
    python_threads_expire();
    for (struct watched **link = &first_thread; *link;) {
        struct watched *thread = *link;
        if (thread->has_ended) {
            remove_thread(link);
            continue;
        }
        if (tasks)
            look_at(thread, slot, &bustle);
        else
            thread->has_ended = clock_of(thread, CLOCK_EXACT) == ABSENT;
        link = &thread->next;
    }
    return bustle;
}

void watch_end(void)
{
    while (first_thread)
        remove_thread(&first_thread);
}
