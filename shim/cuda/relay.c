#include "shim/cuda/relay.h"

#include <pthread.h>
#include <stddef.h>
#include <string.h>

#include "shim/base/clock.h"
#include "shim/cuda/libraries.h"
#include "shim/recording/recorder.h"

enum { CLOCK_TRIES = 3 };

#define SPAN(type) offsetof(type, start), offsetof(type, end)

/* What the guest may ask for, and when it did. Later versions of these records only add fields. */
static struct kind {
    CUpti_ActivityKind id;
    bool has_undelivered;
    size_t start_offset, end_offset; /* 0 for a time that the record does not have */
    int64_t from_ns, until_ns;       /* until_ns is INT64_MAX while it is on */
} kinds[] = {
#define KIND(name, ...)                                                                            \
    {                                                                                              \
        CUPTI_ACTIVITY_KIND_##name, false, __VA_ARGS__, 0, 0                                       \
    }
    KIND(CONCURRENT_KERNEL, SPAN(CUpti_ActivityKernel9)),
    KIND(MEMCPY, SPAN(CUpti_ActivityMemcpy5)),
    KIND(MEMCPY2, SPAN(CUpti_ActivityMemcpyPtoP4)),
    KIND(MEMSET, SPAN(CUpti_ActivityMemset4)),
    KIND(OVERHEAD, SPAN(CUpti_ActivityOverhead)),
    KIND(RUNTIME, SPAN(CUpti_ActivityAPI)),
    KIND(DRIVER, SPAN(CUpti_ActivityAPI)),
    KIND(SYNCHRONIZATION, SPAN(CUpti_ActivitySynchronization)),
    KIND(EXTERNAL_CORRELATION, 0, 0),
    KIND(CUDA_EVENT, 0, 0),
    KIND(CONTEXT, 0, 0),
    KIND(STREAM, 0, 0),
    KIND(DEVICE, 0, 0),
};
enum { KIND_COUNT = sizeof kinds / sizeof *kinds };

/* One moment on both clocks. */
struct moment {
    int64_t ns;
    uint64_t ticks;
};

/* It guards the kinds and the guest, and is held in the guest's callbacks, which may call back. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static struct {
    CUpti_BuffersCallbackRequestFunc request;
    CUpti_BuffersCallbackCompleteFunc complete;
    struct moment origin;
    uint8_t *buffer;
    size_t capacity_bytes, used_bytes;
} guest;
static _Atomic CUpti_TimestampCallbackFunc guest_clock;

uint64_t relay_timestamp(void)
{
    CUpti_TimestampCallbackFunc clock = guest_clock;
    return clock ? clock() : (uint64_t)clock_ns(CLOCK_REALTIME); /* CUPTI's default */
}

/* The thread may lose its core between two readings, so the tightest of a few counts. */
static struct moment read_clocks(void)
{
    struct moment best = {0};
    int64_t least_ns = INT64_MAX;
    for (int i = 0; i < CLOCK_TRIES; i++) {
        int64_t before_ns = now_ns();
        uint64_t ticks = relay_timestamp();
        int64_t spent_ns = now_ns() - before_ns;
        if (spent_ns < least_ns) {
            least_ns = spent_ns;
            best = (struct moment){before_ns + spent_ns / 2, ticks};
        }
    }
    return best;
}

/* PyTorch's profiler flushes only if it has been asked for a buffer, so one is held while any kind
 * is on. */
static void borrow_buffer(void)
{
    size_t max_records = 0;
    if (guest.request && !guest.buffer)
        guest.request(&guest.buffer, &guest.capacity_bytes, &max_records);
}

static void return_buffer(void)
{
    uint8_t *buffer = guest.buffer;
    size_t used_bytes = guest.used_bytes;
    guest.buffer = NULL;
    guest.used_bytes = 0;
    if (buffer)
        guest.complete(NULL, 0, buffer, guest.capacity_bytes, used_bytes);
}

void relay_set_buffers(CUpti_BuffersCallbackRequestFunc request,
                       CUpti_BuffersCallbackCompleteFunc complete)
{
    pthread_mutex_lock(&lock);
    if (complete != guest.complete)
        return_buffer();
    if (!guest.origin.ns)
        guest.origin = read_clocks();
    guest.request = request;
    guest.complete = complete;
    pthread_mutex_unlock(&lock);
}

