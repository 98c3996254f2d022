/* The names that the OpenCL sketches use. Kernels overwrite what they read, and add it to a sum. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 200
#define COUNT (1 << 14)
#include <CL/cl.h>

#include "tests/gpu/sketches/host_world.h"

/* One kernel does every job, since PoCL takes a while to compile each. */
enum { FOLD, TRANSFORM, CONSUME, PRODUCE, APPLY, EDIT, ITERATE, NEXT, SUM_ROWS, GRADE };
static const char *kernel_source =
    "kernel void work(int job, global uint *sum, global uint *a, global uint *b, int at, int k) {"
    "  uint i = get_global_id(0);"
    "  if (job == 0) atomic_add(sum, a[i] * (i + 1)), a[i] = 3 * a[i] + 1;"
    "  if (job == 1) b[at + i] = 5 * a[at + i] + 2;"
    "  if (job == 2) atomic_add(sum, a[at + i] * (i + 1));"
    "  if (job == 3) a[at + i] = i + 1000 * k;"
    "  if (job == 4 && i < 16) a[b[2 * i]] = b[2 * i + 1];"
    "  if (job == 5 && i % 122 == 0) a[i] += 3;"
    "  if (job == 6 && i == 0) b[at] = a[0] /= 2;"
    "  if (job == 7 && i < (k < 0 ? b[0] : k)) atomic_add(sum, a[i] * (i + 1));"
    "  for (int x = job == 8 ? i % k : 256; x < 256; x += k) atomic_add(b + i / k, a[i / k * 256 + "
    "x]);"
    "  if (job == 9 && k & 1) b[i] = 3 * a[i];"
    "  if (job == 9 && k & 2) b[i] += a[i];"
    "  if (job == 9 && k & 4) b[i] = min(b[i], 2000u);"
    "}";

enum { rows = count / 256 };

static size_t group = 64;
static cl_context context;
static cl_kernel work;
static cl_command_queue queue, queues[4];
static cl_event copied[2];
static cl_mem sum, device, data, table, input, output, kept, original, place, state, values;
static cl_mem counter, edits, scratch, together, pinned;
static char *host_in, *host_out, *host_bytes, staged[n * PIECE_BYTES];

static void launch_job(cl_command_queue on, int job, size_t ints, cl_mem a, cl_mem b,
                       size_t at_byte, int number)
{
    const int first = (int)(at_byte / sizeof(int));
    const size_t items = (ints + group - 1) / group * group;
    clSetKernelArg(work, 0, sizeof job, &job);
    clSetKernelArg(work, 1, sizeof sum, &sum);
    clSetKernelArg(work, 2, sizeof a, &a);
    clSetKernelArg(work, 3, sizeof b, &b);
    clSetKernelArg(work, 4, sizeof first, &first);
    clSetKernelArg(work, 5, sizeof number, &number);
    if (clEnqueueNDRangeKernel(on, work, 1, NULL, &items, &group, 0, NULL, NULL))
        exit(1);
}

#define launch(on, a) launch_job(on, FOLD, count, a, a, 0, 0)
#define launch_on_part(on, a, b, at, size) launch_job(on, TRANSFORM, (size) / 4, a, b, at, 0)
#define launch_consumer(on, a, at) launch_job(on, CONSUME, size / 4, a, a, at, 0)
#define launch_producer(on, a, at, turn) launch_job(on, PRODUCE, size / 4, a, a, at, turn)
#define launch_apply(on, a, b) launch_job(on, APPLY, EDITS, a, b, 0, 0)
#define launch_edit(on, a) launch_job(on, EDIT, count, a, a, 0, 0)
#define launch_iteration(on, a, b, turn) launch_job(on, ITERATE, 1, a, b, (size_t)4 * (turn), 0)
#define launch_next(on, a, items) launch_job(on, NEXT, items, a, a, 0, items)
#define launch_next_up_to(on, a, items, b) launch_job(on, NEXT, items, a, b, 0, -1)
#define launch_row_sums(on, a, b, rows, each)                                                      \
    launch_job(on, SUM_ROWS, (size_t)(rows) * (each), a, b, 0, each)
#define launch_scale(on, a, b) launch_job(on, GRADE, count, a, b, 0, 1)
#define launch_shift(on, a, b) launch_job(on, GRADE, count, a, b, 0, 2)
#define launch_clip(on, a) launch_job(on, GRADE, count, a, a, 0, 4)
#define launch_scale_shift_clip(on, a, b) launch_job(on, GRADE, count, a, b, 0, 7)

static void launch_in_groups(cl_command_queue on, cl_mem a, size_t items, size_t local_size)
{
    size_t usual = group;
    group = local_size;
    launch_job(on, FOLD, items, a, a, 0, 0);
    group = usual;
}

static void other_work(void)
{
    launch(queue, data);
}

static void write_to(cl_mem target, const void *source, size_t source_bytes)
{
    clEnqueueWriteBuffer(queue, target, CL_TRUE, 0, source_bytes, source, 0, NULL, NULL);
}

static void process(const int *ints)
{
    write_to(device, ints, bytes);
    launch(queue, device);
}

static int *create_and_map(cl_mem *made, size_t wanted)
{
    *made = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, wanted, NULL, NULL);
    return clEnqueueMapBuffer(queue, *made, CL_TRUE, CL_MAP_WRITE, 0, wanted, 0, NULL, NULL, NULL);
}

static void unmap_and_release(cl_mem made, int *mapped)
{
    clEnqueueUnmapMemObject(queue, made, mapped, 0, NULL, NULL);
    clReleaseMemObject(made);
}

static cl_mem *const blocks[] = {&device, &data,  &table, &input,  &output,  &kept,  &original,
                                 &place,  &state, &sum,   &values, &counter, &edits, NULL};

static void run(const char *label, void (*form)(void))
{
    unsigned total = 0, left = 1000, items = 1500;
    reset_host();
    queue = queues[0];
    host_bytes = pieces[n - 1];
    for (cl_mem *const *each = blocks; *each; each++)
        write_to(**each, host_in, bytes);
    memset(host_out, 0, bytes);
    write_to(sum, &total, sizeof total);
    write_to(state, &left, sizeof left);
    write_to(counter, &items, sizeof items);
    form();
    launch(queue, device);
    launch(queue, data);
    launch(queue, output);
    clEnqueueReadBuffer(queue, sum, CL_TRUE, 0, sizeof total, &total, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, state, CL_TRUE, 0, sizeof left, &left, 0, NULL, NULL);
    sum_up_host();
    printf("%s %llu\n", label, host_sum + total + left);
}

static void do_nothing(void)
{
}

static void set_up(void)
{
    cl_platform_id platform;
    cl_device_id id;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL);
    context = clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
    for (int each = 0; each < 4; each++)
        queues[each] = clCreateCommandQueueWithProperties(context, id, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &kernel_source, NULL, NULL);
    clBuildProgram(program, 1, &id, "", NULL, NULL);
    work = clCreateKernel(program, "work", NULL);
    for (cl_mem *const *each = blocks; *each; each++)
        **each = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
    host_in = malloc(bytes), host_out = malloc(bytes);
    fill(host_in, count, 20);
    run("idle", do_nothing);
}
