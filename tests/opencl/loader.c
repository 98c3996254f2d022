/* A program that is not linked with OpenCL, and comes by it in the way that its argument names. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <string.h>

#include "tests/gpu/claim.h"

#pragma weak clGetPlatformIDs
#pragma weak clFinish

#define FROM(library, name) ((__typeof__(name) *)dlsym(library, #name))

static void probe(void)
{
    printf("weak %d %d, dlsym %d %d\n", clGetPlatformIDs != NULL, clFinish != NULL,
           FROM(RTLD_DEFAULT, clGetPlatformIDs) != NULL, FROM(RTLD_DEFAULT, clFinish) != NULL);
}

static cl_device_id find_device(void *library)
{
    cl_platform_id platform;
    cl_device_id device;
    EXPECT(library && !FROM(library, clGetPlatformIDs)(1, &platform, NULL));
    EXPECT(!FROM(library, clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    return device;
}

static void upload(void *library)
{
    static char host[8192];
    cl_device_id device = find_device(library);
    dlerror();
    cl_context context = FROM(library, clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
    EXPECT(!dlerror());
    cl_command_queue queue = FROM(library, clCreateCommandQueue)(context, device, 0, NULL);
    CLAIM("clCreateCommandQueue STREAM_CREATE");
    cl_mem buffer = FROM(library, clCreateBuffer)(context, 0, sizeof host, NULL, NULL);
    CLAIM("clCreateBuffer ALLOCATE_DEVICE");
    EXPECT(!FROM(library, clEnqueueWriteBuffer)(queue, buffer, CL_TRUE, 0, sizeof host, host, 0,
                                                NULL, NULL));
    CLAIM("clEnqueueWriteBuffer COPY | COPY direction=UPLOAD bytes=8192");
    EXPECT(!FROM(library, clFinish)(queue));
    CLAIM("clFinish WAIT_STREAM");
    dlclose(library);
}

static void run_plugin(const char *path, const char *scenario)
{
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    EXPECT(plugin);
    int (*run_scenario)(const char *) = dlsym(plugin, "run_scenario");
    EXPECT(run_scenario(scenario) == 0);
    dlclose(plugin);
}

int main(int argc, char **argv)
{
    if (argc == 3)
        run_plugin(argv[1], argv[2]);
    else if (argc == 2 && strcmp(argv[1], "dlsym") == 0)
        upload(dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL));
    else if (argc == 2 && strcmp(argv[1], "list") == 0)
        find_device(dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL));
    else
        probe();
    return 0;
}
