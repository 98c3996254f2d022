// Forward simulation of n diploid individuals with 4096 linked loci, under selection on an
// additive trait, with recombination and mutation.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#define GUARD(stmt)                                                                                \
    do {                                                                                           \
        cudaError_t why = (stmt);                                                                  \
        if (why != cudaSuccess) {                                                                  \
            fprintf(stderr, "CUDA: %s (%d)\n", cudaGetErrorString(why), __LINE__);                 \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

const int WORDS = 128, LOCI = 32 * WORDS, GENERATIONS = 9;

__host__ __device__ inline uint32_t draw(uint32_t stream, uint32_t index)
{
    uint32_t h = index * 747796405u + stream * 2891336453u + 1;
    h = (h ^ (h >> 16)) * 0x7feb352du;
    h = (h ^ (h >> 15)) * 0x846ca68bu;
    return h ^ (h >> 16);
}

// Systematic resampling by fitness, then a shuffle for random mating.
static void choose_parents(const std::vector<float> &fitness, std::vector<int> &parents, int gen)
{
    double total = 0;
    for (float w : fitness)
        total += w;
    double spacing = total / parents.size(), reached = fitness[0];
    size_t who = 0;
    for (size_t k = 0; k < parents.size(); k++) {
        while (reached < (k + 0.5) * spacing && who + 1 < fitness.size())
            reached += fitness[++who];
        parents[k] = who;
    }
    for (size_t k = parents.size() - 1; k > 0; k--)
        std::swap(parents[k], parents[(uint64_t)draw(900 + gen, k) * (k + 1) >> 32]);
}

__global__ void found_population(uint32_t *genomes)
{
    uint32_t at = blockIdx.x * WORDS + threadIdx.x;
    genomes[at] = draw(1, at) & draw(2, at);
}

// One warp scores one individual.
__global__ void score_fitness(const uint32_t *genomes, int n, float *fitness)
{
    int person = blockIdx.x * 8 + threadIdx.x / 32, lane = threadIdx.x % 32, trait = 0;
    if (person >= n)
        return;
    for (int w = lane; w < 2 * WORDS; w += 32) {
        uint32_t alleles = genomes[(size_t)person * 2 * WORDS + w], raises = draw(3, w % WORDS);
        trait += __popc(alleles & raises) - __popc(alleles & ~raises);
    }
    trait = __reduce_add_sync(~0u, trait);
    float miss = (trait - 120) / 110.f;
    if (lane == 0)
        fitness[person] = expf(-0.5f * miss * miss);
}

// One block makes one gamete, with two crossovers.
__global__ void meiosis(const uint32_t *adults, const int *parents, int gen, uint32_t *young)
{
    int gamete = blockIdx.x, w = threadIdx.x;
    const uint32_t *pair = adults + (size_t)parents[gamete] * 2 * WORDS;
    uint32_t r = draw(100 + gen, gamete), second = r >> 31 ? ~0u : 0u;
    for (int c = 0; c < 2; c++) {
        int cut = (int)((r >> 12 * c) % LOCI) - 32 * w;
        second ^= cut <= 0 ? ~0u : cut >= 32 ? 0u : ~0u << cut;
    }
    uint32_t word = (pair[w] & ~second) | (pair[WORDS + w] & second);
    uint32_t site = draw(500 + gen, gamete) % (8 * LOCI);
    if (site / 32 == w)
        word ^= 1u << site % 32;
    young[(size_t)gamete * WORDS + w] = word;
}

__global__ void count_alleles(const uint32_t *genomes, int haplotypes, int *counts)
{
    int tally[32] = {};
    for (int h = blockIdx.x; h < haplotypes; h += gridDim.x) {
        uint32_t word = genomes[(size_t)h * WORDS + threadIdx.x];
        for (int b = 0; b < 32; b++)
            tally[b] += word >> b & 1;
    }
    for (int b = 0; b < 32; b++)
        atomicAdd(&counts[threadIdx.x * 32 + b], tally[b]);
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 0;
    if (n < 16 || n > 6000000)
        return fprintf(stderr, "usage: trait_selection N\n"), 2;
    GUARD(cudaFree(0));
    auto born = std::chrono::steady_clock::now();
    std::vector<float> fitness(n);
    std::vector<int> parents(2 * n), counts(LOCI);
    uint32_t *adults, *young;
    float *fitness_gpu;
    int *parents_gpu, *counts_gpu;
    GUARD(cudaMalloc(&adults, (size_t)n * 2 * WORDS * 4));
    GUARD(cudaMalloc(&young, (size_t)n * 2 * WORDS * 4));
    GUARD(cudaMalloc(&fitness_gpu, n * 4));
    GUARD(cudaMalloc(&parents_gpu, n * 8));
    GUARD(cudaMalloc(&counts_gpu, LOCI * 4));
    found_population<<<2 * n, WORDS>>>(adults);
    double heterozygosity = 0;
    for (int gen = 0; gen < GENERATIONS; gen++) {
        score_fitness<<<(n + 7) / 8, 256>>>(adults, n, fitness_gpu);
        GUARD(cudaMemcpy(fitness.data(), fitness_gpu, n * 4, cudaMemcpyDeviceToHost));
        choose_parents(fitness, parents, gen);
        GUARD(cudaMemcpy(parents_gpu, parents.data(), n * 8, cudaMemcpyHostToDevice));
        meiosis<<<2 * n, WORDS>>>(adults, parents_gpu, gen, young);
        std::swap(adults, young);
        GUARD(cudaMemset(counts_gpu, 0, LOCI * 4));
        count_alleles<<<2000, WORDS>>>(adults, 2 * n, counts_gpu);
        GUARD(cudaGetLastError());
        GUARD(cudaMemcpy(counts.data(), counts_gpu, LOCI * 4, cudaMemcpyDeviceToHost));
        for (int c : counts)
            heterozygosity += (double)c / n * (1 - 0.5 * c / n) / LOCI;
    }
    void *buffers[] = {adults, young, fitness_gpu, parents_gpu, counts_gpu};
    for (void *b : buffers)
        GUARD(cudaFree(b));
    std::chrono::duration<double> age = std::chrono::steady_clock::now() - born;
    printf("checksum %.8f\nloop_s %.6f\n", heterozygosity, age.count());
}
