// Exact cosine search of noisy queries against N passage embeddings; reports recall at 1.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <vector>

#define CHECK_CUDA(f)                                                                              \
    do {                                                                                           \
        cudaError_t s = (f);                                                                       \
        if (s != cudaSuccess) {                                                                    \
            fprintf(stderr, "%s\n", cudaGetErrorString(s));                                        \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)
#define CHECK_BLAS(f)                                                                              \
    do {                                                                                           \
        cublasStatus_t s = (f);                                                                    \
        if (s != CUBLAS_STATUS_SUCCESS) {                                                          \
            fprintf(stderr, "cuBLAS error %d\n", (int)s);                                          \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

constexpr int DIM = 128, BATCH = 128, QUERIES = 6144, SLICES = 16, THREADS = 256;

struct Hit {
    float score;
    int id;
};

__host__ __device__ inline float Feature(unsigned item, unsigned dim)
{
    unsigned h = item * DIM + dim;
    h = (h ^ (h >> 16)) * 0x45d9f3bu;
    h = (h ^ (h >> 16)) * 0x45d9f3bu;
    return (h >> 8) / 8388608.f - 1.f;
}

// One warp writes one unit-length embedding.
__global__ void EmbedPassages(float *corpus, int n)
{
    int item = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (item >= n)
        return;
    float v[DIM / 32], norm = 0;
    for (int k = 0; k < DIM / 32; k++) {
        v[k] = Feature(item, k * 32 + lane);
        norm += v[k] * v[k];
    }
    for (int m = 16; m > 0; m >>= 1)
        norm += __shfl_xor_sync(0xffffffff, norm, m);
    for (int k = 0; k < DIM / 32; k++)
        corpus[(size_t)item * DIM + k * 32 + lane] = v[k] * rsqrtf(norm);
}

__global__ void BestPerSlice(const float *scores, int n, Hit *hits)
{
    __shared__ Hit best[THREADS];
    const float *row = scores + (size_t)blockIdx.y * n;
    Hit mine{-1e30f, -1};
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += SLICES * THREADS) {
        float s = row[i];
        if (s > mine.score)
            mine = Hit{s, i};
    }
    best[threadIdx.x] = mine;
    for (unsigned half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half && best[threadIdx.x + half].score > best[threadIdx.x].score)
            best[threadIdx.x] = best[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        hits[blockIdx.y * SLICES + blockIdx.x] = best[0];
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 0;
    if (n < 1) {
        fprintf(stderr, "usage: dense_retrieval PASSAGES\n");
        return 2;
    }
    CHECK_CUDA(cudaFree(0));
    auto begin = std::chrono::steady_clock::now();
    cublasHandle_t blas;
    CHECK_BLAS(cublasCreate(&blas));
    std::vector<float> batch(BATCH * DIM);
    std::vector<Hit> hits(BATCH * SLICES);
    float *corpus, *queries, *scores;
    Hit *deviceHits;
    CHECK_CUDA(cudaMalloc(&corpus, sizeof(float) * n * DIM));
    CHECK_CUDA(cudaMalloc(&scores, sizeof(float) * n * BATCH));
    CHECK_CUDA(cudaMalloc(&queries, sizeof(float) * batch.size()));
    CHECK_CUDA(cudaMalloc(&deviceHits, sizeof(Hit) * hits.size()));
    EmbedPassages<<<(n + 7) / 8, 256>>>(corpus, n);

    auto target = [n](int query) { return (int)(query * 7919LL % n); };
    const float alpha = 1, beta = 0;
    int correct = 0;
    for (int first = 0; first < QUERIES; first += BATCH) {
        for (int q = 0; q < BATCH; q++) {
            int passage = target(first + q);
            for (int d = 0; d < DIM; d++)
                batch[q * DIM + d] = Feature(passage, d) + 1.7f * Feature(n + first + q, d);
        }
        CHECK_CUDA(cudaMemcpy(queries, batch.data(), sizeof(float) * batch.size(),
                              cudaMemcpyHostToDevice));
        CHECK_BLAS(cublasSgemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, n, BATCH, DIM, &alpha, corpus, DIM,
                               queries, DIM, &beta, scores, n));
        BestPerSlice<<<dim3(SLICES, BATCH), THREADS>>>(scores, n, deviceHits);
        CHECK_CUDA(cudaGetLastError());
        CHECK_CUDA(
            cudaMemcpy(hits.data(), deviceHits, sizeof(Hit) * hits.size(), cudaMemcpyDeviceToHost));
        for (int q = 0; q < BATCH; q++) {
            Hit top = hits[q * SLICES];
            for (int s = 1; s < SLICES; s++)
                if (hits[q * SLICES + s].score > top.score)
                    top = hits[q * SLICES + s];
            correct += top.id == target(first + q);
        }
    }
    CHECK_BLAS(cublasDestroy(blas));
    std::chrono::duration<double> total = std::chrono::steady_clock::now() - begin;
    printf("recall@1 %.4f\nchecksum %d\nloop_s %.6f\n", (double)correct / QUERIES, correct,
           total.count());
}
