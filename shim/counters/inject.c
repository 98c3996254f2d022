/* The way into a counter run (docs/counters.md). The driver calls InitializeInjection, and CUPTI
 * then calls back around each launch. No recorder is in the process, and nothing here is timed. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "proto/packet.h"
#include "shim/base/clock.h"
#include "shim/counters/plan.h"
#include "shim/counters/session.h"
#include "shim/process/message.h"

__attribute__((visibility("default"))) int InitializeInjection(void);
__attribute__((visibility("default"))) enum counter_access gpuprof_check_counters(void *context);

enum { MOST_CALLBACK_IDS = 2048 };

enum role { IGNORED, LAUNCHES, LAUNCHES_EX, COOPERATES, BEGINS_CAPTURE, ENDS_CAPTURE, TOUCHES_GPU };

/* The first prefix that fits counts. */
static const struct {
    const char *prefix;
    enum role role;
} prefixes[] = {
    {"cuLaunchKernelEx", LAUNCHES_EX},
    {"cuLaunchKernel", LAUNCHES},
    {"cuLaunchCooperativeKernelMultiDevice", TOUCHES_GPU},
    {"cuLaunchCooperativeKernel", COOPERATES},
    {"cuStreamBeginCapture", BEGINS_CAPTURE},
    {"cuStreamEndCapture", ENDS_CAPTURE},
    {"cuLaunch", TOUCHES_GPU},
    {"cuGraphLaunch", TOUCHES_GPU},
    {"cuStreamWrite", TOUCHES_GPU},
    {"cuStreamBatchMemOp", TOUCHES_GPU},
    {"cuMem", TOUCHES_GPU},
};

static uint8_t roles[MOST_CALLBACK_IDS];

/* Counters see all that the GPU does, whichever thread asked for it. So a pass is the writer, and
 * every other call that touches the GPU is a reader. */
static pthread_rwlock_t gpu_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static atomic_int open_captures;
static atomic_bool is_over;

/* The calling thread's outermost call. */
static _Thread_local struct {
    int depth;
    bool holds_lock, is_read;
    struct entry *entry; /* NULL unless the plan wants this launch */
    int64_t start_ns;
} call;

struct launch_sizes {
    int64_t blocks, block_threads;
    bool is_cooperative;
};

#define SIZES_OF(launch)                                                                           \
    .blocks = (int64_t)(launch)->gridDimX * (launch)->gridDimY * (launch)->gridDimZ,               \
    .block_threads = (int64_t)(launch)->blockDimX * (launch)->blockDimY * (launch)->blockDimZ

static struct launch_sizes sizes_of(enum role role, const void *parameters)
{
    /* The cooperative and per-thread forms start with the same members. */
    const cuLaunchKernel_params *plain = parameters;
    if (role != LAUNCHES_EX)
        return (struct launch_sizes){SIZES_OF(plain), .is_cooperative = role == COOPERATES};
    const CUlaunchConfig *config = ((const cuLaunchKernelEx_params *)parameters)->config;
    if (!config)
        return (struct launch_sizes){0};
    struct launch_sizes sizes = {SIZES_OF(config)};
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        sizes.is_cooperative |= config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE &&
                                config->attrs[i].value.cooperative;
    return sizes;
}

/* From here on the program runs as it would alone. */
static void finish(void)
{
    is_over = true;
    session_close(NULL);
    if (*problem.text)
        plan_report(NULL);
}

static bool begin_pass(const struct entry *entry, CUcontext context)
{
    /* The wait for earlier work is the program's own time, and no part of the budget. */
    if (profiler_api.cuCtxSynchronize() != CUDA_SUCCESS)
        return false;
    int64_t opening_ns = now_ns();
    bool is_open = session_open(context);
    call.start_ns = now_ns();
    plan_charge(call.start_ns - opening_ns);
    return is_open && entry->tally.passes < session_passes() && plan_can_afford(entry) &&
           session_start(entry->tally.passes);
}

/* Returns whether the reading lacks further passes. */
static bool end_pass(struct entry *entry, bool has_launched)
{
    bool has_run = has_launched && profiler_api.cuCtxSynchronize() == CUDA_SUCCESS;
    if (!session_stop(has_run ? &entry->tally : NULL))
        return false;
    double values[COUNTER_COUNT];
    bool is_whole = metrics_conclude(&entry->tally, values);
    Gpuprof__Reading reading = *entry->reading;
    reading.values = values;
    reading.n_values = COUNTER_COUNT;
    plan_report(&reading);
    plan_charge_pass(entry, now_ns() - call.start_ns);
    return !is_whole && entry->tally.passes < session_passes();
}

