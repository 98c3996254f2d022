#include "shim/cuda/contexts.h"

#include <pthread.h>

#include "shim/base/clock.h"
#include "shim/cuda/libraries.h"
#include "shim/queues/definitions.h"
#include "shim/recording/recorder.h"

enum { MAX_CONTEXTS = 256, LOCK_PATIENCE_MS = 500 };

/* The errors after which every call in a context fails. They are numbers
 * because the headers of CUDA 12.0 lack some. The runtime's codes for them are the same. */
static const int lasting_errors[] = {214, 220, 226, 700, 702, 710, 714, 715,
                                     716, 717, 718, 719, 721, 810, 911};
enum { LASTING_ERROR_COUNT = sizeof lasting_errors / sizeof *lasting_errors };

static atomic_bool was_recorded[LASTING_ERROR_COUNT];

static struct slot {
    _Atomic(CUcontext) context;
    _Atomic int64_t device_id;
} slots[MAX_CONTEXTS];
static atomic_int slots_used;

/* Keeps a context from being destroyed while it is probed. The driver may call back with locks of
 * its own, so nobody waits for this one without a deadline. */
static pthread_mutex_t probe_lock = PTHREAD_MUTEX_INITIALIZER;

THREAD_LOCAL bool contexts_is_probing;

static struct slot *find_slot(CUcontext context)
{
    for (int i = 0; context && i < slots_used; i++) {
        if (slots[i].context == context)
            return &slots[i];
    }
    return NULL;
}

int64_t contexts_named_device(CUcontext context, void *green_context)
{
    if (green_context && cuda.cuCtxFromGreenCtx) {
        contexts_is_probing = true;
        cuda.cuCtxFromGreenCtx(&context, green_context);
        contexts_is_probing = false;
    }
    uint32_t id;
    return context && cuda.cuptiGetDeviceId(context, &id) == CUPTI_SUCCESS ? (int64_t)id : ABSENT;
}

void contexts_add(CUcontext context)
{
    int64_t device_id = contexts_named_device(context, NULL);
    for (int i = 0; i < MAX_CONTEXTS; i++) {
        CUcontext none = NULL;
        if (!atomic_compare_exchange_strong(&slots[i].context, &none, context))
            continue;
        slots[i].device_id = device_id;
        int used = slots_used;
        while (used <= i && !atomic_compare_exchange_weak(&slots_used, &used, i + 1))
            continue;
        return;
    }
}

int64_t contexts_device(CUcontext context)
{
    const struct slot *slot = find_slot(context);
    return slot ? slot->device_id : ABSENT;
}

bool contexts_use_device(int64_t device_id)
{
    for (int i = 0; i < slots_used; i++) {
        if (slots[i].context && slots[i].device_id == device_id)
            return true;
    }
    return false;
}

/* True the first time that a lasting error is seen. */
static bool is_new_fault(int error)
{
    for (int i = 0; i < LASTING_ERROR_COUNT; i++) {
        if (lasting_errors[i] == error)
            return !atomic_exchange(&was_recorded[i], true);
    }
    return false;
}

void contexts_note_error(int error)
{
    is_new_fault(error);
}

/* Of the functions that return a context's lasting error, this one touches no stream, and so no
 * capture. The runtime's last error is apart from the driver's results, and stays as it is. */
static CUresult probe(CUcontext context)
{
    size_t limit;
    contexts_is_probing = true;
    CUresult result = cuda.cuCtxPushCurrent(context);
    if (result == CUDA_SUCCESS) {
        result = cuda.cuCtxGetLimit(&limit, CU_LIMIT_STACK_SIZE);
        cuda.cuCtxPopCurrent(&context);
    }
    contexts_is_probing = false;
    return result;
}

static void record_fault(CUcontext context)
{
    CUresult result = probe(context);
    if (!is_new_fault(result))
        return;
    struct call_row call;
    memset(&call, 0xff, sizeof call);
    call.start_ns = now_ns();
    call.duration_ns = 0;
    call.operation = OP_OTHER;
    call.flags = CALL_FAILED;
    call.name_id = define_string("cuCtx:fault");
    call.error = result;
    call.device_id = contexts_device(context);
    record_call(&call);
    if (is_exiting)
        recorder_note_late_call();
}

static bool take_probe_lock(void)
{
    struct timespec deadline = lock_deadline(LOCK_PATIENCE_MS);
    return pthread_mutex_timedlock(&probe_lock, &deadline) == 0;
}

void contexts_remove(CUcontext context)
{
    struct slot *slot = find_slot(context);
    if (!slot)
        return;
    record_fault(context);
    bool is_locked = take_probe_lock();
    slot->context = NULL;
    if (is_locked)
        pthread_mutex_unlock(&probe_lock);
}

void contexts_find_faults(void)
{
    if (!take_probe_lock())
        return;
    for (int i = 0; i < slots_used; i++) {
        CUcontext context = slots[i].context;
        if (context)
            record_fault(context);
    }
    pthread_mutex_unlock(&probe_lock);
}
