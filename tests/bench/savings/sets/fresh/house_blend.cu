// Evolves a breakfast tea recipe from auction lots so that it suits a tasting panel,
// stays cheap, and keeps its character when the lots vary from chest to chest.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <string_view>
#include <vector>

constexpr int Lots = 16, Notes = 8, Tasters = 128;
constexpr int Population = 2048, Survivors = 256, Generations = 48, Chests = 4096;

struct Recipe {
    int parts[Lots];
};

struct Catalogue {
    int flavour[Lots][Notes];
    int price[Lots];
    int ideal[Notes][Tasters];
};

inline void Must(cudaError_t rc)
{
    if (rc == cudaSuccess)
        return;
    std::fprintf(stderr, "CUDA failure: %s\n", cudaGetErrorString(rc));
    std::exit(1);
}

// One block cups one recipe; each thread is a taster.
__global__ void CupRecipes(const Catalogue *cat, const Recipe *recipes, int *penalty)
{
    __shared__ int cup[Notes];
    const Recipe &r = recipes[blockIdx.x];
    if (threadIdx.x < Notes) {
        int mix = 0;
        for (int l = 0; l < Lots; ++l)
            mix += r.parts[l] * cat->flavour[l][threadIdx.x];
        cup[threadIdx.x] = mix / 64;
    }
    __syncthreads();
    int dislike = 0;
    for (int n = 0; n < Notes; ++n)
        dislike += abs(cup[n] - cat->ideal[n][threadIdx.x]);
    dislike = __reduce_add_sync(~0u, dislike);
    if (threadIdx.x % 32 == 0)
        atomicAdd(penalty + blockIdx.x, dislike);
}

__global__ void ChestVariation(const Recipe *recipes, unsigned seed, int *penalty)
{
    const Recipe r = recipes[blockIdx.x];
    int drift = 0;
    for (int c = threadIdx.x; c < Chests; c += blockDim.x) {
        unsigned state = (seed + c) * 2654435761u;
        for (int n = 0; n < Notes; ++n) {
            int off = 0;
            for (int l = 0; l < Lots; ++l) {
                state = (state ^ (state >> 13)) * 1664525u + 1013904223u;
                off += r.parts[l] * (int(state >> 27) - 16);
            }
            drift += abs(off);
        }
    }
    drift = __reduce_add_sync(~0u, drift);
    if (threadIdx.x % 32 == 0)
        atomicAdd(penalty + blockIdx.x, drift >> 12);
}

class Blender
{
  public:
    Blender() : rng_(1706), recipes_(Population), penalty_(Population)
    {
        for (int l = 0; l < Lots; ++l) {
            cat_.price[l] = 180 + rng_() % 400;
            for (int &f : cat_.flavour[l])
                f = rng_() % 256;
        }
        for (int n = 0; n < Notes; ++n)
            for (int &want : cat_.ideal[n])
                want = 60 + 14 * n + rng_() % 40;
        for (Recipe &r : recipes_) {
            r = Recipe{};
            for (int p = 0; p < 64; ++p)
                ++r.parts[rng_() % Lots];
        }
        Must(cudaMalloc(&dCat_, sizeof(Catalogue)));
        Must(cudaMalloc(&dRecipes_, Population * sizeof(Recipe)));
        Must(cudaMalloc(&dPenalty_, Population * sizeof(int)));
        Must(cudaMemcpy(dCat_, &cat_, sizeof(Catalogue), cudaMemcpyHostToDevice));
    }

    ~Blender()
    {
        Must(cudaFree(dPenalty_));
        Must(cudaFree(dRecipes_));
        Must(cudaFree(dCat_));
    }

    void Judge(int generation, bool fixed)
    {
        Must(cudaMemcpy(dRecipes_, recipes_.data(), Population * sizeof(Recipe),
                        cudaMemcpyHostToDevice));
        Must(cudaMemset(dPenalty_, 0, Population * sizeof(int)));
        if (fixed) {
            CupRecipes<<<Population, Tasters>>>(dCat_, dRecipes_, dPenalty_);
        } else {
            for (int i = 0; i < Population; ++i)
                CupRecipes<<<1, Tasters>>>(dCat_, dRecipes_ + i, dPenalty_ + i);
        }
        ChestVariation<<<Population, 256>>>(dRecipes_, generation * Chests, dPenalty_);
        Must(cudaGetLastError());
        Must(cudaMemcpy(penalty_.data(), dPenalty_, Population * sizeof(int),
                        cudaMemcpyDeviceToHost));
        for (int i = 0; i < Population; ++i)
            for (int l = 0; l < Lots; ++l)
                penalty_[i] += recipes_[i].parts[l] * cat_.price[l] / 8;
    }

    long long Breed()
    {
        std::vector<int> rank(Population);
        std::iota(rank.begin(), rank.end(), 0);
        std::stable_sort(rank.begin(), rank.end(),
                         [&](int a, int b) { return penalty_[a] < penalty_[b]; });
        std::vector<Recipe> next(Population);
        for (int i = 0; i < Population; ++i) {
            next[i] = recipes_[rank[i % Survivors]];
            for (int swap = 0; i >= Survivors && swap < 3; ++swap) {
                int from = rng_() % Lots;
                int to = rng_() % Lots;
                if (next[i].parts[from] == 0)
                    continue;
                --next[i].parts[from];
                ++next[i].parts[to];
            }
        }
        recipes_.swap(next);
        return std::accumulate(penalty_.begin(), penalty_.end(), 0LL);
    }

  private:
    std::mt19937 rng_;
    Catalogue cat_;
    std::vector<Recipe> recipes_;
    std::vector<int> penalty_;
    Catalogue *dCat_ = nullptr;
    Recipe *dRecipes_ = nullptr;
    int *dPenalty_ = nullptr;
};

int main(int argc, char *argv[])
{
    const std::string_view form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed") {
        std::fputs("house_blend slow|fixed\n", stderr);
        return 2;
    }
    Must(cudaFree(0));
    using Clock = std::chrono::steady_clock;
    const auto begin = Clock::now();
    unsigned long long history = 0;
    {
        Blender blender;
        for (int g = 0; g < Generations; ++g) {
            blender.Judge(g, form == "fixed");
            history = history * 257 + blender.Breed();
        }
    }
    const double seconds = std::chrono::duration<double>(Clock::now() - begin).count();
    std::printf("checksum %llu\nloop_s %.4f\n", history, seconds);
}
