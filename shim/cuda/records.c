/* Records are read through the structs of CUPTI 12.0. Later versions only add fields at the end. */
#include "shim/cuda/records.h"

#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "proto/packet.h"
#include "shim/cuda/libraries.h"
#include "shim/cuda/link.h"
#include "shim/process/process.h"
#include "shim/queues/definitions.h"
#include "shim/queues/threads.h"
#include "shim/queues/writer.h"

enum {
    CUPTI_VERSION_WITH_COPY_COUNT = 26, /* CUDA 12.8 */
    ROOM_WAITS = 50,                    /* of a millisecond each */
};

/* CUpti_ActivityOverheadKind, most of which the headers of CUDA 12.0 lack. */
enum {
    OVERHEAD_COMPILER = 1,
    OVERHEAD_BUFFER_FLUSH = 1 << 16,
    OVERHEAD_INSTRUMENTATION = 2 << 16,
    OVERHEAD_RESOURCE = 3 << 16,
    OVERHEAD_MODULE_LOADING = 4 << 16,
    OVERHEAD_FUNCTION_LOADING = 5 << 16,
    OVERHEAD_COMMAND_BUFFER_FULL = 6 << 16,
    OVERHEAD_BUFFER_REQUEST = 7 << 16,
};

static _Atomic int64_t ignored_thread_id;

/* Buffers that a long kernel held back arrive all at once, so the writer gets a moment to catch
 * up. If it does not, the disk has stalled, and nothing waits again until there is room. */
static void record_work(const struct work_row *work)
{
    static atomic_bool is_stalled;
    for (int waits = 0; !try_record_work(work); waits++) {
        if (is_stalled || waits == ROOM_WAITS) {
            is_stalled = true;
            losses.device_work++;
            return;
        }
        writer_wake();
        usleep(1000);
    }
    atomic_store_explicit(&is_stalled, false, memory_order_relaxed);
}

static bool is_timed(uint64_t start_ns, uint64_t end_ns)
{
    return start_ns && end_ns >= start_ns && end_ns <= INT64_MAX;
}

static struct work_row new_work(enum operation operation, uint32_t correlation_id,
                                uint64_t start_ns, uint64_t end_ns, uint32_t device_id,
                                uint32_t stream_id, uint32_t graph_id, uint64_t node_id)
{
    struct work_row work;
    memset(&work, 0xff, sizeof work);
    work.operation = operation;
    work.correlation_id = correlation_id;
    work.device_id = device_id;
    work.stream_id = stream_id;
    if (is_timed(start_ns, end_ns)) {
        work.start_ns = (int64_t)start_ns;
        work.duration_ns = (int64_t)(end_ns - start_ns);
    }
    if (graph_id) {
        work.graph_id = graph_id;
        work.node_id = (int64_t)node_id;
    }
    return work;
}

/* All records of device work have these fields, each at a place of its own. */
#define NEW_WORK(operation, record)                                                                \
    new_work(operation, (record)->correlationId, (record)->start, (record)->end,                   \
             (record)->deviceId, (record)->streamId, (record)->graphId, (record)->graphNodeId)

static void convert_kernel(const CUpti_ActivityKernel9 *kernel)
{
    struct work_row work = NEW_WORK(OP_LAUNCH, kernel);
    work.name_id = kernel->name ? define_string(kernel->name) : ABSENT;
    work.grid_x = kernel->gridX;
    work.grid_y = kernel->gridY;
    work.grid_z = kernel->gridZ;
    work.block_x = kernel->blockX;
    work.block_y = kernel->blockY;
    work.block_z = kernel->blockZ;
    work.registers = kernel->registersPerThread;
    work.shared_bytes = (int64_t)kernel->staticSharedMemory + kernel->dynamicSharedMemory;
    record_work(&work);
}

static int64_t memory_kind(unsigned kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE:
        return MEMORY_PAGEABLE;
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED:
        return MEMORY_PINNED;
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE:
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC:
    case CUPTI_ACTIVITY_MEMORY_KIND_ARRAY:
        return MEMORY_DEVICE;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC:
        return MEMORY_MANAGED;
    default:
        return ABSENT;
    }
}

static int64_t direction(unsigned kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return DIRECTION_UPLOAD;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return DIRECTION_DOWNLOAD;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
        return DIRECTION_ON_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return DIRECTION_ON_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return DIRECTION_PEER;
    default:
        return ABSENT;
    }
}

static void convert_copy(const CUpti_ActivityMemcpy5 *copy)
{
    struct work_row work = NEW_WORK(OP_COPY, copy);
    work.bytes = (int64_t)copy->bytes;
    work.direction = direction(copy->copyKind);
    work.source_kind = memory_kind(copy->srcKind);
    work.destination_kind = memory_kind(copy->dstKind);
    if (cuda.cupti_version >= CUPTI_VERSION_WITH_COPY_COUNT) {
        int64_t count; /* the field that CUpti_ActivityMemcpy6 adds */
        memcpy(&count, copy + 1, sizeof count);
        work.copy_count = count > 1 ? count : ABSENT;
    }
    record_work(&work);
}

