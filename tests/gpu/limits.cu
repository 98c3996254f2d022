/* Twelve kernels, each written to meet one limit of the GPU. All change their data in place, so
 * the printed checksum shows whether a replay was undone. Usage: limits [ROUNDS] */
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <mma.h>

enum { THREADS = 256, LARGE = 1 << 26, CACHED = 1 << 21, TURNS = 4096 };

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void stream_dram(float4 *values, unsigned *launches_on_host)
{
    float4 value = values[THREAD];
    values[THREAD] = {value.x + 1, value.y + 1, value.z + 1, value.w + 1};
    if (THREAD == 0)
        ++*launches_on_host;
}

__global__ void reread_l2(const float4 *table, float *sums)
{
    float sum = 0;
    for (unsigned turn = 0; turn < 256; turn++) {
        float4 value = __ldcg(&table[(THREAD + turn * 40960) % (CACHED / 4)]);
        sum += value.x + value.y + value.z + value.w;
    }
    sums[THREAD] += sum;
}

__global__ void shared_conflicts(float *sums)
{
    __shared__ volatile float table[THREADS * 8];
    for (unsigned i = threadIdx.x; i < THREADS * 8; i += THREADS)
        table[i] = (float)i;
    __syncthreads();
    float sum = 0;
    for (unsigned turn = 0; turn < 256; turn++)
        sum += table[threadIdx.x * 8 + turn % 8];
    sums[THREAD] += sum;
}

template <typename Number> __device__ Number multiply_and_add(Number seed, unsigned turns)
{
    Number a = seed, b = seed + 1, c = seed + 2, d = seed + 3;
#pragma unroll 32
    for (unsigned turn = 0; turn < turns; turn++)
        a = a * seed + b, b = b * seed + c, c = c * seed + d, d = d * seed + a;
    return a + b + c + d;
}

__global__ void multiply_fp32(float *sums, float seed)
{
    sums[THREAD] += multiply_and_add(seed * threadIdx.x, TURNS);
}

__global__ void multiply_fp64(float *sums, double seed)
{
    sums[THREAD] += (float)multiply_and_add(seed * threadIdx.x, TURNS / 2);
}

__global__ void multiply_integers(unsigned *words)
{
    words[THREAD] += multiply_and_add(THREAD, TURNS / 2);
}

__global__ void mix_bits(unsigned *words)
{
    unsigned a = words[THREAD], b = THREAD;
#pragma unroll 32
    for (unsigned turn = 0; turn < TURNS / 2; turn++)
        a ^= __funnelshift_l(b, b, 7), b ^= __funnelshift_l(a, a, 13);
    words[THREAD] = a ^ b;
}

__global__ void take_sines(float *sums)
{
    float a = (float)threadIdx.x, b = a + 1;
#pragma unroll 16
    for (unsigned turn = 0; turn < TURNS / 4; turn++)
        a = __sinf(a), b = __cosf(b);
    sums[THREAD] += a + b;
}

__global__ void multiply_tiles(float *sums, float seed)
{
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> product;
    fill_fragment(left, __float2half(seed));
    fill_fragment(right, __float2half(seed));
    fill_fragment(product, 0);
#pragma unroll 8
    for (unsigned turn = 0; turn < TURNS / 4; turn++)
        mma_sync(product, left, right, product);
    for (int i = 0; i < product.num_elements; i++)
        sums[THREAD] += product.x[i];
}

/* One thread of each warp follows a chain of loads, each of which waits for the one before. */
__global__ void chase_pointers(const unsigned *zeros, unsigned *words)
{
    unsigned at = THREAD;
    for (unsigned turn = 0; threadIdx.x % 32 == 0 && turn < 256; turn++)
        at = (at * 1664525 + 1013904223 + __ldcg(&zeros[at % CACHED])) % LARGE;
    words[THREAD] += at;
}

__global__ void few_blocks(float *sums, float seed)
{
    sums[THREAD] += multiply_and_add(seed * threadIdx.x, TURNS * 8);
}

__global__ void gather_dram(const unsigned *zeros, unsigned *words)
{
    unsigned sum = 1;
    for (unsigned turn = 0; turn < 32; turn++)
        sum += zeros[(THREAD * 32 + turn) * 2654435761U % LARGE];
    words[THREAD] += sum;
}

template <typename Item> static Item *zeroed(size_t count)
{
    Item *items = nullptr;
    cudaMalloc(&items, count * sizeof *items);
    cudaMemset(items, 0, count * sizeof *items);
    return items;
}

static uint64_t checksum(const void *on_device, uint64_t sum)
{
    static unsigned words[1 << 16];
    cudaMemcpy(words, on_device, sizeof words, cudaMemcpyDeviceToHost);
    for (unsigned word : words)
        sum = sum * 1099511628211 + word;
    return sum;
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? (int)strtol(argv[1], nullptr, 10) : 20, multiprocessors = 0;
    cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
    int blocks = 16 * multiprocessors;
    float4 *large = zeroed<float4>(LARGE / 4);
    float *sums = zeroed<float>(CACHED);
    unsigned *words = zeroed<unsigned>(CACHED), *zeros = zeroed<unsigned>(LARGE), *launches;
    if (cudaMallocHost(&launches, sizeof *launches) != cudaSuccess)
        return fprintf(stderr, "limits: %s\n", cudaGetErrorString(cudaGetLastError())), 1;
    *launches = 0;
    for (int round = 0; round < rounds; round++) {
        stream_dram<<<LARGE / 4 / THREADS, THREADS>>>(large, launches);
        reread_l2<<<blocks, THREADS>>>(large, sums);
        shared_conflicts<<<blocks, THREADS>>>(sums);
        multiply_fp32<<<blocks, THREADS>>>(sums, 1e-9F);
        multiply_fp64<<<blocks, THREADS>>>(sums, 1e-9);
        multiply_integers<<<blocks, THREADS>>>(words);
        mix_bits<<<blocks, THREADS>>>(words);
        take_sines<<<blocks, THREADS>>>(sums);
        multiply_tiles<<<blocks, THREADS>>>(sums, 0.01F);
        chase_pointers<<<blocks, THREADS>>>(zeros, words);
        few_blocks<<<8, THREADS>>>(sums, 1e-9F);
        gather_dram<<<blocks, THREADS>>>(zeros, words);
    }
    uint64_t sum = checksum(large, checksum(sums, checksum(words, 0)));
    printf("checksum %016llx after %u rounds\n", (unsigned long long)sum, *launches);
    return cudaGetLastError() != cudaSuccess;
}
