/* A call that puts a command in a queue. A wrapper begins it, passes `event` to the driver, stops
 * it, describes the work and ends it. */
#ifndef GPUPROF_OPENCL_COMMANDS_H
#define GPUPROF_OPENCL_COMMANDS_H

#include "shim/opencl/calls.h"
#include "shim/opencl/objects.h"

/* The arguments that every clEnqueue function has. */
struct ordering {
    cl_command_queue queue;
    bool is_blocking;
    cl_uint wait_count;
    const cl_event *wait_list;
    cl_event *event;
};

/* How their parameter lists end, and the ordering of a wrapper whose parameters have these names.
 */
#define ORDERING_PARAMETERS cl_uint wait_count, const cl_event *wait_list, cl_event *event
#define ORDERING(is_blocking) ((struct ordering){queue, is_blocking, wait_count, wait_list, event})

struct command {
    struct call call;
    struct work_row work;
    struct ordering ordering;
    struct queue_facts facts;
    cl_event *event; /* for the driver: the program's, or own_event where the recorder needs one */
    cl_event own_event;
};

/* A launch, copy or memset has Work. Any other operation only takes part in the ordering. */
void command_begin(struct command *command, enum function_id function, enum operation operation,
                   struct ordering ordering);

/* True if the work should be described: the driver has accepted the arguments. */
bool command_stop(struct command *command, cl_int status);

/* Returns `status`. */
cl_int command_end(struct command *command, cl_int status);

/* Stops and ends a command that has nothing to describe. */
cl_int command_end_plain(struct command *command, cl_int status);

/* Learns about a queue that was made out of the recorder's sight, too. */
void queue_facts_of(cl_command_queue queue, struct queue_facts *facts);

/* Fills in the stream and the device, and remembers the queue. */
void queue_register(cl_command_queue queue, struct queue_facts *facts);

/* The bytes in a region of a buffer or, if `image` is not NULL, of that image. */
int64_t region_bytes(cl_mem image, const size_t region[3]);

/* At least the bytes from a host pointer to the end of such a region there. A pitch of 0 means that
 * there are no gaps. `origin` may be NULL. */
size_t region_span_bytes(cl_mem image, const size_t *origin, const size_t region[3],
                         size_t row_pitch, size_t slice_pitch);

/* Describes a copy between host and device. `device_address` may be ABSENT. */
void describe_transfer(struct call_row *call, struct work_row *work, enum direction direction,
                       const void *host, int64_t device_address, int64_t bytes);

/* Hashes a stopped call's `bytes` at `host`, which the driver has accepted. */
void hash_content(struct call *call, const void *host);

static inline int64_t address_at(int64_t address, size_t offset)
{
    return address == ABSENT ? ABSENT : address + (int64_t)offset;
}

#endif
