#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/standin/standin.h"

enum { MAX_ID = 1024, FATAL_ERROR_ID = 1 };
/* The headers of CUDA 12.0 lack it. */
#define STATE_DOMAIN ((CUpti_CallbackDomain)6)

static const char *const driver_names[MAX_ID] = {
#define CALLBACK(name) [CUPTI_DRIVER_TRACE_CBID_##name] = #name,
#include "standin_driver_names.h"
#undef CALLBACK
};
static const char *const runtime_names[MAX_ID] = {
#define CALLBACK(name) [CUPTI_RUNTIME_TRACE_CBID_##name] = #name,
#include "standin_runtime_names.h"
};

static CUpti_CallbackFunc subscriber;
static atomic_bool is_enabled[STATE_DOMAIN + 1][MAX_ID];
static _Thread_local int callbacks_made;
static pid_t driver_pid;
static atomic_bool has_shut_down;
static _Atomic uint32_t last_correlation_id;
static _Thread_local uint32_t correlation_id, depth;

bool standin_has(const char *quirk)
{
    const char *quirks = getenv("STANDIN_QUIRKS");
    return quirks && strstr(quirks, quirk);
}

void standin_fail(const char *broken_rule)
{
    fprintf(stderr, "stand-in: %s\n", broken_rule);
    abort();
}

void standin_require_own_process(void)
{
    if (driver_pid && driver_pid != getpid())
        standin_fail("called in a forked child");
}

static bool notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (!subscriber || !is_enabled[domain][id])
        return false;
    callbacks_made++;
    subscriber(NULL, domain, id, data);
    return true;
}

static void shut_down(void)
{
    has_shut_down = true;
}

bool driver_has_shut_down(void)
{
    return has_shut_down;
}

static void start_driver(void)
{
    driver_pid = getpid();
    if (standin_has("wrapping-ids"))
        last_correlation_id = (uint32_t)-40;
    if (standin_has("shuts-down"))
        atexit(shut_down);
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = tool ? (int (*)(void))dlsym(tool, "InitializeInjection") : NULL;
    if (initialize)
        initialize();
    device_start();
    report_resource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, NULL);
}

void report_fatal_error(void)
{
    notify(STATE_DOMAIN, FATAL_ERROR_ID, NULL);
}

void report_resource(CUpti_CallbackIdResource id, CUstream stream)
{
    notify(CUPTI_CB_DOMAIN_RESOURCE, id,
           &(CUpti_ResourceData){.context = CONTEXT, .resourceHandle.stream = stream});
}

/* A kernel's handle is its name. */
static const char *kernel_of(const struct traced_call *call)
{
    if (call->domain != CUPTI_CB_DOMAIN_DRIVER_API)
        return NULL;
    if (call->id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel)
        return (const char *)((const cuLaunchKernel_params *)call->parameters)->f;
    if (call->id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx)
        return (const char *)((const cuLaunchKernelEx_params *)call->parameters)->f;
    return NULL;
}

static void notify_call(struct traced_call *call, CUpti_ApiCallbackSite site)
{
    CUpti_CallbackData data = {.callbackSite = site,
                               .functionParams = call->parameters,
                               .functionReturnValue = site == CUPTI_API_EXIT ? &call->result : NULL,
                               .symbolName = kernel_of(call),
                               .context = CONTEXT,
                               .correlationData = &call->clients_data,
                               .correlationId = correlation_id};
    bool was_told = notify(call->domain, call->id, &data);
    standin_require(was_told || !call->was_entered || !subscriber,
                    "a callback was turned off during a call, which freezes the thread's ids");
    call->was_entered = was_told;
}

void call_enter(struct traced_call *call, bool needs_context)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_driver);
    if (depth++ == 0)
        correlation_id = ++last_correlation_id;
    /* The call that starts the driver is already under way when the tool subscribes. */
    if (call->domain != CUPTI_CB_DOMAIN_DRIVER_API || call->id != CUPTI_DRIVER_TRACE_CBID_cuInit)
        notify_call(call, CUPTI_API_ENTER);
    if (needs_context)
        call->result = has_shut_down ? CUDA_ERROR_DEINITIALIZED : device_lasting_error();
    if (!needs_context || device_has_context())
        return;
    if (call->domain == CUPTI_CB_DOMAIN_DRIVER_API)
        device_create_context();
    else
        cuDevicePrimaryCtxRetain(&(CUcontext){NULL}, 0);
}

int call_exit(struct traced_call *call)
{
    notify_call(call, CUPTI_API_EXIT);
    depth--;
    return call->result;
}

uint32_t current_correlation_id(void)
{
    return correlation_id;
}

int callbacks_take_count(void)
{
    int count = callbacks_made;
    callbacks_made = 0;
    return count;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    standin_require(!standin_has("no-tools"), "CUPTI 13.2 would overflow the stack here");
    if (standin_has("no-version"))
        return CUPTI_ERROR_UNKNOWN;
    *version = standin_has("cupti-12") ? 19 : 130001;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    standin_require(!subscriber, "CUPTI was finalised under its subscriber");
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    *text = result == CUPTI_SUCCESS ? "CUPTI_SUCCESS" : "a stand-in error";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
    if (subscriber || standin_has("taken"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    standin_require(!data, "the stand-in passes no user data");
    subscriber = callback;
    *handle = (CUpti_SubscriberHandle)&subscriber;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    standin_require(handle == (CUpti_SubscriberHandle)&subscriber, "not the subscriber");
    subscriber = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    standin_require(handle == (CUpti_SubscriberHandle)&subscriber && id < MAX_ID, "bad callback");
    is_enabled[domain][id] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    const char *const *names = domain == CUPTI_CB_DOMAIN_DRIVER_API ? driver_names : runtime_names;
    if (id >= MAX_ID || !names[id])
        return CUPTI_ERROR_INVALID_PARAMETER;
    *name = names[id];
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t is_per_thread,
                               uint32_t *id)
{
    standin_require(context == CONTEXT, "not the context");
    *id = stream_id(stream, is_per_thread);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *id)
{
    standin_require(context == CONTEXT_OF(0) || context == CONTEXT_OF(1), "not a context");
    *id = context == CONTEXT_OF(1);
    return CUPTI_SUCCESS;
}
