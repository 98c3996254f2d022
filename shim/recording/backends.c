#include "shim/recording/backends.h"

#include <unistd.h>

#include "shim/base/clock.h"
#include "shim/base/worker.h"
#include "shim/queues/state.h"
#include "shim/queues/threads.h"
#include "shim/queues/writer.h"

enum {
    MAX_BACKENDS = 2, /* CUDA and OpenCL */
    DRAIN_MS = 5000,  /* a kernel may run for ever */
    DRAIN_PERIOD_US = 5000,
    ERRAND_DEADLINE_MS = 2000,
};

static const struct backend *backends[MAX_BACKENDS];
static _Atomic int backend_count, count_to_settle;
static struct worker poller;
static _Atomic int64_t settling_since_ns, settling_thread_id;
static atomic_bool ends_suddenly;
static void (*_Atomic errand)(void); /* for the poller's next turn */
static const atomic_bool *_Atomic must_stop_draining;

bool backends_add(const struct backend *backend)
{
    if (backend_count == MAX_BACKENDS)
        return false;
    backends[backend_count] = backend;
    backend_count++;
    return true;
}

const struct backend *backends_with_versions(void)
{
    for (int i = 0; i < backend_count; i++) {
        if (backends[i]->tracer_version)
            return backends[i];
    }
    return NULL;
}

void backends_trace_devices(bool is_on)
{
    for (int i = 0; i < backend_count; i++) {
        if (backends[i]->trace_device)
            backends[i]->trace_device(is_on);
    }
}

void backends_follow_pause(void)
{
    for (int i = 0; i < backend_count; i++) {
        if (backends[i]->follow_pause)
            backends[i]->follow_pause();
    }
}

/* Returns how many backends have settled. */
static int settle(int wanted)
{
    static int settled;
    if (settled >= wanted)
        return settled;
    while (settled < wanted)
        backends[settled++]->settle();
    int64_t start_ns = settling_since_ns;
    if (start_ns)
        record_phase(&(struct phase_row){PHASE_RECORDER, start_ns, now_ns() - start_ns,
                                         settling_thread_id, ABSENT, ABSENT});
    return settled;
}

static void run_poller(void)
{
    while (worker_wait(&poller, unless_between_captures_ms(WRITE_PERIOD_MS))) {
        void (*run_errand)(void) = atomic_exchange(&errand, NULL);
        if (run_errand)
            run_errand();
        if (is_between_captures)
            continue;
        for (int i = settle(count_to_settle); i < backend_count; i++)
            backends[i]->poll();
        writer_wake();
    }
    if (!ends_suddenly)
        settle(backend_count);
    for (int i = 0; i < backend_count; i++)
        (ends_suddenly ? backends[i]->poll : backends[i]->finish)();
}

int backends_start_polling(void)
{
    return worker_start(&poller, "gpuprof-poll", run_poller);
}

int64_t backends_polling_cpu_ns(void)
{
    return worker_cpu_ns(&poller);
}

static void begin_capture(void)
{
    for (int i = 0; i < backend_count; i++) {
        if (backends[i]->begin_capture)
            backends[i]->begin_capture();
    }
}

static void end_capture(void)
{
    int64_t deadline_ns = now_ns() + (int64_t)DRAIN_MS * NS_PER_MS;
    for (int i = 0; i < backend_count; i++) {
        while (!backends[i]->drain() && !*must_stop_draining && now_ns() < deadline_ns)
            usleep(DRAIN_PERIOD_US);
        if (backends[i]->end_capture)
            backends[i]->end_capture();
    }
}

void backends_begin_capture(void)
{
    errand = begin_capture;
    worker_await_turn(&poller, ERRAND_DEADLINE_MS);
}

bool backends_end_capture(const atomic_bool *must_hurry)
{
    must_stop_draining = must_hurry;
    errand = end_capture;
    return worker_await_turn(&poller, DRAIN_MS + ERRAND_DEADLINE_MS);
}

bool backends_have_settled(void)
{
    return count_to_settle == backend_count;
}

bool backends_settle(int64_t exit_start_ns, int deadline_ms)
{
    settling_since_ns = exit_start_ns;
    settling_thread_id = gettid();
    count_to_settle = backend_count;
    return worker_await_turn(&poller, deadline_ms);
}

bool backends_stop_polling(bool is_sudden, int deadline_ms)
{
    ends_suddenly = is_sudden;
    return worker_stop(&poller, deadline_ms);
}
