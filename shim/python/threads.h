/* The interpreter's threads and its GIL, seen from outside. For one thread, and only while
 * interpreter.is_readable. */
#ifndef GPUPROF_PYTHON_THREADS_H
#define GPUPROF_PYTHON_THREADS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The interpreter's list may have changed. It is read again when it is next needed. */
void python_threads_expire(void);

/* The PyThreadState of a thread, or 0. `handle` is 0 if it is not known, and `last_state` is the
 * last answer for this thread. */
uintptr_t python_thread_state(pid_t thread_id, pthread_t handle, uintptr_t last_state);

/* Whether a futex at this address is part of the GIL. If so, *holder is the PyThreadState that has
 * it, or 0. */
bool python_is_gil(uintptr_t address, uintptr_t *holder);

bool python_state_is_of(uintptr_t state, pid_t thread_id, pthread_t handle);

#endif
