/* A recording's life, from the program's first use of a GPU to its exit. It knows nothing of any
 * one GPU API: a backend records rows (threads.h) and devices (writer.h), and is polled. CUDA and
 * OpenCL may share a trace, and either may come first. */
#ifndef GPUPROF_RECORDER_H
#define GPUPROF_RECORDER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* CUPTI counts its ids up from 0 or 1. OpenCL's count up from here, so that the two never meet. */
#define OPENCL_FIRST_CORRELATION_ID (INT64_C(1) << 31) /* and they stay below 2^32 - 1 */
#define OPENCL_FIRST_STREAM_ID (INT64_C(1) << 32)
#define OPENCL_FIRST_DEVICE_ID 1000

/* Its functions run on a thread of their own, so one that hangs does not hold up the writer. */
struct backend {
    int64_t driver_version, tracer_version; /* CUDA's and CUPTI's; 0 for any other API */
    const void *tracer_function; /* any function of the library that calls us back, or NULL */
    void (*poll)(void);          /* five times a second: records the device work that is ready */
    /* At exit, just before its driver's own exit handlers: records all that it can. There are no
     * polls after that. Earlier handlers and destructors of the program's have yet to run. */
    void (*settle)(void);
    void (*finish)(void); /* after them: records the rest, though the driver may be gone */
    /* May be NULL. Called after is_paused has changed, on any thread, but never on two at once. */
    void (*follow_pause)(void);
    bool opens_later; /* it calls recorder_open itself */
};

/* False before the start, after the end, and in a forked child. */
extern atomic_bool is_recording;

/* While this is set a backend records no new calls, but still the work of earlier ones. */
extern atomic_bool is_paused;

/* True from just before the backends settle. */
extern atomic_bool is_exiting;

/* For a backend that has recorded a call while is_exiting: the run lasts until now. */
void recorder_note_late_call(void);

/* Any thread may call, once for each backend, which must live on. The first call reads the settings
 * and opens the trace. False if nothing will be recorded; the cause is given once, in one line. */
bool recorder_start(const struct backend *backend);

/* Creates the trace and starts the threads, unless that is done. Launchers such as torchrun start
 * the driver only to count GPUs, and must leave no trace among those of their job. */
void recorder_open(void);

/* For _exit: writes the rows that are ready, and leaves the trace without its end unless exit had
 * begun. Safe in a signal handler and after vfork. Returns within half a second, whatever hangs. */
void recorder_save(int status);

#endif
