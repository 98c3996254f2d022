// Price and Greeks of a five-year knock-out call under Heston, by N Monte Carlo paths.
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

struct Market {
    double spot = 100, rate = 0.03;
    double v0 = 0.04, kappa = 1.5, theta = 0.05, xi = 0.4, rho = -0.7;
};

struct Contract {
    double strike = 100, barrier = 70, years = 5;
    int fixings = 5 * 252 * 4;
};

struct Estimate {
    double mean, stdError;
};

static void ensure(cudaError_t err, const char *stage)
{
    if (err == cudaSuccess)
        return;
    fprintf(stderr, "%s failed: %s\n", stage, cudaGetErrorString(err));
    exit(EXIT_FAILURE);
}

__device__ uint64_t splitMix(uint64_t &state)
{
    uint64_t z = state += 0x9E3779B97F4A7C15ull;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ull;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBull;
    return z ^ (z >> 31);
}

// Full-truncation Euler scheme. Every scenario reuses the same random numbers.
__global__ void simulatePaths(Market m, Contract c, int paths, double *payoff)
{
    const int path = blockIdx.x * blockDim.x + threadIdx.x;
    if (path >= paths)
        return;
    uint64_t seed = path;
    uint64_t state = splitMix(seed);
    const double dt = c.years / c.fixings, ortho = sqrt(1 - m.rho * m.rho);
    double logSpot = log(m.spot), variance = m.v0, lowest = logSpot;
    for (int t = 0; t < c.fixings; ++t) {
        const uint64_t bits = splitMix(state);
        const double radius = sqrt(-2 * log(((uint32_t)(bits >> 32) + 0.5) / 4294967296.0));
        double s, co;
        sincospi((uint32_t)bits / 2147483648.0, &s, &co);
        const double v = fmax(variance, 0.0), shock = sqrt(v * dt) * radius;
        logSpot += (m.rate - 0.5 * v) * dt + shock * co;
        variance += m.kappa * (m.theta - v) * dt + m.xi * shock * (m.rho * co + ortho * s);
        lowest = fmin(lowest, logSpot);
    }
    const double intrinsic = lowest > log(c.barrier) ? fmax(exp(logSpot) - c.strike, 0.0) : 0.0;
    payoff[path] = exp(-m.rate * c.years) * intrinsic;
}

class Pricer
{
    int paths;
    double *devicePayoff = nullptr;
    std::vector<double> payoff;

  public:
    explicit Pricer(int n) : paths(n), payoff(n)
    {
        ensure(cudaMalloc(&devicePayoff, n * sizeof(double)), "allocation");
    }
    ~Pricer()
    {
        cudaFree(devicePayoff);
    }

    Estimate price(const Market &m, const Contract &c)
    {
        simulatePaths<<<(paths + 127) / 128, 128>>>(m, c, paths, devicePayoff);
        ensure(cudaGetLastError(), "launch");
        ensure(
            cudaMemcpy(payoff.data(), devicePayoff, paths * sizeof(double), cudaMemcpyDeviceToHost),
            "download");
        double sum = 0, squares = 0;
        for (double p : payoff) {
            sum += p;
            squares += p * p;
        }
        const double mean = sum / paths;
        return {mean, std::sqrt((squares / paths - mean * mean) / paths)};
    }
};

int main(int argc, char **argv)
{
    const int paths = argc > 1 ? atoi(argv[1]) : 0;
    if (paths < 2) {
        fprintf(stderr, "usage: heston_barrier PATHS\n");
        return 2;
    }
    ensure(cudaFree(0), "context");
    const auto t0 = std::chrono::steady_clock::now();
    Pricer pricer(paths);
    Contract trade;
    Market base, up, down, volUp;
    up.spot += 1;
    down.spot -= 1;
    volUp.v0 = 0.21 * 0.21;
    const Estimate pv = pricer.price(base, trade);
    const double delta = (pricer.price(up, trade).mean - pricer.price(down, trade).mean) / 2;
    const double vega = pricer.price(volUp, trade).mean - pv.mean;
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - t0;
    printf("pv %.4f +- %.4f delta %.4f vega %.4f\n", pv.mean, pv.stdError, delta, vega);
    printf("checksum %.6f\nloop_s %.6f\n", pv.mean + delta + vega, spent.count());
}
