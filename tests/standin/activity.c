#include <linux/kcmp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tests/standin/standin.h"

/* Few, so that a short test fills many buffers. */
enum { RECORDS_PER_BUFFER = 100, GAP_BYTES = 16, GAP_FILLER = 0x5a };
enum { PER_THREAD_BUFFERS = 9 }; /* an attribute that the headers of CUDA 12.0 lack */

/* Unless told otherwise, each thread fills a buffer of its own, as from CUPTI 13 on. */
struct buffer {
    struct buffer *next;
    pthread_t owner;
    uint8_t *data;
    size_t capacity, count;
    uint64_t finished_ns;
    union record records[RECORDS_PER_BUFFER];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t delivery_lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *newest;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static CUpti_TimestampCallbackFunc timestamp;
static atomic_bool is_enabled[CUPTI_ACTIVITY_KIND_COUNT], is_any_enabled;
static bool are_buffers_zeroed, are_buffers_shared, has_system_thread_ids;
static atomic_bool was_forced;
static sem_t filled;

uint64_t standin_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return timestamp ? timestamp() : now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* With a gap of rubbish after each record, for a reader that takes it to be longer. */
static size_t record_bytes(CUpti_ActivityKind kind)
{
    union record record;
    if (kind != CUPTI_ACTIVITY_KIND_MEMCPY)
        return sizeof record;
    return standin_has("cupti-12") ? sizeof record.copy.fields : sizeof record.copy;
}

static void deliver(struct buffer *buffer)
{
    size_t used = 0;
    while (buffer->count--) {
        union record *record = &buffer->records[buffer->count];
        char *name = NULL;
        if (record->any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
            if (record->kernel.end > standin_now_ns() || standin_has("untimed"))
                record->kernel.end = 0;
            if (standin_has("reversed"))
                record->kernel.end = record->kernel.start - 1;
            record->kernel.name = name = strdup(record->kernel.name);
        }
        size_t bytes = record_bytes(record->any.kind);
        memset(mempcpy(buffer->data + used, record, bytes), GAP_FILLER, GAP_BYTES);
        used += bytes + GAP_BYTES;
        buffer->records[buffer->count].kernel.name = name;
    }
    complete(NULL, 0, buffer->data, buffer->capacity, used);
    for (size_t i = 0; i < RECORDS_PER_BUFFER; i++)
        free((char *)buffer->records[i].kernel.name);
    free(buffer);
}

/* Newest first, so the records come out of order. */
static void deliver_buffers(bool only_full, bool is_forced)
{
    struct buffer *ready = NULL, **ready_end = &ready;
    pthread_mutex_lock(&delivery_lock);
    pthread_mutex_lock(&lock);
    for (struct buffer **link = &newest, *buffer; (buffer = *link);) {
        if (!is_forced && (buffer->finished_ns > standin_now_ns() ||
                           (only_full && buffer->count < RECORDS_PER_BUFFER))) {
            link = &buffer->next;
            continue;
        }
        *link = buffer->next;
        buffer->next = NULL;
        *ready_end = buffer;
        ready_end = &buffer->next;
    }
    pthread_mutex_unlock(&lock);
    for (struct buffer *next; ready; ready = next) {
        next = ready->next;
        deliver(ready);
    }
    pthread_mutex_unlock(&delivery_lock);
}

void activity_deliver(void)
{
    deliver_buffers(false, false);
}

/* It polls only once there has been one, so that an idle program is idle. */
static void *deliver_full_buffers(void *unused)
{
    sem_wait(&filled);
    while (!was_forced) {
        usleep(2000);
        deliver_buffers(true, false);
    }
    return unused;
}

static struct buffer *start_buffer(void)
{
    struct buffer *buffer = calloc(1, sizeof *buffer);
    size_t max_records;
    request(&buffer->data, &buffer->capacity, &max_records);
    size_t needed = RECORDS_PER_BUFFER * (sizeof(union record) + GAP_BYTES);
    standin_require(buffer->data && (uintptr_t)buffer->data % 8 == 0 && buffer->capacity >= needed,
                    "a buffer was refused, misaligned or tiny");
    standin_require(
        !are_buffers_zeroed ||
            (!buffer->data[0] && memcmp(buffer->data, buffer->data + 1, needed - 1) == 0),
        "a buffer was not zeroed as promised");
    for (const struct buffer *other = newest; other; other = other->next)
        standin_require(other->data != buffer->data, "one buffer was lent twice");
    buffer->owner = pthread_self();
    buffer->next = newest;
    return newest = buffer;
}

bool activity_traces_kernels(void)
{
    return is_enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
}

void activity_add(const union record *record, uint64_t end_ns)
{
    if (!is_enabled[record->any.kind])
        return;
    pthread_mutex_lock(&lock);
    struct buffer *buffer = newest;
    while (buffer && !are_buffers_shared && !pthread_equal(buffer->owner, pthread_self()))
        buffer = buffer->next;
    if (!buffer || buffer->count == RECORDS_PER_BUFFER)
        buffer = start_buffer();
    union record *added = &buffer->records[buffer->count++];
    *added = *record;
    if (buffer->count == RECORDS_PER_BUFFER)
        sem_post(&filled);
    if (record->any.kind == CUPTI_ACTIVITY_KIND_OVERHEAD)
        added->overhead.objectId.pt.threadId = has_system_thread_ids ? gettid() : 1;
    if (end_ns > buffer->finished_ns)
        buffer->finished_ns = end_ns;
    pthread_mutex_unlock(&lock);
}

static CUptiResult setting_changed(void)
{
    standin_require(!standin_has("taken"), "another profiler's setting was changed");
    standin_require(!is_any_enabled || standin_has("two-clients"),
                    "a setting was changed after tracing began");
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    has_system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return setting_changed();
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc function)
{
    timestamp = function;
    return setting_changed();
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *size, void *value)
{
    if (attribute == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER)
        are_buffers_zeroed = *(uint8_t *)value;
    bool is_sharing = attribute == (CUpti_ActivityAttribute)PER_THREAD_BUFFERS;
    if (is_sharing && standin_has("cupti-12"))
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (is_sharing)
        are_buffers_shared = !*(uint8_t *)value;
    bool is_flag = is_sharing || attribute == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER;
    standin_require(*size == (is_flag ? 1 : 8), "an attribute has the wrong size");
    return setting_changed();
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_completion)
{
    if (!request)
        sem_init(&filled, 0, 0);
    request = on_request;
    complete = on_completion;
    pthread_t thread;
    pthread_create(&thread, NULL, deliver_full_buffers, NULL);
    pthread_detach(thread);
    return setting_changed();
}

/* The real driver is reached through descriptors in the program's table. */
static void require_drivers_descriptors(void)
{
    long order = syscall(SYS_kcmp, getpid(), gettid(), KCMP_FILES, 0, 0);
    standin_require(order <= 0, "called from a thread that lacks the program's descriptors");
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    require_drivers_descriptors();
    standin_require(request, "tracing began without buffers");
    standin_require(kind != CUPTI_ACTIVITY_KIND_KERNEL, "KIND_KERNEL serialises the program");
    is_enabled[kind] = is_any_enabled = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    standin_require(is_enabled[kind] || standin_has("two-clients"), "a kind was disabled twice");
    is_enabled[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    require_drivers_descriptors();
    standin_require(!driver_has_shut_down(), "a flush followed the driver's end");
    standin_require(!was_forced || flags || standin_has("two-clients"),
                    "tracing and polling went on after a forced flush");
    while (standin_has("hanging-flush"))
        pause();
    bool is_forced = flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
    was_forced = is_forced && activity_traces_kernels();
    deliver_buffers(false, is_forced);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid_bytes, CUpti_Activity **record)
{
    uint8_t *next =
        *record ? (uint8_t *)*record + record_bytes((*record)->kind) + GAP_BYTES : buffer;
    if (next >= buffer + valid_bytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped)
{
    static atomic_bool was_read;
    standin_require(!context && !stream, "dropped records are counted for the whole process");
    *dropped = standin_has("dropping") && !atomic_exchange(&was_read, true) ? 7 : 0;
    return CUPTI_SUCCESS;
}
