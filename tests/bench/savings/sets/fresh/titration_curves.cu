// Computes titration curves for trays of diprotic acid samples.
// The steepest point of each curve gives its end point.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        cudaError_t err = (call);                                                                  \
        if (err != cudaSuccess) {                                                                  \
            fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(err));                   \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

const int TRAYS = 128;
const int VIALS = 384;
const int DROPS = 512;

struct Sample {
    double ka1, ka2;
    double molarity;
    double volume_ml;
};

// One block per vial and one thread per drop. The result is pH in thousandths.
__global__ void solve_ph(const Sample *samples, double base_molarity, int *curves)
{
    Sample s = samples[blockIdx.x];
    double added = 0.1 * threadIdx.x;
    double total = s.volume_ml + added;
    double acid = s.molarity * s.volume_ml / total;
    double sodium = base_molarity * added / total;
    double lo = 0.0, hi = 14.0;
    for (int it = 0; it < 40; it++) {
        double mid = 0.5 * (lo + hi);
        double h = exp10(-mid);
        double denom = h * h + s.ka1 * h + s.ka1 * s.ka2;
        double anions = acid * (s.ka1 * h + 2.0 * s.ka1 * s.ka2) / denom + 1e-14 / h;
        if (h + sodium > anions)
            lo = mid;
        else
            hi = mid;
    }
    curves[blockIdx.x * DROPS + threadIdx.x] = (int)(lo * 1000.0);
}

static Sample draw_sample(std::mt19937 &rng)
{
    std::uniform_real_distribution<double> u(0.0, 1.0);
    Sample s;
    double pka1 = 1.5 + 3.0 * u(rng);
    s.ka1 = pow(10.0, -pka1);
    s.ka2 = pow(10.0, -(pka1 + 1.5 + 3.0 * u(rng)));
    s.molarity = 0.02 + 0.06 * u(rng);
    s.volume_ml = 20.0 + 5.0 * u(rng);
    return s;
}

static int end_point(const int *curve)
{
    int best = 1, rise = -1;
    for (int d = 1; d < DROPS; d++) {
        if (curve[d] - curve[d - 1] > rise) {
            rise = curve[d] - curve[d - 1];
            best = d;
        }
    }
    return best;
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    bool slow = !strcmp(argv[1], "slow");
    CHECK(cudaFree(0));
    auto t0 = std::chrono::steady_clock::now();

    Sample *d_tray;
    int *d_curves;
    CHECK(cudaMalloc(&d_tray, VIALS * sizeof(Sample)));
    CHECK(cudaMalloc(&d_curves, VIALS * DROPS * sizeof(int)));
    std::vector<Sample> tray(VIALS);
    std::vector<int> curves(VIALS * DROPS);
    std::mt19937 rng(1909);
    unsigned long long sum = 0;

    for (int t = 0; t < TRAYS; t++) {
        for (Sample &s : tray)
            s = draw_sample(rng);
        if (slow) {
            for (int v = 0; v < VIALS; v++)
                CHECK(cudaMemcpy(d_tray + v, &tray[v], sizeof(Sample), cudaMemcpyHostToDevice));
        } else {
            CHECK(cudaMemcpy(d_tray, tray.data(), VIALS * sizeof(Sample), cudaMemcpyHostToDevice));
        }
        solve_ph<<<VIALS, DROPS>>>(d_tray, 0.1, d_curves);
        CHECK(cudaGetLastError());
        CHECK(cudaMemcpy(curves.data(), d_curves, curves.size() * sizeof(int),
                         cudaMemcpyDeviceToHost));
        for (int v = 0; v < VIALS; v++) {
            const int *curve = &curves[v * DROPS];
            int drop = end_point(curve);
            sum = sum * 31 + drop * 20000 + curve[drop];
        }
    }

    CHECK(cudaFree(d_tray));
    CHECK(cudaFree(d_curves));
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - t0;
    printf("checksum %llu\nloop_s %.4f\n", sum, took.count());
    return 0;
}
