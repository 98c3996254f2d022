/* Commands whose times are not known yet. The recorder holds a reference to the event of each, and
 * gives it up when the command has become a Work row. Any thread may call. */
#ifndef GPUPROF_OPENCL_PENDING_H
#define GPUPROF_OPENCL_PENDING_H

#include "proto/rows.h"
#include "shim/opencl/devices.h"

struct pending {
    struct pending *next;
    cl_event event;
    cl_context context;
    struct device *device;
    int64_t call_start_ns, call_end_ns, stack_id;
    bool ended_in_call;
    struct work_row work;
    /* pending.c's: times on the device's clock, and what makes them the host's. */
    cl_ulong started, ended;
    int64_t clock_offset_ns;
    cl_int status;
};

/* Takes over one reference to the event. */
void pending_add(const struct pending *command);

/* For the recorder's own thread, or any while the process exits: records all commands that are
 * done. */
void pending_poll(void);

/* The same, and true if none is left. */
bool pending_drain(void);

/* The same for one context. An event keeps its queue and context alive, so this comes before
 * anything that shows the program their reference counts or lifetimes. Keeps errno. */
void pending_collect(cl_context context);

/* For releases. C++ and Python programs make them all the time, and must not pay for a look at
 * every command of a long queue; a busy context is not destroyed anyway. */
void pending_collect_if_idle(cl_context context);

/* At the very end: records the rest without times, and does not call the driver. */
void pending_finish(void);

/* clGetEventInfo for the reference count, less the recorder's own reference. */
cl_int pending_count_references(cl_event event, size_t capacity, void *answer,
                                size_t *answer_bytes);

#endif
