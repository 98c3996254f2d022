#include "shim/sampling/sampler.h"

#include <limits.h>

#include "shim/base/clock.h"
#include "shim/base/worker.h"
#include "shim/process/process.h"
#include "shim/process/settings.h"
#include "shim/sampling/tick_clock.h"
#include "shim/sampling/ticks.h"
#include "shim/sampling/timers.h"
#include "shim/sampling/watch.h"

enum {
    COST_ONE_IN = 100, /* the looks keep to this part of a core */
    COST_MEMORY = 64,  /* in rounds; many, since gVisor's CPU clocks move in steps of 10 ms */
    CALM_PERIOD_NS = SAMPLE_PERIOD_MS * NS_PER_MS,
    MAX_PERIOD_NS = WRITE_PERIOD_MS * NS_PER_MS,
    SWITCH_DEADLINE_MS = 1000,
};

static struct worker worker;
static _Atomic int64_t on_since_ns; /* 0 while it is off */

/* While threads start and stop, looks are as frequent as ticks if that is cheap enough. The period
 * varies at random, so that it cannot keep step with a loop. */
static int64_t next_period_ns(bool has_changed, int64_t cost_ns)
{
    static int64_t wanted_ns, usual_cost_ns;
    wanted_ns = has_changed ? tick_clock.interval_ns : wanted_ns + tick_clock.interval_ns / 2;
    wanted_ns = wanted_ns < CALM_PERIOD_NS ? wanted_ns : CALM_PERIOD_NS;
    usual_cost_ns += (cost_ns - usual_cost_ns) / COST_MEMORY;
    int64_t period_ns = usual_cost_ns * COST_ONE_IN;
    period_ns = period_ns < wanted_ns       ? wanted_ns
                : period_ns > MAX_PERIOD_NS ? MAX_PERIOD_NS
                                            : period_ns;
    return period_ns / 2 + (int64_t)(map_mix(0, (uint64_t)now_ns()) % (uint64_t)period_ns);
}

/* Returns the time until the next. */
static int64_t take_round(void)
{
    watch_take_ticks();
    int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    bool has_changed = watch_look();
    return next_period_ns(has_changed, clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

static void run_sampler(void)
{
    watch_prepare();
    ticks_begin_collecting();
    timers_restart();
    int64_t watched_since_ns = 0, period_ns = 0;
    for (bool is_running = true; is_running;) {
        is_running = worker_wait_ns(&worker, period_ns);
        int64_t since_ns = on_since_ns;
        if (!watched_since_ns && since_ns)
            watch_begin(watched_since_ns = since_ns);
        period_ns = watched_since_ns ? take_round() : (int64_t)INT_MAX * NS_PER_MS;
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
