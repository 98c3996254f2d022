#include "shim/cuda/activity.h"

#include <errno.h>
#include <stdlib.h>

#include "shim/base/clock.h"
#include "shim/cuda/libraries.h"
#include "shim/cuda/records.h"
#include "shim/cuda/relay.h"
#include "shim/queues/threads.h"
#include "shim/recording/recorder.h"

enum {
    /* About 2,400 kernels. One unfinished record holds back its whole buffer. */
    BUFFER_BYTES = 512 << 10,
    POOL_SLOTS = 12,
    PER_THREAD_BUFFERS = 9, /* a CUpti_ActivityAttribute that the headers of CUDA 12.0 lack */
    /* Far more calls than can be made while one buffer waits, and far fewer than there are ids. */
    RECENT_IDS = 1 << 26,
};

/* Zeroed buffers. Clearing them on their return spares the program's threads from doing it. */
static uint8_t *_Atomic pool[POOL_SLOTS];
static atomic_int buffers_lent;
static atomic_bool is_started, has_late_work;

/* The first launch that was made when no earlier one's kernel was still to come. If a forced flush
 * does not bring its kernel or a later one, the records are going elsewhere. */
static _Atomic int64_t awaited_id = ABSENT, awaited_ns, latest_kernel_id = ABSENT;

static void CUPTIAPI provide_buffer(uint8_t **buffer, size_t *bytes, size_t *max_records)
{
    int saved_errno = errno;
    *buffer = NULL;
    for (int slot = 0; slot < POOL_SLOTS && !*buffer; slot++)
        *buffer = atomic_exchange(&pool[slot], NULL);
    if (!*buffer)
        *buffer = calloc(1, BUFFER_BYTES);
    *bytes = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
    buffers_lent += *buffer != NULL;
    errno = saved_errno;
}

static void recycle(uint8_t *buffer)
{
    memset(buffer, 0, BUFFER_BYTES);
    for (int slot = 0; slot < POOL_SLOTS; slot++) {
        uint8_t *empty = NULL;
        if (atomic_compare_exchange_strong(&pool[slot], &empty, buffer))
            return;
    }
    free(buffer);
}

static void count_dropped_records(void)
{
    size_t dropped = 0;
    if (cuda.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS)
        losses.device_work += (int64_t)dropped;
}

/* Correlation ids have 32 bits, and wrap. */
static bool is_at_or_after(int64_t id, int64_t earlier_id)
{
    return id != ABSENT && (uint32_t)(id - earlier_id) < RECENT_IDS;
}

static void note_kernel(int64_t correlation_id)
{
    int64_t latest = latest_kernel_id, awaited = awaited_id;
    while (!is_at_or_after(latest, correlation_id) &&
           !atomic_compare_exchange_weak(&latest_kernel_id, &latest, correlation_id))
        continue;
    if (awaited != ABSENT && is_at_or_after(correlation_id, awaited))
        atomic_compare_exchange_strong(&awaited_id, &awaited, ABSENT);
}

static bool is_still_to_come(int64_t launch_id)
{
    return launch_id != ABSENT && !is_at_or_after(latest_kernel_id, launch_id);
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream_id, uint8_t *buffer,
                                 size_t bytes, size_t valid_bytes)
{
    (void)context, (void)stream_id, (void)bytes;
    if (!buffer)
        return;
    int saved_errno = errno;
    CUpti_Activity *record = NULL;
    while (is_recording &&
           cuda.cuptiActivityGetNextRecord(buffer, valid_bytes, &record) == CUPTI_SUCCESS) {
        records_convert(record);
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            note_kernel(((const CUpti_ActivityKernel9 *)record)->correlationId);
    }
    relay_records(buffer, valid_bytes);
    recycle(buffer);
    buffers_lent--;
    errno = saved_errno;
}

static uint64_t CUPTIAPI timestamp(void)
{
    return (uint64_t)now_ns();
}

