/* Functions that run beside their caller, on a thread for each usable core. The thread that awaits
 * tasks is one of those, and runs any task meanwhile, so a task may not itself start or await one.
 */
#ifndef GPUANALYZE_TASK_H
#define GPUANALYZE_TASK_H

#include "analyzer/base/memory.h"

enum { MOST_WORKERS = 8 };

/* Starts zeroed, and must not move while it has tasks. */
struct task_group {
    size_t unfinished;
};

typedef void task_function(void *context);

/* The task goes before all that are queued, or with task_start_later, after them. */
void task_start(struct task_group *group, task_function *function, void *context);
void task_start_later(struct task_group *group, task_function *function, void *context);

void tasks_await(struct task_group *group);

/* How many threads run tasks, and which of them this is. The main thread is 0. */
size_t worker_count(void);
size_t this_worker(void);

#endif
