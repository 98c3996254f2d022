#include "shim/opencl/entry.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shim/base/clock.h"
#include "shim/opencl/calls.h"
#include "shim/process/message.h"
#include "shim/process/modules.h"
#include "shim/process/settings.h"

#define LAYERS_VARIABLE "OPENCL_LAYERS"
#define EXPORTED __attribute__((visibility("default")))

#define DEFINE_TARGET(name, version) __typeof__(name) *target_##name = wrap_##name;
WRAPPED_FUNCTIONS(DEFINE_TARGET)

static const cl_icd_dispatch *_Atomic real_functions;
static pid_t first_pid;

/* The last layer is the nearest to the program, so other layers stay out of its stacks. */
__attribute__((constructor)) static void offer_layer(void)
{
    int saved_errno = errno;
    first_pid = getpid();
    const char *others = setting(LAYERS_VARIABLE);
    Dl_info self;
    char path[PATH_MAX], *layers;
    if (dladdr(&real_functions, &self) && realpath(self.dli_fname, path) &&
        !(others && strstr(others, basename(path))) &&
        asprintf(&layers, "%s%s%s", others ? others : "", others ? ":" : "", path) > 0) {
        setenv(LAYERS_VARIABLE, layers, true);
        free(layers);
    }
    errno = saved_errno;
}

/* NVIDIA's driver is loaded only by a libOpenCL that has been called. A forked child must not
 * look: another thread of its parent may have held the loader's lock. */
__attribute__((destructor)) static void explain_missed_calls(void)
{
    char name[PATH_MAX];
    if (!real_functions && getpid() == first_pid &&
        module_name_containing("libnvidia-opencl", name))
        say("OpenCL was not recorded: the program loads a libOpenCL without layers at run time. "
            "Add ocl-icd's libOpenCL.so.1 to LD_PRELOAD.");
}

/* The handle is never closed: the poller calls the library after the program is done with it. */
static void *hold_module_at(const void *address)
{
    Dl_info module;
    return dladdr(address, &module) ? dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static void *platforms_function_in(void *scope)
{
    return scope ? dlvsym(scope, "clGetPlatformIDs", "OPENCL_1.0") : NULL;
}

/* The clGetPlatformIDs that `caller` would have reached without us. A plugin that was loaded with
 * RTLD_LOCAL has its libOpenCL out of RTLD_NEXT's sight, and maybe a copy of its own. */
static void *find_platforms_function(const void *caller)
{
    void *function = platforms_function_in(RTLD_NEXT);
    Dl_info module;
    char name[PATH_MAX];
    if (!function && caller && dladdr(caller, &module)) {
        void *plugin = dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
        function = platforms_function_in(plugin);
        if (plugin)
            dlclose(plugin);
    }
    /* The program's own scope leads back to us. */
    Dl_info self;
    if (function && dladdr(function, &module) && dladdr(&real_functions, &self) &&
        module.dli_fbase == self.dli_fbase)
        function = NULL;
    if (!function && module_name_containing("libOpenCL", name))
        function = platforms_function_in(dlopen(name, RTLD_LAZY | RTLD_NOLOAD));
    return function;
}

static void bind_to_loader(const void *caller)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static cl_icd_dispatch loader_functions;
    cl_icd_dispatch found = {0};
    void *loader = hold_module_at(find_platforms_function(caller));
#define FIND(name, version) found.name = dlsym(loader, #name);
    WRAPPED_FUNCTIONS(FIND)
    CALLED_FUNCTIONS(FIND)
    dlerror(); /* an old library lacks the newer functions, which is not the program's error */

    pthread_mutex_lock(&lock);
    const cl_icd_dispatch *none = NULL;
    if (!real_functions) {
        loader_functions = found;
        atomic_compare_exchange_strong(&real_functions, &none, &loader_functions);
    }
    pthread_mutex_unlock(&lock);
}

const cl_icd_dispatch *driver(void)
{
    if (!real_functions) {
        int saved_errno = errno;
        bind_to_loader(NULL);
        errno = saved_errno;
    }
    return real_functions;
}

cl_int start_platforms(cl_uint capacity, cl_platform_id *platforms, cl_uint *count)
{
    int saved_errno = errno;
    const void *caller = __builtin_return_address(0);
    __typeof__(clGetPlatformIDs) *real = find_platforms_function(caller);
    if (!real_functions)
        bind_to_loader(caller);
    dlerror();
    errno = saved_errno;
    int64_t start_ns = now_ns();
    cl_int status = real(capacity, platforms, count);
    calls_note_driver_start(start_ns);
    return status;
}

EXPORTED cl_int clGetLayerInfo(cl_layer_info question, size_t capacity, void *answer,
                               size_t *answer_bytes)
{
    cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (question != CL_LAYER_API_VERSION || (answer && capacity < sizeof version))
        return CL_INVALID_VALUE;
    if (answer)
        memcpy(answer, &version, sizeof version);
    if (answer_bytes)
        *answer_bytes = sizeof version;
    return CL_SUCCESS;
}

EXPORTED cl_int clInitLayer(cl_uint entry_count, const cl_icd_dispatch *below,
                            cl_uint *own_entry_count, const cl_icd_dispatch **own_functions)
{
    static atomic_bool is_layer;
    static cl_icd_dispatch wrappers; /* the loader fills the gaps from `below` */
    enum { ENTRY_COUNT = sizeof wrappers / sizeof(void *) };
    /* The wrappers can lead to only one library, so a second one in the process goes without. */
    if (entry_count < ENTRY_COUNT || atomic_exchange(&is_layer, true))
        return CL_INVALID_VALUE;
    int saved_errno = errno;
    void *loader = hold_module_at(__builtin_return_address(0));
    real_functions = below;
#define INSTALL(name, version)                                                                     \
    wrappers.name = wrap_##name;                                                                   \
    __atomic_store_n(&target_##name, dlsym(loader, #name), __ATOMIC_RELEASE);
    WRAPPED_FUNCTIONS(INSTALL)
    *own_entry_count = ENTRY_COUNT;
    *own_functions = &wrappers;
    errno = saved_errno;
    return CL_SUCCESS;
}
