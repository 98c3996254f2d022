/* The names that the CUDA sketches use. Kernels overwrite what they read, and add it to a sum. */
#include <algorithm>
#include <cublas_v2.h>
#include <cufft.h>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>
#include <unistd.h>

#include "tests/gpu/sketches/host_world.h"

enum { block = 256, grid = count / block, length = 256, m = 256, side = 32, stride = side * side };

static int *device, *data, *table, *input, *output, *kept, *original, *originals[tables];
static int *state, *value, *values, *counter, *edits, *scratch, *source;
static int *pinned[2], *host_in, *host_out, *file, *copy, descriptor;
static char *to, *from, *batch, *together, *places[n], *ring[2];
static void *targets[n], *sources[n];
static size_t piece, sizes[n];
static float *a, *b, *c;
static const float one = 1, zero = 0;
static cudaStream_t stream, streams[4];
static cudaEvent_t copied[2];
static cudaGraph_t graph;
static cudaGraphExec_t ready;
static cufftHandle plan;
static cufftComplex *wave;
static cublasHandle_t handle;

__device__ unsigned long long device_sum;

static __device__ unsigned thread_index(void)
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

static __device__ void add(unsigned number, unsigned index)
{
    if (index % 61 == 0)
        atomicAdd(&device_sum, (unsigned long long)number * (index + 1));
}

static __global__ void kernel(int *ints)
{
    add(ints[thread_index()], thread_index());
    ints[thread_index()] = 3 * ints[thread_index()] + 1;
}

static __global__ void work_on_item(int *ints, int first_item)
{
    ints[first_item * blockDim.x + thread_index()] += first_item + blockIdx.x + 1;
}

static __global__ void transform(const int *in, int *out)
{
    out[thread_index()] = 5 * in[thread_index()] + 2;
}

static __global__ void consume(const char *piece_at)
{
    add(((const int *)piece_at)[threadIdx.x], threadIdx.x);
}

static __global__ void produce(char *piece_at, int turn)
{
    ((int *)piece_at)[threadIdx.x] = threadIdx.x + 1000 * turn;
}

static __global__ void apply(int *ints, const int *list)
{
    if (threadIdx.x < EDITS)
        ints[list[2 * threadIdx.x]] = list[2 * threadIdx.x + 1];
}

static __global__ void edit_on_device(int *ints)
{
    ints[thread_index()] += thread_index() % 122 ? 0 : 3;
}

/* It comes to rest at zero. */
static __global__ void iterate(int *left, int *result)
{
    if (threadIdx.x == 0)
        *result = *left /= 2;
}

static __global__ void next(const int *ints, int items)
{
    add(thread_index() < items ? ints[thread_index()] : 0, thread_index());
}

static __global__ void next(const int *ints, const int *items)
{
    add(thread_index() < *items ? ints[thread_index()] : 0, thread_index());
}

static __global__ void fill_floats(float *floats)
{
    floats[thread_index()] = thread_index() % 7;
}

static __global__ void add_floats(const float *floats)
{
    add(__float_as_uint(floats[thread_index()]), thread_index());
}

enum { width = 1000, height = 2048 };

static __global__ void brighten(int *ints, int columns, int rows)
{
    int x = thread_index(), y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < columns && y < rows)
        ints[y * columns + x]++;
}

static __global__ void sum_rows(const int *ints, int *sums, int columns)
{
    for (int x = 0; x < columns; x++)
        sums[thread_index()] += ints[thread_index() * columns + x];
}

static __global__ void sum_rows_in_blocks(const int *ints, int *sums, int columns)
{
    for (int x = threadIdx.x; x < columns; x += blockDim.x)
        atomicAdd(&sums[blockIdx.x], ints[blockIdx.x * columns + x]);
}

static __global__ void scale(const int *in, int *out)
{
    out[thread_index()] = 3 * in[thread_index()];
}

static __global__ void shift(int *out, const int *by)
{
    out[thread_index()] += by[thread_index()];
}

static __global__ void clip(int *out)
{
    out[thread_index()] = min(out[thread_index()], 2000);
}

