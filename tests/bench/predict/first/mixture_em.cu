// EM for a mixture of spherical Gaussians over N observations. The M step runs on the host.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

#define CK(x)                                                                                      \
    do {                                                                                           \
        auto e_ = (x);                                                                             \
        if (e_ != cudaSuccess) {                                                                   \
            fprintf(stderr, "cuda: %s (line %d)\n", cudaGetErrorString(e_), __LINE__);             \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

constexpr int D = 4, K = 6, ITERATIONS = 200;
constexpr int STATS = D + 2; // first moments, squared distance, mass

struct Model {
    float mean[K][D];
    float precision[K];
    float log_weight[K];
};

__device__ float sq_dist(float4 p, const float *m)
{
    float a = p.x - m[0], b = p.y - m[1], c = p.z - m[2], d = p.w - m[3];
    return a * a + b * b + c * c + d * d;
}

__global__ void responsibilities(const float4 *x, int n, Model m, float *resp)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float4 p = x[i];
    float score[K], top = -1e30f, total = 0;
    for (int k = 0; k < K; k++) {
        score[k] = m.log_weight[k] - 0.5f * m.precision[k] * sq_dist(p, m.mean[k]);
        top = fmaxf(top, score[k]);
    }
    for (int k = 0; k < K; k++)
        total += score[k] = expf(score[k] - top);
    for (int k = 0; k < K; k++)
        resp[(size_t)k * n + i] = score[k] / total;
}

__global__ void moments(const float4 *x, const float *resp, int n, double *stats)
{
    int k = blockIdx.y;
    float acc[STATS] = {};
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        float4 p = x[i];
        float r = resp[(size_t)k * n + i];
        acc[0] += r * p.x;
        acc[1] += r * p.y;
        acc[2] += r * p.z;
        acc[3] += r * p.w;
        acc[4] += r * (p.x * p.x + p.y * p.y + p.z * p.z + p.w * p.w);
        acc[5] += r;
    }
    for (int s = 0; s < STATS; s++) {
        for (int off = 16; off; off /= 2)
            acc[s] += __shfl_down_sync(~0u, acc[s], off);
        if (threadIdx.x % 32 == 0)
            atomicAdd(&stats[k * STATS + s], (double)acc[s]);
    }
}

static void maximise(Model &m, const double *stats, int n)
{
    for (int k = 0; k < K; k++) {
        const double *s = stats + k * STATS;
        double mass = s[D + 1] + 1e-9, spread = s[D] / mass;
        for (int d = 0; d < D; d++) {
            m.mean[k][d] = s[d] / mass;
            spread -= m.mean[k][d] * m.mean[k][d];
        }
        double var = std::fmax(spread / D, 1e-4);
        m.precision[k] = 1 / var;
        m.log_weight[k] = std::log(mass / n) - 0.5 * D * std::log(var);
    }
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 0;
    if (n < K) {
        fprintf(stderr, "usage: mixture_em OBSERVATIONS\n");
        return 2;
    }
    CK(cudaFree(0));
    auto tic = std::chrono::steady_clock::now();
    unsigned long long seed = 99;
    auto noise = [&seed] {
        seed = seed * 6364136223846793005ull + 1442695040888963407ull;
        return (int)((seed >> 56) + (seed >> 48 & 255) + (seed >> 40 & 255)) / 128.f - 3.f;
    };
    std::vector<float> x((size_t)n * D);
    for (int i = 0; i < n; i++)
        for (int d = 0; d < D; d++)
            x[(size_t)i * D + d] = 4.f * ((i % K + 1) >> d & 1) + noise();
    Model model{};
    for (int k = 0; k < K; k++) {
        for (int d = 0; d < D; d++)
            model.mean[k][d] = x[k * D + d];
        model.precision[k] = 0.5f;
    }

    float4 *d_x;
    float *d_resp;
    double *d_stats, stats[K * STATS];
    CK(cudaMalloc(&d_x, n * sizeof(float4)));
    CK(cudaMalloc(&d_resp, sizeof(float) * n * K));
    CK(cudaMalloc(&d_stats, sizeof stats));
    CK(cudaMemcpy(d_x, x.data(), n * sizeof(float4), cudaMemcpyHostToDevice));
    for (int it = 0; it < ITERATIONS; it++) {
        CK(cudaMemsetAsync(d_stats, 0, sizeof stats));
        responsibilities<<<(n + 255) / 256, 256>>>(d_x, n, model, d_resp);
        moments<<<dim3(128, K), 256>>>(d_x, d_resp, n, d_stats);
        CK(cudaGetLastError());
        CK(cudaMemcpy(stats, d_stats, sizeof stats, cudaMemcpyDeviceToHost));
        maximise(model, stats, n);
    }
    double sum = 0;
    for (int k = 0; k < K; k++)
        sum += model.precision[k] + model.mean[k][0];
    CK(cudaFree(d_x));
    CK(cudaFree(d_resp));
    CK(cudaFree(d_stats));
    std::chrono::duration<double> toc = std::chrono::steady_clock::now() - tic;
    printf("checksum %.3f\nloop_s %.6f\n", sum, toc.count());
}
