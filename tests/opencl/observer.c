/* Prints everything that a recorder could disturb. The output must not depend on whether one is
 * there. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "tests/opencl/setup.h"

enum { ITEMS = 2048, MARK = 4321, SETTLE_US = 30000, REUSED_QUEUES = 20 };

#define SHOW(call)                                                                                 \
    do {                                                                                           \
        errno = MARK;                                                                              \
        long long result = (call);                                                                 \
        printf("%s = %lld, errno %d\n", #call, result, errno == MARK ? 0 : errno);                 \
    } while (0)

#define SHOW_INFO(function, object, question)                                                      \
    do {                                                                                           \
        cl_ulong words[8] = {0};                                                                   \
        size_t bytes = 99;                                                                         \
        cl_int result = function(object, question, sizeof words, words, &bytes);                   \
        printf("%s %s = %d, %zu bytes: %lx %lx %lx; too small: %d\n", #object, #question, result,  \
               bytes, words[0], words[1], words[2], function(object, question, 1, words, NULL));   \
    } while (0)

static cl_uint host[ITEMS];
static const size_t items = ITEMS, group = 64;

/* A driver's own threads drop their references a little after a command has ended. */
static void show_counts(cl_command_queue queue, cl_mem buffer, cl_event event)
{
    usleep(SETTLE_US);
    SHOW_INFO(clGetEventInfo, event, CL_EVENT_REFERENCE_COUNT);
    SHOW_INFO(clGetCommandQueueInfo, queue, CL_QUEUE_REFERENCE_COUNT);
    SHOW_INFO(clGetContextInfo, context, CL_CONTEXT_REFERENCE_COUNT);
    SHOW_INFO(clGetMemObjectInfo, buffer, CL_MEM_REFERENCE_COUNT);
}

