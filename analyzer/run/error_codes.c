#include "analyzer/run/error_codes.h"

struct code {
    int32_t value;
    enum error_kind kind;
    const char *name, *driver_name; /* without their prefixes */
};

/* The runtime and the driver give a number the same meaning. The fatal ones are those after which
 * CUDA 13.0's headers say that the process must be started again, and uncorrectable memory errors.
 * A graph that cannot be updated is instantiated anew. */
static const struct code cuda_codes[] = {
    {1, ERROR_STALE, "InvalidValue", "INVALID_VALUE"},
    {2, ERROR_REFUSAL, "MemoryAllocation", "OUT_OF_MEMORY"},
    {3, ERROR_REFUSAL, "InitializationError", "NOT_INITIALIZED"},
    {4, ERROR_HARMLESS, "CudartUnloading", "DEINITIALIZED"},
    {5, ERROR_REFUSAL, "ProfilerDisabled", "PROFILER_DISABLED"},
    {6, ERROR_REFUSAL, "ProfilerNotInitialized", "PROFILER_NOT_INITIALIZED"},
    {7, ERROR_HARMLESS, "ProfilerAlreadyStarted", "PROFILER_ALREADY_STARTED"},
    {8, ERROR_HARMLESS, "ProfilerAlreadyStopped", "PROFILER_ALREADY_STOPPED"},
    {9, ERROR_REFUSAL, "InvalidConfiguration", NULL},
    {12, ERROR_REFUSAL, "InvalidPitchValue", NULL},
    {13, ERROR_REFUSAL, "InvalidSymbol", NULL},
    {18, ERROR_REFUSAL, "InvalidTexture", NULL},
    {19, ERROR_REFUSAL, "InvalidTextureBinding", NULL},
    {20, ERROR_REFUSAL, "InvalidChannelDescriptor", NULL},
    {21, ERROR_REFUSAL, "InvalidMemcpyDirection", NULL},
    {26, ERROR_REFUSAL, "InvalidFilterSetting", NULL},
    {27, ERROR_REFUSAL, "InvalidNormSetting", NULL},
    {34, ERROR_REFUSAL, "StubLibrary", "STUB_LIBRARY"},
    {35, ERROR_REFUSAL, "InsufficientDriver", NULL},
    {36, ERROR_REFUSAL, "CallRequiresNewerDriver", "CALL_REQUIRES_NEWER_DRIVER"},
    {37, ERROR_REFUSAL, "InvalidSurface", NULL},
    {43, ERROR_REFUSAL, "DuplicateVariableName", NULL},
    {44, ERROR_REFUSAL, "DuplicateTextureName", NULL},
    {45, ERROR_REFUSAL, "DuplicateSurfaceName", NULL},
    {46, ERROR_REFUSAL, "DevicesUnavailable", "DEVICE_UNAVAILABLE"},
    {49, ERROR_REFUSAL, "IncompatibleDriverContext", NULL},
    {52, ERROR_REFUSAL, "MissingConfiguration", NULL},
    {65, ERROR_REFUSAL, "LaunchMaxDepthExceeded", NULL},
    {66, ERROR_REFUSAL, "LaunchFileScopedTex", NULL},
    {67, ERROR_REFUSAL, "LaunchFileScopedSurf", NULL},
    {68, ERROR_REFUSAL, "SyncDepthExceeded", NULL},
    {69, ERROR_REFUSAL, "LaunchPendingCountExceeded", NULL},
    {98, ERROR_REFUSAL, "InvalidDeviceFunction", NULL},
    {100, ERROR_REFUSAL, "NoDevice", "NO_DEVICE"},
    {101, ERROR_REFUSAL, "InvalidDevice", "INVALID_DEVICE"},
    {102, ERROR_REFUSAL, "DeviceNotLicensed", "DEVICE_NOT_LICENSED"},
    {103, ERROR_REFUSAL, "SoftwareValidityNotEstablished", NULL},
    {127, ERROR_REFUSAL, "StartupFailure", NULL},
    {200, ERROR_REFUSAL, "InvalidKernelImage", "INVALID_IMAGE"},
    {201, ERROR_NO_CONTEXT, "DeviceUninitialized", "INVALID_CONTEXT"},
    {202, ERROR_HARMLESS, NULL, "CONTEXT_ALREADY_CURRENT"},
    {205, ERROR_REFUSAL, "MapBufferObjectFailed", "MAP_FAILED"},
    {206, ERROR_REFUSAL, "UnmapBufferObjectFailed", "UNMAP_FAILED"},
    {207, ERROR_REFUSAL, "ArrayIsMapped", "ARRAY_IS_MAPPED"},
    {208, ERROR_REFUSAL, "AlreadyMapped", "ALREADY_MAPPED"},
    {209, ERROR_REFUSAL, "NoKernelImageForDevice", "NO_BINARY_FOR_GPU"},
    {210, ERROR_REFUSAL, "AlreadyAcquired", "ALREADY_ACQUIRED"},
    {211, ERROR_REFUSAL, "NotMapped", "NOT_MAPPED"},
    {212, ERROR_REFUSAL, "NotMappedAsArray", "NOT_MAPPED_AS_ARRAY"},
    {213, ERROR_REFUSAL, "NotMappedAsPointer", "NOT_MAPPED_AS_POINTER"},
    {214, ERROR_FATAL, "ECCUncorrectable", "ECC_UNCORRECTABLE"},
    {215, ERROR_REFUSAL, "UnsupportedLimit", "UNSUPPORTED_LIMIT"},
    {216, ERROR_REFUSAL, "DeviceAlreadyInUse", "CONTEXT_ALREADY_IN_USE"},
    {217, ERROR_REFUSAL, "PeerAccessUnsupported", "PEER_ACCESS_UNSUPPORTED"},
    {218, ERROR_REFUSAL, "InvalidPtx", "INVALID_PTX"},
    {219, ERROR_REFUSAL, "InvalidGraphicsContext", "INVALID_GRAPHICS_CONTEXT"},
    {220, ERROR_FATAL, "NvlinkUncorrectable", "NVLINK_UNCORRECTABLE"},
    {221, ERROR_REFUSAL, "JitCompilerNotFound", "JIT_COMPILER_NOT_FOUND"},
    {222, ERROR_REFUSAL, "UnsupportedPtxVersion", "UNSUPPORTED_PTX_VERSION"},
    {223, ERROR_REFUSAL, "JitCompilationDisabled", "JIT_COMPILATION_DISABLED"},
    {224, ERROR_REFUSAL, "UnsupportedExecAffinity", "UNSUPPORTED_EXEC_AFFINITY"},
    {225, ERROR_REFUSAL, "UnsupportedDevSideSync", "UNSUPPORTED_DEVSIDE_SYNC"},
    {226, ERROR_FATAL, "Contained", "CONTAINED"},
    {300, ERROR_REFUSAL, "InvalidSource", "INVALID_SOURCE"},
    {301, ERROR_REFUSAL, "FileNotFound", "FILE_NOT_FOUND"},
    {302, ERROR_REFUSAL, "SharedObjectSymbolNotFound", "SHARED_OBJECT_SYMBOL_NOT_FOUND"},
    {303, ERROR_REFUSAL, "SharedObjectInitFailed", "SHARED_OBJECT_INIT_FAILED"},
    {304, ERROR_REFUSAL, "OperatingSystem", "OPERATING_SYSTEM"},
    {400, ERROR_STALE, "InvalidResourceHandle", "INVALID_HANDLE"},
    {401, ERROR_REFUSAL, "IllegalState", "ILLEGAL_STATE"},
    {402, ERROR_REFUSAL, "LossyQuery", "LOSSY_QUERY"},
    {500, ERROR_REFUSAL, "SymbolNotFound", "NOT_FOUND"},
    {600, ERROR_HARMLESS, "NotReady", "NOT_READY"},
    {700, ERROR_FATAL, "IllegalAddress", "ILLEGAL_ADDRESS"},
    {701, ERROR_REFUSAL, "LaunchOutOfResources", "LAUNCH_OUT_OF_RESOURCES"},
    {702, ERROR_FATAL, "LaunchTimeout", "LAUNCH_TIMEOUT"},
    {703, ERROR_REFUSAL, "LaunchIncompatibleTexturing", "LAUNCH_INCOMPATIBLE_TEXTURING"},
    {704, ERROR_HARMLESS, "PeerAccessAlreadyEnabled", "PEER_ACCESS_ALREADY_ENABLED"},
    {705, ERROR_HARMLESS, "PeerAccessNotEnabled", "PEER_ACCESS_NOT_ENABLED"},
    {708, ERROR_HARMLESS, "SetOnActiveProcess", "PRIMARY_CONTEXT_ACTIVE"},
    {709, ERROR_NO_CONTEXT, "ContextIsDestroyed", "CONTEXT_IS_DESTROYED"},
    {710, ERROR_FATAL, "Assert", "ASSERT"},
    {711, ERROR_REFUSAL, "TooManyPeers", "TOO_MANY_PEERS"},
    {712, ERROR_HARMLESS, "HostMemoryAlreadyRegistered", "HOST_MEMORY_ALREADY_REGISTERED"},
    {713, ERROR_HARMLESS, "HostMemoryNotRegistered", "HOST_MEMORY_NOT_REGISTERED"},
    {714, ERROR_FATAL, "HardwareStackError", "HARDWARE_STACK_ERROR"},
    {715, ERROR_FATAL, "IllegalInstruction", "ILLEGAL_INSTRUCTION"},
    {716, ERROR_FATAL, "MisalignedAddress", "MISALIGNED_ADDRESS"},
    {717, ERROR_FATAL, "InvalidAddressSpace", "INVALID_ADDRESS_SPACE"},
    {718, ERROR_FATAL, "InvalidPc", "INVALID_PC"},
    {719, ERROR_FATAL, "LaunchFailure", "LAUNCH_FAILED"},
    {720, ERROR_REFUSAL, "CooperativeLaunchTooLarge", "COOPERATIVE_LAUNCH_TOO_LARGE"},
    {721, ERROR_FATAL, "TensorMemoryLeak", "TENSOR_MEMORY_LEAK"},
    {800, ERROR_REFUSAL, "NotPermitted", "NOT_PERMITTED"},
    {801, ERROR_REFUSAL, "NotSupported", "NOT_SUPPORTED"},
    {802, ERROR_REFUSAL, "SystemNotReady", "SYSTEM_NOT_READY"},
    {803, ERROR_REFUSAL, "SystemDriverMismatch", "SYSTEM_DRIVER_MISMATCH"},
    {804, ERROR_REFUSAL, "CompatNotSupportedOnDevice", "COMPAT_NOT_SUPPORTED_ON_DEVICE"},
    {805, ERROR_REFUSAL, "MpsConnectionFailed", "MPS_CONNECTION_FAILED"},
    {806, ERROR_REFUSAL, "MpsRpcFailure", "MPS_RPC_FAILURE"},
    {807, ERROR_REFUSAL, "MpsServerNotReady", "MPS_SERVER_NOT_READY"},
    {808, ERROR_REFUSAL, "MpsMaxClientsReached", "MPS_MAX_CLIENTS_REACHED"},
    {809, ERROR_REFUSAL, "MpsMaxConnectionsReached", "MPS_MAX_CONNECTIONS_REACHED"},
    {810, ERROR_FATAL, "MpsClientTerminated", "MPS_CLIENT_TERMINATED"},
    {811, ERROR_REFUSAL, "CdpNotSupported", "CDP_NOT_SUPPORTED"},
    {812, ERROR_REFUSAL, "CdpVersionMismatch", "CDP_VERSION_MISMATCH"},
    {900, ERROR_REFUSAL, "StreamCaptureUnsupported", "STREAM_CAPTURE_UNSUPPORTED"},
    {901, ERROR_REFUSAL, "StreamCaptureInvalidated", "STREAM_CAPTURE_INVALIDATED"},
    {902, ERROR_REFUSAL, "StreamCaptureMerge", "STREAM_CAPTURE_MERGE"},
    {903, ERROR_REFUSAL, "StreamCaptureUnmatched", "STREAM_CAPTURE_UNMATCHED"},
    {904, ERROR_REFUSAL, "StreamCaptureUnjoined", "STREAM_CAPTURE_UNJOINED"},
    {905, ERROR_REFUSAL, "StreamCaptureIsolation", "STREAM_CAPTURE_ISOLATION"},
    {906, ERROR_REFUSAL, "StreamCaptureImplicit", "STREAM_CAPTURE_IMPLICIT"},
    {907, ERROR_REFUSAL, "CapturedEvent", "CAPTURED_EVENT"},
    {908, ERROR_REFUSAL, "StreamCaptureWrongThread", "STREAM_CAPTURE_WRONG_THREAD"},
    {909, ERROR_REFUSAL, "Timeout", "TIMEOUT"},
    {910, ERROR_HARMLESS, "GraphExecUpdateFailure", "GRAPH_EXEC_UPDATE_FAILURE"},
    {911, ERROR_FATAL, "ExternalDevice", "EXTERNAL_DEVICE"},
    {912, ERROR_REFUSAL, "InvalidClusterSize", "INVALID_CLUSTER_SIZE"},
    {913, ERROR_REFUSAL, "FunctionNotLoaded", "FUNCTION_NOT_LOADED"},
    {914, ERROR_REFUSAL, "InvalidResourceType", "INVALID_RESOURCE_TYPE"},
    {915, ERROR_REFUSAL, "InvalidResourceConfiguration", "INVALID_RESOURCE_CONFIGURATION"},
    {916, ERROR_REFUSAL, NULL, "KEY_ROTATION"},
    {999, ERROR_UNCLEAR, "Unknown", "UNKNOWN"},
};

