/* One row of each table in trace.proto, where the columns are explained, and short names for its
 * enums. A row is its table's columns in field-number order: columns.c relies on that. */
#ifndef GPUPROF_ROWS_H
#define GPUPROF_ROWS_H

#include <stdint.h>

#include "trace.pb-c.h"

/* A row filled with 0xff bytes is absent in every column. */
#define ABSENT (-1)

struct frame_row {
    int64_t id, caller_id, module_id, offset, file_id, function_id, line;
};

struct symbol_row {
    int64_t frame_id, function_id, file_id, line;
};

struct call_row {
    int64_t correlation_id, thread_id, start_ns, duration_ns, operation, flags, name_id, stack_id;
    int64_t stream_id, event_id, source_address, address, bytes;
    int64_t content_hash, page_faults, recorder_ns;
    int64_t error, device_id, full_hash, changed_bytes, edited_bytes;
    int64_t noting_ns, callback_count, callback_ns, handover_ns;
};

struct work_row {
    int64_t correlation_id, operation, start_ns, duration_ns, device_id, stream_id, name_id;
    int64_t grid_x, grid_y, grid_z, block_x, block_y, block_z, registers, shared_bytes;
    int64_t bytes, direction, source_kind, destination_kind, copy_count, peer_device_id;
    int64_t graph_id, node_id;
};

struct phase_row {
    int64_t kind, start_ns, duration_ns, thread_id, name_id, stream_id;
};

struct sample_row {
    int64_t time_ns, cpu_ns, queued_ns, child_count, child_cpu_ns, peak_host_bytes;
};

struct host_sample_row {
    int64_t thread_id, start_ns, duration_ns, activity, stack_id, awaited_thread_id, look_count;
    int64_t weight_ns, before_looks_ns, after_looks_ns, is_watched;
};

enum operation {
    OP_OTHER = GPUPROF__OPERATION__OTHER,
    OP_LAUNCH = GPUPROF__OPERATION__LAUNCH,
    OP_COPY = GPUPROF__OPERATION__COPY,
    OP_MEMSET = GPUPROF__OPERATION__MEMSET,
    OP_GRAPH_LAUNCH = GPUPROF__OPERATION__GRAPH_LAUNCH,
    OP_ALLOCATE_DEVICE = GPUPROF__OPERATION__ALLOCATE_DEVICE,
    OP_FREE_DEVICE = GPUPROF__OPERATION__FREE_DEVICE,
    OP_ALLOCATE_PINNED = GPUPROF__OPERATION__ALLOCATE_PINNED,
    OP_FREE_PINNED = GPUPROF__OPERATION__FREE_PINNED,
    OP_ALLOCATE_MANAGED = GPUPROF__OPERATION__ALLOCATE_MANAGED,
    OP_PIN = GPUPROF__OPERATION__PIN,
    OP_UNPIN = GPUPROF__OPERATION__UNPIN,
    OP_MAP = GPUPROF__OPERATION__MAP,
    OP_WAIT_DEVICE = GPUPROF__OPERATION__WAIT_DEVICE,
    OP_WAIT_STREAM = GPUPROF__OPERATION__WAIT_STREAM,
    OP_WAIT_EVENT = GPUPROF__OPERATION__WAIT_EVENT,
    OP_QUERY = GPUPROF__OPERATION__QUERY,
    OP_STREAM_CREATE = GPUPROF__OPERATION__STREAM_CREATE,
    OP_STREAM_DESTROY = GPUPROF__OPERATION__STREAM_DESTROY,
    OP_STREAM_WAIT_EVENT = GPUPROF__OPERATION__STREAM_WAIT_EVENT,
    OP_EVENT_CREATE = GPUPROF__OPERATION__EVENT_CREATE,
    OP_EVENT_RECORD = GPUPROF__OPERATION__EVENT_RECORD,
    OP_EVENT_DESTROY = GPUPROF__OPERATION__EVENT_DESTROY,
    OP_START_UP = GPUPROF__OPERATION__START_UP,
    OP_LOAD = GPUPROF__OPERATION__LOAD,
    OP_TEAR_DOWN = GPUPROF__OPERATION__TEAR_DOWN,
    OP_COUNT
};

