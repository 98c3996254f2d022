/* The driver API, as far as the test programs use it. */
#include <stdio.h>
#include <stdlib.h>

#include <cudaProfiler.h>

#include "tests/standin/standin.h"

#define DRIVER(name, parameters, ...)                                                              \
    TRACE(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name,                              \
          (&(name##_params){LIST parameters}), true, __VA_ARGS__)
#define ID(stream) stream_id(stream, false)

CUresult cuDriverGetVersion(int *version)
{
    *version = standin_has("cupti-12") || standin_has("old-driver") ? 12000 : 13000;
    if (!device_has_context())
        return CUDA_SUCCESS;
    TRACE(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuDriverGetVersion, &version,
          false, );
}

CUresult cuGetExportTable(const void **table, const CUuuid *id)
{
    *table = standin_has("no-tools") ? NULL : id;
    return *table ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    *text = error == CUDA_ERROR_NO_DEVICE ? "no CUDA-capable device is detected" : NULL;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int capacity, CUdevice device)
{
    snprintf(name, (size_t)capacity, "Stand-in GPU %d", device);
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags)
{
    if (standin_has("no-device"))
        return CUDA_ERROR_NO_DEVICE;
    TRACE(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuInit, &flags, false, );
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    DRIVER(cuDevicePrimaryCtxRetain, (context, device), *context = CONTEXT);
}

#if CUDA_VERSION >= 13000
CUresult cuCtxCreate(CUcontext *context, CUctxCreateParams *options, unsigned flags,
                     CUdevice device)
{
    DRIVER(cuCtxCreate_v4, (context, options, flags, device), *context = CONTEXT);
}
#else
CUresult cuCtxCreate(CUcontext *context, unsigned flags, CUdevice device)
{
    DRIVER(cuCtxCreate_v2, (context, flags, device), *context = CONTEXT);
}
#endif

CUresult cuCtxSetCurrent(CUcontext context)
{
    DRIVER(cuCtxSetCurrent, (context), );
}

static _Thread_local int device_before_push;

CUresult cuCtxPushCurrent(CUcontext context)
{
    if (driver_has_shut_down())
        return CUDA_ERROR_DEINITIALIZED;
    device_before_push = current_device;
    current_device = context == CONTEXT_OF(1);
    standin_require(device_has_context(), "a destroyed context was made current");
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    *context = CONTEXT;
    current_device = device_before_push;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
    DRIVER(cuCtxGetLimit, (value, limit), *value = 1024);
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    DRIVER(cuFuncSetAttribute, (function, attribute, value),
           call.result = function ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE);
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    *context = CONTEXT;
    return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 13000
CUresult cuCtxSynchronize_v2(CUcontext context)
{
    DRIVER(cuCtxSynchronize_v2, (context), device_wait());
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    DRIVER(cuCtxRecordEvent, (context, event), );
}

CUresult cuCtxWaitEvent(CUcontext context, CUevent event)
{
    DRIVER(cuCtxWaitEvent, (context, event), );
}
#endif

CUresult cuCtxSynchronize(void)
{
    TRACE(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, NULL, true,
          device_wait());
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    *device = current_device;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    DRIVER(cuStreamBeginCapture_v2, (stream, mode), capture_begin(ID(stream)));
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    DRIVER(cuStreamEndCapture, (stream, graph), *graph = NULL, capture_end());
}

CUresult cuProfilerStart(void)
{
    TRACE(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, NULL, true, );
}

CUresult cuProfilerStop(void)
{
    TRACE(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuProfilerStop, NULL, true, );
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    DRIVER(cuModuleLoadData, (module, image), *module = (CUmodule)image);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    DRIVER(cuModuleGetFunction, (function, module, name), *function = (CUfunction)name);
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra)
{
    /* A kernel's handle is its name, and `extra` says how long it runs. */
    struct launch launch = {(const char *)kernel,
                            {grid_x, grid_y, grid_z},
                            {block_x, block_y, block_z},
                            shared_bytes,
                            (uintptr_t)extra};
    DRIVER(cuLaunchKernel,
           (kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream,
            arguments, extra),
           call.result = grid_x ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
           if (grid_x) device_launch(&launch, ID(stream)));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *shape, CUfunction kernel, void **arguments,
                          void **extra)
{
    struct launch launch = {(const char *)kernel,
                            {shape->gridDimX, shape->gridDimY, shape->gridDimZ},
                            {shape->blockDimX, shape->blockDimY, shape->blockDimZ},
                            0,
                            0};
    DRIVER(cuLaunchKernelEx, (shape, kernel, arguments, extra),
           device_launch(&launch, ID(shape->hStream)));
}

CUresult cuMemAlloc(CUdeviceptr *block, size_t bytes)
{
    DRIVER(cuMemAlloc_v2, (block, bytes),
           *block = (CUdeviceptr)memory_allocate(bytes, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE));
}

CUresult cuMemFree(CUdeviceptr block)
{
    DRIVER(cuMemFree_v2, (block), memory_forget((void *)block));
}

CUresult cuMemHostAlloc(void **block, size_t bytes, unsigned flags)
{
    DRIVER(cuMemHostAlloc, (block, bytes, flags),
           *block = memory_allocate(bytes, CUPTI_ACTIVITY_MEMORY_KIND_PINNED));
}

CUresult cuMemFreeHost(void *block)
{
    DRIVER(cuMemFreeHost, (block), memory_forget(block));
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    DRIVER(cuMemcpy, (to, from, bytes),
           call.result = device_copy((void *)to, (void *)from, bytes, 1, ID(NULL)), device_wait());
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes)
{
    DRIVER(cuMemcpyHtoD_v2, (to, from, bytes), device_copy((void *)to, from, bytes, 1, ID(NULL)));
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    DRIVER(cuMemcpyDtoHAsync_v2, (to, from, bytes, stream),
           device_copy(to, (void *)from, bytes, 1, ID(stream)));
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *copy)
{
    DRIVER(cuMemcpy2D_v2, (copy),
           device_copy((void *)copy->dstDevice, copy->srcHost, copy->WidthInBytes * copy->Height, 1,
                       ID(NULL)));
}

CUresult cuMemsetD32(CUdeviceptr block, unsigned value, size_t count)
{
    DRIVER(cuMemsetD32_v2, (block, value, count), device_fill(4 * count, ID(NULL)));
}

CUresult cuMemsetD16Async(CUdeviceptr block, unsigned short value, size_t count, CUstream stream)
{
    DRIVER(cuMemsetD16Async, (block, value, count, stream), device_fill(2 * count, ID(stream)));
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    DRIVER(cuStreamCreate, (stream, flags), *stream = stream_create());
}

CUresult cuStreamDestroy(CUstream stream)
{
    DRIVER(cuStreamDestroy_v2, (stream),
           report_resource(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, stream));
}

CUresult cuStreamSynchronize(CUstream stream)
{
    DRIVER(cuStreamSynchronize, (stream), device_wait());
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    DRIVER(cuStreamWaitEvent, (stream, event, flags), event_wait(event, ID(stream)));
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    DRIVER(cuEventCreate, (event, flags), *event = malloc(1));
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    DRIVER(cuEventRecord, (event, stream), event_record(event, ID(stream)));
}
