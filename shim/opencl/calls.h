/* The row of one OpenCL call. A wrapper begins it, calls the driver, stops it, adds what it knows
 * and records it. The program gets the errno that the driver left. Any thread may call. */
#ifndef GPUPROF_OPENCL_CALLS_H
#define GPUPROF_OPENCL_CALLS_H

#include <stdbool.h>

#include "proto/rows.h"
#include "shim/opencl/functions.h"

struct call {
    enum function_id function;
    bool is_recorded;
    int driver_errno;
    struct call_row row;
};

/* A call that may wait has its stack taken now, while the device has something to do. */
struct call call_begin(enum function_id function, enum operation operation, bool may_wait);

/* True if the driver succeeded. */
bool call_stop(struct call *call, cl_int status);

/* For what needs the stack before the row is recorded. */
void call_take_stack(struct call *call);

/* Gives the row its correlation id and stack, and queues it. */
void call_record(struct call *call);

/* Stops and records a call that has nothing to add. Returns `status`. */
cl_int call_end(struct call *call, cl_int status);

/* The same for a function that is usually trivial: it is recorded only if it was slow, or failed.
 */
cl_int call_end_if_slow(struct call *call, cl_int status);

/* For a function that is not even timed, once it has returned. Returns `status`. */
cl_int call_record_if_failed(enum function_id function, cl_int status);

/* Records a row that takes no time, at `time_ns`, for one more thing that `call` did. */
void call_record_extra(struct call *call, enum function_id name, enum operation operation,
                       int64_t time_ns, int64_t stream_id, cl_event event);

/* Gives a function's status to the program, which may not have asked for it. */
static inline void pass_status(cl_int status, cl_int *destination)
{
    if (destination)
        *destination = status;
}

/* Notes that drivers were being started from then until now, before the recording has begun. */
void calls_note_driver_start(int64_t start_ns);

/* Starts the recording, once. `call` has made a context, and is stopped but not yet recorded. */
void calls_start_recording(struct call *call);

#endif