static void observe_errors(cl_command_queue queue, cl_mem buffer, cl_kernel kernel)
{
    cl_event untouched = (cl_event)&queue;
    cl_int status;
    SHOW(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 4, sizeof host, host, 0, NULL, &untouched));
    SHOW(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof host, NULL, 0, NULL, NULL));
    SHOW(clEnqueueWriteBuffer(queue, NULL, CL_TRUE, 0, sizeof host, (void *)8, 0, NULL, NULL));
    SHOW(clEnqueueWriteBuffer(NULL, buffer, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
    SHOW(clEnqueueNDRangeKernel(queue, kernel, 4, NULL, &items, NULL, 0, NULL, NULL));
    SHOW(clEnqueueMarker(queue, NULL));
    SHOW(clWaitForEvents(0, NULL));
    SHOW(clFinish(NULL));
    SHOW(clReleaseMemObject(NULL));
    SHOW(clGetEventProfilingInfo(NULL, CL_PROFILING_COMMAND_END, 8, host, NULL));
    SHOW(clCreateBuffer(context, 0, 0, NULL, &status) ? 0 : status);
    SHOW(clCreateCommandQueue(context, device, 1 << 20, &status) ? 0 : status);
    SHOW(untouched == (cl_event)&queue);
}

static void observe_queue(const char *title, cl_command_queue queue)
{
    printf("-- %s\n", title);
    SHOW_INFO(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
    SHOW_INFO(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES_ARRAY);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof host, host, NULL);
    cl_kernel kernel = kernel_on(buffer, 3);
    cl_event gate = clCreateUserEvent(context, NULL), launched;
    cl_ulong time;
    EXPECT(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 1, &gate, &launched));
    EXPECT(!clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof host, host, 1, &launched, NULL));
    show_counts(queue, buffer, launched);
    SHOW(clGetEventProfilingInfo(launched, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
    EXPECT(!clSetUserEventStatus(gate, CL_COMPLETE) && !clFinish(queue) && !clReleaseEvent(gate));
    show_counts(queue, buffer, launched);
    SHOW(host[ITEMS - 1]);
    SHOW(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
    observe_errors(queue, buffer, kernel);
    SHOW(clReleaseCommandQueue(queue));
    SHOW(clGetEventProfilingInfo(launched, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
    SHOW_INFO(clGetEventInfo, launched, CL_EVENT_COMMAND_TYPE);
    EXPECT(!clReleaseEvent(launched) && !clReleaseKernel(kernel) && !clReleaseMemObject(buffer));
}

static void note_destruction(cl_context gone, void *flag)
{
    (void)gone;
    *(atomic_bool *)flag = true;
}

/* Another context is busy meanwhile. */
static void observe_context_end(void)
{
    static atomic_bool is_destroyed;
    cl_command_queue busy = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem target = clCreateBuffer(context, 0, sizeof host, NULL, NULL);
    cl_event gate = clCreateUserEvent(context, NULL);
    for (int i = 0; i < 40; i++)
        EXPECT(!clEnqueueWriteBuffer(busy, target, CL_FALSE, 0, sizeof host, host, 1, &gate, NULL));
    cl_context other = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    SHOW(clSetContextDestructorCallback(other, note_destruction, &is_destroyed));
    cl_command_queue queue = clCreateCommandQueue(other, device, 0, NULL);
    cl_mem buffer = clCreateBuffer(other, 0, sizeof host, NULL, NULL);
    EXPECT(!clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
    usleep(SETTLE_US);
    EXPECT(!clReleaseMemObject(buffer) && !clReleaseCommandQueue(queue) &&
           !clReleaseContext(other));
    SHOW(is_destroyed);
    EXPECT(!clSetUserEventStatus(gate, CL_COMPLETE) && !clFinish(busy));
}

static _Thread_local bool is_enqueuing;

static void note_place_of_destruction(cl_context gone, void *flag)
{
    (void)gone;
    *(atomic_bool *)flag = is_enqueuing;
}

/* The callback could want a lock that the program holds while it uses another context. */
static void observe_context_end_during_other_work(void)
{
    static atomic_bool ended_in_other_call;
    cl_command_queue busy = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem target = clCreateBuffer(context, 0, sizeof host, NULL, NULL);
    cl_context other = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    clSetContextDestructorCallback(other, note_place_of_destruction, &ended_in_other_call);
    cl_command_queue queue = clCreateCommandQueue(other, device, 0, NULL);
    cl_event gate = clCreateUserEvent(other, NULL), written;
    cl_mem buffer = clCreateBuffer(other, 0, sizeof host, NULL, NULL);
    EXPECT(!clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, host, 1, &gate, &written));
    EXPECT(!clFlush(queue) && !clReleaseMemObject(buffer) && !clReleaseCommandQueue(queue) &&
           !clReleaseContext(other));
    EXPECT(!clSetUserEventStatus(gate, CL_COMPLETE) && !clWaitForEvents(1, &written));
    usleep(SETTLE_US / 10);
    EXPECT(!clReleaseEvent(written) && !clReleaseEvent(gate));
    is_enqueuing = true;
    for (int i = 0; i < 1000; i++)
        EXPECT(!clEnqueueWriteBuffer(busy, target, CL_FALSE, 0, 4, host, 0, NULL, NULL));
    is_enqueuing = false;
    EXPECT(!clFinish(busy));
    SHOW(ended_in_other_call);
}

static void *open_and_release(void *gate)
{
    usleep(SETTLE_US);
    EXPECT(!clSetUserEventStatus(gate, CL_COMPLETE) && !clReleaseEvent(gate));
    return NULL;
}

static void observe_gate_freed_during_a_blocking_read(void)
{
    enum { BYTES = 32 << 20 };
    static char data[BYTES];
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem buffer = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    cl_event gate = clCreateUserEvent(context, NULL);
    pthread_t producer;
    EXPECT(!pthread_create(&producer, NULL, open_and_release, gate));
    SHOW(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, data, 1, &gate, NULL));
    EXPECT(!pthread_join(producer, NULL));
}

/* Runs after the recorder has ended, when queues get the handles of those that it knew. */
static void observe_queues_at_exit(void)
{
    for (int i = 0; i < REUSED_QUEUES; i++) {
        cl_command_queue late =
            clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
        SHOW_INFO(clGetCommandQueueInfo, late, CL_QUEUE_PROPERTIES);
    }
}

static void leave_handles_to_reuse(void)
{
    cl_command_queue queues[REUSED_QUEUES];
    for (int i = 0; i < REUSED_QUEUES; i++)
        queues[i] = clCreateCommandQueue(context, device, 0, NULL);
    for (int i = 0; i < REUSED_QUEUES; i++)
        EXPECT(!clReleaseCommandQueue(queues[i]));
}

static cl_command_queue queue_with(const cl_queue_properties *list)
{
    return clCreateCommandQueueWithProperties(context, device, list, NULL);
}

/* `late` adds what only some drivers can take: calls after the exit handlers, and releasing a queue
 * whose work must wait. */
int main(int argc, char **argv)
{
    bool is_late = argc > 1 && strcmp(argv[1], "late") == 0;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (is_late)
        EXPECT(!atexit(observe_queues_at_exit));
    set_up();

    observe_queue("plain", clCreateCommandQueue(context, device, 0, NULL));
    observe_queue("profiled",
                  clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL));
    observe_queue("no list", queue_with(NULL));
    observe_queue("empty list", queue_with((cl_queue_properties[]){0}));
    observe_queue("out of order",
                  queue_with((cl_queue_properties[]){CL_QUEUE_PROPERTIES,
                                                     CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0}));
    observe_queue("profiled by list", queue_with((cl_queue_properties[]){
                                          CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0}));
    observe_context_end();
    if (is_late)
        observe_context_end_during_other_work();
    observe_gate_freed_during_a_blocking_read();
    leave_handles_to_reuse();
    return 0;
}
