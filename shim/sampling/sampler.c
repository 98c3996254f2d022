#include "shim/sampling/sampler.h"

#include <limits.h>
#include <sched.h>
#include <sys/prctl.h>

#include "shim/base/clock.h"
#include "shim/base/kernel.h"
#include "shim/base/worker.h"
#include "shim/process/cores.h"
#include "shim/process/process.h"
#include "shim/process/settings.h"
#include "shim/sampling/tick_clock.h"
#include "shim/sampling/ticks.h"
#include "shim/sampling/timeline.h"
#include "shim/sampling/timers.h"
#include "shim/sampling/watch.h"

enum {
    /* The looks keep to this part of a core, or to the second while the program leaves one free. */
    COST_ONE_IN = 200,
    SPARE_COST_ONE_IN = 33,
    COST_MEMORY = 64, /* in rounds; many, since gVisor's CPU clocks move in steps of 10 ms */
    SHORTEST_SLOT_NS = 3 * NS_PER_MS / 2,
    CALM_SLOT_NS = SAMPLE_PERIOD_MS * NS_PER_MS,
    LONGEST_SLOT_NS = WRITE_PERIOD_MS * NS_PER_MS,
    CALMING_ROUNDS = 50, /* in which slots grow by a factor of e */
    SHORTEST_SLICE_NS = 100000,
    SWITCH_DEADLINE_MS = 1000,
};

static struct worker worker;
static _Atomic int64_t on_since_ns; /* 0 while it is off */

/* Time is cut into slots, and each has one round of looks, at a random instant. A slot's length is
 * fixed before it begins. So every instant is looked at with a known chance, whatever the program's
 * rhythm and however the rate changes, and a look stands for its slot. */
static struct {
    bool keeps_beat; /* there are looks at each of the scheduler's ticks as well */
    int64_t round_ns, end_ns, length_ns, wanted_ns, usual_cost_ns, cores;
    int64_t spent_ns;   /* of the thread's CPU time, what is not the next round's cost */
    double spare_share; /* of recent rounds, in which a core was free */
} slots;

static void begin_slots(void)
{
    slots.length_ns = slots.wanted_ns = SHORTEST_SLOT_NS;
    slots.round_ns = slots.end_ns = now_ns();
    slots.spare_share = 1;
    slots.spent_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* Slots are short while threads start and stop, if that is cheap enough. */
static int64_t next_length_ns(struct bustle bustle, int64_t cost_ns)
{
    slots.wanted_ns += slots.wanted_ns < CALM_SLOT_NS ? slots.wanted_ns / CALMING_ROUNDS : 0;
    slots.wanted_ns = bustle.has_changed ? SHORTEST_SLOT_NS : slots.wanted_ns;
    slots.usual_cost_ns += (cost_ns - slots.usual_cost_ns) / COST_MEMORY;
    slots.spare_share += ((bustle.running_count < slots.cores) - slots.spare_share) / COST_MEMORY;
    double share = slots.spare_share / SPARE_COST_ONE_IN + (1 - slots.spare_share) / COST_ONE_IN;
    int64_t length_ns = (int64_t)((double)slots.usual_cost_ns / share);
    return length_ns < slots.wanted_ns   ? slots.wanted_ns
           : length_ns > LONGEST_SLOT_NS ? LONGEST_SLOT_NS
                                         : length_ns;
}

static void take_round(void)
{
    int64_t late_ns = now_ns() - slots.end_ns;
    late_ns = late_ns > 0 ? late_ns : 0;
    struct bustle bustle = watch_look((struct slot){slots.length_ns, late_ns});
    int64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - slots.spent_ns; /* of waking, too */
    slots.spent_ns += cost_ns;
    slots.length_ns = next_length_ns(bustle, cost_ns);
    slots.end_ns += late_ns + slots.length_ns;
    slots.round_ns =
        slots.end_ns - (int64_t)(map_mix(0, (uint64_t)now_ns()) % (uint64_t)slots.length_ns);
    /* Looks at the beat must leave room in the budget for the others. */
    slots.keeps_beat = bustle.has_kernel_time && slots.length_ns < 2 * tick_clock.period_ns;
}

/* Returns the time until there is more to do. */
static int64_t take_turn(void)
{
    int64_t before_ticks_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    watch_take_ticks();
    slots.spent_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ticks_ns;
    if (now_ns() >= slots.round_ns)
        take_round();
    else if (slots.keeps_beat)
        watch_look_into_kernel();
    int64_t time_ns = now_ns();
    int64_t beat_ns = slots.keeps_beat ? next_beat_ns(time_ns) : INT64_MAX;
    return (beat_ns < slots.round_ns ? beat_ns : slots.round_ns) - time_ns;
}

/* A look that has to wait for a core would come just when a thread gives one up. From Linux 6.12
 * on, a thread that asks for a short slice gets one as it wakes. It gets no more time for that.
 * A sandbox may kill a program that asks, as systemd's filter for resources does. */
static void ask_to_wake_on_time(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } schedule = {0};
    kernel_call(SYS_prctl, PR_SET_TIMERSLACK, 1, 0, 0, 0);
    if (kernel_call(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0) != 0)
        return;
    kernel_call(SYS_sched_getattr, 0, (long)&schedule, sizeof schedule, 0, 0);
    schedule.slice_ns = SHORTEST_SLICE_NS;
    if (schedule.size && schedule.policy == SCHED_OTHER)
        kernel_call(SYS_sched_setattr, 0, (long)&schedule, 0, 0, 0);
}

static void run_sampler(void)
{
    watch_prepare();
    ask_to_wake_on_time();
    ticks_begin_collecting();
    timers_restart();
    int64_t watched_since_ns = 0, period_ns = 0;
    for (bool is_running = true; is_running;) {
        is_running = worker_wait_ns(&worker, period_ns);
        int64_t since_ns = on_since_ns;
        if (!watched_since_ns && since_ns) {
            watch_begin(watched_since_ns = since_ns);
            begin_slots();
        }
        period_ns = watched_since_ns ? take_turn() : (int64_t)INT_MAX * NS_PER_MS;
        if (since_ns != watched_since_ns || !is_running) {
            watch_end();
            watched_since_ns = period_ns = 0;
        }
    }
    timers_stop_for_good();
}

void sampler_prepare(bool is_on)
{
    timers_hand_over();
    if (!settings.is_sampling)
        timers_stop_for_good();
    on_since_ns = is_on && settings.is_sampling ? process.start_ns : 0;
    timers_switch(on_since_ns);
}

int sampler_start(void)
{
    slots.cores = usable_cores();
    return settings.is_sampling ? worker_start(&worker, "gpuprof-sample", run_sampler) : 0;
}

void sampler_switch(bool is_on)
{
    if (!settings.is_sampling)
        return;
    on_since_ns = is_on ? now_ns() : 0;
    timers_switch(is_on);
    if (is_on)
        worker_wake(&worker);
    else if (worker.clock && !worker.is_stopping)
        worker_await_turn(&worker, SWITCH_DEADLINE_MS);
}

void sampler_stop(int deadline_ms)
{
    if (worker.clock)
        worker_stop(&worker, deadline_ms);
}

int64_t sampler_cpu_ns(void)
{
    return worker_cpu_ns(&worker);
}
