/* passes SIDE: common ways to go over three arrays of SIDE x SIDE floats, one kernel for each. */
#include <cstdio>
#include <cstdlib>

#define THREAD ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define ROW ((int)(blockIdx.y * blockDim.y + threadIdx.y))
#define ARRAYS float *a, float *b, float *c, int side, int count

__device__ unsigned scramble(unsigned value)
{
    value = (value ^ value >> 15) * 2246822519U;
    return (value ^ value >> 13) * 3266489917U;
}

__device__ float warp_sum(float value)
{
    for (int step = 16; step; step /= 2)
        value += __shfl_xor_sync(~0U, value, step);
    return value;
}

__device__ float block_sum(float value)
{
    __shared__ float sums[8];
    value = warp_sum(value);
    __syncthreads();
    sums[threadIdx.x / 32] = value;
    __syncthreads();
    return warp_sum(threadIdx.x % 32 < 8 ? sums[threadIdx.x % 32] : 0);
}

__global__ void fill(ARRAYS)
{
    if (THREAD < count) {
        a[THREAD] = (float)THREAD / (float)count;
        b[THREAD] = c[THREAD] = (float)(scramble(THREAD) >> 8) / (1 << 24);
    }
}

__global__ void triad(ARRAYS)
{
    if (THREAD < count)
        c[THREAD] = a[THREAD] + 0.5F * b[THREAD];
}

__global__ void wide_update(ARRAYS)
{
    if (THREAD >= count / 4)
        return;
    float4 x = ((float4 *)a)[THREAD], y = ((float4 *)b)[THREAD], z = ((float4 *)c)[THREAD];
    ((float4 *)c)[THREAD] = {x.x + y.x * z.x, x.y + y.y * z.y, x.z + y.z * z.z, x.w + y.w * z.w};
}

__global__ void strided_triad(ARRAYS)
{
    for (int i = THREAD; i < count; i += (int)(gridDim.x * blockDim.x))
        c[i] = a[i] - 0.5F * b[i];
}

__global__ void formula(ARRAYS)
{
    if (THREAD < count)
        c[THREAD] = normcdff(logf(1 + a[THREAD]) / sqrtf(1 + b[THREAD])) * expf(-b[THREAD]);
}

__global__ void wave(ARRAYS)
{
    int i = ROW * side + THREAD;
    if (THREAD > 0 && ROW > 0 && THREAD < side - 1 && ROW < side - 1)
        c[i] = 0.5F * c[i] + b[i] * (a[i - 1] + a[i + 1] + a[i - side] + a[i + side] - 4 * a[i]);
}

__global__ void blur(ARRAYS)
{
    if (THREAD < 2 || ROW < 2 || THREAD >= side - 2 || ROW >= side - 2)
        return;
    float sum = 0;
    for (int tap = 0; tap < 25; tap++)
        sum += b[(ROW + tap / 5 - 2) * side + THREAD + tap % 5 - 2];
    c[ROW * side + THREAD] = sum * a[ROW * side + THREAD];
}

