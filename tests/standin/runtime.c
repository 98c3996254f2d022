/* The runtime API, as far as the test programs use it, and their kernels. As in the real runtime,
 * some functions call the driver's, so that callbacks nest. */
#include <stdlib.h>

#include <cudaProfiler.h>
#include <cuda_profiler_api.h>

#include "tests/gpu/kernels.h"
#include "tests/standin/standin.h"

#define RUNTIME(name, parameters, ...)                                                             \
    TRACE(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name,                            \
          (&(name##_params){LIST parameters}), true, __VA_ARGS__)
#define ID(stream) stream_id(stream, false)

const void *increment_kernel(void)
{
    return "increment";
}

const void *table_symbol(void)
{
    return "table";
}

static int launch(const char *name, dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream,
                  uint64_t duration_ns)
{
    RUNTIME(cudaLaunchKernel_v7000, (name, grid, block, NULL, shared_bytes, stream),
            call.result =
                cuLaunchKernel((CUfunction)name, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                               shared_bytes, stream, NULL, (void **)duration_ns));
}

void launch_increment(int *values, int blocks, cudaStream_t stream)
{
    if (values)
        ++*(_Atomic int *)memory_backing(values);
    launch(increment_kernel(), (dim3){blocks, 1, 1}, (dim3){BLOCK_THREADS, 1, 1},
           DYNAMIC_SHARED_BYTES, stream, 0);
}

void launch_spin(int milliseconds, cudaStream_t stream)
{
    launch("spin", (dim3){1, 1, 1}, (dim3){1, 1, 1}, 0, stream, milliseconds * 1000000ULL);
}

void launch_stray_write(cudaStream_t stream)
{
    launch("stray_write", (dim3){1, 1, 1}, (dim3){1, 1, 1}, 0, stream, 0);
    device_fault();
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *name,
                                void **arguments)
{
    dim3 grid = config->gridDim, block = config->blockDim;
    CUlaunchConfig shape = {grid.x,  grid.y, grid.z,         block.x, block.y,
                            block.z, 0,      config->stream, NULL,    0};
    RUNTIME(cudaLaunchKernelExC_v11060, (config, name, arguments),
            call.result = name ? (int)cuLaunchKernelEx(&shape, (CUfunction)name, arguments, NULL)
                               : (int)cudaErrorInvalidDeviceFunction);
}

cudaError_t cudaSetDevice(int device)
{
    current_device = device < 2 ? device : current_device;
    RUNTIME(cudaSetDevice_v3020, (device), call.result = device < 2 ? 0 : cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device)
{
    RUNTIME(cudaDeviceGetAttribute_v5000, (value, attribute, device), *value = 1,
            call.result = device < 2 ? 0 : cudaErrorInvalidDevice);
}

cudaError_t cudaProfilerStart(void)
{
    TRACE(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStart_v4000, NULL, true,
          cuProfilerStart());
}

cudaError_t cudaProfilerStop(void)
{
    TRACE(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStop_v4000, NULL, true,
          cuProfilerStop());
}

cudaError_t cudaGetLastError(void)
{
    TRACE(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaGetLastError_v3020, NULL,
          false, );
}

cudaError_t cudaDeviceReset(void)
{
    TRACE(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020, NULL, false,
          device_reset());
}

cudaError_t cudaDeviceSynchronize(void)
{
    TRACE(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020, NULL,
          true, cuCtxSynchronize());
}

cudaError_t cudaMalloc(void **block, size_t bytes)
{
    RUNTIME(cudaMalloc_v3020, (block, bytes),
            call.result =
                block ? cuMemAlloc((CUdeviceptr *)block, bytes) : CUDA_ERROR_INVALID_VALUE);
}

cudaError_t cudaMallocAsync(void **block, size_t bytes, cudaStream_t stream)
{
    RUNTIME(cudaMallocAsync_v11020, (block, bytes, stream),
            cuMemAlloc((CUdeviceptr *)block, bytes));
}

cudaError_t cudaMallocPitch(void **block, size_t *pitch, size_t width, size_t height)
{
    RUNTIME(cudaMallocPitch_v3020, (block, pitch, width, height), *pitch = (width | 511) + 1,
            cuMemAlloc((CUdeviceptr *)block, *pitch * height));
}

cudaError_t cudaMallocHost(void **block, size_t bytes)
{
    RUNTIME(cudaMallocHost_v3020, (block, bytes), cuMemHostAlloc(block, bytes, 0));
}

cudaError_t cudaHostAlloc(void **block, size_t bytes, unsigned flags)
{
    RUNTIME(cudaHostAlloc_v3020, (block, bytes, flags), cuMemHostAlloc(block, bytes, flags));
}

cudaError_t cudaFree(void *block)
{
    RUNTIME(cudaFree_v3020, (block), cuMemFree((CUdeviceptr)block));
}

cudaError_t cudaFreeAsync(void *block, cudaStream_t stream)
{
    RUNTIME(cudaFreeAsync_v11020, (block, stream), memory_forget(block));
}

cudaError_t cudaFreeHost(void *block)
{
    RUNTIME(cudaFreeHost_v3020, (block), cuMemFreeHost(block));
}

cudaError_t cudaHostRegister(void *block, size_t bytes, unsigned flags)
{
    RUNTIME(cudaHostRegister_v4000, (block, bytes, flags),
            memory_register(block, bytes, CUPTI_ACTIVITY_MEMORY_KIND_PINNED));
}

cudaError_t cudaHostUnregister(void *block)
{
    RUNTIME(cudaHostUnregister_v4000, (block), memory_forget(block));
}

cudaError_t cudaHostGetDevicePointer(void **mapped, void *block, unsigned flags)
{
    RUNTIME(cudaHostGetDevicePointer_v3020, (mapped, block, flags), *mapped = block);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    RUNTIME(cudaMemcpy_v3020, (to, from, bytes, kind),
            call.result = cuMemcpy((CUdeviceptr)to, (CUdeviceptr)from, bytes));
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    RUNTIME(cudaMemcpyAsync_v3020, (to, from, bytes, kind, stream),
            device_copy(to, from, bytes, 1, ID(stream)));
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width, size_t height, enum cudaMemcpyKind kind)
{
    RUNTIME(cudaMemcpy2D_v3020, (to, to_pitch, from, from_pitch, width, height, kind),
            device_copy(to, from, width * height, 1, ID(NULL)));
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream)
{
    RUNTIME(cudaMemcpy2DAsync_v3020, (to, to_pitch, from, from_pitch, width, height, kind, stream),
            device_copy(to, from, width * height, 1, ID(stream)));
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *box)
{
    size_t bytes = box->extent.width * box->extent.height * box->extent.depth;
    RUNTIME(cudaMemcpy3D_v3020, (box),
            device_copy(box->dstPtr.ptr, box->srcPtr.ptr, bytes, 1, ID(NULL)));
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t bytes, size_t offset,
                               enum cudaMemcpyKind kind)
{
    void *table = memory_allocate(TABLE_BYTES, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE);
    RUNTIME(cudaMemcpyToSymbol_v3020, (symbol, from, bytes, offset, kind),
            device_copy(table, from, bytes, 1, ID(NULL)));
}

cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t bytes)
{
    RUNTIME(cudaMemcpyPeer_v4000, (to, to_device, from, from_device, bytes),
            device_copy_to_peer(from_device, to_device, bytes, ID(NULL)));
}

#if CUDART_VERSION >= 13000
cudaError_t cudaMemcpyBatchAsync(void *const *to, const void *const *from, const size_t *sizes,
                                 size_t count, struct cudaMemcpyAttributes *attributes,
                                 size_t *firsts, size_t attribute_count, cudaStream_t stream)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += sizes[i];
    RUNTIME(cudaMemcpyBatchAsync_v13000,
            ((void *)to, (void *)from, sizes, count, attributes, firsts, attribute_count, stream),
            device_copy(to[0], from[0], bytes, count, ID(stream)));
}
#endif

cudaError_t cudaMemset(void *block, int value, size_t bytes)
{
    RUNTIME(cudaMemset_v3020, (block, value, bytes), device_fill(bytes, ID(NULL)));
}

cudaError_t cudaMemsetAsync(void *block, int value, size_t bytes, cudaStream_t stream)
{
    RUNTIME(cudaMemsetAsync_v3020, (block, value, bytes, stream), device_fill(bytes, ID(stream)));
}

cudaError_t cudaMemset2D(void *block, size_t pitch, int value, size_t width, size_t height)
{
    RUNTIME(cudaMemset2D_v3020, (block, pitch, value, width, height),
            device_fill(width * height, ID(NULL)));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    RUNTIME(cudaStreamCreateWithFlags_v5000, (stream, flags), cuStreamCreate(stream, flags));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    RUNTIME(cudaStreamDestroy_v5050, (stream), cuStreamDestroy(stream));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    RUNTIME(cudaStreamSynchronize_v3020, (stream), cuStreamSynchronize(stream));
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    RUNTIME(cudaStreamQuery_v3020, (stream),
            call.result = device_is_busy() ? cudaErrorNotReady : 0);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    RUNTIME(cudaStreamWaitEvent_v3020, (stream, event, flags),
            cuStreamWaitEvent(stream, event, flags));
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    RUNTIME(cudaEventCreate_v3020, (event), cuEventCreate(event, 0));
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    RUNTIME(cudaEventDestroy_v3020, (event), );
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    RUNTIME(cudaEventRecord_v3020, (event, stream), cuEventRecord(event, stream));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    RUNTIME(cudaEventSynchronize_v3020, (event), device_wait());
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    RUNTIME(cudaEventQuery_v3020, (event), );
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    RUNTIME(cudaStreamBeginCapture_v10000, (stream, mode),
            cuStreamBeginCapture(stream, (CUstreamCaptureMode)mode));
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    RUNTIME(cudaStreamEndCapture_v10000, (stream, graph), cuStreamEndCapture(stream, graph));
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *runnable, cudaGraph_t graph,
                                 unsigned long long flags)
{
    RUNTIME(cudaGraphInstantiate_v12000, (runnable, graph, flags), *runnable = NULL);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t runnable, cudaStream_t stream)
{
    RUNTIME(cudaGraphLaunch_v10000, (runnable, stream), capture_replay(ID(stream)));
}
