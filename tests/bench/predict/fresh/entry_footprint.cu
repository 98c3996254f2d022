// Landing footprint of a lifting capsule: flies n dispersed atmospheric entries down to drogue
// deployment and reports the 99 percent miss distance, peak load and heat load.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <random>
#include <vector>

#define CUDA_TRY(expr)                                                                             \
    do {                                                                                           \
        cudaError_t rc = (expr);                                                                   \
        if (rc != cudaSuccess) {                                                                   \
            fprintf(stderr, "%s: %s\n", #expr, cudaGetErrorString(rc));                            \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)
#define HD __host__ __device__ inline

constexpr double MU = 3.986004418e14; // m^3/s^2
constexpr double R_EARTH = 6378137.0; // m
constexpr double H_ENTRY = 120000.0;  // m
constexpr double H_DROGUE = 8000.0;   // m
constexpr double DT = 0.05;           // s
constexpr int MAX_STEPS = 20000;

struct Vec3 {
    double x, y, z;
};
HD Vec3 operator+(Vec3 a, Vec3 b)
{
    return {a.x + b.x, a.y + b.y, a.z + b.z};
}
HD Vec3 operator*(double s, Vec3 a)
{
    return {s * a.x, s * a.y, s * a.z};
}
HD double Dot(Vec3 a, Vec3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}
HD Vec3 Cross(Vec3 a, Vec3 b)
{
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

struct Case {
    double speed, gamma, ballistic, liftToDrag, rhoScale, bank;
};
struct Outcome {
    double downrange, crossrange, peakG, heatLoad;
};

HD Vec3 Acceleration(const Case &c, double cosBank, double sinBank, Vec3 r, Vec3 v, double &drag)
{
    double invR = rsqrt(Dot(r, r)), v2 = Dot(v, v);
    double altitude = Dot(r, r) * invR - R_EARTH;
    drag = 0.6125 * c.rhoScale / c.ballistic * exp(altitude * (-1.0 / 7200.0)) * v2;
    Vec3 along = rsqrt(v2) * v;
    Vec3 side = Cross(along, invR * r);
    side = rsqrt(Dot(side, side) + 1e-6) * side;
    Vec3 lift = cosBank * Cross(side, along) + sinBank * side;
    return (-MU * invR * invR * invR) * r + (-drag) * along + (drag * c.liftToDrag) * lift;
}

HD Outcome Fly(const Case c)
{
    Vec3 r = {R_EARTH + H_ENTRY, 0.0, 0.0};
    Vec3 v = {c.speed * sin(c.gamma), c.speed * cos(c.gamma), 0.0};
    const double cb = cos(c.bank), sb = sin(c.bank), floorR = R_EARTH + H_DROGUE;
    double peak = 0.0, heat = 0.0;
    for (int k = 0; k < MAX_STEPS && Dot(r, r) > floorR * floorR; ++k) {
        double drag, unused;
        Vec3 a1 = Acceleration(c, cb, sb, r, v, drag);
        Vec3 v2 = v + (0.5 * DT) * a1;
        Vec3 a2 = Acceleration(c, cb, sb, r + (0.5 * DT) * v, v2, unused);
        Vec3 v3 = v + (0.5 * DT) * a2;
        Vec3 a3 = Acceleration(c, cb, sb, r + (0.5 * DT) * v2, v3, unused);
        Vec3 v4 = v + DT * a3;
        Vec3 a4 = Acceleration(c, cb, sb, r + DT * v3, v4, unused);
        peak = fmax(peak, drag);
        heat += 1.74e-4 * sqrt(2.0 * drag * c.ballistic) * Dot(v, v) * DT;
        r = r + (DT / 6.0) * (v + 2.0 * (v2 + v3) + v4);
        v = v + (DT / 6.0) * (a1 + 2.0 * (a2 + a3) + a4);
    }
    return {R_EARTH * atan2(r.y, r.x), R_EARTH * asin(r.z / floorR), peak / 9.80665, heat};
}

__global__ void FlyCases(const Case *cases, Outcome *outcomes, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        outcomes[i] = Fly(cases[i]);
}

std::vector<Case> Disperse(int n)
{
    std::mt19937_64 engine(1969);
    std::normal_distribution<double> z;
    std::vector<Case> cases(n);
    for (Case &c : cases) {
        c = {7600.0 + 8.0 * z(engine), -0.035 + 0.0008 * z(engine), 380.0 + 12.0 * z(engine),
             0.3 + 0.012 * z(engine),  1.0 + 0.06 * z(engine),      0.8 + 0.04 * z(engine)};
    }
    return cases;
}

double Campaign(int n)
{
    std::vector<Case> cases = Disperse(n);
    Case *dCases;
    Outcome *dOutcomes;
    CUDA_TRY(cudaMalloc(&dCases, n * sizeof(Case)));
    CUDA_TRY(cudaMalloc(&dOutcomes, n * sizeof(Outcome)));
    CUDA_TRY(cudaMemcpy(dCases, cases.data(), n * sizeof(Case), cudaMemcpyHostToDevice));
    FlyCases<<<(n + 127) / 128, 128>>>(dCases, dOutcomes, n);
    CUDA_TRY(cudaGetLastError());
    std::vector<Outcome> out(n);
    CUDA_TRY(cudaMemcpy(out.data(), dOutcomes, n * sizeof(Outcome), cudaMemcpyDeviceToHost));
    CUDA_TRY(cudaFree(dCases));
    CUDA_TRY(cudaFree(dOutcomes));

    double down = 0.0, cross = 0.0, worstG = 0.0, worstHeat = 0.0;
    for (const Outcome &o : out) {
        down += o.downrange / n;
        cross += o.crossrange / n;
        worstG = std::max(worstG, o.peakG);
        worstHeat = std::max(worstHeat, o.heatLoad);
    }
    std::vector<double> miss(n);
    for (int i = 0; i < n; ++i)
        miss[i] = hypot(out[i].downrange - down, out[i].crossrange - cross);
    auto p99 = miss.begin() + (size_t)(0.99 * n);
    std::nth_element(miss.begin(), p99, miss.end());
    return *p99 / 1000.0 + worstG + worstHeat * 1e-6;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 0;
    if (n < 1) {
        fprintf(stderr, "usage: entry_footprint CASES\n");
        return 2;
    }
    CUDA_TRY(cudaFree(0));
    auto tStart = std::chrono::steady_clock::now();
    double summary = Campaign(n);
    std::chrono::duration<double> wall = std::chrono::steady_clock::now() - tStart;
    printf("checksum %.5f\nloop_s %.6f\n", summary, wall.count());
    return 0;
}
