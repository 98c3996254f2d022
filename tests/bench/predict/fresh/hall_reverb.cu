// Impulse response of a hall with pillars and a balcony by finite differences in time (n cells a
// side), and the early decay time at a row of seats from Schroeder's backward integral.
#include <cuda_runtime.h>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#define CUDA_OK(call)                                                                              \
    do {                                                                                           \
        cudaError_t e_ = (call);                                                                   \
        if (e_ != cudaSuccess) {                                                                   \
            fprintf(stderr, "%s:%d %s\n", __FILE__, __LINE__, cudaGetErrorString(e_));             \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

constexpr int kSamples = 4000;
constexpr int kSeats = 32;
constexpr float kSampleRate = 8000.0f;
constexpr float kCourant = 0.57f;
constexpr float kAdmittance = 0.03f;

// 1 for air, 0 for masonry. The outermost layer is always masonry.
static std::vector<uint8_t> buildHall(int n)
{
    std::vector<uint8_t> air((size_t)n * n * n, 0);
    const int bay = n / 4, pillar = n / 24 + 1;
    for (int z = 1; z < n - 1; z++)
        for (int y = 1; y < n - 1; y++) {
            if (y > 3 * n / 4 && z >= n / 2 && z < n / 2 + pillar)
                continue; // balcony
            uint8_t *row = &air[((size_t)z * n + y) * n];
            for (int x = 1; x < n - 1; x++)
                row[x] = 1;
            if (y % bay < pillar)
                for (int k = 0; k < pillar; k++)
                    row[n / 8 + k] = row[n - 1 - n / 8 - k] = 0;
        }
    return air;
}

__global__ void countOpenFaces(const uint8_t *air, uint8_t *faces, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n)
        return;
    int i = (blockIdx.z * n + y) * n + x, s = n * n;
    faces[i] =
        air[i] ? air[i - 1] + air[i + 1] + air[i - n] + air[i + n] + air[i - s] + air[i + s] : 0;
}

// Overwrites the previous pressure with the next one.
__global__ void advancePressure(const float *__restrict__ p, float *__restrict__ q,
                                const uint8_t *__restrict__ faces, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n)
        return;
    int i = (blockIdx.z * n + y) * n + x, s = n * n;
    int k = faces[i];
    if (k == 0)
        return;
    const float l2 = kCourant * kCourant;
    float around = p[i - 1] + p[i + 1] + p[i - n] + p[i + n] + p[i - s] + p[i + s];
    float loss = 0.5f * kCourant * kAdmittance * (6 - k);
    q[i] = ((2.0f - l2 * k) * p[i] + l2 * around - (1.0f - loss) * q[i]) / (1.0f + loss);
}

// The loudspeaker never shares a cell with a seat.
__global__ void driveAndListen(float *p, int speaker, float drive, const int *seats, float *tape,
                               int t)
{
    int m = threadIdx.x;
    tape[m * kSamples + t] = p[seats[m]];
    if (m == 0)
        p[speaker] += drive;
}

static float ricker(int t)
{
    float a = 3.14159265f * 400.0f * (t - 40) / kSampleRate;
    return t > 80 ? 0.0f : (1.0f - 2.0f * a * a) * expf(-a * a);
}

static double earlyDecayTime(const float *h)
{
    double total = 0.0;
    for (int t = 0; t < kSamples; t++)
        total += (double)h[t] * h[t];
    double left = total;
    int t = 0;
    for (; t < kSamples && left > 0.1 * total; t++)
        left -= (double)h[t] * h[t];
    return 6.0 * t / kSampleRate;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 0;
    if (n < 32 || n > 1000) {
        fprintf(stderr, "usage: %s cells_per_side (32..1000)\n", argv[0]);
        return 2;
    }
    CUDA_OK(cudaFree(0));
    auto start = std::chrono::steady_clock::now();

    std::vector<uint8_t> air = buildHall(n);
    const size_t cells = air.size();
    const int speaker = ((n / 5) * n + n / 6) * n + n / 2;
    std::vector<int> seats(kSeats);
    for (int m = 0; m < kSeats; m++)
        seats[m] = ((n / 8) * n + 5 * n / 8) * n + n / 4 + m * (n / 2) / kSeats;

    uint8_t *dAir, *dFaces;
    float *dNow, *dOld, *dTape;
    int *dSeats;
    std::vector<float> tape(kSeats * kSamples);
    CUDA_OK(cudaMalloc(&dAir, cells));
    CUDA_OK(cudaMalloc(&dFaces, cells));
    CUDA_OK(cudaMalloc(&dNow, cells * sizeof(float)));
    CUDA_OK(cudaMalloc(&dOld, cells * sizeof(float)));
    CUDA_OK(cudaMalloc(&dTape, tape.size() * sizeof(float)));
    CUDA_OK(cudaMalloc(&dSeats, kSeats * sizeof(int)));
    CUDA_OK(cudaMemcpy(dAir, air.data(), cells, cudaMemcpyHostToDevice));
    CUDA_OK(cudaMemcpy(dSeats, seats.data(), kSeats * sizeof(int), cudaMemcpyHostToDevice));
    CUDA_OK(cudaMemset(dNow, 0, cells * sizeof(float)));
    CUDA_OK(cudaMemset(dOld, 0, cells * sizeof(float)));

    dim3 block(32, 8), grid((n + 31) / 32, (n + 7) / 8, n);
    countOpenFaces<<<grid, block>>>(dAir, dFaces, n);
    CUDA_OK(cudaGetLastError());
    for (int t = 0; t < kSamples; t++) {
        advancePressure<<<grid, block>>>(dNow, dOld, dFaces, n);
        std::swap(dNow, dOld);
        driveAndListen<<<1, kSeats>>>(dNow, speaker, ricker(t), dSeats, dTape, t);
    }
    CUDA_OK(cudaGetLastError());
    CUDA_OK(cudaMemcpy(tape.data(), dTape, tape.size() * sizeof(float), cudaMemcpyDeviceToHost));

    double meanDecay = 0.0;
    for (int m = 0; m < kSeats; m++)
        meanDecay += earlyDecayTime(&tape[m * kSamples]) / kSeats;

    CUDA_OK(cudaFree(dAir));
    CUDA_OK(cudaFree(dFaces));
    CUDA_OK(cudaFree(dNow));
    CUDA_OK(cudaFree(dOld));
    CUDA_OK(cudaFree(dTape));
    CUDA_OK(cudaFree(dSeats));
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printf("checksum %.6f\nloop_s %.6f\n", meanDecay, took.count());
    return 0;
}
