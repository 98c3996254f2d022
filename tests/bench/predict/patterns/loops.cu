/* loops COUNT: kernels in which each of COUNT threads runs a long loop, so that a few thousand
 * leave most of the GPU empty. */
#include <cstdio>
#include <cstdlib>

#define THREAD ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define ARRAYS const float4 *points, float *results, int count

__device__ float uniform(unsigned &state)
{
    state = state * 1664525 + 1013904223;
    return (float)(state >> 8) / (1 << 24) + 1e-8F;
}

__global__ void fill(float4 *points)
{
    unsigned state = THREAD * 2654435761U;
    points[THREAD] = {uniform(state), uniform(state), uniform(state), uniform(state)};
}

__device__ float pull(float4 own, float4 other)
{
    float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
    float inverse = rsqrtf(x * x + y * y + z * z + 1e-3F);
    return other.w * inverse * inverse * inverse * x;
}

__global__ void pairs(ARRAYS)
{
    float4 own = points[THREAD];
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += pull(own, points[i]);
    results[THREAD] = sum;
}

__global__ void tiled_pairs(ARRAYS)
{
    __shared__ float4 tile[256];
    float4 own = points[THREAD];
    float sum = 0;
    for (int first = 0; first < count; first += 256) {
        tile[threadIdx.x] = points[first + threadIdx.x];
        __syncthreads();
        for (float4 other : tile)
            sum += pull(own, other);
        __syncthreads();
    }
    results[THREAD] = sum;
}

__global__ void ranks(ARRAYS)
{
    float own = points[THREAD].x;
    int below = 0;
    for (int i = 0; i < count; i++)
        below += points[i].x < own;
    results[THREAD] = (float)below;
}

__global__ void random_walk(ARRAYS)
{
    unsigned state = THREAD;
    float price = 1;
    for (int i = 0; i < 1000; i++)
        price *= expf(0.01F * sqrtf(-2 * logf(uniform(state))) * cospif(2 * uniform(state)));
    results[THREAD] = price;
}

__global__ void pendulum(ARRAYS)
{
    double angle = points[THREAD].x, speed = 0;
    for (int i = 0; i < 1000; i++) {
        speed -= 0.01 * sin(angle);
        angle += 0.01 * speed;
    }
    results[THREAD] = (float)angle;
}

__global__ void hash(ARRAYS)
{
    unsigned a = THREAD, b = 1, c = 2, d = 3;
    for (int i = 0; i < 8000; i++) {
        d = __funnelshift_l(d ^ (a += b), d ^ a, 16);
        b = __funnelshift_l(b ^ (c += d), b ^ c, 12);
    }
    results[THREAD] = (float)(a ^ b);
}

__global__ void escape(ARRAYS)
{
    float4 start = points[THREAD];
    float x = 0, y = 0;
    int turns = 0;
    for (; turns < 5000 && x * x + y * y < 4; turns++) {
        float next = x * x - y * y + start.x - 1;
        y = 2 * x * y + start.y;
        x = next;
    }
    results[THREAD] = (float)turns;
}

__global__ void table_walk(ARRAYS)
{
    float place = points[THREAD].x;
    for (int i = 0; i < 2000; i++)
        place = points[((int)(place * 1024) + THREAD + i) % 2048].y;
    results[THREAD] = place;
}

__global__ void local_sort(ARRAYS)
{
    enum { LENGTH = 96 };
    float keys[LENGTH];
    unsigned state = THREAD;
    for (int i = 0; i < LENGTH; i++) {
        float key = uniform(state);
        int place = i;
        for (; place && keys[place - 1] > key; place--)
            keys[place] = keys[place - 1];
        keys[place] = key;
    }
    results[THREAD] = keys[LENGTH / 2];
}

__global__ void shared_rounds(ARRAYS)
{
    __shared__ float cells[128];
    float own = points[THREAD].x;
    for (int i = 0; i < 2000; i++) {
        cells[threadIdx.x] = own;
        __syncthreads();
        own = 0.5F * (cells[(threadIdx.x + 1) % 128] + cells[(threadIdx.x + 127) % 128]);
        __syncthreads();
    }
    results[THREAD] = own;
}

int main(int argc, char **argv)
{
    int count = (argc > 1 ? (int)strtol(argv[1], nullptr, 10) : 0) / 256 * 256;
    if (count < 2048)
        return fputs("usage: loops COUNT, from 2048 up\n", stderr), 2;
    float4 *points;
    float *results;
    cudaMalloc(&points, sizeof *points * count);
    cudaMalloc(&results, sizeof *results * count);
    fill<<<count / 256, 256>>>(points);
#define RUN(kernel, block)                                                                         \
    for (int i = 0; i < 3; i++)                                                                    \
    kernel<<<count / (block), block>>>(points, results, count)
    RUN(pairs, 128);
    RUN(tiled_pairs, 256);
    RUN(ranks, 256);
    RUN(random_walk, 128);
    RUN(pendulum, 64);
    RUN(hash, 256);
    RUN(escape, 128);
    RUN(table_walk, 256);
    RUN(local_sort, 64);
    RUN(shared_rounds, 128);
    cudaError_t status = cudaDeviceSynchronize();
    return status != cudaSuccess && fprintf(stderr, "loops: %s\n", cudaGetErrorString(status));
}
