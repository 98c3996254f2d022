/* Whether rows are wanted. Only shim/recording/ sets these; any thread may read them. */
#ifndef GPUPROF_STATE_H
#define GPUPROF_STATE_H

#include <stdatomic.h>
#include <stdbool.h>

/* False before the start, after the end, and in a forked child. */
extern atomic_bool is_recording;

/* While this is set a backend records no new calls, but still the work of earlier ones. */
extern atomic_bool is_paused;

/* True from just before the backends settle. */
extern atomic_bool is_exiting;

#endif
