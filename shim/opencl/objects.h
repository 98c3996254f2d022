/* What the recorder remembers of the program's queues, memory objects and mappings. It holds no
 * reference to any of them. Any thread may call; all values are copied. */
#ifndef GPUPROF_OPENCL_OBJECTS_H
#define GPUPROF_OPENCL_OBJECTS_H

#include <stdbool.h>
#include <stdint.h>

#include "shim/opencl/devices.h"

enum { MAX_QUEUE_PROPERTIES = 15 };

/* Outlives the program's last reference, since the queue's events can still be asked about. */
struct queue_facts {
    int64_t stream_id;
    cl_context context;
    struct device *device; /* may be NULL */
    bool is_out_of_order;
    bool hides_profiling;   /* it was the recorder that turned profiling on */
    bool has_property_list; /* the program's own is below, with its final 0; it may be empty */
    size_t property_count;
    cl_queue_properties properties[MAX_QUEUE_PROPERTIES];
};

void queue_remember(cl_command_queue queue, const struct queue_facts *facts);
bool queue_recall(cl_command_queue queue, struct queue_facts *facts);

struct memory_facts {
    int64_t address; /* made up, since OpenCL shows none; no two allocations overlap */
    int64_t bytes;
    cl_mem_flags flags;
    bool is_view; /* of another object's memory */
    bool is_used_by_device;
    unsigned references; /* the program's */
};

/* Returns the address of `bytes` that no object has had. */
int64_t memory_new_address(int64_t bytes);
void memory_remember(cl_mem memory, const struct memory_facts *facts);
bool memory_recall(cl_mem memory, struct memory_facts *facts);
void memory_retain(cl_mem memory);

/* True if that was the program's last reference. */
bool memory_release(cl_mem memory, struct memory_facts *facts);

/* Notes that a command uses the object, which may be any value. Returns its address or ABSENT. */
int64_t memory_use(cl_mem memory);

struct mapping {
    cl_mem memory;
    uintptr_t start;
    int64_t bytes, device_address;
    bool is_pinned;  /* the driver chose the host memory */
    bool is_written; /* so that unmapping uploads it */
};

void mapping_add(const struct mapping *mapping);
bool mapping_recall(cl_mem memory, const void *start, struct mapping *mapping);
void mapping_remove(cl_mem memory, const void *start);
bool is_pinned(const void *address);

/* Notes host memory that commands can write to after their calls have returned: a read's target, or
 * memory that kernels share. It is never forgotten. NULL and SIZE_MAX stand for all memory. */
void note_queued_write(const void *start, size_t bytes);
bool is_written_later(const void *start, size_t bytes);

/* Counts the user events that are not set. The host may fill memory before it sets one. */
void note_user_events(int change);

/* Whether a command that is queued now may find other data there than it holds now. */
bool may_change_later(const void *start, size_t bytes);

#endif
