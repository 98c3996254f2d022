// DC load flow of a meshed network of n buses at several hours of a day, by preconditioned
// conjugate gradients, giving each line's peak flow.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <random>
#include <vector>

#define CHECK_CUDA(stmt)                                                                           \
    do {                                                                                           \
        const cudaError_t error = (stmt);                                                          \
        if (error != cudaSuccess) {                                                                \
            std::fprintf(stderr, "%s -> %s\n", #stmt, cudaGetErrorName(error));                    \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (false)

constexpr int kThreads = 256;
constexpr int kMaxIterations = 350;
constexpr float kSlackCoupling = 0.002f; // distributed slack, per unit

struct Line {
    int from, to;
    float susceptance;
};

struct Network {
    std::vector<Line> lines;
    std::vector<int> row_start, neighbour;
    std::vector<float> susceptance, diagonal, demand;
};

Network BuildNetwork(int buses)
{
    std::minstd_rand random(1882);
    Network net;
    net.lines.reserve(buses * 3 / 2);
    for (int bus = 1; bus < buses; ++bus) {
        const int feeder = bus - 1 - int(random() % std::min(bus, 12));
        net.lines.push_back({feeder, bus, 5.0f + random() % 20});
        if (bus % 3 == 0)
            net.lines.push_back({bus - 1 - int(random() % std::min(bus, 2000)), bus, 8.0f});
    }
    net.row_start.assign(buses + 1, 0);
    for (const Line &l : net.lines)
        ++net.row_start[l.from + 1], ++net.row_start[l.to + 1];
    for (int bus = 0; bus < buses; ++bus)
        net.row_start[bus + 1] += net.row_start[bus];
    std::vector<int> cursor(net.row_start);
    net.neighbour.resize(2 * net.lines.size());
    net.susceptance.resize(2 * net.lines.size());
    net.diagonal.assign(buses, kSlackCoupling);
    auto connect = [&](int a, int b, float y) {
        net.neighbour[cursor[a]] = b;
        net.susceptance[cursor[a]++] = y;
        net.diagonal[a] += y;
    };
    for (const Line &l : net.lines) {
        connect(l.from, l.to, l.susceptance);
        connect(l.to, l.from, l.susceptance);
    }
    net.demand.resize(buses);
    for (float &d : net.demand)
        d = 0.0002f * (random() % 100);
    return net;
}

__device__ void BlockAccumulate(double value, double *total)
{
    __shared__ double partial[kThreads / 32];
    for (int d = 16; d > 0; d /= 2)
        value += __shfl_down_sync(0xffffffffu, value, d);
    if (threadIdx.x % 32 == 0)
        partial[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int w = 1; w < kThreads / 32; ++w)
            value += partial[w];
        atomicAdd(total, value);
    }
}

__global__ void FlatStart(int n, const float *demand, const float *diagonal, float load, float sun,
                          double *angle, double *r, double *p, double *rz)
{
    const int i = blockIdx.x * kThreads + threadIdx.x;
    double term = 0.0;
    if (i < n) {
        const double plant = i % 50 == 0 ? 0.495 * load - 0.1 * sun : 0.0;
        r[i] = plant + (i % 5 == 2 ? 0.01 * sun : 0.0) - load * demand[i];
        p[i] = r[i] / diagonal[i];
        angle[i] = 0.0;
        term = r[i] * p[i];
    }
    BlockAccumulate(term, rz);
}

__global__ void ApplyAdmittance(int n, const int *row_start, const int *neighbour, const float *y,
                                const float *diagonal, const double *p, double *q, double *pq)
{
    const int i = blockIdx.x * kThreads + threadIdx.x;
    double term = 0.0;
    if (i < n) {
        double sum = diagonal[i] * p[i];
        for (int k = row_start[i]; k < row_start[i + 1]; ++k)
            sum -= y[k] * p[neighbour[k]];
        q[i] = sum;
        term = sum * p[i];
    }
    BlockAccumulate(term, pq);
}

__global__ void StepAngles(int n, double rz, const float *diagonal, const double *p,
                           const double *q, double *angle, double *r, double *dots)
{
    const int i = blockIdx.x * kThreads + threadIdx.x;
    double term = 0.0;
    if (i < n) {
        const double alpha = rz / dots[0];
        angle[i] += alpha * p[i];
        r[i] -= alpha * q[i];
        term = r[i] * r[i] / diagonal[i];
    }
    BlockAccumulate(term, dots + 1);
}

__global__ void NewDirection(int n, double beta, const float *diagonal, const double *r, double *p)
{
    const int i = blockIdx.x * kThreads + threadIdx.x;
    if (i < n)
        p[i] = r[i] / diagonal[i] + beta * p[i];
}

__global__ void PeakFlows(int m, const Line *lines, const double *angle, float *peak)
{
    const int k = blockIdx.x * kThreads + threadIdx.x;
    if (k >= m)
        return;
    const Line l = lines[k];
    peak[k] = fmaxf(peak[k], fabsf(l.susceptance * float(angle[l.from] - angle[l.to])));
}

template <typename T> T *Upload(const std::vector<T> &host, std::vector<void *> &owned)
{
    T *device;
    CHECK_CUDA(cudaMalloc(&device, host.size() * sizeof(T)));
    CHECK_CUDA(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
    owned.push_back(device);
    return device;
}

double StudyDay(int n)
{
    const Network net = BuildNetwork(n);
    const int m = int(net.lines.size()), blocks = (n + kThreads - 1) / kThreads;
    std::vector<float> peak(m, 0.0f);
    std::vector<void *> owned;
    const Line *lines = Upload(net.lines, owned);
    const int *rows = Upload(net.row_start, owned), *cols = Upload(net.neighbour, owned);
    const float *y = Upload(net.susceptance, owned), *diag = Upload(net.diagonal, owned);
    float *demand = Upload(net.demand, owned), *d_peak = Upload(peak, owned);
    double *angle, *r, *p, *q;
    for (double **v : {&angle, &r, &p, &q}) {
        CHECK_CUDA(cudaMalloc(v, n * sizeof(double)));
        owned.push_back(*v);
    }
    double *dots = Upload(std::vector<double>(2), owned);

    for (int hour = 2; hour < 24; hour += 4) {
        const float load = 0.8f - 0.2f * std::cos((hour - 5) * 0.2618f);
        const float sun = std::fmax(0.0f, std::sin((hour - 6) * 0.2618f));
        double rz, next;
        CHECK_CUDA(cudaMemsetAsync(dots, 0, 2 * sizeof(double)));
        FlatStart<<<blocks, kThreads>>>(n, demand, diag, load, sun, angle, r, p, dots);
        CHECK_CUDA(cudaMemcpy(&rz, dots, sizeof rz, cudaMemcpyDeviceToHost));
        const double target = 1e-18 * rz;
        for (int it = 0; it < kMaxIterations && rz > target; ++it) {
            CHECK_CUDA(cudaMemsetAsync(dots, 0, 2 * sizeof(double)));
            ApplyAdmittance<<<blocks, kThreads>>>(n, rows, cols, y, diag, p, q, dots);
            StepAngles<<<blocks, kThreads>>>(n, rz, diag, p, q, angle, r, dots);
            CHECK_CUDA(cudaMemcpy(&next, dots + 1, sizeof next, cudaMemcpyDeviceToHost));
            NewDirection<<<blocks, kThreads>>>(n, next / rz, diag, r, p);
            rz = next;
        }
        PeakFlows<<<(m + kThreads - 1) / kThreads, kThreads>>>(m, lines, angle, d_peak);
        CHECK_CUDA(cudaGetLastError());
    }
    CHECK_CUDA(cudaMemcpy(peak.data(), d_peak, m * sizeof(float), cudaMemcpyDeviceToHost));
    for (void *buffer : owned)
        CHECK_CUDA(cudaFree(buffer));
    double total = 0.0;
    for (float flow : peak)
        total += flow;
    return total;
}

int main(int argc, char **argv)
{
    const int buses = argc > 1 ? std::atoi(argv[1]) : 0;
    if (buses < 10) {
        std::fprintf(stderr, "usage: dc_loadflow <buses>\n");
        return 2;
    }
    CHECK_CUDA(cudaFree(0));
    const auto begin = std::chrono::steady_clock::now();
    const double total = StudyDay(buses);
    const std::chrono::duration<double> duration = std::chrono::steady_clock::now() - begin;
    std::printf("checksum %.2f\nloop_s %.6f\n", total, duration.count());
    return 0;
}
