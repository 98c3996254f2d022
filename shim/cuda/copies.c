#include "shim/cuda/copies.h"

#include <stdatomic.h>
#include <sys/resource.h>

#include "shim/base/clock.h"
#include "shim/cuda/arrivals.h"
#include "shim/cuda/libraries.h"
#include "shim/cuda/link.h"
#include "shim/cuda/sources.h"
#include "shim/hashing/content.h"
#include "shim/process/settings.h"
#include "shim/queues/threads.h"

/* Counting faults takes two system calls, about 1% of an upload and 3% of a download of these
 * sizes. Downloads start lower because malloc gives fresh pages from 128 KiB on. */
enum {
    UPLOAD_FAULTS_MIN_BYTES = 1 << 20,
    DOWNLOAD_FAULTS_MIN_BYTES = 128 << 10,
};

enum side { SIDE_UNKNOWN, SIDE_HOST, SIDE_DEVICE };

static _Atomic uintptr_t pinning_generation;

void copies_forget_pinned_blocks(void)
{
    pinning_generation++;
    arrivals_forget();
}

/* The driver is asked even where the call names a direction: it accepts a wrong one. Managed
 * memory counts as the device's, since reading it would move it. */
static enum side side_of(int64_t address, uintptr_t *allocation)
{
    /* Pinned copies are so fast that asking about each would be a measurable share of it. */
    static THREAD_LOCAL struct {
        uintptr_t start, bytes, generation;
    } last_pinned;
    uintptr_t generation = pinning_generation;
    if ((uintptr_t)address - last_pinned.start < last_pinned.bytes &&
        last_pinned.generation == generation) {
        *allocation = last_pinned.start;
        return SIDE_HOST;
    }
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_HOST_POINTER};
    unsigned type = 0, is_managed = 0;
    CUdeviceptr start = 0;
    size_t bytes = 0;
    void *on_host = NULL, *values[] = {&type, &is_managed, &start, &bytes, &on_host};
    if (cuda.cuPointerGetAttributes(5, attributes, values, (CUdeviceptr)address) != CUDA_SUCCESS)
        return SIDE_UNKNOWN;
    if (is_managed || (type && type != CU_MEMORYTYPE_HOST))
        return SIDE_DEVICE;
    /* The device's address of write-combined memory is host memory too, but not for the CPU. */
    if (type && (uintptr_t)on_host != (uintptr_t)address)
        return SIDE_UNKNOWN;
    *allocation = type ? (start ? start : (uintptr_t)address) : 0;
    /* Registered memory may have another address on the device, and the range is then that one. */
    if (type && (uintptr_t)address - start < bytes) {
        last_pinned.start = start;
        last_pinned.bytes = bytes;
        last_pinned.generation = generation;
    }
    return SIDE_HOST;
}

static void find_host_side(struct copy_watch *watch, const struct arguments *arguments)
{
    uint16_t traits = arguments->traits;
    enum side source = traits & (API_DOWNLOAD | API_DEVICE_SOURCE)
                           ? SIDE_DEVICE
                           : side_of(arguments->source, &watch->allocation);
    enum side destination = traits & (API_UPLOAD | API_DEVICE_DESTINATION)
                                ? SIDE_DEVICE
                                : side_of(arguments->destination, &watch->allocation);
    watch->is_upload = source == SIDE_HOST;
    if (source == SIDE_HOST && destination == SIDE_DEVICE)
        watch->host_address = (uintptr_t)arguments->source;
    else if (source == SIDE_DEVICE && destination == SIDE_HOST)
        watch->host_address = (uintptr_t)arguments->destination;
}

static int64_t thread_page_faults(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_minflt + usage.ru_majflt : ABSENT;
}

