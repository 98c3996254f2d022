/* Total-field magnetic anomaly at n airborne survey readings from n buried induced dipoles,
   followed by levelling of the flight lines. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define TILE 128
#define LINES 100
#define CU(x)                                                                                      \
    do {                                                                                           \
        cudaError_t rc = (x);                                                                      \
        if (rc) {                                                                                  \
            fprintf(stderr, "%s: %s\n", #x, cudaGetErrorString(rc));                               \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

static double wall(void)
{
    struct timespec ts;
    clock_gettime(CLOCK_MONOTONIC, &ts);
    return ts.tv_sec + 1e-9 * ts.tv_nsec;
}

__global__ void dipole_sum(int n, const float4 *obs, const float4 *src, float3 dir, float *tmi)
{
    __shared__ float4 body[TILE];
    int i = blockIdx.x * TILE + threadIdx.x;
    float4 at = obs[min(i, n - 1)];
    float total = 0.f;

    for (int first = 0; first < n; first += TILE) {
        int j = first + threadIdx.x;
        body[threadIdx.x] = j < n ? src[j] : make_float4(0.f, 0.f, -9.f, 0.f);
        __syncthreads();
        float part = 0.f;
#pragma unroll 8
        for (int k = 0; k < TILE; k++) {
            float4 b = body[k];
            float dx = at.x - b.x, dy = at.y - b.y, dz = at.z - b.z;
            float inv = rsqrtf(dx * dx + dy * dy + dz * dz);
            float c = (dx * dir.x + dy * dir.y + dz * dir.z) * inv;
            part += b.w * (3.f * c * c - 1.f) * inv * inv * inv;
        }
        total += part;
        __syncthreads();
    }
    if (i < n)
        tmi[i] = total;
}

__global__ void level_lines(int n, int per_line, float *tmi)
{
    __shared__ float acc[256];
    int lo = blockIdx.x * per_line, hi = min(n, lo + per_line);
    float s = 0.f;

    for (int i = lo + threadIdx.x; i < hi; i += 256)
        s += tmi[i];
    acc[threadIdx.x] = s;
    __syncthreads();
    for (int w = 128; w > 0; w /= 2) {
        if (threadIdx.x < w)
            acc[threadIdx.x] += acc[threadIdx.x + w];
        __syncthreads();
    }
    for (int i = lo + threadIdx.x; i < hi; i += 256)
        tmi[i] -= acc[0] / (hi - lo);
}

void make_survey(int n, int per_line, float4 *obs, float4 *src)
{
    srand48(77);
    for (int i = 0; i < n; i++) {
        float e = 40.f * (i % per_line) / per_line, no = 0.4f * (i / per_line);
        obs[i] = make_float4(e, no, 0.15f + 0.03f * sinf(e + no), 0.f);
        float x = 40 * drand48(), y = 40 * drand48(), z = -0.3 - 3 * drand48();
        float dyke = fabsf(x - 0.6f * y - 8.f) < 1.f ? 25.f : 1.f;
        src[i] = make_float4(x, y, z, 2e4f * dyke / n);
    }
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 20000;
    if (n < LINES)
        return 2;
    CU(cudaFree(0));
    double t0 = wall(), power = 0;
    int per_line = (n + LINES - 1) / LINES;
    size_t sz = n * sizeof(float4);
    float4 *obs = (float4 *)malloc(sz), *src = (float4 *)malloc(sz), *d_obs, *d_src;
    float *tmi = (float *)malloc(n * sizeof(float)), *d_tmi;

    make_survey(n, per_line, obs, src);
    CU(cudaMalloc(&d_obs, sz));
    CU(cudaMalloc(&d_src, sz));
    CU(cudaMalloc(&d_tmi, n * sizeof(float)));
    CU(cudaMemcpy(d_obs, obs, sz, cudaMemcpyHostToDevice));
    CU(cudaMemcpy(d_src, src, sz, cudaMemcpyHostToDevice));
    float inc = 1.1f, dec = 0.12f;
    float3 dir = make_float3(cosf(inc) * sinf(dec), cosf(inc) * cosf(dec), -sinf(inc));
    dipole_sum<<<(n + TILE - 1) / TILE, TILE>>>(n, d_obs, d_src, dir, d_tmi);
    level_lines<<<LINES, 256>>>(n, per_line, d_tmi);
    CU(cudaGetLastError());
    CU(cudaMemcpy(tmi, d_tmi, n * sizeof(float), cudaMemcpyDeviceToHost));
    for (int i = 0; i < n; i++)
        power += (double)tmi[i] * tmi[i];
    CU(cudaFree(d_obs));
    CU(cudaFree(d_src));
    CU(cudaFree(d_tmi));
    free(obs);
    free(src);
    free(tmi);
    printf("checksum %.5e\nloop_s %.6f\n", sqrt(power / n), wall() - t0);
    return 0;
}
