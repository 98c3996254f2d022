// Savings of households under uninsurable income risk: value function iteration on n asset levels,
// then the long-run distribution of wealth and its Gini coefficient.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

static void must(cudaError_t status, const char *what)
{
    if (status == cudaSuccess)
        return;
    std::fprintf(stderr, "%s: %s\n", what, cudaGetErrorString(status));
    std::exit(1);
}

const int NZ = 7; // income states
const int TILE = 128;
const int BELLMAN_ROUNDS = 300;
const int YEARS = 600;
const float BETA = 0.96f, GROSS_RATE = 1.03f, A_MAX = 60.0f;

__constant__ float markov[NZ * NZ];
__constant__ float wage[NZ];

__global__ void continuation(int n, const float *v, float *ev)
{
    int a = blockIdx.x * blockDim.x + threadIdx.x, z = blockIdx.y;
    if (a >= n)
        return;
    float sum = 0.0f;
    for (int next = 0; next < NZ; ++next)
        sum += markov[z * NZ + next] * v[next * n + a];
    ev[z * n + a] = BETA * sum;
}

// Utility is -1/c, that is, a relative risk aversion of two.
__global__ void bellman(int n, const float *assets, const float *ev, float *v, int *policy)
{
    __shared__ float2 option[TILE];
    int a = blockIdx.x * TILE + threadIdx.x, z = blockIdx.y;
    float cash = GROSS_RATE * assets[min(a, n - 1)] + wage[z];
    float best = -1e30f;
    int choice = 0;
    for (int base = 0; base < n; base += TILE) {
        int j = base + threadIdx.x;
        option[threadIdx.x] =
            j < n ? make_float2(assets[j], ev[z * n + j]) : make_float2(1e9f, -1e30f);
        __syncthreads();
#pragma unroll 8
        for (int k = 0; k < TILE; ++k) {
            float c = fmaxf(cash - option[k].x, 1e-6f);
            float value = option[k].y - __fdividef(1.0f, c);
            if (value > best) {
                best = value;
                choice = base + k;
            }
        }
        __syncthreads();
    }
    if (a < n) {
        v[z * n + a] = best;
        policy[z * n + a] = choice;
    }
}

__global__ void next_year(int n, const int *policy, const double *mass, double *moved)
{
    int a = blockIdx.x * blockDim.x + threadIdx.x, z = blockIdx.y;
    if (a >= n)
        return;
    double m = mass[z * n + a];
    if (m == 0.0)
        return;
    int saved = policy[z * n + a];
    for (int next = 0; next < NZ; ++next)
        atomicAdd(&moved[next * n + saved], m * markov[z * NZ + next]);
}

// Tauchen's discretisation of an AR(1) process for log income.
static void tauchen(double rho, double sigma, float *p, float *w)
{
    double top = 2.5 * sigma / std::sqrt(1 - rho * rho), step = 2 * top / (NZ - 1);
    auto cdf = [&](double x) { return 0.5 * std::erfc(-x / (sigma * std::sqrt(2.0))); };
    for (int i = 0; i < NZ; ++i) {
        double y = -top + i * step;
        w[i] = (float)std::exp(y);
        for (int j = 0; j < NZ; ++j) {
            double gap = -top + j * step - rho * y;
            double hi = j == NZ - 1 ? 1.0 : cdf(gap + step / 2);
            double lo = j == 0 ? 0.0 : cdf(gap - step / 2);
            p[i * NZ + j] = (float)(hi - lo);
        }
    }
}

static double gini(const std::vector<float> &assets, const std::vector<double> &mass)
{
    size_t n = assets.size();
    double people = 0, wealth = 0, area = 0;
    for (size_t a = 0; a < n; ++a) {
        double m = 0;
        for (int z = 0; z < NZ; ++z)
            m += mass[z * n + a];
        area += m * (2 * wealth + m * assets[a]);
        wealth += m * assets[a];
        people += m;
    }
    return 1 - area / (people * wealth);
}

int main(int argc, char **argv)
{
    const int n = argc == 2 ? std::atoi(argv[1]) : 0;
    if (n < 16 || n > 1000000) {
        std::fprintf(stderr, "usage: household_savings ASSET_LEVELS\n");
        return 2;
    }
    must(cudaFree(0), "context");
    const auto t0 = std::chrono::steady_clock::now();

    float p[NZ * NZ], w[NZ];
    tauchen(0.9, 0.2, p, w);
    std::vector<float> assets(n);
    for (int a = 0; a < n; ++a)
        assets[a] = A_MAX * (float)std::pow(a / (n - 1.0), 1.5);
    const size_t states = (size_t)NZ * n;
    std::vector<double> mass(states, 1.0 / states);

    float *d_assets, *d_v, *d_ev;
    int *d_policy;
    double *d_mass, *d_moved;
    must(cudaMalloc(&d_assets, n * sizeof(float)), "assets");
    must(cudaMalloc(&d_v, states * sizeof(float)), "value");
    must(cudaMalloc(&d_ev, states * sizeof(float)), "expected value");
    must(cudaMalloc(&d_policy, states * sizeof(int)), "policy");
    must(cudaMalloc(&d_mass, states * sizeof(double)), "mass");
    must(cudaMalloc(&d_moved, states * sizeof(double)), "moved mass");
    must(cudaMemcpyToSymbol(markov, p, sizeof p), "transitions");
    must(cudaMemcpyToSymbol(wage, w, sizeof w), "wages");
    must(cudaMemcpy(d_assets, assets.data(), n * sizeof(float), cudaMemcpyHostToDevice), "grid");
    must(cudaMemset(d_v, 0, states * sizeof(float)), "first guess");

    const dim3 blocks((n + TILE - 1) / TILE, NZ);
    for (int round = 0; round < BELLMAN_ROUNDS; ++round) {
        continuation<<<blocks, TILE>>>(n, d_v, d_ev);
        bellman<<<blocks, TILE>>>(n, d_assets, d_ev, d_v, d_policy);
    }
    must(cudaGetLastError(), "value iteration");

    must(cudaMemcpy(d_mass, mass.data(), states * sizeof(double), cudaMemcpyHostToDevice), "up");
    for (int year = 0; year < YEARS; ++year) {
        must(cudaMemsetAsync(d_moved, 0, states * sizeof(double)), "clear");
        next_year<<<blocks, TILE>>>(n, d_policy, d_mass, d_moved);
        std::swap(d_mass, d_moved);
    }
    must(cudaGetLastError(), "distribution");
    must(cudaMemcpy(mass.data(), d_mass, states * sizeof(double), cudaMemcpyDeviceToHost), "down");
    const double inequality = gini(assets, mass);

    void *buffers[] = {d_assets, d_v, d_ev, d_policy, d_mass, d_moved};
    for (void *b : buffers)
        must(cudaFree(b), "free");
    const auto t1 = std::chrono::steady_clock::now();
    std::printf("checksum %.6f\n", inequality);
    std::printf("loop_s %.6f\n", std::chrono::duration<double>(t1 - t0).count());
}