/* OpenCL has no code for a fault: drivers report one as any of the unclear ones. */
static const struct code opencl_codes[] = {
    {1, ERROR_REFUSAL, "DEVICE_NOT_FOUND", NULL},
    {2, ERROR_REFUSAL, "DEVICE_NOT_AVAILABLE", NULL},
    {3, ERROR_REFUSAL, "COMPILER_NOT_AVAILABLE", NULL},
    {4, ERROR_REFUSAL, "MEM_OBJECT_ALLOCATION_FAILURE", NULL},
    {5, ERROR_UNCLEAR, "OUT_OF_RESOURCES", NULL},
    {6, ERROR_REFUSAL, "OUT_OF_HOST_MEMORY", NULL},
    {7, ERROR_HARMLESS, "PROFILING_INFO_NOT_AVAILABLE", NULL},
    {8, ERROR_REFUSAL, "MEM_COPY_OVERLAP", NULL},
    {9, ERROR_REFUSAL, "IMAGE_FORMAT_MISMATCH", NULL},
    {10, ERROR_REFUSAL, "IMAGE_FORMAT_NOT_SUPPORTED", NULL},
    {11, ERROR_REFUSAL, "BUILD_PROGRAM_FAILURE", NULL},
    {12, ERROR_REFUSAL, "MAP_FAILURE", NULL},
    {13, ERROR_REFUSAL, "MISALIGNED_SUB_BUFFER_OFFSET", NULL},
    {14, ERROR_UNCLEAR, "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST", NULL},
    {15, ERROR_REFUSAL, "COMPILE_PROGRAM_FAILURE", NULL},
    {16, ERROR_REFUSAL, "LINKER_NOT_AVAILABLE", NULL},
    {17, ERROR_REFUSAL, "LINK_PROGRAM_FAILURE", NULL},
    {18, ERROR_REFUSAL, "DEVICE_PARTITION_FAILED", NULL},
    {19, ERROR_REFUSAL, "KERNEL_ARG_INFO_NOT_AVAILABLE", NULL},
    {30, ERROR_REFUSAL, "INVALID_VALUE", NULL},
    {31, ERROR_REFUSAL, "INVALID_DEVICE_TYPE", NULL},
    {32, ERROR_REFUSAL, "INVALID_PLATFORM", NULL},
    {33, ERROR_REFUSAL, "INVALID_DEVICE", NULL},
    {34, ERROR_REFUSAL, "INVALID_CONTEXT", NULL},
    {35, ERROR_REFUSAL, "INVALID_QUEUE_PROPERTIES", NULL},
    {36, ERROR_UNCLEAR, "INVALID_COMMAND_QUEUE", NULL},
    {37, ERROR_REFUSAL, "INVALID_HOST_PTR", NULL},
    {38, ERROR_REFUSAL, "INVALID_MEM_OBJECT", NULL},
    {39, ERROR_REFUSAL, "INVALID_IMAGE_FORMAT_DESCRIPTOR", NULL},
    {40, ERROR_REFUSAL, "INVALID_IMAGE_SIZE", NULL},
    {41, ERROR_REFUSAL, "INVALID_SAMPLER", NULL},
    {42, ERROR_REFUSAL, "INVALID_BINARY", NULL},
    {43, ERROR_REFUSAL, "INVALID_BUILD_OPTIONS", NULL},
    {44, ERROR_REFUSAL, "INVALID_PROGRAM", NULL},
    {45, ERROR_REFUSAL, "INVALID_PROGRAM_EXECUTABLE", NULL},
    {46, ERROR_REFUSAL, "INVALID_KERNEL_NAME", NULL},
    {47, ERROR_REFUSAL, "INVALID_KERNEL_DEFINITION", NULL},
    {48, ERROR_REFUSAL, "INVALID_KERNEL", NULL},
    {49, ERROR_REFUSAL, "INVALID_ARG_INDEX", NULL},
    {50, ERROR_REFUSAL, "INVALID_ARG_VALUE", NULL},
    {51, ERROR_REFUSAL, "INVALID_ARG_SIZE", NULL},
    {52, ERROR_REFUSAL, "INVALID_KERNEL_ARGS", NULL},
    {53, ERROR_REFUSAL, "INVALID_WORK_DIMENSION", NULL},
    {54, ERROR_REFUSAL, "INVALID_WORK_GROUP_SIZE", NULL},
    {55, ERROR_REFUSAL, "INVALID_WORK_ITEM_SIZE", NULL},
    {56, ERROR_REFUSAL, "INVALID_GLOBAL_OFFSET", NULL},
    {57, ERROR_REFUSAL, "INVALID_EVENT_WAIT_LIST", NULL},
    {58, ERROR_REFUSAL, "INVALID_EVENT", NULL},
    {59, ERROR_REFUSAL, "INVALID_OPERATION", NULL},
    {60, ERROR_REFUSAL, "INVALID_GL_OBJECT", NULL},
    {61, ERROR_REFUSAL, "INVALID_BUFFER_SIZE", NULL},
    {62, ERROR_REFUSAL, "INVALID_MIP_LEVEL", NULL},
    {63, ERROR_REFUSAL, "INVALID_GLOBAL_WORK_SIZE", NULL},
    {64, ERROR_REFUSAL, "INVALID_PROPERTY", NULL},
    {65, ERROR_REFUSAL, "INVALID_IMAGE_DESCRIPTOR", NULL},
    {66, ERROR_REFUSAL, "INVALID_COMPILER_OPTIONS", NULL},
    {67, ERROR_REFUSAL, "INVALID_LINKER_OPTIONS", NULL},
    {68, ERROR_REFUSAL, "INVALID_DEVICE_PARTITION_COUNT", NULL},
    {69, ERROR_REFUSAL, "INVALID_PIPE_SIZE", NULL},
    {70, ERROR_REFUSAL, "INVALID_DEVICE_QUEUE", NULL},
    {71, ERROR_REFUSAL, "INVALID_SPEC_ID", NULL},
    {72, ERROR_REFUSAL, "MAX_SIZE_RESTRICTION_EXCEEDED", NULL},
    {1001, ERROR_REFUSAL, "PLATFORM_NOT_FOUND_KHR", NULL},
};

