// Identifies powders by matching their Raman spectra against a reference library.
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

static const int kChannels = 1024;
static const int kCompounds = 4096;
static const int kWells = 96;
static const int kPlates = 440;

#define CUDA_CALL(x)                                                                               \
    if (cudaError_t e_ = (x)) {                                                                    \
        fprintf(stderr, "CUDA: %s (%d)\n", cudaGetErrorString(e_), __LINE__);                      \
        exit(1);                                                                                   \
    }
#define BLAS_CALL(x)                                                                               \
    if (cublasStatus_t s_ = (x)) {                                                                 \
        fprintf(stderr, "cuBLAS: status %d (%d)\n", (int)s_, __LINE__);                            \
        exit(1);                                                                                   \
    }

static unsigned g_seed = 1928;
static unsigned nextRandom()
{
    g_seed = g_seed * 1664525u + 1013904223u;
    return g_seed >> 10;
}

// Each compound has twelve bands. Counts are small whole numbers, so the scores are exact.
static void makeLibrary(std::vector<float> &library, std::vector<float> &invNorm)
{
    for (int c = 0; c < kCompounds; c++) {
        float *spectrum = &library[(size_t)c * kChannels];
        for (int band = 0; band < 12; band++) {
            int centre = 8 + nextRandom() % (kChannels - 16);
            int height = 20 + nextRandom() % 80;
            for (int d = -8; d <= 8; d++) {
                float counts = (float)(height * 4 / (4 + d * d));
                spectrum[centre + d] = std::max(spectrum[centre + d], counts);
            }
        }
        float energy = 0;
        for (int k = 0; k < kChannels; k++)
            energy += spectrum[k] * spectrum[k];
        invNorm[c] = 1.0f / std::sqrt(energy);
    }
}

static void readPlate(const std::vector<float> &library, std::vector<float> &plate)
{
    for (int w = 0; w < kWells; w++) {
        const float *truth = &library[(size_t)(nextRandom() % kCompounds) * kChannels];
        for (int k = 0; k < kChannels; k++)
            plate[w * kChannels + k] = truth[k] + (float)(nextRandom() >> 17);
    }
}

// The score goes in the high bits and the compound number in the low bits.
__global__ void bestHit(const float *scores, const float *invNorm, unsigned *hits)
{
    __shared__ unsigned best;
    if (threadIdx.x == 0)
        best = 0;
    __syncthreads();
    unsigned mine = 0;
    for (int c = threadIdx.x; c < kCompounds; c += blockDim.x) {
        unsigned quality = (unsigned)(scores[blockIdx.x * kCompounds + c] * invNorm[c] * 64.0f);
        mine = max(mine, quality * kCompounds + c);
    }
    atomicMax(&best, mine);
    __syncthreads();
    if (threadIdx.x == 0)
        hits[blockIdx.x] = best;
}

static void correlate(cublasHandle_t blas, const float *library, const float *plate, float *out)
{
    const float one = 1.0f, zero = 0.0f;
    BLAS_CALL(cublasSgemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, kCompounds, kWells, kChannels, &one,
                          library, kChannels, plate, kChannels, &zero, out, kCompounds));
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: raman_lookup slow|fixed\n");
        return 2;
    }
    const bool slow = !strcmp(argv[1], "slow");
    CUDA_CALL(cudaFree(0));
    const auto begin = std::chrono::steady_clock::now();

    std::vector<float> library((size_t)kCompounds * kChannels), invNorm(kCompounds);
    std::vector<float> plate(kWells * kChannels);
    makeLibrary(library, invNorm);
    float *dLibrary, *dInvNorm, *dPlate, *dScores;
    unsigned *dHits, hits[kWells];
    CUDA_CALL(cudaMalloc(&dLibrary, library.size() * 4));
    CUDA_CALL(cudaMalloc(&dInvNorm, invNorm.size() * 4));
    CUDA_CALL(cudaMalloc(&dPlate, plate.size() * 4));
    CUDA_CALL(cudaMalloc(&dScores, kWells * kCompounds * 4));
    CUDA_CALL(cudaMalloc(&dHits, sizeof(hits)));
    CUDA_CALL(cudaMemcpy(dLibrary, library.data(), library.size() * 4, cudaMemcpyHostToDevice));
    CUDA_CALL(cudaMemcpy(dInvNorm, invNorm.data(), invNorm.size() * 4, cudaMemcpyHostToDevice));

    cublasHandle_t shared = nullptr;
    if (!slow) {
        BLAS_CALL(cublasCreate(&shared));
    }
    unsigned long long checksum = 0;
    for (int p = 0; p < kPlates; p++) {
        readPlate(library, plate);
        CUDA_CALL(cudaMemcpy(dPlate, plate.data(), plate.size() * 4, cudaMemcpyHostToDevice));
        if (slow) {
            cublasHandle_t blas;
            BLAS_CALL(cublasCreate(&blas));
            correlate(blas, dLibrary, dPlate, dScores);
            BLAS_CALL(cublasDestroy(blas));
        } else {
            correlate(shared, dLibrary, dPlate, dScores);
        }
        bestHit<<<kWells, 256>>>(dScores, dInvNorm, dHits);
        CUDA_CALL(cudaGetLastError());
        CUDA_CALL(cudaMemcpy(hits, dHits, sizeof(hits), cudaMemcpyDeviceToHost));
        for (unsigned hit : hits)
            checksum = checksum * 101 + hit;
    }

    if (!slow) {
        BLAS_CALL(cublasDestroy(shared));
    }
    CUDA_CALL(cudaFree(dLibrary));
    CUDA_CALL(cudaFree(dInvNorm));
    CUDA_CALL(cudaFree(dPlate));
    CUDA_CALL(cudaFree(dScores));
    CUDA_CALL(cudaFree(dHits));
    const std::chrono::duration<double> total = std::chrono::steady_clock::now() - begin;
    printf("checksum %llu\nloop_s %.4f\n", checksum, total.count());
    return 0;
}
