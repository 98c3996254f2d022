/* A thread of the recorder's that wakes at intervals, or when asked, until it is stopped.
 * It takes none of the program's signals. */
#ifndef GPUPROF_WORKER_H
#define GPUPROF_WORKER_H

#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

enum {
    WRITE_PERIOD_MS = 200, /* well within the half second that a kill may cost */
    SAMPLE_PERIOD_MS = 20,
};

struct worker {
    void (*run)(void);
    int number;
    sem_t wake, done, turn_done;
    atomic_bool is_stopping, is_turn_wanted;
    bool owes_turn;          /* its own thread's */
    _Atomic clockid_t clock; /* 0 until it has started */
    _Atomic int64_t cpu_ns;  /* as last read */
};

/* Returns 0 or an errno value. One that has stopped may be started again. */
int worker_start(struct worker *worker, const char *name, void (*run)(void));

/* Where each one starts, for whoever must tell them from the program's threads. */
void *worker_main(void *state);

/* For the worker's own thread: sleeps until its next turn. False once it should finish. */
bool worker_wait(struct worker *worker, int period_ms);
bool worker_wait_ns(struct worker *worker, int64_t period_ns);

/* The CPU time that its thread has used. Any thread may call. */
int64_t worker_cpu_ns(struct worker *worker);

/* Takes no lock, and never blocks. Does nothing before the start. */
void worker_wake(struct worker *worker);

/* Wakes it, and returns when it has taken a whole turn. False if that was not by the deadline.
 * Takes no lock. */
bool worker_await_turn(struct worker *worker, int deadline_ms);

bool is_worker_thread(pid_t thread_id);

/* False if the thread has not finished by the deadline; it is then left behind. Takes no lock. */
bool worker_stop(struct worker *worker, int deadline_ms);

/* False if it was not posted by the deadline. Takes no lock. */
bool semaphore_await(sem_t *semaphore, int deadline_ms);

#endif