__global__ void transpose(ARRAYS)
{
    __shared__ float tile[16][17];
    if (THREAD < side && ROW < side)
        tile[threadIdx.y][threadIdx.x] = a[ROW * side + THREAD] + b[ROW * side + THREAD];
    __syncthreads();
    int x = (int)(blockIdx.y * 16 + threadIdx.x), y = (int)(blockIdx.x * 16 + threadIdx.y);
    if (x < side && y < side)
        c[y * side + x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void block_dots(ARRAYS)
{
    float sum = block_sum(THREAD < count ? a[THREAD] * b[THREAD] : 0);
    if (!threadIdx.x)
        c[blockIdx.x] = sum;
}

__global__ void strided_dot(ARRAYS)
{
    float sum = 0;
    for (int i = THREAD; i < count; i += (int)(gridDim.x * blockDim.x))
        sum += a[i] * b[i] * c[i];
    sum = block_sum(sum);
    if (!threadIdx.x)
        atomicAdd(c, 1e-9F * sum);
}

__global__ void row_softmax(ARRAYS)
{
    int first = (int)blockIdx.x * side;
    float sum = 0;
    for (int i = first + (int)threadIdx.x; i < first + side; i += 256)
        sum += __expf(a[i] + b[i]);
    sum = block_sum(sum);
    for (int i = first + (int)threadIdx.x; i < first + side; i += 256)
        c[i] = __expf(a[i] + b[i]) / sum;
}

__global__ void row_dots(ARRAYS)
{
    int row = THREAD / 32;
    float sum = 0;
    for (int i = THREAD % 32; row < side && i < side; i += 32)
        sum += a[row * side + i] * b[row * side + i];
    c[row] = warp_sum(sum);
}

__global__ void column_scan(ARRAYS)
{
    float sum = 0;
    for (int i = THREAD; THREAD < side && i < count; i += side)
        c[i] = sum += a[i] * b[i];
}

__global__ void gather(ARRAYS)
{
    if (THREAD < count)
        c[THREAD] = a[scramble(THREAD) % count] + b[THREAD];
}

__global__ void sparse_rows(ARRAYS)
{
    int rows = count / 8;
    float sum = 0;
    for (int i = 8 * THREAD; THREAD < rows && i < 8 * THREAD + 8; i++)
        sum += c[i] * a[(int)(b[i] * (float)(rows - 1))];
    if (THREAD < rows)
        c[8 * THREAD] = 0.1F * sum;
}

__global__ void deposit(ARRAYS)
{
    if (THREAD < count)
        atomicAdd(&c[(int)(b[THREAD] * (float)count) / 16], a[THREAD]);
}

__global__ void bisect(ARRAYS)
{
    if (THREAD >= count)
        return;
    int low = 0;
    float wanted = b[THREAD];
    for (int length = count; length > 1; length -= length / 2)
        low += a[low + length / 2] <= wanted ? length / 2 : 0;
    c[THREAD] = (float)low;
}

__global__ void nearest_centre(ARRAYS)
{
    if (THREAD >= count)
        return;
    float x = a[THREAD], y = b[THREAD], least = 9;
    for (int i = 0; i < 16; i++)
        least = fminf(least, (x - b[i]) * (x - b[i]) + (y - b[i + 16]) * (y - b[i + 16]));
    c[THREAD] = least;
}

int main(int argc, char **argv)
{
    int side = argc > 1 ? (int)strtol(argv[1], nullptr, 10) : 512, count = side * side;
    float *a, *b, *c;
    for (float **array : {&a, &b, &c})
        cudaMalloc(array, sizeof(float) * count);
    int blocks = (count + 255) / 256;
    dim3 tiles((side + 15) / 16, (side + 15) / 16), strips((side + 63) / 64, (side + 3) / 4);
#define RUN(times, kernel, grid, block)                                                            \
    for (int i = 0; i < (times); i++)                                                              \
    kernel<<<grid, block>>>(a, b, c, side, count)
    RUN(1, fill, blocks, 256);
    RUN(24, triad, blocks, 256);
    RUN(24, wide_update, blocks / 4 + 1, 256);
    RUN(24, strided_triad, 1024, 256);
    RUN(16, formula, blocks, 256);
    RUN(16, wave, strips, dim3(64, 4));
    RUN(12, blur, tiles, dim3(16, 16));
    RUN(16, transpose, tiles, dim3(16, 16));
    RUN(16, block_dots, blocks, 256);
    RUN(24, strided_dot, 528, 256);
    RUN(16, row_softmax, side, 256);
    RUN(24, row_dots, side / 8, 256);
    RUN(2, column_scan, (side + 127) / 128, 128);
    RUN(6, gather, blocks, 256);
    RUN(6, sparse_rows, blocks / 4 + 1, 128);
    RUN(6, deposit, blocks, 256);
    RUN(2, bisect, blocks, 256);
    RUN(12, nearest_centre, blocks, 256);
    cudaError_t status = cudaDeviceSynchronize();
    return status != cudaSuccess && fprintf(stderr, "passes: %s\n", cudaGetErrorString(status));
}