/* A launch into a graph runs nothing, and waiting for the GPU would break the capture. */
static void enter(enum role role, const CUpti_CallbackData *data)
{
    struct launch_sizes sizes = {0};
    if (role <= COOPERATES && data->symbolName && !open_captures) {
        sizes = sizes_of(role, data->functionParams);
        call.entry = plan_count_launch(data->symbolName, sizes.blocks, sizes.block_threads);
    }
    call.holds_lock =
        (call.entry ? pthread_rwlock_wrlock(&gpu_lock) : pthread_rwlock_rdlock(&gpu_lock)) == 0;
    if (!call.entry || is_over || open_captures)
        return;
    if (sizes.is_cooperative) {
        SET_FIELD(call.entry->reading, left_out, GPUPROF__LEFT_OUT__COOPERATIVE);
        plan_report(call.entry->reading);
    } else {
        call.is_read = begin_pass(call.entry, data->context);
    }
}

static void leave(enum role role, bool has_succeeded)
{
    if (call.entry && !is_over) {
        bool wants_more = call.is_read && end_pass(call.entry, has_succeeded);
        if (!plan_settle(call.entry, wants_more) || *problem.text)
            finish();
    }
    /* A capture that has gone wrong also ends, with an error. */
    if (role == BEGINS_CAPTURE && has_succeeded)
        open_captures++;
    else if (role == ENDS_CAPTURE && open_captures > 0)
        open_captures--;
    if (call.holds_lock)
        pthread_rwlock_unlock(&gpu_lock);
    call.entry = NULL;
    call.holds_lock = call.is_read = false;
}

static void forget_context(CUcontext context)
{
    if (call.depth)
        return;
    call.depth++;
    pthread_rwlock_wrlock(&gpu_lock);
    session_close(context);
    pthread_rwlock_unlock(&gpu_lock);
    call.depth--;
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *details)
{
    (void)unused;
    int saved_errno = errno;
    const CUpti_CallbackData *data = details;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        forget_context(((const CUpti_ResourceData *)details)->context);
    } else if (data->callbackSite == CUPTI_API_ENTER) {
        if (call.depth++ == 0 && !is_over)
            enter(roles[id], data);
    } else if (call.depth) {
        if (call.depth == 1)
            leave(roles[id], *(const CUresult *)data->functionReturnValue == CUDA_SUCCESS);
        call.depth--;
    }
    errno = saved_errno;
}

static enum role role_of(const char *function)
{
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (strncmp(function, prefixes[i].prefix, strlen(prefixes[i].prefix)) == 0)
            return prefixes[i].role;
    }
    return IGNORED;
}

static bool subscribe(void)
{
    CUpti_SubscriberHandle subscriber;
    if (!profiler_succeeded(cuda.cuptiSubscribe(&subscriber, on_callback, NULL), "cuptiSubscribe"))
        return false;
    for (uint32_t id = 1; id < MOST_CALLBACK_IDS; id++) {
        const char *name = NULL;
        if (cuda.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS &&
            name && (roles[id] = (uint8_t)role_of(name)) != IGNORED)
            cuda.cuptiEnableCallback(true, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
    return profiler_succeeded(
        cuda.cuptiEnableCallback(true, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                 CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING),
        "cuptiEnableCallback");
}

/* NVIDIA's OpenCL driver calls this too. */
int InitializeInjection(void)
{
    static atomic_bool was_injected;
    if (!loaded_driver() || atomic_exchange(&was_injected, true))
        return true;
    int saved_errno = errno;
    int64_t start_ns = now_ns();
    if (plan_load()) {
        if (!(libraries_load() || note_problem("CUPTI could not be loaded")) ||
            !profiler_api_load() || !subscribe())
            finish();
        plan_charge(now_ns() - start_ns);
    }
    dlerror(); /* the places that we tried in vain are not the program's error */
    errno = saved_errno;
    return true;
}

/* For `gpuanalyze`, in a process of its own with `context` current. It says what it found. */
enum counter_access gpuprof_check_counters(void *context)
{
    if (!libraries_load())
        return COUNTERS_UNKNOWN;
    bool is_ready = profiler_api_load() && session_open(context) && session_start(0);
    if (is_ready) {
        say("can be read, in full from %zu launches of a kernel", session_passes());
        session_stop(NULL);
    } else {
        say("%s", problem.text);
    }
    session_close(NULL);
    return is_ready               ? COUNTERS_ALLOWED
           : problem.is_forbidden ? COUNTERS_FORBIDDEN
                                  : COUNTERS_BROKEN;
}
