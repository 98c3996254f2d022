/* Closeness centrality of N road junctions from blocked Floyd-Warshall travel times. */
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define B 32
#define FAR 100000000
#define DEGREE 6
#define TRY(x) try_cuda((x), #x)

static void try_cuda(cudaError_t e, const char *what)
{
    if (e) {
        fprintf(stderr, "%s: %s\n", what, cudaGetErrorString(e));
        exit(1);
    }
}

static double wall(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + 1e-9 * t.tv_nsec;
}

__device__ size_t cell(int bi, int bj, int ld)
{
    return (size_t)(bi * B + threadIdx.y) * ld + bj * B + threadIdx.x;
}

__global__ void close_pivot(int *d, int ld, int p)
{
    __shared__ int t[B][B];
    int x = threadIdx.x, y = threadIdx.y;
    t[y][x] = d[cell(p, p, ld)];
    for (int k = 0; k < B; k++) {
        __syncthreads();
        int best = min(t[y][x], t[y][k] + t[k][x]);
        __syncthreads();
        t[y][x] = best;
    }
    d[cell(p, p, ld)] = t[y][x];
}

__device__ void relax_tile(int *d, int ld, int bi, int bj, int p)
{
    __shared__ int to[B][B], from[B][B];
    int x = threadIdx.x, y = threadIdx.y;
    to[y][x] = d[cell(bi, p, ld)];
    from[y][x] = d[cell(p, bj, ld)];
    int best = d[cell(bi, bj, ld)];
    __syncthreads();
    for (int k = 0; k < B; k++)
        best = min(best, to[y][k] + from[k][x]);
    d[cell(bi, bj, ld)] = best;
}

__global__ void relax_cross(int *d, int ld, int p)
{
    int b = blockIdx.x;
    if (b != p)
        relax_tile(d, ld, blockIdx.y ? b : p, blockIdx.y ? p : b, p);
}

__global__ void relax_rest(int *d, int ld, int p)
{
    if (blockIdx.x != p && blockIdx.y != p)
        relax_tile(d, ld, blockIdx.y, blockIdx.x, p);
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 0;
    if (n < 2) {
        fprintf(stderr, "usage: road_closeness JUNCTIONS\n");
        return 2;
    }
    TRY(cudaFree(0));
    double t0 = wall();
    int tiles = (n + B - 1) / B, ld = tiles * B;
    size_t bytes = (size_t)ld * ld * sizeof(int);
    int *h = (int *)malloc(bytes), *d;
    if (!h)
        return 1;
    srand(5);
    for (int i = 0; i < ld; i++) {
        int *row = h + (size_t)i * ld;
        for (int j = 0; j < ld; j++)
            row[j] = FAR;
        if (i < n) {
            for (int e = 0; e < DEGREE; e++) {
                int j = rand() % n;
                row[j] = 20 + rand() % 200;
            }
            row[(i + 1) % n] = 15; /* the ring road keeps the network connected */
        }
        row[i] = 0;
    }
    TRY(cudaMalloc(&d, bytes));
    TRY(cudaMemcpy(d, h, bytes, cudaMemcpyHostToDevice));
    dim3 block(B, B);
    for (int p = 0; p < tiles; p++) {
        close_pivot<<<1, block>>>(d, ld, p);
        relax_cross<<<dim3(tiles, 2), block>>>(d, ld, p);
        relax_rest<<<dim3(tiles, tiles), block>>>(d, ld, p);
    }
    TRY(cudaGetLastError());
    TRY(cudaMemcpy(h, d, bytes, cudaMemcpyDeviceToHost));

    long long total = 0, least = -1;
    int hub = 0;
    for (int i = 0; i < n; i++) {
        long long sum = 0;
        for (int j = 0; j < n; j++)
            sum += h[(size_t)i * ld + j];
        if (least < 0 || sum < least) {
            least = sum;
            hub = i;
        }
        total += sum;
    }
    TRY(cudaFree(d));
    free(h);
    printf("most central junction %d\nchecksum %lld\nloop_s %.6f\n", hub, total, wall() - t0);
    return 0;
}
