/* Ranks hilltops as fire lookouts by the ground that each one can see.
   Also counts how many lookouts watch each cell of the district. */
#include <cuda_runtime.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SIDE 3072
#define RANGE 512
#define SITES 180
#define MAST_DM 250
#define SMOKE_DM 100
#define CELLS ((size_t)SIDE * SIDE)
#define TRY(x) die_on((x), __LINE__)

static void die_on(cudaError_t e, int line)
{
    if (e != cudaSuccess) {
        fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(e));
        exit(1);
    }
}

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + 1e-9 * t.tv_nsec;
}

static unsigned seed = 1910;
static int pick(int n)
{
    seed = seed * 1664525u + 1013904223u;
    return (int)((seed >> 8) % n);
}

/* Heights are in decimetres. Three sets of ridges cross each other. */
static void make_terrain(short *dem)
{
    static short ridge[3][3 * SIDE];
    for (int k = 0; k < 3; k++) {
        double phase = pick(628) / 100.0;
        for (int i = 0; i < 3 * SIDE; i++)
            ridge[k][i] = (short)(1400 * sin(i * (0.004 + 0.003 * k) + phase) +
                                  260 * sin(i * 0.031 + 2 * phase));
    }
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            dem[y * SIDE + x] = 9000 + ridge[0][x + y] + ridge[1][x] + ridge[2][2 * y + SIDE - x];
}

/* Take the highest of a few random spots. The full range stays on the map. */
static int2 find_hilltop(const short *dem)
{
    int2 top = {RANGE, RANGE};
    int height = -1;
    for (int i = 0; i < 12; i++) {
        int x = RANGE + pick(SIDE - 2 * RANGE);
        int y = RANGE + pick(SIDE - 2 * RANGE);
        if (dem[y * SIDE + x] > height) {
            height = dem[y * SIDE + x];
            top = make_int2(x, y);
        }
    }
    return top;
}

__global__ void line_of_sight(const short *dem, int2 site, unsigned char *watchers, int *area)
{
    int dx = (int)(blockIdx.x * blockDim.x + threadIdx.x) - RANGE;
    int dy = (int)(blockIdx.y * blockDim.y + threadIdx.y) - RANGE;
    int steps = max(abs(dx), abs(dy));
    int cell = (site.y + dy) * SIDE + site.x + dx;
    int seen = 0;
    if (steps > 0 && dx * dx + dy * dy < RANGE * RANGE) {
        int eye = dem[site.y * SIDE + site.x] + MAST_DM;
        int rise = dem[cell] + SMOKE_DM - eye;
        float ux = (float)dx / steps, uy = (float)dy / steps;
        seen = 1;
        for (int s = 1; s < steps && seen; s++) {
            int x = site.x + __float2int_rn(ux * s), y = site.y + __float2int_rn(uy * s);
            seen = (dem[y * SIDE + x] - eye) * steps <= rise * s;
        }
        if (seen)
            watchers[cell]++;
    }
    int total = __syncthreads_count(seen);
    if (threadIdx.x == 0 && threadIdx.y == 0)
        atomicAdd(area, total);
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") != 0 && strcmp(argv[1], "fixed") != 0)) {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    int slow = strcmp(argv[1], "slow") == 0;
    TRY(cudaFree(0));
    double began = now();

    short *dem = (short *)malloc(CELLS * sizeof(short));
    unsigned char *watchers = (unsigned char *)malloc(CELLS);
    if (!dem || !watchers)
        return 1;
    make_terrain(dem);

    short *d_dem;
    unsigned char *d_watchers;
    int *d_area;
    TRY(cudaMalloc(&d_dem, CELLS * sizeof(short)));
    TRY(cudaMalloc(&d_watchers, CELLS));
    TRY(cudaMalloc(&d_area, sizeof(int)));
    TRY(cudaMemset(d_watchers, 0, CELLS));
    if (!slow) {
        TRY(cudaMemcpy(d_dem, dem, CELLS * sizeof(short), cudaMemcpyHostToDevice));
    }

    unsigned long long sum = 0;
    int best = 0, best_area = -1;
    for (int i = 0; i < SITES; i++) {
        int2 site = find_hilltop(dem);
        int area;
        if (slow) {
            TRY(cudaMemcpy(d_dem, dem, CELLS * sizeof(short), cudaMemcpyHostToDevice));
        }
        TRY(cudaMemset(d_area, 0, sizeof(int)));
        dim3 threads(16, 16), blocks(2 * RANGE / 16, 2 * RANGE / 16);
        line_of_sight<<<blocks, threads>>>(d_dem, site, d_watchers, d_area);
        TRY(cudaGetLastError());
        TRY(cudaMemcpy(&area, d_area, sizeof(int), cudaMemcpyDeviceToHost));
        if (area > best_area) {
            best_area = area;
            best = i;
        }
        sum = sum * 31 + area;
    }

    /* Two bearings are needed to locate smoke. */
    TRY(cudaMemcpy(watchers, d_watchers, CELLS, cudaMemcpyDeviceToHost));
    size_t crossed = 0;
    for (size_t c = 0; c < CELLS; c++)
        crossed += watchers[c] >= 2;

    TRY(cudaFree(d_area));
    TRY(cudaFree(d_watchers));
    TRY(cudaFree(d_dem));
    free(watchers);
    free(dem);
    double took = now() - began;
    printf("checksum %llu\n", sum + crossed * SITES + best);
    printf("loop_s %.4f\n", took);
    return 0;
}
