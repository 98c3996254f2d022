/* A stand-in for the CUDA driver, the runtime, CUPTI and NVML in one library, for machines with no
 * GPU. It is as strict as CUPTI's documentation allows: it delivers only what was subscribed, from
 * several threads and out of order, holds back buffers with unfinished records, and aborts on any
 * misuse. Variables that start with STANDIN_ change its behaviour: see standin_has. */
#ifndef GPUPROF_STANDIN_H
#define GPUPROF_STANDIN_H

#include <stdbool.h>
#include <stdint.h>

#include <cupti.h>

/* Whether STANDIN_QUIRKS names it:
 *   cupti-12       an old version, with shorter records
 *   old-driver     a driver for CUDA 12, under CUPTI 13
 *   no-tools       the driver withholds the table that CUPTI needs
 *   no-version     cuptiGetVersion fails
 *   no-device      the driver finds no GPU
 *   shuts-down     the driver stops in an exit handler, as NVIDIA's does
 *   taken          another profiler has subscribed
 *   two-clients    settings may change while tracing, as in CUPTI itself
 *   hanging-flush  flushes never return
 *   dropping       seven records are dropped
 *   untimed        kernels get no times
 *   reversed       kernels end before they start
 *   no-reserving   the file system has no fallocate
 *   slow-copies    copies go at 10 GB/s at most, however fast this machine's memory is
 *   forbidden-counters  only administrators may read counters
 *   hanging-replay      a kernel whose counters are read never ends
 *   wrapping-ids   the 40th call gets the correlation id 0, after 2^32 - 1 */
bool standin_has(const char *quirk);

_Noreturn void standin_fail(const char *broken_rule);
void standin_require_own_process(void);

static inline void standin_require(bool condition, const char *broken_rule)
{
    standin_require_own_process();
    if (!condition)
        standin_fail(broken_rule);
}

uint64_t standin_now_ns(void);

/* ---- callbacks.c ---- */

struct traced_call {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    const void *parameters;
    int result;
    bool was_entered;
    uint64_t clients_data;
};

/* The first call starts the driver. One that `needs_context` creates it if there is none, and gets
 * its result here if the context has faulted or the driver has shut down. */
void call_enter(struct traced_call *call, bool needs_context);
int call_exit(struct traced_call *call);
uint32_t current_correlation_id(void);
int callbacks_take_count(void); /* of the calling thread, since it last asked */
bool driver_has_shut_down(void);
void report_fatal_error(void);
void report_resource(CUpti_CallbackIdResource id, CUstream stream);

/* Runs the statements between a function's two callbacks, with its parameters in CUPTI's struct. */
#define TRACE(domain, id, parameters, needs_context, ...)                                          \
    struct traced_call call = {domain, id, parameters, 0, false, 0};                               \
    call_enter(&call, needs_context);                                                              \
    if (!call.result) {                                                                            \
        __VA_ARGS__;                                                                               \
    }                                                                                              \
    return call_exit(&call)
#define LIST(...) __VA_ARGS__

/* ---- activity.c ---- */

union record {
    CUpti_Activity any;
    CUpti_ActivityKernel9 kernel;
    struct {
        CUpti_ActivityMemcpy5 fields;
        uint64_t count; /* from CUPTI 12.8 on */
    } copy;
    CUpti_ActivityMemcpyPtoP4 peer_copy;
    CUpti_ActivityMemset4 fill;
    CUpti_ActivityOverhead overhead;
    CUpti_ActivityDevice4 device;
};

bool activity_traces_kernels(void);

/* Returns when the client has taken every buffer whose work has finished. */
void activity_deliver(void);

/* Queues the record, if its kind is enabled. It is unfinished until `end_ns`. */
void activity_add(const union record *record, uint64_t end_ns);

/* ---- collectives.c ---- */

/* Waits for every rank to come to its next collective, and returns when the last one's started. */
uint64_t collective_last_start_ns(uint64_t start_ns);

/* ---- disk.c ---- */

void disk_stall(bool stalls);
void disk_resize(int64_t bytes);

/* ---- device.c: two GPUs, each with a context, that between them run one thing at a time ---- */

#define CONTEXT_OF(device) ((CUcontext)(uintptr_t)(0xc0 + (device)))
#define CONTEXT CONTEXT_OF(current_device)

extern _Thread_local int current_device;

struct launch {
    const char *name;
    unsigned grid[3], block[3], shared_bytes;
    uint64_t duration_ns;
};

void device_start(void);
bool device_has_context(void);
void device_create_context(void);
void device_reset(void);
bool device_is_busy(void);
void device_wait(void);
void device_fault(void);
int device_lasting_error(void);
size_t device_used_bytes(void);

/* `kind` is a CUpti_ActivityMemoryKind. The CPU cannot read device memory. */
void *memory_allocate(size_t bytes, int kind);
void memory_register(void *start, size_t bytes, int kind);
void memory_forget(const void *start);
void *memory_backing(void *device_address);

CUstream stream_create(void);
uint32_t stream_id(CUstream stream, bool is_per_thread);

/* Each queues work, or adds it to the graph if the stream is being captured. */
void device_launch(const struct launch *launch, uint32_t stream);
void device_fill(size_t bytes, uint32_t stream);
int device_copy(void *destination, const void *source, size_t bytes, uint64_t count,
                uint32_t stream);
void device_copy_to_peer(int from_device, int to_device, size_t bytes, uint32_t stream);

/* ---- profiler.c ---- */

void profiler_see_launch(const struct launch *launch, bool is_captured);

/* ---- device.c, for graphs and events ---- */

void capture_begin(uint32_t stream);
void capture_end(void);
void capture_replay(uint32_t stream);
void event_record(CUevent event, uint32_t stream);
void event_wait(CUevent event, uint32_t stream);

#endif