enum call_flag {
    CALL_ASYNC = GPUPROF__CALL_FLAG__ASYNC,
    CALL_FAILED = GPUPROF__CALL_FLAG__FAILED,
    CALL_CAPTURED = GPUPROF__CALL_FLAG__CAPTURED,
    CALL_MAPPED = GPUPROF__CALL_FLAG__MAPPED,
    CALL_NON_BLOCKING = GPUPROF__CALL_FLAG__NON_BLOCKING,
    CALL_READ_ONLY_SOURCE = GPUPROF__CALL_FLAG__READ_ONLY_SOURCE,
    CALL_WRITABLE_SOURCE = GPUPROF__CALL_FLAG__WRITABLE_SOURCE,
};

enum direction {
    DIRECTION_UPLOAD = GPUPROF__DIRECTION__UPLOAD,
    DIRECTION_DOWNLOAD = GPUPROF__DIRECTION__DOWNLOAD,
    DIRECTION_ON_DEVICE = GPUPROF__DIRECTION__ON_DEVICE,
    DIRECTION_ON_HOST = GPUPROF__DIRECTION__ON_HOST,
    DIRECTION_PEER = GPUPROF__DIRECTION__PEER,
    DIRECTION_COUNT
};

enum memory_kind {
    MEMORY_PAGEABLE = GPUPROF__MEMORY_KIND__PAGEABLE,
    MEMORY_PINNED = GPUPROF__MEMORY_KIND__PINNED,
    MEMORY_DEVICE = GPUPROF__MEMORY_KIND__DEVICE,
    MEMORY_MANAGED = GPUPROF__MEMORY_KIND__MANAGED,
    MEMORY_COUNT
};

enum phase_kind {
    PHASE_DRIVER_START = GPUPROF__PHASE_KIND__DRIVER_START,
    PHASE_CONTEXT_START = GPUPROF__PHASE_KIND__CONTEXT_START,
    PHASE_MODULE_LOAD = GPUPROF__PHASE_KIND__MODULE_LOAD,
    PHASE_QUEUE_FULL = GPUPROF__PHASE_KIND__QUEUE_FULL,
    PHASE_RECORDER = GPUPROF__PHASE_KIND__RECORDER,
    PHASE_RANGE = GPUPROF__PHASE_KIND__RANGE,
    PHASE_PAUSED = GPUPROF__PHASE_KIND__PAUSED,
    PHASE_COUNT, /* of the kinds that are spans */
    PHASE_BLOCKING_STREAM = GPUPROF__PHASE_KIND__BLOCKING_STREAM,
    PHASE_NON_BLOCKING_STREAM = GPUPROF__PHASE_KIND__NON_BLOCKING_STREAM,
};

enum thread_activity {
    THREAD_RUNNING = GPUPROF__THREAD_ACTIVITY__RUNNING,
    THREAD_WAITS_FOR_CORE = GPUPROF__THREAD_ACTIVITY__WAITS_FOR_CORE,
    THREAD_WAITS_FOR_FILE = GPUPROF__THREAD_ACTIVITY__WAITS_FOR_FILE,
    THREAD_WAITS_FOR_SOCKET = GPUPROF__THREAD_ACTIVITY__WAITS_FOR_SOCKET,
    THREAD_WAITS_FOR_LOCK = GPUPROF__THREAD_ACTIVITY__WAITS_FOR_LOCK,
    THREAD_WAITS_FOR_GIL = GPUPROF__THREAD_ACTIVITY__WAITS_FOR_GIL,
    THREAD_WAITS_FOR_CHILD = GPUPROF__THREAD_ACTIVITY__WAITS_FOR_CHILD,
    THREAD_SLEEPS = GPUPROF__THREAD_ACTIVITY__SLEEPS,
    THREAD_WAITS_OTHERWISE = GPUPROF__THREAD_ACTIVITY__WAITS_OTHERWISE,
    THREAD_ACTIVITY_COUNT
};

#endif
