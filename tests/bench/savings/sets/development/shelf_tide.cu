// Linear shallow-water model of a tide running onto a continental shelf, on an Arakawa C grid.
// Reports the sea level at a line of coastal gauges and the final potential energy.
#include <cuda_runtime.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define CHK(stmt)                                                                                  \
    {                                                                                              \
        const cudaError_t rc = stmt;                                                               \
        if (rc != cudaSuccess) {                                                                   \
            std::fprintf(stderr, "%s: %s\n", #stmt, cudaGetErrorString(rc));                       \
            std::exit(1);                                                                          \
        }                                                                                          \
    }

constexpr int nx = 2048, ny = 2048;
constexpr int nouter = 170, nsub = 16;
constexpr float dx = 250.f, dt = 0.8f, grav = 9.81f, rdrag = 2.5e-3f;
constexpr double m2_period = 44714.0;
constexpr size_t field_bytes = sizeof(float) * nx * ny;

struct Basin {
    float *eta, *u, *v, *depth;
};

__global__ void momentum(Basin b, float taux, float tauy)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const int j = blockIdx.y * blockDim.y + threadIdx.y;
    const int c = j * nx + i;
    const float h = b.depth[c], e = b.eta[c];
    const float damp = 1.f / (1.f + dt * rdrag / h);
    if (i < nx - 1)
        b.u[c] = damp * (b.u[c] + dt * (taux / h - grav * (b.eta[c + 1] - e) / dx));
    if (j < ny - 1)
        b.v[c] = damp * (b.v[c] + dt * (tauy / h - grav * (b.eta[c + nx] - e) / dx));
}

__global__ void continuity(Basin b, float open_level)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const int j = blockIdx.y * blockDim.y + threadIdx.y;
    const int c = j * nx + i;
    if (i == 0) {
        b.eta[c] = open_level;
        return;
    }
    const float h = b.depth[c];
    float div = h * (b.u[c] + b.v[c]) - b.depth[c - 1] * b.u[c - 1];
    if (j > 0)
        div -= b.depth[c - nx] * b.v[c - nx];
    b.eta[c] -= dt * div / dx;
}

static std::vector<float> make_bathymetry()
{
    std::vector<float> profile(nx), h(size_t(nx) * ny);
    for (int i = 0; i < nx; ++i)
        profile[i] = 920.f - 880.f * std::tanh((i - 900) / 180.f);
    unsigned seed = 1872;
    for (int j = 0; j < ny; ++j) {
        const float canyon = 1.f + 0.15f * std::sin(j * 0.02f);
        for (int i = 0; i < nx; ++i) {
            seed = seed * 69069u + 1u;
            h[size_t(j) * nx + i] = profile[i] * canyon + (seed >> 24) / 128.f;
        }
    }
    return h;
}

static void advance(const Basin &b, int outer)
{
    const dim3 threads(64, 4), blocks(nx / 64, ny / 4);
    const float taux = 3e-4f * std::cos(outer * 0.01f), tauy = 2e-4f * std::sin(outer * 0.01f);
    for (int k = 0; k < nsub; ++k) {
        const double t = (outer * nsub + k + 1) * double(dt);
        momentum<<<blocks, threads>>>(b, taux, tauy);
        continuity<<<blocks, threads>>>(b, float(1.4 * std::sin(2 * M_PI * t / m2_period)));
    }
    CHK(cudaGetLastError());
}

int main(int argc, char *argv[])
{
    const std::string form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed") {
        std::fprintf(stderr, "usage: shelf_tide slow|fixed\n");
        return 2;
    }
    CHK(cudaFree(0));
    const auto tic = std::chrono::steady_clock::now();

    unsigned long long record = 0;
    {
        const std::vector<float> depth = make_bathymetry();
        std::vector<float> eta(size_t(nx) * ny);
        const size_t coast = size_t(ny - 1) * nx; // the gauges stand on the northern shore

        Basin b;
        for (float **field : {&b.eta, &b.u, &b.v, &b.depth}) {
            CHK(cudaMalloc(field, field_bytes));
            CHK(cudaMemset(*field, 0, field_bytes));
        }
        CHK(cudaMemcpy(b.depth, depth.data(), field_bytes, cudaMemcpyHostToDevice));

        for (int outer = 0; outer < nouter; ++outer) {
            advance(b, outer);
            if (form == "slow") {
                CHK(cudaMemcpy(eta.data(), b.eta, field_bytes, cudaMemcpyDeviceToHost));
            } else {
                CHK(cudaMemcpy(&eta[coast], b.eta + coast, nx * sizeof(float),
                               cudaMemcpyDeviceToHost));
            }
            for (int i = 32; i < nx; i += 64) {
                record = record * 33 + std::llround(eta[coast + i] * 1e5);
            }
        }

        CHK(cudaMemcpy(eta.data(), b.eta, field_bytes, cudaMemcpyDeviceToHost));
        double energy = 0;
        for (float e : eta)
            energy += 0.5 * grav * e * e;
        record += std::llround(energy);

        for (float *field : {b.eta, b.u, b.v, b.depth})
            CHK(cudaFree(field));
    }

    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - tic;
    std::printf("checksum %llu\nloop_s %.6f\n", record, wall.count());
}
