#include "shim/base/worker.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "shim/base/clock.h"

enum { MAX_WORKERS = 6 };

static _Atomic pid_t thread_ids[MAX_WORKERS];

static struct timespec time_after(int64_t wait_ns)
{
    int64_t ns = now_ns() + wait_ns;
    return (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
}

void *worker_main(void *state)
{
    struct worker *worker = state;
    thread_ids[worker->number] = gettid();
    worker->run();
    thread_ids[worker->number] = 0;
    sem_post(&worker->done);
    return NULL;
}

int worker_start(struct worker *worker, const char *name, void (*run)(void))
{
    static atomic_int count;
    if (!worker->run) {
        worker->number = count++ % MAX_WORKERS;
        sem_init(&worker->done, 0, 0);
        sem_init(&worker->wake, 0, 0);
        sem_init(&worker->turn_done, 0, 0);
    }
    worker->run = run;
    worker->is_stopping = false;
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, worker_main, worker);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error)
        return error;
    pthread_setname_np(thread, name);
    clockid_t clock;
    pthread_getcpuclockid(thread, &clock); /* cannot fail: the thread runs until it is stopped */
    worker->clock = clock;
    pthread_detach(thread); /* joining takes locks */
    return 0;
}

int64_t worker_cpu_ns(struct worker *worker)
{
    struct timespec used;
    if (worker->clock && clock_gettime(worker->clock, &used) == 0)
        worker->cpu_ns = used.tv_sec * NS_PER_SECOND + used.tv_nsec;
    return worker->cpu_ns;
}

bool worker_wait(struct worker *worker, int period_ms)
{
    return worker_wait_ns(worker, (int64_t)period_ms * NS_PER_MS);
}

bool worker_wait_ns(struct worker *worker, int64_t period_ns)
{
    if (worker->owes_turn)
        sem_post(&worker->turn_done);
    struct timespec next_turn = time_after(period_ns);
    sem_clockwait(&worker->wake, CLOCK_MONOTONIC, &next_turn);
    worker->owes_turn = atomic_exchange(&worker->is_turn_wanted, false);
    return !worker->is_stopping;
}

void worker_wake(struct worker *worker)
{
    if (worker->clock)
        sem_post(&worker->wake);
}

bool semaphore_await(sem_t *semaphore, int deadline_ms)
{
    struct timespec deadline = time_after((int64_t)deadline_ms * NS_PER_MS);
    int result;
    do
        result = sem_clockwait(semaphore, CLOCK_MONOTONIC, &deadline);
    while (result != 0 && errno == EINTR);
    return result == 0;
}

static bool wake_and_await(struct worker *worker, sem_t *answer, int deadline_ms)
{
    worker_wake(worker);
    return semaphore_await(answer, deadline_ms);
}

bool worker_await_turn(struct worker *worker, int deadline_ms)
{
    while (sem_trywait(&worker->turn_done) == 0) /* answers that came too late */
        continue;
    worker->is_turn_wanted = true;
    return wake_and_await(worker, &worker->turn_done, deadline_ms);
}

bool is_worker_thread(pid_t thread_id)
{
    for (int i = 0; i < MAX_WORKERS; i++) {
        if (thread_ids[i] == thread_id)
            return true;
    }
    return false;
}

bool worker_stop(struct worker *worker, int deadline_ms)
{
    worker->is_stopping = true;
    /* The second test only shows ThreadSanitizer the order, since it may not know sem_clockwait. */
    return wake_and_await(worker, &worker->done, deadline_ms) && !thread_ids[worker->number];
}
