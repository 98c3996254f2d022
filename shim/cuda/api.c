#include "shim/cuda/api.h"

#include <stdio.h>
#include <string.h>

enum { IGNORED = OP_COUNT, UP = API_UPLOAD, DOWN = API_DOWNLOAD, NO_HOST = API_NO_HOST_SIDE };

/* The first row that matches counts. A name matches all its versions, unless it gives one, and a
 * final * matches any ending. Driver functions without _v2 take 32-bit sizes: they fall to the
 * rows with a *, which read no arguments. The stream follows the layout given here in any function
 * that has "Async" in its name, so such a row serves both forms. */
static const struct rule {
    const char *name;
    uint64_t operation;
    const char *layout;
    uint64_t traits;
} rules[] = {
    {"cuLaunchKernel", OP_LAUNCH, "_.......q", 0},
    {"cuLaunchCooperativeKernel", OP_LAUNCH, "_.......q", 0},
    {"cuLaunchKernelEx", OP_LAUNCH, "l", 0},
    {"cudaLaunchHostFunc", OP_OTHER, "q", API_QUEUES_HOST_CODE},
    {"cuLaunchHostFunc", OP_OTHER, "q", API_QUEUES_HOST_CODE},
    {"cudaStreamAddCallback", OP_OTHER, "q", API_QUEUES_HOST_CODE},
    {"cuStreamAddCallback", OP_OTHER, "q", API_QUEUES_HOST_CODE},
    /* The runtime launches through the driver, unless it fails before that. */
    {"cudaLaunch*", OP_LAUNCH, "", API_ONLY_IF_FAILED},
    {"cuLaunch*", OP_LAUNCH, "", 0},
    {"cudaGraphLaunch", OP_GRAPH_LAUNCH, "_q", 0},
    {"cuGraphLaunch", OP_GRAPH_LAUNCH, "_q", 0},
    {"cuGraphLaunch*", OP_GRAPH_LAUNCH, "", 0},

    {"cudaMemcpy", OP_COPY, "dsnk", 0},
    {"cudaMemcpyToSymbol", OP_COPY, "ysnok", 0},
    {"cudaMemcpyFromSymbol", OP_COPY, "dznok", 0},
    {"cudaMemcpyPeer", OP_COPY, "d.s.n", NO_HOST},
    {"cudaMemcpy2D", OP_COPY, "dpspnhk", 0},
    {"cudaMemcpyToArray", OP_COPY, "y__snk", 0},
    {"cudaMemcpyFromArray", OP_COPY, "dz__nk", 0},
    {"cudaMemcpy2DToArray", OP_COPY, "y__spnhk", 0},
    {"cudaMemcpy2DFromArray", OP_COPY, "dpz__nhk", 0},
    {"cudaMemcpyArrayToArray", OP_COPY, "y__z__n", NO_HOST},
    {"cudaMemcpy2DArrayToArray", OP_COPY, "y__z__nh", NO_HOST},
    {"cudaMemcpy3D", OP_COPY, "R", 0},
    {"cudaMemcpy3DPeer", OP_COPY, "r", NO_HOST},
    {"cudaMemcpyBatch_v12080", OP_COPY, "B____", 0},
    {"cudaMemcpyBatch_v13000", OP_COPY, "B___", 0},
    {"cudaMemcpy3DBatch_v12080", OP_COPY, "____", 0},
    {"cudaMemcpy3DBatch_v13000", OP_COPY, "___", 0},
    {"cudaMemcpyWithAttributes", OP_COPY, "dsn_", 0},
    {"cudaMemcpy3DWithAttributes", OP_COPY, "__", 0},
    {"cudaMemcpy*", OP_COPY, "", 0},
    {"cuMemcpy", OP_COPY, "dsn", 0},
    {"cuMemcpyHtoD_v2", OP_COPY, "dsn", UP},
    {"cuMemcpyDtoH_v2", OP_COPY, "dsn", DOWN},
    {"cuMemcpyDtoD_v2", OP_COPY, "dsn", NO_HOST},
    {"cuMemcpyHtoA_v2", OP_COPY, "y_sn", UP},
    {"cuMemcpyAtoH_v2", OP_COPY, "dz_n", DOWN},
    {"cuMemcpyDtoA_v2", OP_COPY, "y_sn", NO_HOST},
    {"cuMemcpyAtoD_v2", OP_COPY, "dz_n", NO_HOST},
    {"cuMemcpyAtoA_v2", OP_COPY, "y_z_n", NO_HOST},
    {"cuMemcpyPeer", OP_COPY, "d_s_n", NO_HOST},
    {"cuMemcpy2D_v2", OP_COPY, "2", 0},
    {"cuMemcpy2DUnaligned_v2", OP_COPY, "2", 0},
    {"cuMemcpy3D_v2", OP_COPY, "3", 0},
    {"cuMemcpy3DPeer", OP_COPY, "3", NO_HOST},
    {"cuMemcpyBatch_v2", OP_COPY, "B___", 0},
    {"cuMemcpyBatch", OP_COPY, "B____", 0},
    {"cuMemcpy3DBatch_v2", OP_COPY, "___", 0},
    {"cuMemcpy3DBatch", OP_COPY, "____", 0},
    {"cuMemcpyWithAttributes", OP_COPY, "dsn_", 0},
    {"cuMemcpy3DWithAttributes", OP_COPY, "__", 0},
    {"cuMemcpy*", OP_COPY, "", 0},

    {"cudaMemset", OP_MEMSET, "d.n", 0},
    {"cudaMemset2D", OP_MEMSET, "dp.nh", 0},
    {"cudaMemset3D", OP_MEMSET, "d___.nhh", 0},
    {"cuMemsetD8_v2", OP_MEMSET, "d.n", 0},
    {"cuMemsetD16_v2", OP_MEMSET, "d.n", API_2_BYTE_ELEMENTS},
    {"cuMemsetD32_v2", OP_MEMSET, "d.n", API_4_BYTE_ELEMENTS},
    {"cuMemsetD2D8_v2", OP_MEMSET, "dp.nh", 0},
    {"cuMemsetD2D16_v2", OP_MEMSET, "dp.nh", API_2_BYTE_ELEMENTS},
    {"cuMemsetD2D32_v2", OP_MEMSET, "dp.nh", API_4_BYTE_ELEMENTS},
    {"cuMemsetD8", OP_MEMSET, "d.n", API_ASYNC},
    {"cuMemsetD16", OP_MEMSET, "d.n", API_ASYNC | API_2_BYTE_ELEMENTS},
    {"cuMemsetD32", OP_MEMSET, "d.n", API_ASYNC | API_4_BYTE_ELEMENTS},
    {"cuMemsetD2D8", OP_MEMSET, "dp.nh", API_ASYNC},
    {"cuMemsetD2D16", OP_MEMSET, "dp.nh", API_ASYNC | API_2_BYTE_ELEMENTS},
    {"cuMemsetD2D32", OP_MEMSET, "dp.nh", API_ASYNC | API_4_BYTE_ELEMENTS},
    {"cuMemset*", OP_MEMSET, "", 0},

    {"cudaMalloc", OP_ALLOCATE_DEVICE, "Dn", 0},
    {"cudaMallocFromPool", OP_ALLOCATE_DEVICE, "Dn_", 0},
    {"cudaMallocPitch", OP_ALLOCATE_DEVICE, "DN_h", 0},
    {"cudaMalloc3D", OP_ALLOCATE_DEVICE, "P_hh", 0},
    {"cudaMallocManaged", OP_ALLOCATE_MANAGED, "Dn", 0},
    {"cudaMallocHost", OP_ALLOCATE_PINNED, "Dn", 0},
    {"cudaMalloc*", OP_ALLOCATE_DEVICE, "D", 0},
    {"cudaHostAlloc", OP_ALLOCATE_PINNED, "Dnm", 0},
    {"cudaFreeHost", OP_FREE_PINNED, "d", 0},
    {"cudaFree", OP_FREE_DEVICE, "d", 0},
    {"cudaFree*", OP_FREE_DEVICE, "d", 0},
    {"cudaHostRegister", OP_PIN, "dnm", 0},
    {"cudaHostUnregister", OP_UNPIN, "d", 0},
    {"cudaHostGetDevicePointer", OP_MAP, "_d", 0},
    {"cuMemAlloc_v2", OP_ALLOCATE_DEVICE, "Dn", 0},
    {"cuMemAlloc", OP_ALLOCATE_DEVICE, "Dn", API_ASYNC},
    {"cuMemAllocFromPool", OP_ALLOCATE_DEVICE, "Dn_", 0},
    {"cuMemAllocPitch_v2", OP_ALLOCATE_DEVICE, "DN_h", 0},
    {"cuMemCreate", OP_ALLOCATE_DEVICE, "Dn", 0},
    {"cuArrayCreate", OP_ALLOCATE_DEVICE, "D", 0},
    {"cuArray3DCreate", OP_ALLOCATE_DEVICE, "D", 0},
    {"cuMemAllocManaged", OP_ALLOCATE_MANAGED, "Dn", 0},
    {"cuMemAllocHost_v2", OP_ALLOCATE_PINNED, "Dn", 0},
    {"cuMemHostAlloc", OP_ALLOCATE_PINNED, "Dnm", 0},
    {"cuMemFreeHost", OP_FREE_PINNED, "d", 0},
    {"cuMemFree_v2", OP_FREE_DEVICE, "d", 0},
    {"cuMemFree", OP_FREE_DEVICE, "d", API_ASYNC},
    {"cuMemRelease", OP_FREE_DEVICE, "d", 0},
    {"cuArrayDestroy", OP_FREE_DEVICE, "d", 0},
    {"cuMemHostRegister", OP_PIN, "dnm", 0},
    {"cuMemHostUnregister", OP_UNPIN, "d", 0},
    {"cuMemHostGetDevicePointer", OP_MAP, "_d", 0},
    {"cuMemMap", OP_OTHER, "", 0},
    {"cuMemUnmap", OP_OTHER, "", 0},
    {"cuMemSetAccess", OP_OTHER, "", 0},

    {"cudaDeviceSynchronize", OP_WAIT_DEVICE, "", 0},
    {"cudaThreadSynchronize", OP_WAIT_DEVICE, "", 0},
    {"cudaStreamSynchronize", OP_WAIT_STREAM, "q", 0},
    {"cudaEventSynchronize", OP_WAIT_EVENT, "e", 0},
    {"cudaStreamQuery", OP_QUERY, "q", 0},
    {"cudaEventQuery", OP_QUERY, "e", 0},
    {"cudaStreamCreate", OP_STREAM_CREATE, "Q", 0},
    {"cudaStreamCreate*", OP_STREAM_CREATE, "Qb", 0},
    {"cudaStreamDestroy", OP_STREAM_DESTROY, "", 0},
    {"cudaStreamWaitEvent", OP_STREAM_WAIT_EVENT, "qe", 0},
    {"cudaEventCreate*", OP_EVENT_CREATE, "E", 0},
    {"cudaEventRecord", OP_EVENT_RECORD, "eq", 0},
    {"cudaEventRecordWithFlags", OP_EVENT_RECORD, "eqx", 0},
    {"cudaEventDestroy", OP_EVENT_DESTROY, "e", 0},
    {"cudaStreamBeginCapture*", OP_OTHER, "q", API_BEGINS_CAPTURE},
    {"cudaStreamEndCapture", OP_OTHER, "q", API_ENDS_CAPTURE},
    {"cudaExecutionCtxSynchronize", OP_WAIT_DEVICE, "", API_OPAQUE_CONTEXT},
    {"cudaExecutionCtxRecordEvent", OP_EVENT_RECORD, "_e", API_OPAQUE_CONTEXT},
    {"cudaExecutionCtxWaitEvent", OP_STREAM_WAIT_EVENT, "_e", API_OPAQUE_CONTEXT},
    {"cudaExecutionCtxStreamCreate", OP_STREAM_CREATE, "Q_b", API_OPAQUE_CONTEXT},
    {"cuCtxSynchronize_v2", OP_WAIT_DEVICE, "c", 0},
    {"cuCtxSynchronize", OP_WAIT_DEVICE, "", 0},
    {"cuCtxRecordEvent", OP_EVENT_RECORD, "ce", 0},
    {"cuCtxWaitEvent", OP_STREAM_WAIT_EVENT, "ce", 0},
    {"cuGreenCtxRecordEvent", OP_EVENT_RECORD, "ge", 0},
    {"cuGreenCtxWaitEvent", OP_STREAM_WAIT_EVENT, "ge", 0},
    {"cuStreamSynchronize", OP_WAIT_STREAM, "q", 0},
    {"cuEventSynchronize", OP_WAIT_EVENT, "e", 0},
    {"cuStreamQuery", OP_QUERY, "q", 0},
    {"cuEventQuery", OP_QUERY, "e", 0},
    {"cuStreamCreate", OP_STREAM_CREATE, "Qb", 0},
    {"cuStreamCreateWithPriority", OP_STREAM_CREATE, "Qb", 0},
    {"cuGreenCtxStreamCreate", OP_STREAM_CREATE, "Qgb", 0},
    {"cuStreamDestroy", OP_STREAM_DESTROY, "", 0},
    {"cuStreamWaitEvent", OP_STREAM_WAIT_EVENT, "qe", 0},
    {"cuEventCreate", OP_EVENT_CREATE, "E", 0},
    {"cuEventRecord", OP_EVENT_RECORD, "eq", 0},
    {"cuEventRecordWithFlags", OP_EVENT_RECORD, "eqx", 0},
    {"cuEventDestroy", OP_EVENT_DESTROY, "e", 0},
    {"cuStreamBeginCapture*", OP_OTHER, "q", API_BEGINS_CAPTURE},
    {"cuStreamEndCapture*", OP_OTHER, "q", API_ENDS_CAPTURE},

    {"cudaInitDevice", OP_START_UP, "", 0},
    {"cudaGreenCtxCreate", OP_START_UP, "", 0},
    {"cudaDeviceReset", OP_TEAR_DOWN, "", 0},
    {"cudaThreadExit", OP_TEAR_DOWN, "", 0},
    {"cudaGraphInstantiate*", OP_LOAD, "", 0},
    {"cudaGraphUpload", OP_LOAD, "", 0},
    {"cudaLibraryLoad*", OP_LOAD, "", 0},
    {"cuInit", OP_START_UP, "", API_ONLY_IF_SLOW},
    {"cuCtxCreate", OP_START_UP, "", 0},
    {"cuGreenCtxCreate", OP_START_UP, "", 0},
    {"cuDevicePrimaryCtxRetain", OP_START_UP, "", API_ONLY_IF_SLOW},
    {"cuCtxDestroy", OP_TEAR_DOWN, "", 0},
    {"cuDevicePrimaryCtxReset", OP_TEAR_DOWN, "", 0},
    {"cuDevicePrimaryCtxRelease", OP_TEAR_DOWN, "", API_ONLY_IF_SLOW},
    {"cuModuleLoad*", OP_LOAD, "", 0},
    {"cuLibraryLoad*", OP_LOAD, "", API_ONLY_IF_SLOW}, /* frameworks register thousands */
    {"cuModuleGetFunction", OP_LOAD, "", API_ONLY_IF_SLOW},
    {"cuFuncLoad", OP_LOAD, "", API_ONLY_IF_SLOW},
    {"cuLinkAdd*", OP_LOAD, "", 0},
    {"cuLinkComplete", OP_LOAD, "", 0},
    {"cuGraphInstantiate*", OP_LOAD, "", 0},
    {"cuGraphUpload", OP_LOAD, "", 0},
    {"cuModuleUnload", OP_OTHER, "", API_ONLY_IF_SLOW},
    {"cuCtxEnablePeerAccess", OP_OTHER, "", API_ONLY_IF_SLOW},
    {"cuCtxSetLimit", OP_OTHER, "", API_ONLY_IF_SLOW},
    {"cuIpcOpenMemHandle", OP_OTHER, "", API_ONLY_IF_SLOW},

    {"cudaProfilerStart", OP_OTHER, "", API_STARTS_PROFILER | API_ONLY_IF_SLOW},
    {"cudaProfilerStop", OP_OTHER, "", API_STOPS_PROFILER | API_ONLY_IF_SLOW},
    {"cuProfilerStart", OP_OTHER, "", API_STARTS_PROFILER | API_ONLY_IF_SLOW},
    {"cuProfilerStop", OP_OTHER, "", API_STOPS_PROFILER | API_ONLY_IF_SLOW},

    /* Questions that libraries ask around every launch. Following them all made a small PyTorch
     * step 15% longer. None creates a context, and their errors are answers or echoes. */
    {"cudaGetLastError", IGNORED, "", 0},
    {"cudaPeekAtLastError", IGNORED, "", 0},
    {"cudaGetError*", IGNORED, "", 0},
    {"cudaGetDevice", IGNORED, "", 0},
    {"cudaStreamIsCapturing", IGNORED, "", 0},
    {"cudaStreamGetCaptureInfo", IGNORED, "", 0},
    {"cuGet*", IGNORED, "", 0},
    {"cuCtxGet*", IGNORED, "", 0},
    {"cuKernelGet*", IGNORED, "", 0},
    {"cuPointerGet*", IGNORED, "", 0},
    {"cuDevicePrimaryCtxGetState", IGNORED, "", 0},
    {"cuStreamIsCapturing", IGNORED, "", 0},
    {"cuStreamGetCaptureInfo", IGNORED, "", 0},

    {"cudaGetDeviceCount", OP_OTHER, "", API_ONLY_IF_FAILED},
    {"cudaDeviceGetAttribute", OP_OTHER, "", API_ONLY_IF_FAILED},
    {"cudaPointerGetAttributes", OP_OTHER, "", API_ONLY_IF_FAILED},
    {"cudaThreadExchangeStreamCaptureMode", OP_OTHER, "", API_ONLY_IF_FAILED},
    {"cudaGetDriverEntryPoint*", OP_OTHER, "", API_ONLY_IF_FAILED},
    {"cudaConfigureCall", OP_OTHER, "", API_ONLY_IF_FAILED},
    {"cudaSetupArgument", OP_OTHER, "", API_ONLY_IF_FAILED},
    /* Any other function of the runtime may be the first, and so create the context. */
    {"cuda*", OP_OTHER, "", API_ONLY_IF_SLOW},
    {"cu*", OP_OTHER, "", API_ONLY_IF_FAILED},
};

