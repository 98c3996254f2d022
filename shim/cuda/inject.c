/* The way in. Preloading only tells the driver about this library. The driver calls
 * InitializeInjection when it starts, so a process that never uses the GPU is left alone. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "shim/base/clock.h"
#include "shim/cuda/activity.h"
#include "shim/cuda/callbacks.h"
#include "shim/cuda/calls.h"
#include "shim/cuda/contexts.h"
#include "shim/cuda/cost.h"
#include "shim/cuda/guests.h"
#include "shim/cuda/libraries.h"
#include "shim/cuda/link.h"
#include "shim/cuda/streams.h"
#include "shim/output/output.h"
#include "shim/process/message.h"
#include "shim/process/modules.h"
#include "shim/process/process.h"
#include "shim/process/settings.h"
#include "shim/queues/threads.h"
#include "shim/recording/recorder.h"
#include "shim/recording/window.h"

#define INJECTION_VARIABLE "CUDA_INJECTION64_PATH"
#define NVTX_VARIABLE "NVTX_INJECTION64_PATH"

__attribute__((visibility("default"))) int InitializeInjection(void);

static atomic_bool was_injected, is_ready;

static const char *other_tool(void)
{
    const char *tool = setting(INJECTION_VARIABLE);
    return tool && strcmp(basename(tool), basename(process.shim_path)) != 0 ? tool : NULL;
}

__attribute__((constructor)) static void arm(void)
{
    int saved_errno = errno;
    if (!setting(INJECTION_VARIABLE))
        setenv(INJECTION_VARIABLE, process.shim_path, true);
    if (!setting(NVTX_VARIABLE) && !other_tool())
        setenv(NVTX_VARIABLE, process.shim_path, true);
    errno = saved_errno;
}

/* The driver never calls us when another tool holds the variable. Only at exit is it known whether
 * the process used CUDA, and so whether that is worth a line. */
__attribute__((destructor)) static void explain_other_tool(void)
{
    const char *tool = other_tool();
    if (!was_injected && tool && loaded_driver()) {
        refuse("another tool has set " INJECTION_VARIABLE " to %s", tool);
        settings_read();
        output_clear();
    }
}

static void poll_cuda(void)
{
    activity_poll();
    if (!is_paused && !is_exiting)
        cost_time_callbacks();
    link_sample();
}

static void settle_cuda(void)
{
    activity_settle();
    contexts_find_faults();
    link_sample_free_memory();
}

static bool is_device_traced; /* under the window's lock */

static void trace_device(bool is_on)
{
    if (is_ready && !is_exiting && is_on != is_device_traced)
        is_device_traced = activity_switch(is_on) && is_on;
}

static void follow_pause(void)
{
    static bool is_on;
    if (is_exiting || is_on == (is_device_traced && !is_paused))
        return;
    is_on = !is_on;
    callbacks_switch(is_on);
}

static void begin_capture(void)
{
    link_restart();
    streams_declare_all();
}

static void end_capture(void)
{
    activity_settle();
    link_sample_free_memory();
}

static bool start_recording(void)
{
    static struct backend backend = {.poll = poll_cuda,
                                     .settle = settle_cuda,
                                     .finish = activity_finish,
                                     .trace_device = trace_device,
                                     .follow_pause = follow_pause,
                                     .begin_capture = begin_capture,
                                     .drain = activity_drain,
                                     .end_capture = end_capture,
                                     .opens_later = true};
    /* Subscribing comes first: it fails if another profiler is there, whose settings must stay. */
    if (!settings_read() || !libraries_load() || !callbacks_subscribe())
        return false;
    backend.driver_version = cuda.driver_version;
    backend.tracer_version = cuda.cupti_version;
    backend.tracer_function = cuda.cuptiSubscribe;
    if (recorder_start(&backend) && activity_start() && callbacks_enable()) {
        is_ready = true;
        guests_admit();
        window_repeat();
        return true;
    }
    callbacks_unsubscribe();
    return false;
}

/* NVIDIA's OpenCL driver obeys the same variable. CUPTI shows nothing of it, and may be missing. */
static bool is_opencl_driver(const void *caller)
{
    struct module module;
    return module_at((uintptr_t)caller, &module) && strstr(module.name, "libnvidia-opencl");
}

int InitializeInjection(void)
{
    if (is_opencl_driver(__builtin_return_address(0)) || atomic_exchange(&was_injected, true))
        return true;
    int saved_errno = errno;
    int64_t start_ns = now_ns();
    if (start_recording()) {
        int64_t end_ns = now_ns();
        if (!is_paused)
            record_span(PHASE_RECORDER, start_ns, end_ns);
        cuda_calls_note_driver_start(end_ns);
    } else {
        output_clear();
    }
    dlerror(); /* the places that we tried in vain are not the program's error */
    errno = saved_errno;
    return true;
}