static void convert_peer_copy(const CUpti_ActivityMemcpyPtoP4 *copy)
{
    struct work_row work = NEW_WORK(OP_COPY, copy);
    work.bytes = (int64_t)copy->bytes;
    work.direction = DIRECTION_PEER;
    work.source_kind = memory_kind(copy->srcKind);
    work.destination_kind = memory_kind(copy->dstKind);
    work.peer_device_id =
        copy->deviceId == copy->srcDeviceId ? copy->dstDeviceId : copy->srcDeviceId;
    record_work(&work);
}

static void convert_memset(const CUpti_ActivityMemset4 *fill)
{
    struct work_row work = NEW_WORK(OP_MEMSET, fill);
    work.bytes = (int64_t)fill->bytes;
    work.destination_kind = memory_kind(fill->memoryKind);
    record_work(&work);
}

/* Flushes are left out: they happen on our polling thread and on CUPTI's own. */
static int64_t phase_of_overhead(unsigned kind)
{
    switch (kind) {
    case OVERHEAD_COMPILER:
    case OVERHEAD_MODULE_LOADING:
    case OVERHEAD_FUNCTION_LOADING:
        return PHASE_MODULE_LOAD;
    case OVERHEAD_COMMAND_BUFFER_FULL:
        return PHASE_QUEUE_FULL;
    case OVERHEAD_INSTRUMENTATION:
    case OVERHEAD_RESOURCE:
    case OVERHEAD_BUFFER_REQUEST:
        return PHASE_RECORDER;
    default:
        return ABSENT;
    }
}

void records_ignore_this_thread(void)
{
    ignored_thread_id = gettid();
}

static void convert_overhead(const CUpti_ActivityOverhead *overhead)
{
    int64_t kind = phase_of_overhead(overhead->overheadKind);
    int64_t thread_id = overhead->objectKind == CUPTI_ACTIVITY_OBJECT_THREAD
                            ? (int64_t)overhead->objectId.pt.threadId
                            : ABSENT;
    /* A thread that flushes asks for a buffer to report that in. */
    bool is_from_flush =
        overhead->overheadKind == (CUpti_ActivityOverheadKind)OVERHEAD_BUFFER_REQUEST &&
        (thread_id == ignored_thread_id || thread_id == gettid());
    if (kind != ABSENT && !is_from_flush && is_timed(overhead->start, overhead->end))
        record_phase(&(struct phase_row){kind, (int64_t)overhead->start,
                                         (int64_t)(overhead->end - overhead->start), thread_id,
                                         ABSENT, ABSENT});
}

static void convert_device(const CUpti_ActivityDevice4 *record)
{
    if (!record->isCudaVisible)
        return;
    Gpuprof__Device device = GPUPROF__DEVICE__INIT;
    SET_FIELD(&device, id, record->id);
    SET_FIELD(&device, api, GPUPROF__DEVICE_API__CUDA);
    if (record->name)
        SET_FIELD(&device, name, text_bytes(record->name));
    SET_FIELD(&device, compute_major, record->computeCapabilityMajor);
    SET_FIELD(&device, compute_minor, record->computeCapabilityMinor);
    SET_FIELD(&device, multiprocessors, record->numMultiprocessors);
    SET_FIELD(&device, threads_per_multiprocessor,
              (int64_t)record->maxWarpsPerMultiprocessor * record->numThreadsPerWarp);
    SET_FIELD(&device, blocks_per_multiprocessor, record->maxBlocksPerMultiprocessor);
    SET_FIELD(&device, registers_per_multiprocessor, record->maxRegistersPerMultiprocessor);
    SET_FIELD(&device, shared_bytes_per_multiprocessor, record->maxSharedMemoryPerMultiprocessor);
    SET_FIELD(&device, l2_bytes, record->l2CacheSize);
    SET_FIELD(&device, memory_bytes, (int64_t)record->globalMemorySize);
    SET_FIELD(&device, memory_bytes_per_second, (int64_t)record->globalMemoryBandwidth * 1000);
    SET_FIELD(&device, clock_khz, record->coreClockRate);
    SET_FIELD(&device, copy_engines, record->numMemcpyEngines);
    CUuuid card = record->isMigEnabled ? record->migUuid : record->uuid;
    SET_FIELD(&device, card_id, XXH3_64bits(&card, sizeof card));
    writer_add_device(&device);
    CUuuid uuid = record->uuid;
    link_note_device(record->id, &uuid);
}

void records_convert(const CUpti_Activity *record)
{
    const void *fields = record;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        convert_kernel(fields);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        convert_copy(fields);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        convert_peer_copy(fields);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        convert_memset(fields);
        break;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        convert_overhead(fields);
        break;
    case CUPTI_ACTIVITY_KIND_DEVICE:
        convert_device(fields);
        break;
    default:
        break;
    }
}
