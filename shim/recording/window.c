#include "shim/recording/window.h"

#include <pthread.h>

#include "shim/base/clock.h"
#include "shim/base/worker.h"
#include "shim/host/ranges.h"
#include "shim/host/samples.h"
#include "shim/process/message.h"
#include "shim/process/process.h"
#include "shim/process/settings.h"
#include "shim/queues/state.h"
#include "shim/queues/threads.h"
#include "shim/recording/backends.h"
#include "shim/sampling/sampler.h"

/* CUPTI sets up every context when tracing starts. */
enum { SWITCH_DEADLINE_MS = 20000 };

/* Held while the backends switch, so only a thread that wants to switch may take it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct worker timer;
static bool has_finished;
static atomic_bool is_requested;
static _Atomic int64_t paused_since_ns;
static _Atomic int64_t first_on_ns = ABSENT, finish_ns;

static bool is_due(int64_t time_ns)
{
    bool has_run_out = settings.duration_ns && first_on_ns != ABSENT &&
                       time_ns - first_on_ns >= settings.duration_ns;
    return (is_requested || settings.window == WINDOW_ALL) && !has_run_out &&
           time_ns - process.start_ns >= settings.delay_ns;
}

static void record_pause(int64_t end_ns)
{
    if (end_ns > paused_since_ns)
        record_phase(&(struct phase_row){PHASE_PAUSED, paused_since_ns, end_ns - paused_since_ns,
                                         ABSENT, ABSENT, ABSENT});
}

/* A pause covers neither switch of the calls, so that no recorded call begins inside it. */
static void resume(void)
{
    backends_trace_devices(true);
    samples_take(true);
    int64_t resumed_ns = now_ns();
    is_paused = false;
    backends_follow_pause();
    record_pause(resumed_ns);
    ranges_resume(resumed_ns);
    sampler_switch(true);
    if (first_on_ns == ABSENT)
        first_on_ns = now_ns();
}

static void suspend(void)
{
    sampler_switch(false);
    is_paused = true;
    backends_follow_pause();
    paused_since_ns = now_ns();
    samples_take(true);
    ranges_stop(paused_since_ns);
    backends_trace_devices(false);
}

static void switch_if_due(void)
{
    if (!has_finished && is_due(now_ns()) == is_paused)
        (is_paused ? resume : suspend)();
}

void window_start(void)
{
    int64_t time_ns = now_ns();
    is_paused = !is_due(time_ns);
    paused_since_ns = process.start_ns;
    if (!is_paused)
        first_on_ns = time_ns;
    ranges_start(!is_paused);
}

void window_repeat(void)
{
    pthread_mutex_lock(&lock);
    backends_trace_devices(!is_paused);
    backends_follow_pause();
    pthread_mutex_unlock(&lock);
}

/* A pause has samples only at its ends. If the program is killed in one, which then is never
 * written, the trace ends where recording did. */
static void check_time(void)
{
    pthread_mutex_lock(&lock);
    if (!is_paused)
        samples_take(false);
    switch_if_due();
    pthread_mutex_unlock(&lock);
}

void window_request(bool is_wanted)
{
    if (settings.window != WINDOW_PROFILER) {
        static atomic_bool was_explained;
        if (is_wanted && settings.window == WINDOW_ALL && !atomic_exchange(&was_explained, true))
            say("to record only from cudaProfilerStart to Stop, set GPUPROF_WINDOW=profiler");
        return;
    }
    int64_t start_ns = now_ns();
    pthread_mutex_lock(&lock);
    bool was_paused = is_paused;
    is_requested = is_wanted;
    switch_if_due();
    bool has_switched = was_paused != is_paused;
    pthread_mutex_unlock(&lock);
    if (has_switched)
        record_span(PHASE_RECORDER, start_ns, now_ns());
}

static void finish(int64_t end_ns)
{
    pthread_mutex_lock(&lock);
    has_finished = true;
    samples_take(true);
    if (is_paused)
        record_pause(end_ns);
    else
        ranges_stop(end_ns);
    pthread_mutex_unlock(&lock);
}

static void run_timer(void)
{
    do
        check_time();
    while (worker_wait(&timer, unless_between_captures_ms(SAMPLE_PERIOD_MS)));
    finish(finish_ns);
}

int window_start_timer(void)
{
    return worker_start(&timer, "gpuprof-time", run_timer);
}

int64_t window_timer_cpu_ns(void)
{
    return worker_cpu_ns(&timer);
}

void window_open_capture(int64_t start_ns)
{
    paused_since_ns = start_ns;
    is_requested = true;
    worker_await_turn(&timer, SWITCH_DEADLINE_MS);
}

bool window_close_capture(void)
{
    is_requested = false;
    return worker_await_turn(&timer, SWITCH_DEADLINE_MS);
}

void window_end_capture(int64_t end_ns)
{
    record_pause(end_ns);
}

bool window_finish(int64_t end_ns, int deadline_ms)
{
    finish_ns = end_ns;
    return worker_stop(&timer, deadline_ms);
}

bool window_was_ever_on(void)
{
    return first_on_ns != ABSENT;
}
