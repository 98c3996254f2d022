/* Devices, contexts and programs. */
#include "shim/opencl/calls.h"
#include "shim/opencl/pending.h"

typedef void context_listener(const char *message, const void *detail, size_t bytes, void *data);
typedef void build_listener(cl_program program, void *data);

cl_int wrap_clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint capacity,
                           cl_device_id *devices, cl_uint *count)
{
    struct call call = call_begin(ID_clGetDeviceIDs, OP_START_UP, false);
    cl_int status = driver()->clGetDeviceIDs(platform, type, capacity, devices, count);
    calls_note_driver_start(call.row.start_ns);
    return call_end_if_slow(&call, status);
}

/* Listing devices is not yet using one, so the recording starts here. */
static void end_context_creation(struct call *call, cl_int status, cl_int *status_out)
{
    if (call_stop(call, status))
        calls_start_recording(call);
    call_record(call);
    pass_status(status, status_out);
}

cl_context wrap_clCreateContext(const cl_context_properties *properties, cl_uint device_count,
                                const cl_device_id *devices, context_listener *listener, void *data,
                                cl_int *status_out)
{
    cl_int status;
    struct call call = call_begin(ID_clCreateContext, OP_START_UP, false);
    cl_context context =
        driver()->clCreateContext(properties, device_count, devices, listener, data, &status);
    end_context_creation(&call, status, status_out);
    return context;
}

cl_context wrap_clCreateContextFromType(const cl_context_properties *properties,
                                        cl_device_type type, context_listener *listener, void *data,
                                        cl_int *status_out)
{
    cl_int status;
    struct call call = call_begin(ID_clCreateContextFromType, OP_START_UP, false);
    cl_context context =
        driver()->clCreateContextFromType(properties, type, listener, data, &status);
    end_context_creation(&call, status, status_out);
    return context;
}

cl_int wrap_clGetContextInfo(cl_context context, cl_context_info question, size_t capacity,
                             void *answer, size_t *answer_bytes)
{
    if (question == CL_CONTEXT_REFERENCE_COUNT)
        pending_collect(context);
    return call_record_if_failed(
        ID_clGetContextInfo,
        driver()->clGetContextInfo(context, question, capacity, answer, answer_bytes));
}

/* Most releases only drop one of many references. A slow one destroyed the context. */
cl_int wrap_clReleaseContext(cl_context context)
{
    pending_collect_if_idle(context);
    struct call call = call_begin(ID_clReleaseContext, OP_TEAR_DOWN, false);
    return call_end_if_slow(&call, driver()->clReleaseContext(context));
}

cl_program wrap_clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                          const size_t *lengths, cl_int *status_out)
{
    cl_int status;
    struct call call = call_begin(ID_clCreateProgramWithSource, OP_LOAD, false);
    cl_program program =
        driver()->clCreateProgramWithSource(context, count, texts, lengths, &status);
    pass_status(call_end(&call, status), status_out);
    return program;
}

cl_program wrap_clCreateProgramWithBinary(cl_context context, cl_uint device_count,
                                          const cl_device_id *devices, const size_t *lengths,
                                          const unsigned char **binaries, cl_int *statuses,
                                          cl_int *status_out)
{
    cl_int status;
    struct call call = call_begin(ID_clCreateProgramWithBinary, OP_LOAD, false);
    cl_program program = driver()->clCreateProgramWithBinary(context, device_count, devices,
                                                             lengths, binaries, statuses, &status);
    pass_status(call_end(&call, status), status_out);
    return program;
}

cl_program wrap_clCreateProgramWithIL(cl_context context, const void *code, size_t bytes,
                                      cl_int *status_out)
{
    cl_int status;
    struct call call = call_begin(ID_clCreateProgramWithIL, OP_LOAD, false);
    cl_program program = driver()->clCreateProgramWithIL(context, code, bytes, &status);
    pass_status(call_end(&call, status), status_out);
    return program;
}

cl_int wrap_clBuildProgram(cl_program program, cl_uint device_count, const cl_device_id *devices,
                           const char *options, build_listener *listener, void *data)
{
    struct call call = call_begin(ID_clBuildProgram, OP_LOAD, false);
    return call_end(
        &call, driver()->clBuildProgram(program, device_count, devices, options, listener, data));
}

cl_int wrap_clCompileProgram(cl_program program, cl_uint device_count, const cl_device_id *devices,
                             const char *options, cl_uint header_count, const cl_program *headers,
                             const char **header_names, build_listener *listener, void *data)
{
    struct call call = call_begin(ID_clCompileProgram, OP_LOAD, false);
    return call_end(&call, driver()->clCompileProgram(program, device_count, devices, options,
                                                      header_count, headers, header_names, listener,
                                                      data));
}

cl_program wrap_clLinkProgram(cl_context context, cl_uint device_count, const cl_device_id *devices,
                              const char *options, cl_uint part_count, const cl_program *parts,
                              build_listener *listener, void *data, cl_int *status_out)
{
    cl_int status;
    struct call call = call_begin(ID_clLinkProgram, OP_LOAD, false);
    cl_program program = driver()->clLinkProgram(context, device_count, devices, options,
                                                 part_count, parts, listener, data, &status);
    pass_status(call_end(&call, status), status_out);
    return program;
}

/* Asking for the binaries, as programs that cache them do, can compile them. */
cl_int wrap_clGetProgramInfo(cl_program program, cl_program_info question, size_t capacity,
                             void *answer, size_t *answer_bytes)
{
    struct call call = call_begin(ID_clGetProgramInfo, OP_LOAD, false);
    return call_end_if_slow(
        &call, driver()->clGetProgramInfo(program, question, capacity, answer, answer_bytes));
}

cl_kernel wrap_clCreateKernel(cl_program program, const char *name, cl_int *status_out)
{
    cl_int status;
    struct call call = call_begin(ID_clCreateKernel, OP_LOAD, false);
    cl_kernel kernel = driver()->clCreateKernel(program, name, &status);
    pass_status(call_end_if_slow(&call, status), status_out);
    return kernel;
}

cl_int wrap_clCreateKernelsInProgram(cl_program program, cl_uint capacity, cl_kernel *kernels,
                                     cl_uint *count)
{
    struct call call = call_begin(ID_clCreateKernelsInProgram, OP_LOAD, false);
    return call_end_if_slow(&call,
                            driver()->clCreateKernelsInProgram(program, capacity, kernels, count));
}
