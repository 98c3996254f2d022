#include "shim/host/core_waits.h"

#include "proto/rows.h"
#include "shim/base/clock.h"
#include "shim/base/map.h"
#include "shim/base/worker.h"
#include "shim/host/children.h"
#include "shim/host/task_files.h"
#include "shim/queues/state.h"

/* With many threads a reading takes longer, and the next waits until it was this part of a core. */
enum { COST_ONE_IN = 100 };
enum { CATCH_UP_DEADLINE_MS = 1000 };

static struct worker worker;
static _Atomic int64_t total_ns = ABSENT;
static struct map waited_ns; /* by thread id, at the last reading */

/* What a thread has added stays in the total after it has ended. */
static void add_thread(struct map *latest, pid_t thread_id, int64_t thread_ns, int64_t *sum_ns)
{
    int64_t *entry = map_insert(latest, (uint64_t)thread_id);
    if (!entry)
        return;
    const int64_t *before_ns = map_find(&waited_ns, (uint64_t)thread_id);
    *entry = thread_ns;
    *sum_ns = (*sum_ns == ABSENT ? 0 : *sum_ns) + thread_ns -
              (before_ns && *before_ns <= thread_ns ? *before_ns : 0);
}

static void take_reading(void)
{
    struct listing threads;
    if (!listing_open(&threads, "/proc/self/task"))
        return;
    struct map latest = {0};
    int64_t sum_ns = total_ns;
    for (pid_t thread_id; (thread_id = next_task(&threads));) {
        int64_t thread_ns = task_queued_ns(&threads, thread_id);
        if (thread_ns != ABSENT)
            add_thread(&latest, thread_id, thread_ns, &sum_ns);
    }
    listing_close(&threads);
    map_destroy(&waited_ns);
    waited_ns = latest;
    total_ns = sum_ns;
}

static void run_reader(void)
{
    bool is_isolated = isolate_descriptors();
    int64_t period_ms;
    do {
        int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        take_reading();
        if (is_isolated)
            children_read();
        period_ms = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) * COST_ONE_IN / NS_PER_MS;
        period_ms = period_ms > SAMPLE_PERIOD_MS ? period_ms : SAMPLE_PERIOD_MS;
    } while (worker_wait(&worker, unless_between_captures_ms((int)period_ms)));
}

void core_waits_prepare(void)
{
    take_reading();
}

int core_waits_start(void)
{
    return total_ns == ABSENT ? 0 : worker_start(&worker, "gpuprof-cores", run_reader);
}

void core_waits_catch_up(void)
{
    if (worker.clock)
        worker_await_turn(&worker, CATCH_UP_DEADLINE_MS);
}

void core_waits_stop(void)
{
    worker.is_stopping = true;
    worker_wake(&worker);
}

int64_t core_waits_ns(void)
{
    return total_ns;
}

int64_t core_waits_own_cpu_ns(void)
{
    return worker_cpu_ns(&worker);
}