void copy_begin(struct copy_watch *watch, struct call_row *call, const struct arguments *arguments)
{
    *watch = (struct copy_watch){.faults_before = ABSENT};
    if (arguments->bytes < CONTENT_MIN_BYTES || arguments->is_scattered ||
        arguments->traits & API_NO_HOST_SIDE)
        return;
    find_host_side(watch, arguments);
    if (watch->host_address && !watch->allocation &&
        arguments->bytes >=
            (watch->is_upload ? UPLOAD_FAULTS_MIN_BYTES : DOWNLOAD_FAULTS_MIN_BYTES))
        watch->faults_before = thread_page_faults();
    call->recorder_ns = now_ns() - call->start_ns;
}

static void add_recorder_time(struct call_row *call)
{
    int64_t spent_ns = now_ns() - call->start_ns - call->duration_ns;
    call->recorder_ns = (call->recorder_ns == ABSENT ? 0 : call->recorder_ns) + spent_ns;
    call->duration_ns += spent_ns;
}

/* The driver stages pageable memory, so even an asynchronous copy has read or filled it when its
 * call returns. */
static void hash_host_side(const struct copy_watch *watch, struct call_row *call,
                           const struct arguments *arguments, CUcontext context)
{
    const void *host = (const void *)watch->host_address;
    struct host_range range = {watch->host_address, (uintptr_t)call->bytes, watch->allocation};
    if (!(call->flags & CALL_ASYNC) || !watch->allocation ||
        (watch->is_upload && arrivals_are_over(range)))
        content_hash_copy(call, host, watch->is_upload);
    else if (watch->is_upload)
        content_note_upload(call, host);
    else if (content_expect(call, host))
        arrivals_await(range, arguments, context);
}

/* Rows, layers and the later copies of a batch reach further than their bytes say. */
static void note_queued_write(const struct arguments *arguments)
{
    struct host_range range = {(uintptr_t)arguments->destination, (uintptr_t)arguments->bytes, 0};
    if (arguments->traits & (API_UPLOAD | API_DEVICE_DESTINATION))
        return;
    if (arguments->destination == ABSENT || arguments->is_batch) {
        arrivals_note_write(NULL);
    } else if (side_of(arguments->destination, &range.allocation) == SIDE_HOST &&
               range.allocation) {
        if (arguments->is_scattered || arguments->bytes == ABSENT)
            range.bytes = INT64_MAX - range.start;
        arrivals_note_write(&range);
    }
}

/* Memory is read only after the driver has accepted the whole range. */
void copy_end(const struct copy_watch *watch, struct call_row *call,
              const struct arguments *arguments, CUcontext context)
{
    if (call->flags & CALL_FAILED)
        return;
    if (call->flags & CALL_ASYNC && settings.hashing != GPUPROF__HASHING__HASHING_OFF &&
        !(watch->host_address && (watch->is_upload || !watch->allocation)))
        note_queued_write(arguments);
    if (!watch->host_address || call->flags & CALL_CAPTURED)
        return;
    if (watch->faults_before != ABSENT)
        call->page_faults = thread_page_faults() - watch->faults_before;
    if (watch->is_upload && !watch->allocation)
        source_describe(call, watch->host_address);
    hash_host_side(watch, call, arguments, context);
    link_note_copy(context, call->bytes);
    add_recorder_time(call);
}

void copies_follow(const struct api *api, const void *parameters, struct call_row *call,
                   CUcontext context)
{
    if (call->flags & CALL_FAILED || settings.hashing == GPUPROF__HASHING__HASHING_OFF)
        return;
    bool sets_later = api->operation == OP_MEMSET && call->flags & CALL_ASYNC;
    if (api->operation == OP_GRAPH_LAUNCH || api->traits & API_QUEUES_HOST_CODE) {
        arrivals_note_write(NULL);
    } else if (sets_later || (arrivals_are_awaited() && !(call->flags & CALL_CAPTURED))) {
        struct arguments arguments;
        arguments_read(api, parameters, true, &arguments);
        if (sets_later)
            note_queued_write(&arguments);
        else if (arrivals_follow(api, &arguments, context))
            add_recorder_time(call);
    }
}
