/* What a thread is blocked in, as Linux shows it to another. The thread notices nothing. For the
 * sampler's thread; `tasks` is the open /proc/self/task. */
#ifndef GPUPROF_WAITS_H
#define GPUPROF_WAITS_H

#include "proto/rows.h"
#include "shim/host/task_files.h"

struct wait {
    enum thread_activity activity; /* THREAD_RUNNING also for one that waits for a core */
    uintptr_t pc, sp;              /* 0 if they are not known */
    uintptr_t futex;               /* 0 unless it waits for one */
    int64_t deadline_ns;           /* of that wait, or 0 */
    pid_t suspect; /* the lock's holder or the joined thread, if there is a thread with that id */
};

/* False if the thread has ended. */
bool wait_read(struct listing *tasks, pid_t thread_id, struct wait *wait);

#endif
