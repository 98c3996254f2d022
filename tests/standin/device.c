#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/standin/standin.h"

enum { MAX_BLOCKS = 64, MAX_NODES = 16, MAX_STREAMS = 1024, WORK_NS = 200, START_US = 2000 };

enum { QUEUE_NS = 1000000000 };
/* The headers of CUDA 12.0 lack it. */
#define OVERHEAD_COMMAND_BUFFER_FULL ((CUpti_ActivityOverheadKind)(6 << 16))

struct block {
    char *start, *backing;
    size_t bytes;
    int kind;
};

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct block blocks[MAX_BLOCKS];
static _Atomic uint32_t last_stream_id = 6, default_stream_ids[2];
_Thread_local int current_device;
static _Atomic uint64_t busy_until_ns;
static atomic_bool has_faulted[2];
static bool is_capturing[MAX_STREAMS];
static CUevent captured_event;
static union record graph[MAX_NODES];
static size_t node_count;

void device_start(void)
{
    usleep(START_US);
    /* The third is hidden by CUDA_VISIBLE_DEVICES. */
    for (uint32_t id = 0; id < 3; id++) {
        union record record = {.device = {.kind = CUPTI_ACTIVITY_KIND_DEVICE,
                                          .id = id,
                                          .name = "Stand-in GPU",
                                          .uuid = {{(char)0xab, 1, [15] = (char)id}},
                                          .isCudaVisible = id < 2,
                                          .numMultiprocessors = 10,
                                          .maxWarpsPerMultiprocessor = 48,
                                          .numThreadsPerWarp = 32,
                                          .globalMemoryBandwidth = 900000000}};
        activity_add(&record, 0);
    }
}

static void spend(CUpti_ActivityOverheadKind kind)
{
    union record record = {.overhead = {.kind = CUPTI_ACTIVITY_KIND_OVERHEAD,
                                        .overheadKind = kind,
                                        .objectKind = CUPTI_ACTIVITY_OBJECT_THREAD,
                                        .start = standin_now_ns()}};
    usleep(START_US);
    record.overhead.end = standin_now_ns();
    activity_add(&record, 0);
}

bool device_has_context(void)
{
    return default_stream_ids[current_device];
}

void device_create_context(void)
{
    default_stream_ids[current_device] = ++last_stream_id;
    spend(CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE);
    report_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, NULL);
    spend(CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER);
}

void device_reset(void)
{
    if (device_has_context())
        report_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, NULL);
    default_stream_ids[current_device] = 0;
    has_faulted[current_device] = false;
}

void device_fault(void)
{
    has_faulted[current_device] = true;
}

int device_lasting_error(void)
{
    return has_faulted[current_device] ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

size_t device_used_bytes(void)
{
    size_t bytes = 0;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < MAX_BLOCKS; i++)
        bytes += blocks[i].kind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE ? blocks[i].bytes : 0;
    pthread_mutex_unlock(&lock);
    return bytes;
}

bool device_is_busy(void)
{
    return standin_now_ns() <= busy_until_ns;
}

void device_wait(void)
{
    while (device_is_busy())
        continue;
}

