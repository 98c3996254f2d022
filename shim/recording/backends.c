#include "shim/recording/backends.h"

#include <unistd.h>

#include "shim/base/clock.h"
#include "shim/base/worker.h"
#include "shim/queues/threads.h"
#include "shim/queues/writer.h"

enum { MAX_BACKENDS = 2 }; /* CUDA and OpenCL */

static const struct backend *backends[MAX_BACKENDS];
static _Atomic int backend_count, count_to_settle;
static struct worker poller;
static _Atomic int64_t settling_since_ns, settling_thread_id;
static atomic_bool ends_suddenly;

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
    while (worker_wait(&poller, WRITE_PERIOD_MS)) {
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