static __global__ void scale_shift_clip(const int *in, const int *by, int *out)
{
    out[thread_index()] = min(3 * in[thread_index()] + by[thread_index()], 2000);
}

static void other_work(void)
{
    kernel<<<grid, block>>>(data);
}

static void queue_kernels(cudaStream_t queue)
{
    for (int each = 0; each < 3; each++)
        kernel<<<grid, block, 0, queue>>>(data);
}

static void process(const int *ints)
{
    cudaMemcpy(device, ints, bytes, cudaMemcpyDefault);
    kernel<<<grid, block>>>(device);
}

/* Of small whole numbers, which no precision rounds. */
static void multiply(cublasHandle_t with)
{
    cublasSgemm(with, CUBLAS_OP_N, CUBLAS_OP_N, m, m, m, &one, a, m, b, m, &zero, c, m);
}

/* Read-only for both forms of one sketch, and writable for those of the next. */
static int *open_table(void)
{
    static int calls;
    int writable = calls++ / 2 % 2 ? PROT_WRITE : 0;
    return (int *)mmap(NULL, bytes, PROT_READ | writable, MAP_PRIVATE, descriptor, 0);
}

static int **const device_blocks[] = {&device, &data,         &table,        &input,   &output,
                                      &kept,   &originals[0], &originals[1], &original};

static void reset(void)
{
    static cudaStream_t own_stream = stream;
    const int start = 1000, items = 1500;
    const unsigned long long nothing = 0;
    reset_host();
    stream = own_stream;
    copy = NULL;
    for (int **each : device_blocks)
        cudaMemcpy(*each, host_in, bytes, cudaMemcpyDefault);
    memset(host_out, 0, bytes);
    to = batch = (char *)device, from = (char *)hosts[1];
    for (int each = 0; each < n; each++) {
        targets[each] = (char *)device + 3 * each * size;
        places[each] = (char *)input + 3 * each * size;
        sources[each] = host_in + 999 * each;
        sizes[each] = size;
    }
    cudaMemcpy(state, &start, sizeof start, cudaMemcpyDefault);
    cudaMemcpy(counter, &items, sizeof items, cudaMemcpyDefault);
    cudaMemcpyToSymbol(device_sum, &nothing, sizeof nothing);
    fill_floats<<<4 * m * m / block, block>>>(a);
    cudaDeviceSynchronize();
}

/* The sum covers the buffers that a sketch leaves its results in. */
static void run(const char *label, void (*form)(void))
{
    reset();
    form();
    cudaError_t status = cudaDeviceSynchronize();
    if (status != cudaSuccess || (status = cudaGetLastError()) != cudaSuccess) {
        printf("%s %s\n", label, cudaGetErrorName(status));
        return;
    }
    for (int *ints : {device, data})
        kernel<<<grid, block>>>(ints);
    add_floats<<<4 * m * m / block, block>>>(a);
    unsigned long long sum;
    int left;
    cudaMemcpyFromSymbol(&sum, device_sum, sizeof sum);
    cudaMemcpy(&left, state, sizeof left, cudaMemcpyDefault);
    sum_up_host();
    printf("%s %llu\n", label, host_sum + sum + left);
    fflush(stdout);
}

static void set_up(void)
{
    for (int **each : device_blocks)
        cudaMalloc(each, bytes);
    for (int **each : {&state, &value, &values, &counter, &edits})
        cudaMalloc(each, PIECE_BYTES);
    for (int **each : {&pinned[0], &pinned[1], &host_in, &host_out})
        cudaMallocHost(each, bytes);
    cudaMalloc(&a, 4 * m * m * sizeof *a);
    b = a + m * m, c = b + m * m, wave = (cufftComplex *)(c + m * m);
    for (cudaStream_t *each : {&stream, &streams[0], &streams[1], &streams[2], &streams[3]})
        cudaStreamCreate(each);
    cudaEventCreate(&copied[0]), cudaEventCreate(&copied[1]);
    fill(host_in, count, 20);
    descriptor = fileno(tmpfile());
    if (write(descriptor, host_in, bytes) != (ssize_t)bytes)
        exit(1);
    run("idle", [] {});
}
