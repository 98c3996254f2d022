#include "analyzer/base/task.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/queue.h>

struct task {
    STAILQ_ENTRY(task) link;
    struct task_group *group;
    task_function *function;
    void *context;
};

static STAILQ_HEAD(, task) queue = STAILQ_HEAD_INITIALIZER(queue);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static size_t workers, numbered_workers;
static _Thread_local size_t worker;

/* The caller holds the lock. */
static void work_until_done(const struct task_group *group)
{
    while (group->unfinished) {
        struct task *task = STAILQ_FIRST(&queue);
        if (!task) {
            pthread_cond_wait(&changed, &lock);
            continue;
        }
        STAILQ_REMOVE_HEAD(&queue, link);
        pthread_mutex_unlock(&lock);
        task->function(task->context);
        pthread_mutex_lock(&lock);
        if (!--task->group->unfinished)
            pthread_cond_broadcast(&changed);
        free(task);
    }
}

static void *work_forever(void *unused)
{
    pthread_mutex_lock(&lock);
    worker = ++numbered_workers;
    work_until_done(&(struct task_group){1});
    return unused;
}

size_t worker_count(void)
{
    if (workers)
        return workers;
    cpu_set_t cores;
    int wanted = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    /* Signals are for the main thread to wait for, but for those of a worker's own faults. */
    sigset_t blocked, previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    /* Containers and batch systems limit the number of threads, so there may be fewer. */
    pthread_t thread;
    for (workers = 1; workers < MOST_WORKERS && workers < (size_t)wanted &&
                      pthread_create(&thread, NULL, work_forever, NULL) == 0;
         workers++)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return workers;
}

size_t this_worker(void)
{
    return worker;
}

static void enqueue(struct task wanted, bool goes_first)
{
    worker_count();
    struct task *task = allocate(1, sizeof *task);
    *task = wanted;
    pthread_mutex_lock(&lock);
    task->group->unfinished++;
    if (goes_first)
        STAILQ_INSERT_HEAD(&queue, task, link);
    else
        STAILQ_INSERT_TAIL(&queue, task, link);
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&changed);
}

void task_start(struct task_group *group, task_function *function, void *context)
{
    enqueue((struct task){.group = group, function, context}, true);
}

void task_start_later(struct task_group *group, task_function *function, void *context)
{
    enqueue((struct task){.group = group, function, context}, false);
}

void tasks_await(struct task_group *group)
{
    pthread_mutex_lock(&lock);
    work_until_done(group);
    pthread_mutex_unlock(&lock);
}
