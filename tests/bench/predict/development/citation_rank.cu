// PageRank of N papers by damped power iteration on the citation matrix.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <cusparse.h>
#include <functional>
#include <numeric>
#include <vector>

#define MUST(expr)                                                                                 \
    do {                                                                                           \
        int code = (int)(expr);                                                                    \
        if (code) {                                                                                \
            fprintf(stderr, "%s returned %d\n", #expr, code);                                      \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

namespace
{
const int kMeanDegree = 16;
const int kIterations = 80;
const float kDamping = 0.85f;

__device__ unsigned scramble(unsigned x)
{
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}

__device__ int RowStart(int row, int n)
{
    int jitter = row == 0 || row == n ? 0 : scramble(row) % (kMeanDegree - 2);
    return row * kMeanDegree + jitter;
}

// Each row draws one citing paper from each of its equal strata, so columns come out sorted.
__global__ void MakeGraph(int n, int *offsets, int *columns, int *out_degree)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row > n)
        return;
    int first = offsets[row] = RowStart(row, n);
    if (row == n)
        return;
    int degree = RowStart(row + 1, n) - first, stratum = n / degree;
    for (int k = 0; k < degree; ++k) {
        int source = k * stratum + scramble(first + k + 77u) % stratum;
        columns[first + k] = source;
        atomicAdd(out_degree + source, 1);
    }
}

__global__ void Normalise(int edges, const int *columns, const int *out_degree, float *values)
{
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    if (e < edges)
        values[e] = 1.f / out_degree[columns[e]];
}

__global__ void Fill(int n, float value, float *v)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        v[i] = value;
}

template <typename T> T *Allocate(size_t count)
{
    T *p;
    MUST(cudaMalloc(&p, count * sizeof(T)));
    return p;
}

int Blocks(int count)
{
    return (count + 255) / 256;
}
} // namespace

int main(int argc, char **argv)
{
    const int n = argc > 1 ? atoi(argv[1]) : 0;
    if (n < 1000) {
        fprintf(stderr, "usage: citation_rank PAPERS (1000 or more)\n");
        return 2;
    }
    MUST(cudaFree(0));
    auto t0 = std::chrono::steady_clock::now();
    const int edges = n * kMeanDegree;
    int *offsets = Allocate<int>(n + 1), *columns = Allocate<int>(edges);
    int *out_degree = Allocate<int>(n);
    float *values = Allocate<float>(edges);
    float *rank[2] = {Allocate<float>(n), Allocate<float>(n)};
    MUST(cudaMemset(out_degree, 0, n * sizeof(int)));
    MakeGraph<<<Blocks(n + 1), 256>>>(n, offsets, columns, out_degree);
    Normalise<<<Blocks(edges), 256>>>(edges, columns, out_degree, values);
    Fill<<<Blocks(n), 256>>>(n, 1.f, rank[0]);

    cusparseHandle_t handle;
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t vec[2];
    MUST(cusparseCreate(&handle));
    MUST(cusparseCreateCsr(&matrix, n, n, edges, offsets, columns, values, CUSPARSE_INDEX_32I,
                           CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    for (int i = 0; i < 2; ++i)
        MUST(cusparseCreateDnVec(&vec[i], n, rank[i], CUDA_R_32F));
    const float one = 1.f;
    const auto op = CUSPARSE_OPERATION_NON_TRANSPOSE;
    size_t scratch_bytes = 0;
    MUST(cusparseSpMV_bufferSize(handle, op, &kDamping, matrix, vec[0], &one, vec[1], CUDA_R_32F,
                                 CUSPARSE_SPMV_ALG_DEFAULT, &scratch_bytes));
    char *scratch = Allocate<char>(scratch_bytes + 16);
    for (int it = 0; it < kIterations; ++it) {
        int from = it % 2, to = 1 - from;
        Fill<<<Blocks(n), 256>>>(n, 1.f - kDamping, rank[to]);
        MUST(cusparseSpMV(handle, op, &kDamping, matrix, vec[from], &one, vec[to], CUDA_R_32F,
                          CUSPARSE_SPMV_ALG_DEFAULT, scratch));
    }
    MUST(cudaGetLastError());
    std::vector<float> scores(n);
    MUST(cudaMemcpy(scores.data(), rank[kIterations % 2], n * sizeof(float),
                    cudaMemcpyDeviceToHost));
    std::partial_sort(scores.begin(), scores.begin() + 100, scores.end(), std::greater<float>());
    double top = std::accumulate(scores.begin(), scores.begin() + 100, 0.0);
    MUST(cusparseDestroy(handle));
    std::chrono::duration<double> dt = std::chrono::steady_clock::now() - t0;
    printf("checksum %.3f\nloop_s %.6f\n", top, dt.count());
}
