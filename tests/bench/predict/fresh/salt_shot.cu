// One seismic shot over a salt dome: fourth-order acoustic waves in an n^3 velocity cube,
// recorded on a line of geophones.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#define GPU(stmt)                                                                                  \
    do {                                                                                           \
        cudaError_t err = (stmt);                                                                  \
        if (err != cudaSuccess) {                                                                  \
            fprintf(stderr, "%s at %d\n", cudaGetErrorString(err), __LINE__);                      \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

namespace seis
{
constexpr int sponge = 10;

__global__ void propagate(int n, const float *__restrict__ courant2, const float *__restrict__ now,
                          float *__restrict__ old)
{
    int ix = blockIdx.x * blockDim.x + threadIdx.x;
    int iy = blockIdx.y * blockDim.y + threadIdx.y;
    int iz = blockIdx.z * blockDim.z + threadIdx.z;
    if (min(ix, min(iy, iz)) < 2 || max(ix, max(iy, iz)) >= n - 2)
        return;
    int nn = n * n, c = iz * nn + iy * n + ix;
    float ring1 = now[c - 1] + now[c + 1] + now[c - n] + now[c + n] + now[c - nn] + now[c + nn];
    float ring2 = now[c - 2] + now[c + 2] + now[c - 2 * n] + now[c + 2 * n] + now[c - 2 * nn] +
                  now[c + 2 * nn];
    float lap = (4.0f / 3) * ring1 - (1.0f / 12) * ring2 - 7.5f * now[c];
    int edge = min(min(ix, iy), n - 1 - max(ix, max(iy, iz)));
    float loss = 0.012f * max(0, sponge - edge);
    old[c] = (2 * now[c] - (1 - loss) * old[c] + courant2[c] * lap) / (1 + loss);
}

__global__ void inject(float *field, int cell, float amplitude)
{
    field[cell] += amplitude;
}

__global__ void record(int n, const float *field, float *trace_row)
{
    int ix = blockIdx.x * blockDim.x + threadIdx.x;
    if (ix < n)
        trace_row[ix] = field[(4 * n + n / 2) * n + ix];
}

std::vector<float> velocity_model(int n)
{
    std::vector<float> model((size_t)n * n * n);
    const float dt_over_h = 0.4f / 4500, h = 1.0f / n;
    size_t c = 0;
    for (int iz = 0; iz < n; iz++)
        for (int iy = 0; iy < n; iy++)
            for (int ix = 0; ix < n; ix++) {
                float x = ix * h - 0.55f, y = iy * h - 0.5f, z = iz * h;
                float v = 1800 + 220 * int(8 * (z + 0.1f * x) + 1);
                if (x * x + y * y < 0.12f * (z - 0.4f))
                    v = 4500;
                model[c++] = v * v * dt_over_h * dt_over_h;
            }
    return model;
}

float ricker(int step)
{
    float a = 3.14159265f * (step - 60) / 45;
    return (1 - 2 * a * a) * std::exp(-a * a);
}
} // namespace seis

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 96;
    if (n < 32)
        return 2;
    GPU(cudaFree(0));
    auto tic = std::chrono::steady_clock::now();
    int nt = 8 * n;
    std::vector<float> model = seis::velocity_model(n), gather((size_t)nt * n);
    size_t cube = model.size() * sizeof(float);
    float *courant2, *now, *old, *traces;
    GPU(cudaMalloc(&courant2, cube));
    GPU(cudaMalloc(&now, cube));
    GPU(cudaMalloc(&old, cube));
    GPU(cudaMalloc(&traces, gather.size() * sizeof(float)));
    GPU(cudaMemcpy(courant2, model.data(), cube, cudaMemcpyHostToDevice));
    GPU(cudaMemset(now, 0, cube));
    GPU(cudaMemset(old, 0, cube));

    dim3 block(32, 4, 2), grid((n + 31) / 32, (n + 3) / 4, (n + 1) / 2);
    int shot = (5 * n + n / 2) * n + n / 3;
    for (int it = 0; it < nt; it++) {
        seis::propagate<<<grid, block>>>(n, courant2, now, old);
        std::swap(now, old);
        if (it < 120)
            seis::inject<<<1, 1>>>(now, shot, seis::ricker(it));
        seis::record<<<(n + 63) / 64, 64>>>(n, now, traces + (size_t)it * n);
    }
    GPU(cudaGetLastError());
    GPU(cudaMemcpy(gather.data(), traces, gather.size() * sizeof(float), cudaMemcpyDeviceToHost));
    double energy = 0;
    for (float s : gather)
        energy += (double)s * s;
    for (float *p : {courant2, now, old, traces})
        GPU(cudaFree(p));
    std::chrono::duration<double> toc = std::chrono::steady_clock::now() - tic;
    printf("checksum %.5e\nloop_s %.6f\n", energy, toc.count());
}
