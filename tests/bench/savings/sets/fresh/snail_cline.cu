// Follows a shell colour allele in a ring of snail colonies around a lake.
// Drift, migration and selection act each generation. The output sums up the history.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

const int COLONIES = 512;
const int SNAILS = 256;
const int GENERATIONS = 24000;
const float MIGRATION = 0.04f;
const float MUTATION = 1e-4f;

struct Census {
    unsigned darkAlleles;
    unsigned heterozygotes;
};

#define GPU(call) gpuAssert(call, __LINE__)
inline void gpuAssert(cudaError_t result, int line)
{
    if (result == cudaSuccess)
        return;
    fprintf(stderr, "CUDA error at line %d: %s\n", line, cudaGetErrorString(result));
    exit(1);
}

__device__ uint64_t scramble(uint64_t z)
{
    z = (z + 1) * 0x9e3779b97f4a7c15ull;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ull;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebull;
    return z ^ (z >> 31);
}

// A block is a colony. A thread is one young snail, which draws two alleles.
__global__ void breed(const int *parents, int *young, const float *advantage, int generation,
                      Census *census)
{
    int home = blockIdx.x;
    int nearby = parents[(home + 1) % COLONIES] + parents[(home + COLONIES - 1) % COLONIES];
    float p = ((1 - MIGRATION) * parents[home] + 0.5f * MIGRATION * nearby) / (2 * SNAILS);
    float s = advantage[home];
    p = p * (1 + s) / (1 + s * p);
    p += MUTATION * (1 - 2 * p);

    uint64_t bits = scramble(((uint64_t)generation * COLONIES + home) * SNAILS + threadIdx.x);
    int fromMother = (bits & 0xffffff) < p * 16777216.0f;
    int fromFather = (bits >> 40) < p * 16777216.0f;
    int pure = __syncthreads_count(fromMother && fromFather);
    int mixed = __syncthreads_count(fromMother != fromFather);
    if (threadIdx.x == 0) {
        young[home] = 2 * pure + mixed;
        atomicAdd(&census->darkAlleles, 2 * pure + mixed);
        atomicAdd(&census->heterozygotes, mixed);
    }
}

// Dark shells do better in woods. Pale shells do better on grass.
std::vector<float> habitatAdvantage()
{
    std::vector<float> advantage(COLONIES);
    uint32_t state = 1950;
    bool wood = true;
    for (float &s : advantage) {
        state = state * 22695477u + 1;
        if ((state >> 16) % 24 == 0)
            wood = !wood;
        s = wood ? 0.006f : -0.005f;
    }
    return advantage;
}

int main(int argc, char **argv)
{
    bool slow = argc == 2 && !strcmp(argv[1], "slow");
    if (!slow && !(argc == 2 && !strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: snail_cline slow|fixed\n");
        return 2;
    }
    GPU(cudaFree(0));
    auto started = std::chrono::steady_clock::now();

    std::vector<float> advantage = habitatAdvantage();
    std::vector<int> dark(COLONIES, SNAILS / 4);
    std::vector<Census> history(GENERATIONS);
    const size_t colonyBytes = COLONIES * sizeof(int);
    const size_t historyBytes = GENERATIONS * sizeof(Census);

    int *dParents, *dYoung;
    float *dAdvantage;
    Census *dHistory;
    GPU(cudaMalloc(&dParents, colonyBytes));
    GPU(cudaMalloc(&dYoung, colonyBytes));
    GPU(cudaMalloc(&dAdvantage, COLONIES * sizeof(float)));
    GPU(cudaMalloc(&dHistory, historyBytes));
    GPU(cudaMemcpy(dParents, dark.data(), colonyBytes, cudaMemcpyHostToDevice));
    GPU(cudaMemcpy(dAdvantage, advantage.data(), COLONIES * sizeof(float), cudaMemcpyHostToDevice));
    GPU(cudaMemset(dHistory, 0, historyBytes));

    for (int g = 0; g < GENERATIONS; g++) {
        breed<<<COLONIES, SNAILS>>>(dParents, dYoung, dAdvantage, g, dHistory + g);
        GPU(cudaGetLastError());
        if (slow) {
            GPU(cudaMemcpy(&history[g], dHistory + g, sizeof(Census), cudaMemcpyDeviceToHost));
        }
        std::swap(dParents, dYoung);
    }
    if (!slow) {
        GPU(cudaMemcpy(history.data(), dHistory, historyBytes, cudaMemcpyDeviceToHost));
    }
    GPU(cudaMemcpy(dark.data(), dParents, colonyBytes, cudaMemcpyDeviceToHost));

    unsigned long long total = 0;
    for (const Census &c : history)
        total = total * 8191 + c.darkAlleles + 3ull * c.heterozygotes;
    for (int count : dark)
        total = total * 8191 + count;

    GPU(cudaFree(dHistory));
    GPU(cudaFree(dAdvantage));
    GPU(cudaFree(dYoung));
    GPU(cudaFree(dParents));
    std::chrono::duration<double> spent = std::chrono::steady_clock::now() - started;
    printf("checksum %llu\nloop_s %.4f\n", total, spent.count());
    return 0;
}