static bool set_attribute(CUpti_ActivityAttribute attribute, void *value, size_t size)
{
    return cupti_succeeded(cuda.cuptiActivitySetAttribute(attribute, &size, value),
                           "set up its buffers");
}

CUptiResult activity_switch_kind(enum client client, CUpti_ActivityKind kind, bool is_on)
{
    static atomic_uint clients[CUPTI_ACTIVITY_KIND_COUNT];
    if (is_on) {
        clients[kind] |= client;
        return cuda.cuptiActivityEnable(kind);
    }
    bool was_last = atomic_fetch_and(&clients[kind], ~client) == client;
    return was_last ? cuda.cuptiActivityDisable(kind) : CUPTI_SUCCESS;
}

/* CUPTI 13 gives each thread a buffer, and with a thread for each request falls ever further behind
 * in returning them. Earlier versions share one, and may refuse the attribute. */
static void share_buffers_between_threads(void)
{
    uint8_t is_per_thread = false;
    cuda.cuptiActivitySetAttribute((CUpti_ActivityAttribute)PER_THREAD_BUFFERS,
                                   &(size_t){sizeof is_per_thread}, &is_per_thread);
}

bool activity_start(void)
{
    share_buffers_between_threads();
    uint8_t is_zeroed = true;
    /* Each costs 2 ms in every new context. CUPTI adds more if the program turns out to need them.
     */
    size_t device_buffers = 1;
    bool is_ready =
        cupti_succeeded(cuda.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM),
                        "use the system's thread ids") &&
        cupti_succeeded(cuda.cuptiActivityRegisterTimestampCallback(timestamp), "use our clock") &&
        set_attribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &is_zeroed,
                      sizeof is_zeroed) &&
        set_attribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_PRE_ALLOCATE_VALUE, &device_buffers,
                      sizeof device_buffers) &&
        cupti_succeeded(cuda.cuptiActivityRegisterCallbacks(provide_buffer, take_buffer),
                        "take buffers");
    is_started = is_ready && cupti_succeeded(activity_switch_kind(CLIENT_RECORDER,
                                                                  CUPTI_ACTIVITY_KIND_DEVICE, true),
                                             "describe the devices");
    return is_started;
}

bool activity_switch(bool is_on)
{
    /* Not KIND_KERNEL, which would run the program's kernels one at a time. */
    static const CUpti_ActivityKind kinds[] = {
        CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMCPY2,           CUPTI_ACTIVITY_KIND_MEMSET,
        CUPTI_ACTIVITY_KIND_OVERHEAD,
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        CUptiResult result = activity_switch_kind(CLIENT_RECORDER, kinds[i], is_on);
        if (is_on && !cupti_succeeded(result, "trace the device"))
            return false;
    }
    return true;
}

void activity_expect(const struct call_row *call)
{
    if (is_exiting)
        has_late_work = true;
    if (call->operation == OP_LAUNCH && !is_still_to_come(awaited_id)) {
        awaited_ns = call->start_ns;
        awaited_id = call->correlation_id;
    }
}

static void note_stop(int64_t time_ns, const char *cause)
{
    if (losses.tracing_stopped_by)
        return;
    losses.tracing_stopped_ns = time_ns;
    losses.tracing_stopped_by = cause;
}

void activity_note_failure(void)
{
    is_started = false;
    note_stop(now_ns(), "CUPTI stopped after an error of its own");
}

static void flush(uint32_t flags)
{
    if (!is_started)
        return;
    records_ignore_this_thread();
    cuda.cuptiActivityFlushAll(flags);
    count_dropped_records();
}

void activity_poll(void)
{
    flush(0);
}

bool activity_drain(void)
{
    flush(0);
    return !is_started || !buffers_lent;
}

void activity_settle(void)
{
    has_late_work = false;
    int64_t due_id = awaited_id;
    flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (due_id == awaited_id && is_still_to_come(due_id) && !losses.device_work)
        note_stop(awaited_ns,
                  "another user of CUPTI took the kernels' records, or turned them off");
}

void activity_finish(void)
{
    if (has_late_work)
        activity_settle();
}
