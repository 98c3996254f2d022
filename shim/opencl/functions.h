/* The OpenCL functions that the recorder stands in for, and its way to the real ones. */
#ifndef GPUPROF_OPENCL_FUNCTIONS_H
#define GPUPROF_OPENCL_FUNCTIONS_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_layer.h>

/* Each with the version that libOpenCL gives its symbol. */
#define WRAPPED_FUNCTIONS(X)                                                                       \
    X(clGetDeviceIDs, "1.0")                                                                       \
    X(clCreateContext, "1.0")                                                                      \
    X(clCreateContextFromType, "1.0")                                                              \
    X(clGetContextInfo, "1.0")                                                                     \
    X(clReleaseContext, "1.0")                                                                     \
    X(clCreateProgramWithSource, "1.0")                                                            \
    X(clCreateProgramWithBinary, "1.0")                                                            \
    X(clCreateProgramWithIL, "2.1")                                                                \
    X(clBuildProgram, "1.0")                                                                       \
    X(clCompileProgram, "1.2")                                                                     \
    X(clLinkProgram, "1.2")                                                                        \
    X(clGetProgramInfo, "1.0")                                                                     \
    X(clCreateKernel, "1.0")                                                                       \
    X(clCreateKernelsInProgram, "1.0")                                                             \
    X(clCreateCommandQueue, "1.0")                                                                 \
    X(clCreateCommandQueueWithProperties, "2.0")                                                   \
    X(clGetCommandQueueInfo, "1.0")                                                                \
    X(clReleaseCommandQueue, "1.0")                                                                \
    X(clFlush, "1.0")                                                                              \
    X(clFinish, "1.0")                                                                             \
    X(clWaitForEvents, "1.0")                                                                      \
    X(clGetEventInfo, "1.0")                                                                       \
    X(clGetEventProfilingInfo, "1.0")                                                              \
    X(clCreateUserEvent, "1.1")                                                                    \
    X(clSetUserEventStatus, "1.1")                                                                 \
    X(clEnqueueMarker, "1.0")                                                                      \
    X(clEnqueueWaitForEvents, "1.0")                                                               \
    X(clEnqueueMarkerWithWaitList, "1.2")                                                          \
    X(clEnqueueBarrierWithWaitList, "1.2")                                                         \
    X(clCreateBuffer, "1.0")                                                                       \
    X(clCreateBufferWithProperties, "3.0")                                                         \
    X(clCreateSubBuffer, "1.1")                                                                    \
    X(clCreateImage, "1.2")                                                                        \
    X(clCreateImageWithProperties, "3.0")                                                          \
    X(clCreateImage2D, "1.0")                                                                      \
    X(clCreateImage3D, "1.0")                                                                      \
    X(clRetainMemObject, "1.0")                                                                    \
    X(clReleaseMemObject, "1.0")                                                                   \
    X(clGetMemObjectInfo, "1.0")                                                                   \
    X(clSVMAlloc, "2.0")                                                                           \
    X(clSVMFree, "2.0")                                                                            \
    X(clEnqueueSVMFree, "2.0")                                                                     \
    X(clSetKernelArgSVMPointer, "2.0")                                                             \
    X(clSetKernelExecInfo, "2.0")                                                                  \
    X(clEnqueueNativeKernel, "1.0")                                                                \
    X(clEnqueueSVMMigrateMem, "2.1")                                                               \
    X(clSetKernelArg, "1.0")                                                                       \
    X(clEnqueueNDRangeKernel, "1.0")                                                               \
    X(clEnqueueTask, "1.0")                                                                        \
    X(clEnqueueReadBuffer, "1.0")                                                                  \
    X(clEnqueueWriteBuffer, "1.0")                                                                 \
    X(clEnqueueReadBufferRect, "1.1")                                                              \
    X(clEnqueueWriteBufferRect, "1.1")                                                             \
    X(clEnqueueReadImage, "1.0")                                                                   \
    X(clEnqueueWriteImage, "1.0")                                                                  \
    X(clEnqueueCopyBuffer, "1.0")                                                                  \
    X(clEnqueueCopyBufferRect, "1.1")                                                              \
    X(clEnqueueCopyImage, "1.0")                                                                   \
    X(clEnqueueCopyImageToBuffer, "1.0")                                                           \
    X(clEnqueueCopyBufferToImage, "1.0")                                                           \
    X(clEnqueueFillBuffer, "1.2")                                                                  \
    X(clEnqueueFillImage, "1.2")                                                                   \
    X(clEnqueueSVMMemcpy, "2.0")                                                                   \
    X(clEnqueueSVMMemFill, "2.0")                                                                  \
    X(clEnqueueMapBuffer, "1.0")                                                                   \
    X(clEnqueueMapImage, "1.0")                                                                    \
    X(clEnqueueUnmapMemObject, "1.0")                                                              \
    X(clEnqueueSVMMap, "2.0")                                                                      \
    X(clEnqueueSVMUnmap, "2.0")                                                                    \
    X(clEnqueueMigrateMemObjects, "1.2")

/* The others that the recorder calls. */
#define CALLED_FUNCTIONS(X)                                                                        \
    X(clGetDeviceInfo, "1.0")                                                                      \
    X(clGetImageInfo, "1.0")                                                                       \
    X(clGetKernelInfo, "1.0")                                                                      \
    X(clGetKernelWorkGroupInfo, "1.0")                                                             \
    X(clRetainEvent, "1.0")                                                                        \
    X(clReleaseEvent, "1.0")

#define DECLARE_WRAPPER(name, version) __typeof__(name) wrap_##name;
WRAPPED_FUNCTIONS(DECLARE_WRAPPER)

#define NUMBER_FUNCTION(name, version) ID_##name,
/* The last three name the rows that stand for a command's wait list, its event and its failure. */
enum function_id {
    WRAPPED_FUNCTIONS(NUMBER_FUNCTION) ID_WAIT_LIST,
    ID_EVENT,
    ID_STATUS,
    FUNCTION_COUNT
};

/* The real functions: at least those of the two lists. Any thread may call. Keeps errno. */
const cl_icd_dispatch *driver(void);

/* A query with a result of fixed size. True if it succeeded. */
#define ASK(function, object, question, answer)                                                    \
    (driver()->function(object, question, sizeof *(answer), answer, NULL) == CL_SUCCESS)

#endif