void relay_set_clock(CUpti_TimestampCallbackFunc clock)
{
    pthread_mutex_lock(&lock);
    guest_clock = clock;
    guest.origin = read_clocks();
    pthread_mutex_unlock(&lock);
}

static struct kind *find_kind(CUpti_ActivityKind id)
{
    for (int i = 0; i < KIND_COUNT; i++) {
        if (kinds[i].id == id)
            return &kinds[i];
    }
    return NULL;
}

bool relay_switch(CUpti_ActivityKind id, bool is_on)
{
    struct kind *kind = find_kind(id);
    if (!kind)
        return false;
    pthread_mutex_lock(&lock);
    if (is_on) {
        kind->from_ns = kind->has_undelivered ? kind->from_ns : now_ns();
        kind->until_ns = INT64_MAX;
        kind->has_undelivered = true;
        borrow_buffer();
    } else if (kind->until_ns == INT64_MAX) {
        kind->until_ns = now_ns();
    }
    pthread_mutex_unlock(&lock);
    return true;
}

static uint64_t *time_in(CUpti_Activity *record, size_t offset)
{
    return (uint64_t *)((uint8_t *)record + offset);
}

/* Records of calls come only when the guest has asked for them, which it can do in other ways. */
static bool is_wanted(const struct kind *kind, CUpti_Activity *record)
{
    if (kind->id == CUPTI_ACTIVITY_KIND_RUNTIME || kind->id == CUPTI_ACTIVITY_KIND_DRIVER)
        return true;
    int64_t start_ns = kind->start_offset ? (int64_t)*time_in(record, kind->start_offset) : 0;
    return start_ns ? start_ns >= kind->from_ns && start_ns <= kind->until_ns
                    : kind->has_undelivered;
}

/* A time of 0 says that there is none. */
static void convert_time(uint64_t *time, double ticks_per_ns)
{
    double since_ns = (double)((int64_t)*time - guest.origin.ns);
    if (*time)
        *time = guest.origin.ticks + (uint64_t)(int64_t)(since_ns * ticks_per_ns);
}

static void relay_record(CUpti_Activity *record, size_t bytes, double ticks_per_ns)
{
    const struct kind *kind = find_kind(record->kind);
    if (!kind || !is_wanted(kind, record))
        return;
    if (kind->start_offset) {
        convert_time(time_in(record, kind->start_offset), ticks_per_ns);
        convert_time(time_in(record, kind->end_offset), ticks_per_ns);
    }
    if (guest.used_bytes + bytes > guest.capacity_bytes)
        return_buffer();
    borrow_buffer();
    if (!guest.buffer || guest.used_bytes + bytes > guest.capacity_bytes)
        return;
    memcpy(guest.buffer + guest.used_bytes, record, bytes);
    guest.used_bytes += bytes;
}

/* A record's size is known only from where the next one starts. */
static void relay_all(uint8_t *buffer, size_t valid_bytes)
{
    struct moment now = read_clocks();
    double ticks_per_ns =
        (double)(now.ticks - guest.origin.ticks) / (double)(now.ns - guest.origin.ns);
    CUpti_Activity *next = NULL;
    bool has_next = cuda.cuptiActivityGetNextRecord(buffer, valid_bytes, &next) == CUPTI_SUCCESS;
    while (has_next) {
        CUpti_Activity *record = next;
        has_next = cuda.cuptiActivityGetNextRecord(buffer, valid_bytes, &next) == CUPTI_SUCCESS;
        const uint8_t *end = has_next ? (uint8_t *)next : buffer + valid_bytes;
        relay_record(record, (size_t)(end - (uint8_t *)record), ticks_per_ns);
    }
}

void relay_records(uint8_t *buffer, size_t valid_bytes)
{
    pthread_mutex_lock(&lock);
    /* At exit the guest's destructors may have run. */
    if (guest.request && !is_exiting)
        relay_all(buffer, valid_bytes);
    pthread_mutex_unlock(&lock);
}

void relay_flush(void)
{
    pthread_mutex_lock(&lock);
    return_buffer();
    for (int i = 0; i < KIND_COUNT; i++) {
        kinds[i].has_undelivered = kinds[i].until_ns == INT64_MAX;
        if (kinds[i].has_undelivered)
            borrow_buffer();
    }
    pthread_mutex_unlock(&lock);
}
