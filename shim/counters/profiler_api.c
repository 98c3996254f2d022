#include "shim/counters/profiler_api.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct profiler_api profiler_api;
struct problem problem;

bool note_problem(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!*problem.text)
        vsnprintf(problem.text, sizeof problem.text, format, arguments);
    va_end(arguments);
    return false;
}

/* CUPTI asks for these by name, and its folder is seldom on the loader's path. */
static void load_neighbour(const char *cupti_path, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", (int)(basename(cupti_path) - cupti_path), cupti_path,
             name);
    dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

bool profiler_api_load(void)
{
    Dl_info place;
    if (!dladdr(cuda.cuptiSubscribe, &place))
        return note_problem("cannot tell where CUPTI was loaded from");
    void *cupti = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD), *driver = loaded_driver();
#define REQUIRE_OF_CUPTI(name)                                                                     \
    if (!LOAD_SYMBOL(profiler_api, cupti, name))                                                   \
        return note_problem("counters need the CUPTI of CUDA 12.6 or later, and %s is older",      \
                            place.dli_fname);
#define REQUIRE_OF_DRIVER(name)                                                                    \
    if (!LOAD_SYMBOL(profiler_api, driver, name))                                                  \
        return note_problem("the driver has no " #name);
    PROFILER_FUNCTIONS(REQUIRE_OF_CUPTI)
    CONTEXT_FUNCTIONS(REQUIRE_OF_DRIVER)
    load_neighbour(place.dli_fname, "libnvperf_host.so");
    load_neighbour(place.dli_fname, "libnvperf_target.so");
    return true;
}

bool profiler_succeeded(CUptiResult result, const char *function)
{
    if (result == CUPTI_SUCCESS)
        return true;
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES) {
        problem.is_forbidden = true;
        return note_problem("the driver lets only administrators read counters");
    }
    if (result == CUPTI_ERROR_HARDWARE_BUSY)
        return note_problem("another process, such as DCGM or a profiler, is using the counters");
    const char *reason = "an unknown error";
    cuda.cuptiGetResultString(result, &reason);
    return note_problem("%s gave %s", function, reason);
}
