// Renders a chorale on a pipe organ by additive synthesis, one bar at a time, and meters the
// sound that reaches a listener in the nave.
#include <cuda_runtime.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#define CUDA_CHECK(call)                                                                           \
    do {                                                                                           \
        cudaError_t err_ = (call);                                                                 \
        if (err_ != cudaSuccess) {                                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(err_));          \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

constexpr int kRanks = 32;
constexpr int kVoices = 8;
constexpr int kPipes = kRanks * kVoices;
constexpr int kSamples = 49152;
constexpr int kPartials = 32;
constexpr int kBars = 420;
constexpr int kChests = 16;
constexpr float kRate = 48000.0f;
constexpr size_t kWaveBytes = sizeof(float) * kPipes * kSamples;
constexpr size_t kChestBytes = sizeof(float) * kChests * kSamples;

struct Pipe {
    float hz;
    float gain;
    float rolloff;
    float speech;
};

__global__ void speak(const Pipe *pipes, float *waves)
{
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    Pipe p = pipes[blockIdx.y];
    float seconds = t / kRate;
    float turns = p.hz * seconds;
    turns -= floorf(turns);
    float amp = p.gain, sum = 0.0f;
    for (int k = 1; k <= kPartials; ++k) {
        float audible = p.hz * k < 0.5f * kRate ? amp : 0.0f;
        sum += audible * sinpif(2.0f * turns * k);
        amp *= p.rolloff;
    }
    waves[blockIdx.y * kSamples + t] = sum * (1.0f - __expf(-seconds * p.speech));
}

__global__ void mixChests(const float *waves, float *chests)
{
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    constexpr int perChest = kPipes / kChests;
    float sum = 0.0f;
    for (int i = 0; i < perChest; ++i)
        sum += waves[(blockIdx.y * perChest + i) * kSamples + t];
    chests[blockIdx.y * kSamples + t] = sum;
}

__global__ void listen(const float *chests, unsigned long long *level)
{
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    float pressure = 0.0f;
    for (int c = 0; c < kChests; ++c) {
        for (int echo = 0; echo < 6; ++echo) {
            int from = t - (900 + 67 * c + 1733 * echo);
            if (from >= 0)
                pressure += chests[c * kSamples + from] / (1 + echo);
        }
    }
    unsigned pcm = __float2uint_rn(fminf(fabsf(pressure) * 2000.0f, 32767.0f));
    pcm = __reduce_add_sync(0xffffffffu, pcm);
    if (threadIdx.x % 32 == 0)
        atomicAdd(level, (unsigned long long)pcm);
}

static std::vector<Pipe> compose()
{
    const float pitches[] = {0.5f, 1.0f, 1.0f, 2.0f, 3.0f, 4.0f, 5.0f, 6.0f};
    const int scale[] = {0, 2, 3, 5, 7, 8, 10};
    std::mt19937 rng(1685);
    std::vector<Pipe> score;
    for (int bar = 0; bar < kBars; ++bar) {
        for (int v = 0; v < kVoices; ++v) {
            int key = 38 + 12 * (v / 2) + scale[rng() % 7];
            float hz = 440.0f * std::pow(2.0f, (key - 69) / 12.0f);
            for (int r = 0; r < kRanks; ++r)
                score.push_back({hz * pitches[r % 8], 0.2f / (1 + r % 8), 0.45f + 0.012f * r,
                                 20.0f + 0.05f * hz});
        }
    }
    return score;
}

static void playBar(const Pipe *pipes, float *waves, float *chests, unsigned long long *level)
{
    speak<<<dim3(kSamples / 256, kPipes), 256>>>(pipes, waves);
    mixChests<<<dim3(kSamples / 256, kChests), 256>>>(waves, chests);
    listen<<<kSamples / 256, 256>>>(chests, level);
    CUDA_CHECK(cudaGetLastError());
}

static void playWithScratch(const Pipe *pipes, unsigned long long *level)
{
    float *waves, *chests;
    CUDA_CHECK(cudaMalloc(&waves, kWaveBytes));
    CUDA_CHECK(cudaMalloc(&chests, kChestBytes));
    playBar(pipes, waves, chests, level);
    CUDA_CHECK(cudaFree(chests));
    CUDA_CHECK(cudaFree(waves));
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    const bool fixed = !strcmp(argv[1], "fixed");
    CUDA_CHECK(cudaFree(0));
    auto start = std::chrono::steady_clock::now();

    std::vector<Pipe> score = compose();
    std::vector<unsigned long long> levels(kBars);
    const size_t levelBytes = kBars * sizeof(unsigned long long);
    Pipe *dScore;
    unsigned long long *dLevels;
    CUDA_CHECK(cudaMalloc(&dScore, score.size() * sizeof(Pipe)));
    CUDA_CHECK(cudaMalloc(&dLevels, levelBytes));
    CUDA_CHECK(
        cudaMemcpy(dScore, score.data(), score.size() * sizeof(Pipe), cudaMemcpyHostToDevice));
    CUDA_CHECK(cudaMemset(dLevels, 0, levelBytes));

    float *waves = nullptr, *chests = nullptr;
    if (fixed) {
        CUDA_CHECK(cudaMalloc(&waves, kWaveBytes));
        CUDA_CHECK(cudaMalloc(&chests, kChestBytes));
    }
    for (int bar = 0; bar < kBars; ++bar) {
        if (fixed)
            playBar(dScore + bar * kPipes, waves, chests, dLevels + bar);
        else
            playWithScratch(dScore + bar * kPipes, dLevels + bar);
    }
    CUDA_CHECK(cudaMemcpy(levels.data(), dLevels, levelBytes, cudaMemcpyDeviceToHost));
    if (fixed) {
        CUDA_CHECK(cudaFree(chests));
        CUDA_CHECK(cudaFree(waves));
    }
    CUDA_CHECK(cudaFree(dLevels));
    CUDA_CHECK(cudaFree(dScore));

    unsigned long long sum = 0;
    for (unsigned long long level : levels)
        sum = sum * 131 + level;
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printf("checksum %llu\nloop_s %.4f\n", sum, took.count());
    return 0;
}
