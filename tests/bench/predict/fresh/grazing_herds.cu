// Individual-based grazing model: n herbivores roam a savanna of patches, share the grass they
// find and gain or lose condition over three years of wet and dry seasons.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

#define CK(x)                                                                                      \
    do {                                                                                           \
        cudaError_t e_ = (x);                                                                      \
        if (e_ != cudaSuccess) {                                                                   \
            fprintf(stderr, "%s:%d %s\n", __FILE__, __LINE__, cudaGetErrorString(e_));             \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

const int N_DAYS = 3 * 365;
const int ANIMALS_PER_PATCH = 6;
const float APPETITE = 0.012f;

struct Savanna {
    int side;
    float *grass, *capacity, *ration;
    int *visitors;
};

__host__ __device__ inline unsigned scramble(unsigned v)
{
    v = (v ^ (v >> 16)) * 0x7feb352du;
    v = (v ^ (v >> 15)) * 0x846ca68bu;
    return v ^ (v >> 16);
}

// Animals eat their ration, then stay close if it was good and range widely if it was poor.
__global__ void feed_and_move(int *patch, float *condition, int n, Savanna land, int day)
{
    for (int a = blockIdx.x * blockDim.x + threadIdx.x; a < n; a += gridDim.x * blockDim.x) {
        int p = patch[a];
        float fed = land.ration[p] / APPETITE;
        condition[a] += 0.03f * (fed - condition[a]);
        unsigned dice = scramble(scramble(a) + 0x9e3779b9u * day);
        int range = fed > 0.8f ? 1 : 4;
        int dx = (int)((dice & 0xffff) % (2 * range + 1)) - range;
        int dy = (int)((dice >> 16) % (2 * range + 1)) - range;
        int x = (p % land.side + dx + land.side) % land.side;
        int y = (p / land.side + dy + land.side) % land.side;
        p = y * land.side + x;
        patch[a] = p;
        atomicAdd(&land.visitors[p], 1);
    }
}

__global__ void graze_and_regrow(Savanna land, float rain)
{
    int patches = land.side * land.side;
    for (int p = blockIdx.x * blockDim.x + threadIdx.x; p < patches; p += gridDim.x * blockDim.x) {
        float g = land.grass[p];
        int mouths = land.visitors[p];
        float eaten = fminf(mouths * APPETITE, 0.25f * g);
        land.ration[p] = mouths ? eaten / mouths : 0.0f;
        g -= eaten;
        land.grass[p] = g + rain * (g + 0.05f) * (1.0f - g / land.capacity[p]);
        land.visitors[p] = 0;
    }
}

__global__ void count_starving(const float *condition, int n, int *tally)
{
    int mine = 0;
    for (int a = blockIdx.x * blockDim.x + threadIdx.x; a < n; a += gridDim.x * blockDim.x)
        mine += condition[a] < 0.4f;
    mine = __reduce_add_sync(0xffffffffu, mine);
    if (threadIdx.x % 32 == 0)
        atomicAdd(tally, mine);
}

void populate(int n, int side, std::vector<int> &patch, std::vector<float> &capacity)
{
    capacity.resize(side * side);
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++)
            capacity[y * side + x] = 0.6f + (scramble((y / 12) * 7919 + x / 12) % 100) * 0.012f;
    patch.resize(n);
    for (int a = 0; a < n; a++)
        patch[a] = scramble(a + 1859) % (side * side);
}

template <class T> T *to_device(const std::vector<T> &v)
{
    T *d;
    CK(cudaMalloc(&d, v.size() * sizeof(T)));
    CK(cudaMemcpy(d, v.data(), v.size() * sizeof(T), cudaMemcpyHostToDevice));
    return d;
}

double simulate(int n)
{
    int side = (int)std::sqrt((double)n / ANIMALS_PER_PATCH);
    std::vector<int> patch;
    std::vector<float> capacity, condition(n, 0.8f);
    populate(n, side, patch, capacity);

    Savanna land = {side, to_device(capacity), to_device(capacity),
                    to_device(std::vector<float>(side * side, APPETITE)),
                    to_device(std::vector<int>(side * side, 0))};
    int *d_patch = to_device(patch);
    float *d_condition = to_device(condition);
    std::vector<int> starving(N_DAYS / 7 + 1, 0);
    int *d_starving = to_device(starving);

    int sms;
    CK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    for (int day = 0; day < N_DAYS; day++) {
        float rain = 0.22f + 0.16f * std::sin(6.2832f * day / 365);
        feed_and_move<<<8 * sms, 256>>>(d_patch, d_condition, n, land, day);
        graze_and_regrow<<<4 * sms, 256>>>(land, rain);
        if (day % 7 == 0)
            count_starving<<<4 * sms, 256>>>(d_condition, n, d_starving + day / 7);
    }
    CK(cudaGetLastError());
    CK(cudaMemcpy(condition.data(), d_condition, n * sizeof(float), cudaMemcpyDeviceToHost));
    CK(cudaMemcpy(starving.data(), d_starving, starving.size() * sizeof(int),
                  cudaMemcpyDeviceToHost));

    double score = 0;
    for (float c : condition)
        score += c;
    for (int s : starving)
        score += (double)s / starving.size();
    for (float *p : {land.grass, land.capacity, land.ration, d_condition})
        CK(cudaFree(p));
    for (int *p : {land.visitors, d_patch, d_starving})
        CK(cudaFree(p));
    return score;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 0;
    if (n < 1000) {
        fprintf(stderr, "usage: grazing_herds n_animals (1000 or more)\n");
        return 2;
    }
    CK(cudaFree(0));
    auto tic = std::chrono::steady_clock::now();
    double score = simulate(n);
    auto toc = std::chrono::steady_clock::now();
    printf("checksum %.3f\n", score);
    printf("loop_s %.6f\n", std::chrono::duration<double>(toc - tic).count());
    return 0;
}
