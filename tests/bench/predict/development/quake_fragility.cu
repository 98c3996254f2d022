// Seismic fragility of n six-storey shear frames with Bouc-Wen hysteresis: peak storey drift
// under a suite of synthetic ground motions.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

const int kStoreys = 6, kRecords = 44, kSteps = 5000;
constexpr double kDt = 0.004;

struct Frame {
    double stiffness, yieldDrift, damping, hardening;
};

static void must(cudaError_t status, const char *what)
{
    if (status == cudaSuccess)
        return;
    std::fprintf(stderr, "%s: %s\n", what, cudaGetErrorString(status));
    std::exit(1);
}

__global__ void shakeFrames(const Frame *frames, int n, const double *ground, float *peakDrift)
{
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= n)
        return;
    Frame f = frames[id];
    double u[kStoreys] = {}, v[kStoreys] = {}, z[kStoreys] = {};
    double elastic = f.hardening * f.stiffness, plastic = f.stiffness - elastic;
    double soften = 0.5 / f.yieldDrift;
    float peak = 0;
    for (int step = 0; step < kSteps; ++step) {
        double base = ground[step], above = 0;
#pragma unroll
        for (int s = kStoreys - 1; s >= 0; --s) {
            double drift = s ? u[s] - u[s - 1] : u[s];
            double rate = s ? v[s] - v[s - 1] : v[s];
            z[s] += kDt * (rate - soften * (fabs(rate) * z[s] + rate * fabs(z[s])));
            double shear = elastic * drift + plastic * z[s] + f.damping * rate;
            v[s] += kDt * (above - shear - base);
            u[s] += kDt * v[s];
            above = shear;
            if (s == 0)
                peak = fmaxf(peak, fabsf((float)drift));
        }
    }
    peakDrift[id] = peak;
}

__global__ void accumulateDamage(const Frame *frames, const float *peakDrift, int n, float *damage)
{
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= n)
        return;
    float ductility = peakDrift[id] / (float)frames[id].yieldDrift;
    damage[id] += normcdff(logf(ductility / 3.0f + 1e-6f) / 0.4f) / kRecords;
}

void sampleInputs(int n, std::vector<Frame> &frames, std::vector<double> &ground)
{
    std::mt19937_64 rng(1994);
    std::normal_distribution<double> gauss;
    std::uniform_real_distribution<double> spread(0.7, 1.3);
    for (int i = 0; i < n; ++i)
        frames.push_back(
            {1200 * spread(rng), 0.012 * spread(rng), 5 * spread(rng), 0.08 * spread(rng)});
    for (int r = 0; r < kRecords; ++r) {
        double soil = 0;
        for (int s = 0; s < kSteps; ++s) {
            double t = s * kDt / 4;
            soil = 0.95 * soil + 0.3 * gauss(rng);
            ground.push_back((1 + 0.08 * r) * soil * t * std::exp(1 - t));
        }
    }
}

int main(int argc, char **argv)
{
    const int n = argc > 1 ? std::atoi(argv[1]) : 8000;
    if (n < 1)
        return 2;
    must(cudaFree(0), "context");
    auto t0 = std::chrono::steady_clock::now();
    std::vector<Frame> frames;
    std::vector<double> ground;
    sampleInputs(n, frames, ground);

    Frame *dFrames;
    double *dGround;
    float *dPeak, *dDamage;
    must(cudaMalloc(&dFrames, n * sizeof(Frame)), "frames");
    must(cudaMalloc(&dGround, kSteps * sizeof(double)), "ground");
    must(cudaMalloc(&dPeak, n * sizeof(float)), "peak");
    must(cudaMalloc(&dDamage, n * sizeof(float)), "damage");
    must(cudaMemset(dDamage, 0, n * sizeof(float)), "clear");
    must(cudaMemcpy(dFrames, frames.data(), n * sizeof(Frame), cudaMemcpyHostToDevice), "upload");
    const int blocks = (n + 127) / 128;
    for (int r = 0; r < kRecords; ++r) {
        must(cudaMemcpy(dGround, &ground[r * kSteps], kSteps * sizeof(double),
                        cudaMemcpyHostToDevice),
             "record");
        shakeFrames<<<blocks, 128>>>(dFrames, n, dGround, dPeak);
        accumulateDamage<<<blocks, 128>>>(dFrames, dPeak, n, dDamage);
        must(cudaGetLastError(), "launch");
    }
    std::vector<float> damage(n);
    must(cudaMemcpy(damage.data(), dDamage, n * sizeof(float), cudaMemcpyDeviceToHost), "result");
    std::sort(damage.begin(), damage.end());
    must(cudaFree(dFrames), "free");
    must(cudaFree(dGround), "free");
    must(cudaFree(dPeak), "free");
    must(cudaFree(dDamage), "free");
    double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - t0).count();
    std::printf("checksum %.6f\nloop_s %.6f\n", damage[n / 2] + damage[n - 1 - n / 20], seconds);
}