static struct block find_block(const void *address)
{
    struct block found = {.kind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE};
    pthread_mutex_lock(&lock);
    for (int i = 0; i < MAX_BLOCKS; i++) {
        if ((uintptr_t)address - (uintptr_t)blocks[i].start < blocks[i].bytes)
            found = blocks[i];
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static void *map_pages(size_t bytes, int protection)
{
    return mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void memory_register(void *start, size_t bytes, int kind)
{
    bool is_device = kind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    pthread_mutex_lock(&lock);
    struct block *block = blocks;
    while (block->bytes)
        standin_require(++block < blocks + MAX_BLOCKS, "too many blocks");
    *block = (struct block){start, is_device ? map_pages(bytes, PROT_READ | PROT_WRITE) : start,
                            bytes, kind};
    pthread_mutex_unlock(&lock);
}

void *memory_allocate(size_t bytes, int kind)
{
    bool is_device = kind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    void *start = map_pages(bytes, is_device ? PROT_NONE : PROT_READ | PROT_WRITE);
    memory_register(start, bytes, kind);
    return start;
}

void memory_forget(const void *start)
{
    pthread_mutex_lock(&lock);
    for (int i = 0; i < MAX_BLOCKS; i++) {
        if (blocks[i].start == start)
            blocks[i].bytes = 0;
    }
    pthread_mutex_unlock(&lock);
}

void *memory_backing(void *address)
{
    struct block block = find_block(address);
    return block.bytes ? block.backing + ((char *)address - block.start) : address;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address)
{
    struct block block = find_block((void *)address);
    for (unsigned i = 0; i < count; i++) {
        if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            *(void **)values[i] = block.start;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_HOST_POINTER)
            *(void **)values[i] =
                block.kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED ? (void *)address : NULL;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            *(size_t *)values[i] = block.bytes;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE && block.bytes)
            *(unsigned *)values[i] = block.kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED
                                         ? CU_MEMORYTYPE_HOST
                                         : CU_MEMORYTYPE_DEVICE;
        else
            *(unsigned *)values[i] = 0;
    }
    return CUDA_SUCCESS;
}

CUstream stream_create(void)
{
    return (CUstream)((uintptr_t)++last_stream_id << 12);
}

uint32_t stream_id(CUstream stream, bool is_per_thread)
{
    static _Thread_local uint32_t own_stream_id;
    if (stream == CU_STREAM_PER_THREAD || (!stream && is_per_thread))
        return own_stream_id ? own_stream_id : (own_stream_id = ++last_stream_id);
    if (!stream || stream == CU_STREAM_LEGACY)
        return default_stream_ids[current_device];
    uintptr_t id = (uintptr_t)stream >> 12;
    standin_require(id << 12 == (uintptr_t)stream && id <= last_stream_id, "not a stream");
    return (uint32_t)id;
}

#define STAMP(fields)                                                                              \
    ((fields).start = start_ns, (fields).end = start_ns + duration_ns, (fields).streamId = stream, \
     (fields).correlationId = current_correlation_id(), (fields).graphId = node ? 2 : 0,           \
     (fields).graphNodeId = node, (fields).deviceId = current_device)

static void run(union record record, uint64_t duration_ns, uint32_t stream, uint64_t node)
{
    pthread_mutex_lock(&lock);
    if (is_capturing[stream]) {
        graph[node_count++] = record;
        pthread_mutex_unlock(&lock);
        return;
    }
    uint64_t now_ns = standin_now_ns(), start_ns = busy_until_ns > now_ns ? busy_until_ns : now_ns;
    if (record.any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && record.kernel.name &&
        strncmp(record.kernel.name, "nccl", strlen("nccl")) == 0)
        duration_ns += collective_last_start_ns(start_ns) - start_ns;
    busy_until_ns = start_ns + duration_ns;
    pthread_mutex_unlock(&lock);
    if (record.any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        STAMP(record.kernel);
    else if (record.any.kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        STAMP(record.copy.fields);
    else if (record.any.kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        STAMP(record.peer_copy);
    else
        STAMP(record.fill);
    activity_add(&record, start_ns + duration_ns);
}

/* A queue of timed kernels is full when it holds so much that a launch would wait this long. */
static void wait_for_room(void)
{
    while (busy_until_ns > standin_now_ns() + QUEUE_NS)
        spend(OVERHEAD_COMMAND_BUFFER_FULL);
}

void device_launch(const struct launch *launch, uint32_t stream)
{
    profiler_see_launch(launch, is_capturing[stream]);
    if (launch->duration_ns)
        wait_for_room();
    union record record = {.kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                      .name = launch->name,
                                      .registersPerThread = 16,
                                      .gridX = launch->grid[0],
                                      .gridY = launch->grid[1],
                                      .gridZ = launch->grid[2],
                                      .blockX = launch->block[0],
                                      .blockY = launch->block[1],
                                      .blockZ = launch->block[2],
                                      .dynamicSharedMemory = launch->shared_bytes}};
    run(record, WORK_NS + launch->duration_ns, stream, 0);
}

void device_fill(size_t bytes, uint32_t stream)
{
    union record record = {.fill = {.kind = CUPTI_ACTIVITY_KIND_MEMSET,
                                    .bytes = bytes,
                                    .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE}};
    run(record, WORK_NS, stream, 0);
}

int device_copy(void *destination, const void *source, size_t bytes, uint64_t count,
                uint32_t stream)
{
    struct block to = find_block(destination), from = find_block(source);
    if (!source || (to.bytes && bytes > to.bytes))
        return CUDA_ERROR_INVALID_VALUE;
    uint64_t end_ns = standin_has("slow-copies") ? standin_now_ns() + bytes / 10 : 0;
    memmove(memory_backing(destination), memory_backing((void *)source), bytes);
    while (end_ns && standin_now_ns() < end_ns)
        continue;
    int kind = to.kind != CUPTI_ACTIVITY_MEMORY_KIND_DEVICE     ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH
               : from.kind != CUPTI_ACTIVITY_MEMORY_KIND_DEVICE ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD
                                                                : CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
    /* Only a version that has the count merges a batch into one record. */
    for (uint64_t left = standin_has("cupti-12") ? count : 1, rows = left; left--;) {
        union record record = {.copy = {{.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                         .copyKind = kind,
                                         .srcKind = from.kind,
                                         .dstKind = to.kind,
                                         .bytes = bytes / rows},
                                        count}};
        run(record, WORK_NS, stream, 0);
    }
    return CUDA_SUCCESS;
}

void device_copy_to_peer(int from_device, int to_device, size_t bytes, uint32_t stream)
{
    union record record = {.peer_copy = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
                                         .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
                                         .bytes = bytes,
                                         .srcDeviceId = from_device,
                                         .dstDeviceId = to_device}};
    run(record, WORK_NS, stream, 0);
}

void capture_begin(uint32_t stream)
{
    is_capturing[stream] = true;
}

void capture_end(void)
{
    memset(is_capturing, false, sizeof is_capturing);
    captured_event = NULL;
}

void capture_replay(uint32_t stream)
{
    for (size_t node = 0; node < node_count; node++)
        run(graph[node], WORK_NS, stream, node + 1);
}

void event_record(CUevent event, uint32_t stream)
{
    if (is_capturing[stream])
        captured_event = event;
}

void event_wait(CUevent event, uint32_t stream)
{
    is_capturing[stream] |= event == captured_event;
}
