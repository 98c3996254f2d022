/* A function that runs beside its caller, on a thread of its own. */
#ifndef GPUANALYZE_TASK_H
#define GPUANALYZE_TASK_H

#include <pthread.h>

#include "analyzer/base/memory.h"

/* Starts zeroed. */
typedef ARRAY(pthread_t) task_list;

void task_start(task_list *tasks, void *(*function)(void *context), void *context);

/* Leaves the list as it started. */
void tasks_await(task_list *tasks);

size_t usable_cores(void);

#endif
