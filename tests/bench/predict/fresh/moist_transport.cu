// Rainfall on a periodic n x n x 48 domain: semi-Lagrangian transport of heat and vapour,
// implicit vertical mixing and saturation adjustment.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define NLEV 48
#define NSTEP 60
#define CHK(x) chk((x), __LINE__)

static void chk(cudaError_t ierr, int line)
{
    if (ierr == cudaSuccess)
        return;
    fprintf(stderr, "abort at %d: %s\n", line, cudaGetErrorString(ierr));
    exit(1);
}

static std::vector<float> sea_temperature(int n)
{
    std::vector<float> sst((size_t)n * n);
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            sst[(size_t)j * n + i] =
                293.f + 6.f * sinf(6.2832f * j / n) + 2.f * cosf(6.2832f * (3 * i + j) / n);
    return sst;
}

__device__ float qsat(float t)
{
    return 0.0038f * expf(17.27f * (t - 273.15f) / (t - 35.85f));
}

__global__ void coldstart(int n, const float *sst, float *u, float *v, float *t, float *q)
{
    int i = blockIdx.x * 32 + threadIdx.x, j = blockIdx.y * 8 + threadIdx.y, k = blockIdx.z;
    if (i >= n || j >= n)
        return;
    size_t p = ((size_t)k * n + j) * n + i;
    u[p] = 0.03f * k + 1.1f * sinpif(4.f * j / n);
    v[p] = 0.9f * cospif(6.f * i / n + 0.02f * k);
    t[p] = sst[j * n + i] - 1.3f * k;
    q[p] = 0.93f * qsat(t[p]);
}

__global__ void advect(int n, const float *u, const float *v, const float *t, const float *q,
                       float *tnew, float *qnew)
{
    int i = blockIdx.x * 32 + threadIdx.x, j = blockIdx.y * 8 + threadIdx.y;
    if (i >= n || j >= n)
        return;
    size_t lev = (size_t)blockIdx.z * n * n, p = lev + j * n + i;
    float x = i - u[p], y = j - v[p], a = x - floorf(x), b = y - floorf(y);
    int i0 = (int)floorf(x), j0 = (int)floorf(y);
    i0 += i0 < 0 ? n : i0 >= n ? -n : 0;
    j0 += j0 < 0 ? n : j0 >= n ? -n : 0;
    int i1 = i0 + 1 == n ? 0 : i0 + 1, j1 = j0 + 1 == n ? 0 : j0 + 1;
    size_t s = lev + j0 * n, r = lev + j1 * n;
    tnew[p] =
        (1 - b) * ((1 - a) * t[s + i0] + a * t[s + i1]) + b * ((1 - a) * t[r + i0] + a * t[r + i1]);
    qnew[p] =
        (1 - b) * ((1 - a) * q[s + i0] + a * q[s + i1]) + b * ((1 - a) * q[r + i0] + a * q[r + i1]);
}

__global__ void vdiff(int ncol, const float *sst, const float *fin, float *fout)
{
    int c = blockIdx.x * blockDim.x + threadIdx.x;
    if (c >= ncol)
        return;
    float cp[NLEV], dp[NLEV], kh = 0.02f * (sst[c] - 280.f), below = 0, cm = 0, dm = 0;
    for (int k = 0; k < NLEV; k++) {
        float above = k == NLEV - 1 ? 0.f : kh / (1.f + 0.2f * k);
        float w = 1.f / (1.f + above + below - below * cm);
        cp[k] = cm = above * w;
        dp[k] = dm = (fin[(size_t)k * ncol + c] + below * dm) * w;
        below = above;
    }
    float f = 0;
    for (int k = NLEV - 1; k >= 0; k--)
        fout[(size_t)k * ncol + c] = f = dp[k] + cp[k] * f;
}

__global__ void satadj(int ncol, float *t, float *q, float *rain)
{
    int c = blockIdx.x * blockDim.x + threadIdx.x;
    if (c >= ncol)
        return;
    float fall = 0;
    for (int k = 0; k < NLEV; k++) {
        size_t p = (size_t)k * ncol + c;
        float qs = qsat(t[p]), dq = fmaxf(q[p] - qs, 0.f) / (1.f + 160.f * qs);
        q[p] -= dq;
        t[p] += 2490.f * dq;
        fall += dq;
    }
    rain[c] += 200.f * fall;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 0;
    if (n < 16 || n > 3500)
        return fprintf(stderr, "usage: moist_transport N\n"), 2;
    CHK(cudaFree(0));
    auto t0 = std::chrono::steady_clock::now();
    int ncol = n * n, nblk = (ncol + 127) / 128;
    size_t sz2 = ncol * sizeof(float);
    float *u, *v, *t, *q, *t2, *q2, *sst, *rain;
    for (float **f : {&u, &v, &t, &q, &t2, &q2})
        CHK(cudaMalloc(f, sz2 * NLEV));
    for (float **f : {&sst, &rain})
        CHK(cudaMalloc(f, sz2));
    std::vector<float> sfc = sea_temperature(n);
    CHK(cudaMemcpy(sst, sfc.data(), sz2, cudaMemcpyHostToDevice));
    CHK(cudaMemset(rain, 0, sz2));
    dim3 blk(32, 8), grd((n + 31) / 32, (n + 7) / 8, NLEV);
    coldstart<<<grd, blk>>>(n, sst, u, v, t, q);
    double precip = 0;
    for (int step = 1; step <= NSTEP; step++) {
        advect<<<grd, blk>>>(n, u, v, t, q, t2, q2);
        vdiff<<<nblk, 128>>>(ncol, sst, t2, t);
        vdiff<<<nblk, 128>>>(ncol, sst, q2, q);
        satadj<<<nblk, 128>>>(ncol, t, q, rain);
        CHK(cudaGetLastError());
        if (step % 20 == 0) {
            CHK(cudaMemcpy(sfc.data(), rain, sz2, cudaMemcpyDeviceToHost));
            for (float mm : sfc)
                precip += mm;
        }
    }
    for (float *f : {u, v, t, q, t2, q2, sst, rain})
        CHK(cudaFree(f));
    std::chrono::duration<double> wall = std::chrono::steady_clock::now() - t0;
    printf("checksum %.6e\nloop_s %.6f\n", precip / ncol, wall.count());
    return 0;
}