static bool remove_text(char *name, const char *text)
{
    char *found = strstr(name, text);
    if (found)
        memmove(found, found + strlen(text), strlen(found + strlen(text)) + 1);
    return found != NULL;
}

/* A rule marked API_ASYNC is for that form alone. */
static bool matches(const struct rule *rule, const char *name, bool is_async)
{
    const char *pattern = rule->name;
    while (*pattern && *pattern == *name)
        pattern++, name++;
    return (*pattern == '*' || (!*pattern && (!*name || *name == '_'))) &&
           (is_async || !(rule->traits & API_ASYNC));
}

bool api_describe(const char *callback_name, struct api *api)
{
    char name[API_NAME_MAX_BYTES];
    snprintf(name, sizeof name, "%s", callback_name);
    bool is_per_thread = remove_text(name, "_ptsz") || remove_text(name, "_ptds");
    bool is_async = remove_text(name, "Async");
    for (const struct rule *rule = rules; rule < rules + sizeof rules / sizeof *rules; rule++) {
        if (!matches(rule, name, is_async))
            continue;
        *api = (struct api){rule->layout, rule->operation,
                            rule->traits | (is_async ? API_ASYNC : 0) |
                                (is_per_thread ? API_PER_THREAD_STREAM : 0)};
        return rule->operation != IGNORED;
    }
    return false;
}

void api_plain_name(const char *callback_name, char name[API_NAME_MAX_BYTES])
{
    const char *start = callback_name + strspn(callback_name, "_");
    snprintf(name, API_NAME_MAX_BYTES, "%.*s", (int)strcspn(start, "_"), start);
}
