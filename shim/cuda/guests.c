/* Each symbol has CUPTI's version, and not as the default. So it is found only by code that was
 * linked against CUPTI, and never by dlsym, through which the recorder itself calls. */
#include "shim/cuda/guests.h"

#include <errno.h>
#include <stdatomic.h>

#include "shim/cuda/activity.h"
#include "shim/cuda/libraries.h"
#include "shim/cuda/relay.h"
#include "shim/process/message.h"
#include "shim/process/modules.h"

static atomic_bool is_sharing;

void guests_admit(void)
{
    is_sharing = true;
}

/* A kind that cannot be shared is no error, since many programs end at any of CUPTI's. */
static CUptiResult switch_kind(CUpti_ActivityKind kind, bool is_on)
{
    if (relay_switch(kind, is_on))
        return activity_switch_kind(CLIENT_GUEST, kind, is_on);
    if (is_on)
        say("the program's own profiler gets no CUPTI records of kind %d while gpuprof records",
            kind);
    return CUPTI_SUCCESS;
}

static CUptiResult flush(uint32_t flags)
{
    CUptiResult result = cuda.cuptiActivityFlushAll(flags);
    relay_flush();
    return result;
}

#define DONE(action) ((action), CUPTI_SUCCESS)
#define IGNORED CUPTI_SUCCESS

/* Each function's name, parameters and arguments, and what a guest's call does. */
#define SHARED_FUNCTIONS(X)                                                                        \
    X(cuptiActivityRegisterCallbacks,                                                              \
      (CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete),      \
      (request, complete), DONE(relay_set_buffers(request, complete)))                             \
    X(cuptiActivityRegisterTimestampCallback, (CUpti_TimestampCallbackFunc clock), (clock),        \
      DONE(relay_set_clock(clock)))                                                                \
    X(cuptiGetTimestamp, (uint64_t * time), (time), DONE(*time = relay_timestamp()))               \
    X(cuptiActivityEnable, (int kind), (kind), switch_kind(kind, true))                            \
    X(cuptiActivityEnableAndDump, (int kind), (kind), switch_kind(kind, true))                     \
    X(cuptiActivityEnableContext, (CUcontext context, int kind), (context, kind),                  \
      switch_kind(kind, true))                                                                     \
    X(cuptiActivityDisable, (int kind), (kind), switch_kind(kind, false))                          \
    X(cuptiActivityDisableContext, (CUcontext context, int kind), (context, kind),                 \
      switch_kind(kind, false))                                                                    \
    X(cuptiActivityFlushAll, (uint32_t flags), (flags), flush(flags))                              \
    X(cuptiActivityFlush, (CUcontext context, uint32_t stream, uint32_t flags),                    \
      (context, stream, flags), flush(flags))                                                      \
    X(cuptiActivitySetAttribute, (int attribute, size_t *bytes, void *value),                      \
      (attribute, bytes, value), IGNORED)                                                          \
    X(cuptiActivityEnableHWTrace, (uint8_t is_on), (is_on), IGNORED)                               \
    X(cuptiActivityEnableRawTimestamps, (uint8_t is_on), (is_on), IGNORED)                         \
    X(cuptiSetThreadIdType, (int type), (type), IGNORED)                                           \
    X(cuptiFinalize, (void), (), DONE(flush(0)))

static void *function_in(const char *library_name, const char *name, const char *version)
{
    void *library = dlopen(library_name, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return NULL;
    void *function = dlvsym(library, name, version);
    dlclose(library);
    return function;
}

/* A CUPTI that came with a Python module is out of RTLD_NEXT's sight. Its version is also its
 * name, unless a wheel has added a hash to that. */
static void *find_real(const char *name, const char *version)
{
    char path[PATH_MAX];
    void *function = dlvsym(RTLD_NEXT, name, version);
    if (!function)
        function = function_in(version, name, version);
    if (!function && module_name_containing("/libcupti-", path))
        function = function_in(path, name, version);
    dlerror(); /* the places that we tried in vain are not the program's error */
    return function;
}

static bool is_in_recorders_cupti(const void *function)
{
    Dl_info theirs, ours;
    return dladdr(function, &theirs) && dladdr(cuda.cuptiSubscribe, &ours) &&
           theirs.dli_fbase == ours.dli_fbase;
}

/* NULL if the call is a guest's. A library without the function fails every call. */
static void *pass_to(const char *name, const char *version, void *missing)
{
    int saved_errno = errno;
    void *real = find_real(name, version);
    bool is_shared = real && is_sharing && is_in_recorders_cupti(real);
    errno = saved_errno;
    return is_shared ? NULL : real ? real : missing;
}

static CUptiResult not_supported(void)
{
    return CUPTI_ERROR_NOT_SUPPORTED;
}

/* A list of parameters or arguments brings its own parentheses. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EXPORT(major, name, parameters, arguments, shared)                                         \
    __attribute__((visibility("default"))) CUptiResult export_##name##_##major parameters;         \
    CUptiResult export_##name##_##major parameters                                                 \
    {                                                                                              \
        CUptiResult(*real) parameters = pass_to(#name, "libcupti.so." #major, not_supported);      \
        return real ? real arguments : (shared);                                                   \
    }                                                                                              \
    __asm__(".symver export_" #name "_" #major ", " #name "@libcupti.so." #major);
/* NOLINTEND(bugprone-macro-parentheses) */
#define EXPORT_BOTH(...) EXPORT(12, __VA_ARGS__) EXPORT(13, __VA_ARGS__)

SHARED_FUNCTIONS(EXPORT_BOTH)
