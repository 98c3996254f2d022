// Heat flow in a steel plate under a moving welding torch.
// Reports peak temperatures and 800-to-500 C cooling times along a line of thermocouples.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CUDA_CHECK(call)                                                                           \
    do {                                                                                           \
        cudaError_t err = (call);                                                                  \
        if (err != cudaSuccess) {                                                                  \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(err));           \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

constexpr int NX = 1024, NY = 1024;
constexpr int SAMPLES = 900, SUBSTEPS = 20;
constexpr int PROBE_ROW = 300, PROBES = 16;
constexpr float AMBIENT = 20.0f;

struct Thermocouple {
    int column;
    float peak = AMBIENT;
    int cooling_samples = 0;
};

__global__ void fill_plate(float *temp)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < NX * NY)
        temp[i] = AMBIENT;
}

__global__ void conduct(const float *temp, float *next, float torch_y)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= NX || y >= NY)
        return;
    float here = temp[y * NX + x];
    // The edges are insulated.
    float around = temp[y * NX + max(x - 1, 0)] + temp[y * NX + min(x + 1, NX - 1)] +
                   temp[max(y - 1, 0) * NX + x] + temp[min(y + 1, NY - 1) * NX + x];
    float dx = x - 0.5f * NX, dy = y - torch_y;
    float r2 = dx * dx + dy * dy;
    float arc = r2 < 900.0f ? 7.0f * __expf(-r2 / 120.0f) : 0.0f;
    float loss = 1.0e-4f * (here - AMBIENT);
    next[y * NX + x] = here + 0.2f * (around - 4.0f * here) + arc - loss;
}

static void log_readings(std::vector<Thermocouple> &probes, const float *row)
{
    for (Thermocouple &p : probes) {
        float t = row[p.column];
        p.peak = std::max(p.peak, t);
        if (p.peak > 800.0f && t < 800.0f && t > 500.0f)
            p.cooling_samples++;
    }
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    const bool slow = strcmp(argv[1], "slow") == 0;
    CUDA_CHECK(cudaFree(0));
    auto start = std::chrono::steady_clock::now();

    const size_t plate_bytes = sizeof(float) * NX * NY;
    float *d_temp, *d_next;
    CUDA_CHECK(cudaMalloc(&d_temp, plate_bytes));
    CUDA_CHECK(cudaMalloc(&d_next, plate_bytes));
    fill_plate<<<NX * NY / 256, 256>>>(d_temp);

    std::vector<Thermocouple> probes(PROBES);
    for (int p = 0; p < PROBES; p++)
        probes[p].column = NX / 2 + 3 * p;
    std::vector<float> plate(NX * NY);
    float *row = plate.data() + PROBE_ROW * NX;

    dim3 block(64, 4), grid(NX / 64, NY / 4);
    for (int s = 0; s < SAMPLES; s++) {
        for (int k = 0; k < SUBSTEPS; k++) {
            float torch_y = 60.0f + 0.05f * (s * SUBSTEPS + k);
            conduct<<<grid, block>>>(d_temp, d_next, torch_y);
            std::swap(d_temp, d_next);
        }
        CUDA_CHECK(cudaGetLastError());
        if (slow) {
            CUDA_CHECK(cudaMemcpy(plate.data(), d_temp, plate_bytes, cudaMemcpyDeviceToHost));
        } else {
            const float *d_row = d_temp + PROBE_ROW * NX;
            CUDA_CHECK(cudaMemcpy(row, d_row, NX * sizeof(float), cudaMemcpyDeviceToHost));
        }
        log_readings(probes, row);
    }

    // The last field gives the heat left in the plate.
    CUDA_CHECK(cudaMemcpy(plate.data(), d_temp, plate_bytes, cudaMemcpyDeviceToHost));
    double heat = 0.0;
    for (float t : plate)
        heat += t - AMBIENT;
    unsigned long long sum = (unsigned long long)(long long)heat;
    for (const Thermocouple &p : probes) {
        sum = sum * 131 + (unsigned long long)(p.peak * 100.0f) + p.cooling_samples;
    }

    CUDA_CHECK(cudaFree(d_temp));
    CUDA_CHECK(cudaFree(d_next));
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printf("checksum %llu\nloop_s %.4f\n", sum, took.count());
    return 0;
}
