#include "analyzer/base/task.h"

#include <sched.h>

void task_start(task_list *tasks, void *(*function)(void *context), void *context)
{
    pthread_t thread;
    /* Containers and batch systems limit the number of threads. */
    if (pthread_create(&thread, NULL, function, context) == 0)
        APPEND(*tasks) = thread;
    else
        function(context);
}

void tasks_await(task_list *tasks)
{
    FOR_EACH (thread, *tasks)
        pthread_join(*thread, NULL);
    free(tasks->items);
    *tasks = (task_list){0};
}

size_t usable_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}
