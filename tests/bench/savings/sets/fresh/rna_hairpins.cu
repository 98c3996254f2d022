// Looks for structured RNA. Each transcript is folded along with shuffles of itself.
// A transcript is a hit when it pairs better than all of its shuffles.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string_view>
#include <vector>

#define cuda_check(expr)                                                                           \
    do {                                                                                           \
        const cudaError_t rc = (expr);                                                             \
        if (rc != cudaSuccess) {                                                                   \
            std::fprintf(stderr, "%s: %s\n", #expr, cudaGetErrorString(rc));                       \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (false)

// Bases are coded A=0, C=1, G=2, U=3.
using base_t = unsigned char;

constexpr int max_nt = 150;
constexpr int min_loop = 3;
constexpr int n_transcripts = 100;
constexpr int n_variants = 64;
constexpr int fold_threads = 160;

__device__ int bond_score(int a, int b)
{
    if (a + b == 3)
        return (a == 1 || a == 2) ? 3 : 2;
    return a + b == 5 ? 1 : 0;
}

// One block folds one sequence. best[i][j] is the top score for bases i to j.
__global__ void fold(const base_t *seqs, int nt, int *scores)
{
    __shared__ short best[max_nt][max_nt + 3];
    __shared__ base_t seq[max_nt];
    const int i = threadIdx.x;
    if (i < nt) {
        seq[i] = seqs[blockIdx.x * max_nt + i];
        for (int d = 0; d <= min_loop; ++d)
            best[i][i + d] = 0;
    }
    __syncthreads();
    for (int span = min_loop + 1; span < nt; ++span) {
        const int j = i + span;
        if (j < nt) {
            int top = best[i + 1][j - 1] + bond_score(seq[i], seq[j]);
            for (int k = i; k < j; ++k)
                top = max(top, best[i][k] + best[k + 1][j]);
            best[i][j] = top;
        }
        __syncthreads();
    }
    if (i == 0)
        scores[blockIdx.x] = best[0][nt - 1];
}

// Row 0 is the transcript. The other rows are its shuffles.
static int draw_family(std::mt19937 &gen, std::vector<base_t> &rows)
{
    const int nt = 130 + gen() % (max_nt - 129);
    for (int p = 0; p < nt; ++p)
        rows[p] = gen() % 4;
    if (gen() % 4 == 0) {
        const int stem = 25 + gen() % 25;
        for (int p = 0; p < stem; ++p)
            rows[nt - 1 - p] = 3 - rows[p];
    }
    for (int v = 1; v < n_variants; ++v) {
        base_t *row = rows.data() + v * max_nt;
        std::copy_n(rows.data(), nt, row);
        std::shuffle(row, row + nt, gen);
    }
    return nt;
}

int main(int argc, char *argv[])
{
    const std::string_view how = argc == 2 ? argv[1] : "";
    if (how != "slow" && how != "fixed") {
        std::fputs("usage: rna_hairpins slow|fixed\n", stderr);
        return 2;
    }
    cuda_check(cudaFree(0));
    using clock = std::chrono::steady_clock;
    const auto tic = clock::now();

    std::mt19937 gen(1978);
    std::vector<base_t> family(n_variants * max_nt);
    int scores[n_variants];
    base_t *dev_family;
    int *dev_scores;
    cuda_check(cudaMalloc(&dev_family, family.size()));
    cuda_check(cudaMalloc(&dev_scores, sizeof scores));

    unsigned long long digest = 0;
    int hits = 0;
    for (int t = 0; t < n_transcripts; ++t) {
        const int nt = draw_family(gen, family);
        cuda_check(cudaMemcpy(dev_family, family.data(), family.size(), cudaMemcpyHostToDevice));
        if (how == "slow") {
            for (int v = 0; v < n_variants; ++v) {
                fold<<<1, fold_threads>>>(dev_family + v * max_nt, nt, dev_scores + v);
            }
        } else {
            fold<<<n_variants, fold_threads>>>(dev_family, nt, dev_scores);
        }
        cuda_check(cudaGetLastError());
        cuda_check(cudaMemcpy(scores, dev_scores, sizeof scores, cudaMemcpyDeviceToHost));

        hits += scores[0] > *std::max_element(scores + 1, scores + n_variants);
        for (int s : scores)
            digest = digest * 257 + s;
    }

    cuda_check(cudaFree(dev_scores));
    cuda_check(cudaFree(dev_family));
    const double seconds = std::chrono::duration<double>(clock::now() - tic).count();
    std::printf("checksum %llu\n", digest + hits);
    std::printf("loop_s %.4f\n", seconds);
    return 0;
}
