// What the OpenCL programs in C share: the first device of the first platform, and one queue.
#ifndef BENCH_STEPS_OPENCL_DEVICE_H
#define BENCH_STEPS_OPENCL_DEVICE_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "tests/bench/steps/truth.h"

#define CHECK(call) require((call) == CL_SUCCESS, #call)
#define SET(kernel, index, value) CHECK(clSetKernelArg(kernel, index, sizeof(value), &(value)))

static cl_context context;
static cl_command_queue queue;
static cl_program program;

static inline void open_device(const char *source, cl_command_queue_properties properties)
{
    cl_platform_id platform;
    cl_device_id device;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    require(context != NULL, "context");
    queue = clCreateCommandQueue(context, device, properties, NULL);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    require(queue && program, "queue and program");
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
}

static inline cl_kernel find_kernel(const char *name)
{
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    require(kernel != NULL, name);
    return kernel;
}

// Filled with numbers between 0 and 1.
static inline cl_mem new_floats(size_t count)
{
    float *values = malloc(count * sizeof *values);
    require(values != NULL, "memory");
    for (size_t i = 0; i < count; i++)
        values[i] = (i * 7919 % 1009) / 1009.0f;
    cl_mem buffer =
        clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof *values, values, NULL);
    free(values);
    require(buffer != NULL, "buffer");
    return buffer;
}

// Every kernel here reads its first argument and writes its second.
static inline void launch(cl_kernel kernel, cl_mem in, cl_mem out, size_t items, cl_event *event)
{
    size_t group = 64;
    SET(kernel, 0, in);
    SET(kernel, 1, out);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, event));
}

static inline void upload(cl_mem buffer, const float *values, size_t count)
{
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, count * sizeof *values, values, 0, NULL,
                               NULL));
}

static inline void download(cl_mem buffer, float *values, size_t count)
{
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, count * sizeof *values, values, 0, NULL,
                              NULL));
}

static inline int64_t event_ns(cl_event event, cl_profiling_info which)
{
    cl_ulong ns;
    CHECK(clGetEventProfilingInfo(event, which, sizeof ns, &ns, NULL));
    return (int64_t)ns;
}

// How much of the host's time from `begin` to `end` lay outside a finished kernel that was queued
// at the host's time `queued`. On a busy CPU, a kernel may start late and hide less than it should.
static inline int64_t exposed_ns(cl_event kernel, int64_t queued, int64_t begin, int64_t end)
{
    int64_t offset = queued - event_ns(kernel, CL_PROFILING_COMMAND_QUEUED);
    int64_t from = event_ns(kernel, CL_PROFILING_COMMAND_START) + offset;
    int64_t to = event_ns(kernel, CL_PROFILING_COMMAND_END) + offset;
    int64_t hidden = (to < end ? to : end) - (from > begin ? from : begin);
    return end - begin - (hidden > 0 ? hidden : 0);
}

#endif
