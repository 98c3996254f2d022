// One acoustic shot over a layered N x N section; the record length grows with the section.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <utility>
#include <vector>

#define GPU(stmt)                                                                                  \
    do {                                                                                           \
        cudaError_t rc = stmt;                                                                     \
        if (rc) {                                                                                  \
            std::fprintf(stderr, "%s: %s\n", #stmt, cudaGetErrorString(rc));                       \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (0)

struct Survey {
    int n;
    int src_x, src_z;
    int rec_z, rec_step, n_rec;
};

// Squared Courant number of gently folded layers that get faster with depth.
__global__ void build_model(float *c2, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int z = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || z >= n)
        return;
    float depth = (float)z / n + 0.04f * sinf(9.f * x / n);
    float c = 0.3f + 0.03f * floorf(6.f * fmaxf(depth, 0.f));
    c2[z * n + x] = c * c;
}

// Fourth order in space, second in time; the new field overwrites the oldest one.
__global__ void propagate(const float *__restrict__ cur, float *__restrict__ old,
                          const float *__restrict__ c2, Survey s, float source)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int z = blockIdx.y * blockDim.y + threadIdx.y;
    int n = s.n;
    if (x < 2 || z < 2 || x >= n - 2 || z >= n - 2)
        return;
    int i = z * n + x;
    float inner = cur[i - 1] + cur[i + 1] + cur[i - n] + cur[i + n];
    float outer = cur[i - 2] + cur[i + 2] + cur[i - 2 * n] + cur[i + 2 * n];
    float lap = -5.f * cur[i] + (4.f / 3.f) * inner - (1.f / 12.f) * outer;
    int edge = min(min(x, n - 1 - x), n - 1 - z);
    float damp = edge < 30 ? 0.003f * (30 - edge) : 0.f;
    float next = (2.f - damp) * cur[i] - (1.f - damp) * old[i] + c2[i] * lap;
    if (x == s.src_x && z == s.src_z)
        next += source;
    old[i] = next;
}

__global__ void record(const float *field, float *samples, Survey s)
{
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r < s.n_rec)
        samples[r] = field[s.rec_z * s.n + r * s.rec_step];
}

static float ricker(int step)
{
    float a = 3.14159265f * 0.02f * (step - 60);
    return (1.f - 2.f * a * a) * std::exp(-a * a);
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? std::atoi(argv[1]) : 0;
    if (n < 100) {
        std::fprintf(stderr, "usage: shot_gather SIDE (100 or more)\n");
        return 2;
    }
    GPU(cudaFree(0));
    auto begin = std::chrono::steady_clock::now();
    const Survey s{n, n / 2, 12, 8, 8, n / 8};
    const int steps = n, decimate = 4, n_samples = (steps + decimate - 1) / decimate;
    const size_t bytes = sizeof(float) * n * n;
    std::vector<float> gather((size_t)n_samples * s.n_rec);

    float *cur, *old, *c2, *traces;
    GPU(cudaMalloc(&cur, bytes));
    GPU(cudaMalloc(&old, bytes));
    GPU(cudaMalloc(&c2, bytes));
    GPU(cudaMalloc(&traces, gather.size() * sizeof(float)));
    GPU(cudaMemset(cur, 0, bytes));
    GPU(cudaMemset(old, 0, bytes));
    dim3 block(64, 4), grid((n + 63) / 64, (n + 3) / 4);
    build_model<<<grid, block>>>(c2, n);
    for (int t = 0; t < steps; ++t) {
        propagate<<<grid, block>>>(cur, old, c2, s, ricker(t));
        std::swap(cur, old);
        if (t % decimate == 0)
            record<<<(s.n_rec + 127) / 128, 128>>>(cur, traces + (size_t)(t / decimate) * s.n_rec,
                                                   s);
    }
    GPU(cudaGetLastError());
    GPU(cudaMemcpy(gather.data(), traces, gather.size() * sizeof(float), cudaMemcpyDeviceToHost));

    double energy = 0;
    for (float a : gather)
        energy += (double)a * a;
    for (float *p : {cur, old, c2, traces})
        GPU(cudaFree(p));
    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - begin;
    std::printf("checksum %.6e\nloop_s %.6f\n", energy, elapsed.count());
}
