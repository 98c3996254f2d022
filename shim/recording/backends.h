/* The GPU APIs that are being recorded, and the thread that polls them. A backend records rows
 * (threads.h) and devices (writer.h). CUDA and OpenCL may share a trace, and either may come first.
 */
#ifndef GPUPROF_BACKENDS_H
#define GPUPROF_BACKENDS_H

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
    /* At the end of a capture, again and again: polls, and is true once all work has come. */
    bool (*drain)(void);
    /* The rest may be NULL. These two put in a capture what it needs from before it, and what is
     * left when draining is over. */
    void (*begin_capture)(void), (*end_capture)(void);
    /* These two run on any thread, but never on two at once. The device is traced for longer than
     * the calls at both ends, so that no call lacks its work: the first comes before a pause ends
     * and after one has begun. The second follows each change of is_paused. */
    void (*trace_device)(bool is_on), (*follow_pause)(void);
    bool opens_later; /* it calls recorder_open itself */
};

/* For one thread at a time. The backend must live on. False if there is no room for it. */
bool backends_add(const struct backend *backend);

/* The one that has versions for the header, or NULL. */
const struct backend *backends_with_versions(void);

void backends_trace_devices(bool is_on);
void backends_follow_pause(void);

/* Returns 0 or an errno value. */
int backends_start_polling(void);
int64_t backends_polling_cpu_ns(void);

/* Both wait for the polling thread. The second first lets queued work finish, for some seconds or
 * until *must_hurry is set, and is false if a backend hangs. */
void backends_begin_capture(void);
bool backends_end_capture(const atomic_bool *must_hurry);

/* The rest is for exit. It takes no lock, and is false if the deadline was missed. */
bool backends_have_settled(void);
bool backends_settle(int64_t exit_start_ns, int deadline_ms);
bool backends_stop_polling(bool is_sudden, int deadline_ms);

#endif
