#include "shim/cuda/callbacks.h"

#include <errno.h>
#include <string.h>

#include "shim/cuda/activity.h"
#include "shim/cuda/calls.h"
#include "shim/cuda/copies.h"
#include "shim/cuda/libraries.h"
#include "shim/process/message.h"
#include "shim/process/settings.h"
#include "shim/recording/recorder.h"

enum {
    MAX_CALLBACK_ID = 1536, /* CUDA 13.0 has 807 driver functions and 523 runtime functions */
    /* CUPTI_CB_DOMAIN_STATE and CUPTI_CBID_STATE_FATAL_ERROR, which CUPTI 12.0 lacks. */
    STATE_DOMAIN = 6,
    FATAL_ERROR_ID = 1,
};

static struct function driver_functions[MAX_CALLBACK_ID], runtime_functions[MAX_CALLBACK_ID];
static CUpti_SubscriberHandle subscriber;

static atomic_bool are_calls_wanted;

static void on_call(struct function *function, const CUpti_CallbackData *data)
{
    bool may_pause = settings.window != WINDOW_ALL || settings.duration_ns;
    bool is_always_wanted = !may_pause || api_is_watched_in_pause(&function->api);
    if (!is_always_wanted) {
        int saved_errno = errno;
        hook_follow(&function->hook, data, &are_calls_wanted);
        errno = saved_errno;
    }
    if (is_always_wanted || are_calls_wanted)
        cuda_calls_on_api(function, data);
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    (void)unused;
    if (!atomic_load_explicit(&is_recording, memory_order_relaxed))
        return;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        on_call(&driver_functions[id], data);
    else if (domain == CUPTI_CB_DOMAIN_RUNTIME_API)
        on_call(&runtime_functions[id], data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        cuda_calls_on_resource(id, data);
    else if (domain == (CUpti_CallbackDomain)STATE_DOMAIN && id == FATAL_ERROR_ID)
        activity_note_failure();
}

bool callbacks_subscribe(void)
{
    CUptiResult result = cuda.cuptiSubscribe(&subscriber, on_callback, NULL);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return refuse("another profiler is using CUPTI in this process");
    return cupti_succeeded(result, "start");
}

void callbacks_unsubscribe(void)
{
    cuda.cuptiUnsubscribe(subscriber);
}

static bool enable(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    return cupti_succeeded(cuda.cuptiEnableCallback(true, subscriber, domain, id),
                           "enable a callback");
}

static void enable_functions(CUpti_CallbackDomain domain, struct function *functions)
{
    for (CUpti_CallbackId id = 1; id < MAX_CALLBACK_ID; id++) {
        struct function *function = &functions[id];
        const char *name = NULL;
        if (cuda.cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS || !name ||
            !api_describe(name, &function->api))
            continue;
        char plain_name[API_NAME_MAX_BYTES];
        api_plain_name(name, plain_name);
        function->name = strdup(plain_name);
        function->hook = (struct hook){.subscriber = subscriber, .domain = domain, .id = id};
        if (function->name && api_is_watched_in_pause(&function->api))
            hook_turn_on(&function->hook);
    }
}

static void turn_on(struct function *functions)
{
    for (CUpti_CallbackId id = 1; id < MAX_CALLBACK_ID; id++) {
        if (functions[id].name)
            hook_turn_on(&functions[id].hook);
    }
}

void callbacks_switch(bool is_on)
{
    copies_forget_pinned_blocks();
    if (is_on)
        cuda_calls_note_switch();
    are_calls_wanted = is_on;
    if (is_on) {
        turn_on(runtime_functions);
        turn_on(driver_functions);
    } else {
        cuda_calls_note_switch();
    }
}

bool callbacks_enable(void)
{
    enable_functions(CUPTI_CB_DOMAIN_DRIVER_API, driver_functions);
    enable_functions(CUPTI_CB_DOMAIN_RUNTIME_API, runtime_functions);
    cuda.cuptiEnableCallback(true, subscriber, (CUpti_CallbackDomain)STATE_DOMAIN, FATAL_ERROR_ID);
    return enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) &&
           enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED) &&
           enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) &&
           enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING);
}
