/* The few functions of the driver API that probes use. They are declared here, because the analyzer
 * is built without CUDA's headers. */
#include <dlfcn.h>
#include <glob.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/base/text.h"
#include "analyzer/commands/doctor/probe.h"

enum { OLDEST_DRIVER_VERSION = 12000, ERROR_STUB_LIBRARY = 34, ERROR_NO_DEVICE = 100 };

static struct {
    int (*cuDriverGetVersion)(int *version);
    int (*cuGetErrorString)(int error, const char **text);
    int (*cuInit)(unsigned flags);
    int (*cuDeviceGetCount)(int *count);
    int (*cuDeviceGet)(int *device, int ordinal);
    int (*cuDeviceGetName)(char *name, int capacity, int device);
    int (*cuDevicePrimaryCtxRetain)(void **context, int device);
    int (*cuCtxSetCurrent)(void *context);
    int (*cuMemAlloc_v2)(uint64_t *address, size_t bytes);
    int (*cuMemcpyHtoD_v2)(uint64_t address, const void *source, size_t bytes);
    int (*cuCtxSynchronize)(void);
} driver;

#define LOAD(name) (driver.name = dlsym(library, #name))
#define CALL(name, ...) succeeded(driver.name(__VA_ARGS__), #name)

bool cuda_load_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    return (library && LOAD(cuDriverGetVersion) && LOAD(cuGetErrorString) && LOAD(cuInit) &&
            LOAD(cuDeviceGetCount) && LOAD(cuDeviceGet) && LOAD(cuDeviceGetName) &&
            LOAD(cuDevicePrimaryCtxRetain) && LOAD(cuCtxSetCurrent) && LOAD(cuMemAlloc_v2) &&
            LOAD(cuMemcpyHtoD_v2) && LOAD(cuCtxSynchronize)) ||
           complain("%s", dlerror());
}

static bool succeeded(int error, const char *function)
{
    if (!error)
        return true;
    const char *reason = NULL, *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (error == ERROR_STUB_LIBRARY)
        return complain("libcuda.so.1 is the Toolkit's stub: take stubs/ off LD_LIBRARY_PATH");
    driver.cuGetErrorString(error, &reason);
    complain("%s failed: %s (error %d)", function, reason ? reason : "no reason given", error);
    if (error == ERROR_NO_DEVICE && visible)
        complain("CUDA_VISIBLE_DEVICES is \"%s\"", visible);
    return false;
}

enum probe_outcome probe_cuda_driver(void)
{
    if (!cuda_load_driver())
        return PROBE_ABSENT;
    int version = 0, count = 0, device = 0;
    char name[256];
    if (!CALL(cuDriverGetVersion, &version) || !CALL(cuInit, 0) ||
        !CALL(cuDeviceGetCount, &count) || !CALL(cuDeviceGet, &device, 0) ||
        !CALL(cuDeviceGetName, name, sizeof name, device))
        return PROBE_FAILED;
    printf("for CUDA %d.%d, with %s", version / 1000, version % 1000 / 10, name);
    if (count > 1)
        printf(" and %d more", count - 1);
    if (version >= OLDEST_DRIVER_VERSION)
        return PROBE_PASSED;
    puts("\nrecording needs a driver for CUDA 12.0 or later");
    return PROBE_FAILED;
}

bool cuda_make_context(void **context)
{
    int device = 0;
    return cuda_load_driver() && CALL(cuInit, 0) && CALL(cuDeviceGet, &device, 0) &&
           CALL(cuDevicePrimaryCtxRetain, context, device) && CALL(cuCtxSetCurrent, *context);
}

enum probe_outcome probe_cuda_upload(void)
{
    static const char bytes[4096];
    void *context = NULL;
    uint64_t address = 0;
    return cuda_make_context(&context) && CALL(cuMemAlloc_v2, &address, sizeof bytes) &&
                   CALL(cuMemcpyHtoD_v2, address, bytes, sizeof bytes) && CALL(cuCtxSynchronize, )
               ? PROBE_PASSED
               : PROBE_FAILED;
}

/* -I keeps Python from importing the current folder's files, and -B from writing any. */
bool cuda_load_as_python(void)
{
    // NOLINTNEXTLINE(cert-env33-c): a fixed command, which should find the user's own Python
    FILE *python = popen("python3 -I -B -c 'import site; "
                         "print(site.getusersitepackages(), *site.getsitepackages(), sep=chr(10))'",
                         "re");
    bool is_loaded = false;
    char folder[4096];
    while (python && !is_loaded && fgets(folder, sizeof folder, python)) {
        AUTO_FREE char *pattern =
            format_string("%.*s/nvidia/*/lib/libcudart.so.*", (int)strcspn(folder, "\n"), folder);
        glob_t found = {0};
        is_loaded = glob(pattern, 0, NULL, &found) == 0 && dlopen(found.gl_pathv[0], RTLD_LAZY);
        globfree(&found);
    }
    if (python)
        pclose(python);
    return is_loaded || complain("python3 has no CUDA runtime from pip");
}
