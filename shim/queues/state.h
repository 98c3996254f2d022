/* Whether rows are wanted. Only shim/recording/ sets these; any thread may read them. */
#ifndef GPUPROF_STATE_H
#define GPUPROF_STATE_H

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>

/* False before the start, after the end, and in a forked child. */
extern atomic_bool is_recording;

/* While this is set a backend records no new calls, but still the work of earlier ones. */
extern atomic_bool is_paused;

/* True from just before the backends settle. */
extern atomic_bool is_exiting;

/* The process is armed, and has no trace. It is paused too, and rows are dropped. */
extern atomic_bool is_between_captures;

/* For the recorder's threads, which between captures sleep until they are woken. */
static inline int unless_between_captures_ms(int period_ms)
{
    return is_between_captures ? INT_MAX : period_ms;
}

#endif
