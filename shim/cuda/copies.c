#include "shim/cuda/copies.h"

#include <stdatomic.h>
#include <sys/resource.h>

#include "shim/clock.h"
#include "shim/content.h"
#include "shim/cuda/libraries.h"
#include "shim/cuda/link.h"
#include "shim/settings.h"
#include "shim/threads.h"

/* Counting faults takes two system calls, about 1% of an upload and 3% of a download of these
 * sizes. Downloads start lower because malloc gives fresh pages from 128 KiB on. */
enum {
    UPLOAD_FAULTS_MIN_BYTES = 1 << 20,
    DOWNLOAD_FAULTS_MIN_BYTES = 128 << 10,
    RANGE_SLOT_BITS = 8,
};

enum side { SIDE_UNKNOWN, SIDE_HOST, SIDE_DEVICE };

/* Pinned memory that asynchronous downloads have been aimed at. When an asynchronous upload from
 * there is called, its data may not have arrived. Blocks that share a slot only widen its range. */
static struct {
    _Atomic uintptr_t inverted_start, end;
} download_targets[1 << RANGE_SLOT_BITS];

static _Atomic uintptr_t pinning_generation;

static size_t slot_of(uintptr_t allocation)
{
    return allocation * 0x9e3779b97f4a7c15 >> (64 - RANGE_SLOT_BITS);
}

static void raise_to(_Atomic uintptr_t *bound, uintptr_t value)
{
    uintptr_t old = *bound;
    while (old < value && !atomic_compare_exchange_weak(bound, &old, value))
        continue;
}

static void note_download_target(const struct copy_watch *watch, size_t bytes)
{
    size_t slot = slot_of(watch->allocation);
    raise_to(&download_targets[slot].inverted_start, ~watch->host_address);
    raise_to(&download_targets[slot].end, watch->host_address + bytes);
}

static bool is_download_target(const struct copy_watch *watch, size_t bytes)
{
    size_t slot = slot_of(watch->allocation);
    return watch->host_address < download_targets[slot].end &&
           watch->host_address + bytes > ~download_targets[slot].inverted_start;
}

void copies_forget_pinned_blocks(void)
{
    pinning_generation++;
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

/* Whether the host's side now holds what the copy moves. */
static bool is_content_settled(const struct copy_watch *watch, const struct call_row *call)
{
    if (!(call->flags & CALL_ASYNC))
        return true;
    return watch->is_upload &&
           !(watch->allocation && is_download_target(watch, (size_t)call->bytes));
}

/* Memory is read only after the driver has accepted the whole range. */
void copy_end(const struct copy_watch *watch, struct call_row *call, CUcontext context)
{
    if (!watch->host_address || call->flags & CALL_FAILED)
        return;
    if (call->flags & CALL_ASYNC && !watch->is_upload && watch->allocation)
        note_download_target(watch, (size_t)call->bytes);
    if (call->flags & CALL_CAPTURED)
        return;
    if (watch->faults_before != ABSENT)
        call->page_faults = thread_page_faults() - watch->faults_before;
    if (is_content_settled(watch, call))
        content_hash_copy(call, (const void *)watch->host_address, watch->is_upload);
    link_note_copy(context, call->bytes);
    int64_t spent_ns = now_ns() - call->start_ns - call->duration_ns;
    call->recorder_ns += spent_ns;
    call->duration_ns += spent_ns;
}