static bool is_opencl(const char *api)
{
    return api && starts_with(api, "cl");
}

static const struct code *find_code(const char *api, int32_t value)
{
    const struct code *codes = is_opencl(api) ? opencl_codes : cuda_codes;
    size_t count = is_opencl(api) ? COUNT_OF(opencl_codes) : COUNT_OF(cuda_codes);
    for (size_t i = 0; i < count; i++) {
        if (codes[i].value == value)
            return &codes[i];
    }
    return NULL;
}

enum error_kind error_kind_of(const char *api, int32_t code)
{
    if (api && starts_with(api, UNCHECKED_FAULT))
        return ERROR_FATAL;
    const struct code *found = find_code(api, code);
    return found ? found->kind : ERROR_UNCLEAR;
}

bool is_about_work(const struct run *run, const struct call *call)
{
    const char *api = run->origins.items[call->origin].api;
    return is_device_work(call->operation) || (api && starts_with(api, FAILED_COMMAND));
}

const char *error_name(struct run *run, const char *api, int32_t code)
{
    if (code == ABSENT)
        return NULL;
    const struct code *found = find_code(api, code);
    bool is_driver = api && starts_with(api, "cu") && !starts_with(api, "cuda");
    const char *name = !found ? NULL : is_driver ? found->driver_name : found->name;
    const char *prefix = is_opencl(api) ? "CL_" : is_driver ? "CUDA_ERROR_" : "cudaError";
    return name ? run_say(run, "%s%s", prefix, name)
                : run_say(run, "error %d", is_opencl(api) ? -code : code);
}
