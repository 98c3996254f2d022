/* A recording's life, from the program's first use of a GPU to its exit. It knows nothing of any
 * one GPU API. */
#ifndef GPUPROF_RECORDER_H
#define GPUPROF_RECORDER_H

#include "shim/queues/state.h"
#include "shim/recording/backends.h"

/* For a backend that has recorded a call while is_exiting: the run lasts until now. */
void recorder_note_late_call(void);

/* Any thread may call, once for each backend, which must live on. The first call reads the settings
 * and opens the trace. False if nothing will be recorded; the cause is given once, in one line. */
bool recorder_start(const struct backend *backend);

/* Creates the trace, or arms the process for captures, and starts the threads, unless that is done.
 * Launchers such as torchrun start the driver only to count GPUs, and must leave no trace among
 * those of their job. */
void recorder_open(void);

/* For _exit: writes the rows that are ready, and leaves the trace without its end unless exit had
 * begun. Safe in a signal handler and after vfork. Returns within half a second, whatever hangs. */
void recorder_save(int status);

#endif
