#include "shim/opencl/devices.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "proto/packet.h"
#include "shim/process/process.h"
#include "shim/queues/writer.h"
#include "shim/recording/recorder.h"

enum { MAX_DEVICES = 256, NAME_MAX_BYTES = 256 };

int64_t new_stream_id(void)
{
    static _Atomic int64_t count;
    return OPENCL_FIRST_STREAM_ID + count++;
}

/* OpenCL does not tell how many work-items a compute unit holds. CUDA's programming guide does. */
static int64_t nvidia_resident_threads(cl_uint major, cl_uint minor)
{
    if (major == 7 && minor == 5)
        return 1024;
    return (major == 8 && minor > 0) || major >= 11 ? 1536 : 2048;
}

static void describe_nvidia(cl_device_id handle, Gpuprof__Device *device)
{
    enum { NVIDIA_VENDOR_ID = 0x10de };
    cl_uint vendor, major, minor;
    if (!ASK(clGetDeviceInfo, handle, CL_DEVICE_VENDOR_ID, &vendor) || vendor != NVIDIA_VENDOR_ID ||
        !ASK(clGetDeviceInfo, handle, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, &major) ||
        !ASK(clGetDeviceInfo, handle, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, &minor))
        return;
    SET_FIELD(device, compute_major, major);
    SET_FIELD(device, compute_minor, minor);
    SET_FIELD(device, threads_per_multiprocessor, nvidia_resident_threads(major, minor));
}

static void describe(const struct device *known)
{
    cl_device_id handle = known->handle;
    Gpuprof__Device device = GPUPROF__DEVICE__INIT;
    char name[NAME_MAX_BYTES];
    cl_uint units, megahertz;
    cl_ulong bytes;
    size_t group_size;
    SET_FIELD(&device, id, known->id);
    SET_FIELD(&device, api, GPUPROF__DEVICE_API__OPENCL);
    if (ASK(clGetDeviceInfo, handle, CL_DEVICE_NAME, &name))
        SET_FIELD(&device, name, text_bytes(name));
    SET_FIELD(&device, is_cpu, known->is_cpu);
    if (ASK(clGetDeviceInfo, handle, CL_DEVICE_MAX_COMPUTE_UNITS, &units))
        SET_FIELD(&device, multiprocessors, units);
    if (ASK(clGetDeviceInfo, handle, CL_DEVICE_MAX_CLOCK_FREQUENCY, &megahertz))
        SET_FIELD(&device, clock_khz, megahertz * INT64_C(1000));
    if (ASK(clGetDeviceInfo, handle, CL_DEVICE_GLOBAL_MEM_SIZE, &bytes))
        SET_FIELD(&device, memory_bytes, (int64_t)bytes);
    /* A core runs one work-group at a time. */
    if (device.is_cpu && ASK(clGetDeviceInfo, handle, CL_DEVICE_MAX_WORK_GROUP_SIZE, &group_size)) {
        SET_FIELD(&device, threads_per_multiprocessor, (int64_t)group_size);
        SET_FIELD(&device, blocks_per_multiprocessor, 1);
    }
    describe_nvidia(handle, &device);
    writer_add_device(&device);
}

static struct device *device_create(cl_device_id handle, int64_t id)
{
    cl_device_type type = 0;
    cl_bool is_unified = false;
    (void)ASK(clGetDeviceInfo, handle, CL_DEVICE_TYPE, &type);
    (void)ASK(clGetDeviceInfo, handle, CL_DEVICE_HOST_UNIFIED_MEMORY, &is_unified);
    struct device *device = malloc(sizeof *device);
    if (device)
        *device = (struct device){.handle = handle,
                                  .id = id,
                                  .creation_stream_id = new_stream_id(),
                                  .is_cpu = type & CL_DEVICE_TYPE_CPU,
                                  .shares_host_memory = is_unified};
    return device;
}

struct device *device_of(cl_device_id handle)
{
    static struct device *_Atomic devices[MAX_DEVICES];
    for (int index = 0; index < MAX_DEVICES; index++) {
        struct device *known = devices[index];
        if (!known) {
            struct device *device = device_create(handle, OPENCL_FIRST_DEVICE_ID + index);
            if (!device)
                return NULL;
            if (atomic_compare_exchange_strong(&devices[index], &known, device)) {
                describe(device);
                return device;
            }
            free(device);
        }
        if (known->handle == handle)
            return known;
    }
    return NULL;
}

struct device *device_of_context(cl_context context)
{
    cl_device_id handles[MAX_DEVICES];
    return ASK(clGetContextInfo, context, CL_CONTEXT_DEVICES, &handles) ? device_of(*handles)
                                                                        : NULL;
}
