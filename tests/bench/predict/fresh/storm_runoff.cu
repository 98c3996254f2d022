/* Overland flow on an n x n catchment under a passing storm (local inertial scheme with
   infiltration). The storm takes longer to cross a larger catchment. Reports peak flood depths. */
#include <cuda_runtime.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define DX 5.0f
#define DT 0.5f
#define GRAV 9.81f
#define MANNING 0.035f
#define SURVEY 32 /* cells between surveyed spot heights */
#define CU(x) cu_check((x), __LINE__)

static void cu_check(cudaError_t e, int line)
{
    if (e == cudaSuccess)
        return;
    fprintf(stderr, "storm_runoff.cu:%d: %s\n", line, cudaGetErrorString(e));
    exit(1);
}

static double wall(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + 1e-9 * t.tv_nsec;
}

__global__ void build_dem(const float *spot, int ns, int n, float *z, float *h)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= n || j >= n)
        return;
    const float *s = spot + (j / SURVEY) * ns + i / SURVEY;
    float a = (i % SURVEY) / (float)SURVEY, b = (j % SURVEY) / (float)SURVEY;
    size_t c = (size_t)j * n + i;
    z[c] = (1 - b) * ((1 - a) * s[0] + a * s[1]) + b * ((1 - a) * s[ns] + a * s[ns + 1]);
    h[c] = 0.02f;
}

__device__ float face_flow(float q, float z0, float h0, float z1, float h1)
{
    float hf = fmaxf(z0 + h0, z1 + h1) - fmaxf(z0, z1);
    if (hf < 1e-3f)
        return 0.0f;
    float slope = ((z1 - z0) + (h1 - h0)) / DX;
    float drag = GRAV * DT * MANNING * MANNING * fabsf(q) / (hf * hf * cbrtf(hf));
    q = (q - GRAV * hf * DT * slope) / (1.0f + drag);
    /* no face may take more than a quarter of the donor cell's water */
    return fminf(fmaxf(q, -0.25f * h1 * DX / DT), 0.25f * h0 * DX / DT);
}

__global__ void momentum(const float *z, const float *h, float *qx, float *qy, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= n || j >= n)
        return;
    size_t c = (size_t)j * n + i;
    float zc = z[c], hc = h[c];
    float east = i + 1 < n ? face_flow(qx[c], zc, hc, z[c + 1], h[c + 1]) : 0.0f;
    float south = j + 1 < n ? face_flow(qy[c], zc, hc, z[c + n], h[c + n]) : 0.0f;
    qx[c] = east;
    qy[c] = south;
}

__global__ void continuity(const float *qx, const float *qy, float *h, float *hmax, int n,
                           float front, float infil)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= n || j >= n)
        return;
    size_t c = (size_t)j * n + i;
    float in = (i ? qx[c - 1] : 0.0f) + (j ? qy[c - n] : 0.0f) - qx[c] - qy[c];
    float d = ((float)i / n - front) * 5.0f;
    float depth = fmaxf(h[c] + DT * (in / DX + 6e-5f * __expf(-d * d) - infil), 0.0f);
    h[c] = depth;
    hmax[c] = fmaxf(hmax[c], depth);
}

__global__ void row_totals(const float *hmax, int n, double *total)
{
    __shared__ double part[256];
    double s = 0;
    for (int i = threadIdx.x; i < n; i += 256)
        s += hmax[(size_t)blockIdx.x * n + i];
    part[threadIdx.x] = s;
    for (int w = 128; w > 0; w /= 2) {
        __syncthreads();
        if (threadIdx.x < w)
            part[threadIdx.x] += part[threadIdx.x + w];
    }
    if (threadIdx.x == 0)
        total[blockIdx.x] = part[0];
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 1344;
    if (n < 100 || n > 24000) {
        fprintf(stderr, "usage: storm_runoff n (100..24000)\n");
        return 2;
    }
    CU(cudaFree(0));
    double t0 = wall();

    int ns = n / SURVEY + 2, nsteps = n / 96;
    float *spot = (float *)malloc(sizeof(float) * ns * ns);
    double *total = (double *)malloc(sizeof(double) * n);
    if (!spot || !total)
        return 1;
    srand48(1953);
    for (int j = 0; j < ns; j++)
        for (int i = 0; i < ns; i++)
            spot[j * ns + i] = 20 + 0.1 * j + 6 * sin(0.21 * i + 2 * cos(0.13 * j)) + drand48();

    size_t bytes = sizeof(float) * n * n;
    float *d_spot, *z, *h, *hmax, *qx, *qy;
    double *d_total;
    CU(cudaMalloc(&d_spot, sizeof(float) * ns * ns));
    CU(cudaMalloc(&d_total, sizeof(double) * n));
    float **field[] = {&z, &h, &hmax, &qx, &qy};
    for (int f = 0; f < 5; f++) {
        CU(cudaMalloc(field[f], bytes));
        CU(cudaMemset(*field[f], 0, bytes));
    }
    CU(cudaMemcpy(d_spot, spot, sizeof(float) * ns * ns, cudaMemcpyHostToDevice));

    dim3 block(64, 4), grid((n + 63) / 64, (n + 3) / 4);
    build_dem<<<grid, block>>>(d_spot, ns, n, z, h);
    for (int step = 0; step < nsteps; step++) {
        float horton = 2e-6f + 1.5e-5f * expf(-step * DT / 60.0f);
        momentum<<<grid, block>>>(z, h, qx, qy, n);
        continuity<<<grid, block>>>(qx, qy, h, hmax, n, (step + 0.5f) / nsteps, horton);
    }
    row_totals<<<n, 256>>>(hmax, n, d_total);
    CU(cudaGetLastError());
    CU(cudaMemcpy(total, d_total, sizeof(double) * n, cudaMemcpyDeviceToHost));
    double volume = 0;
    for (int j = 0; j < n; j++)
        volume += total[j] * DX * DX;

    for (int f = 0; f < 5; f++)
        CU(cudaFree(*field[f]));
    CU(cudaFree(d_spot));
    CU(cudaFree(d_total));
    free(spot);
    free(total);
    printf("checksum %.8e\nloop_s %.6f\n", volume, wall() - t0);
    return 0;
}
