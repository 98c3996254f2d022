// Makes the received waveforms of four copper pairs with echo and crosstalk.
// Each block is sealed with a running sum before it goes to the line player.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <future>
#include <stdexcept>
#include <vector>

namespace dsl
{

constexpr int kPairs = 4;
constexpr int kBlocks = 150;
constexpr int kSamples = 4 << 20;
constexpr int kTaps = 24;
constexpr int kTile = 256;
constexpr size_t kBlockBytes = kSamples * sizeof(int16_t);

inline void Check(cudaError_t status)
{
    if (status != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(status));
}

struct Loop {
    int echo[kTaps];
    int coupling;
};

// Returns one of sixteen line levels.
__device__ int Symbol(uint32_t pair, uint32_t time)
{
    uint32_t h = time * 0x9e3779b1u + pair * 0x632be5abu;
    h = (h ^ (h >> 16)) * 0x85ebca6bu;
    return 2 * static_cast<int>((h ^ (h >> 13)) & 15) - 15;
}

__global__ void Receive(int16_t *out, Loop loop, int pair, uint32_t origin)
{
    __shared__ int sent[kTile + kTaps];
    const uint32_t base = origin + blockIdx.x * kTile;
    for (int i = threadIdx.x; i < kTile + kTaps; i += kTile)
        sent[i] = Symbol(pair, base + i - kTaps);
    __syncthreads();
    int level = 0;
    for (int k = 0; k < kTaps; ++k)
        level += loop.echo[k] * sent[threadIdx.x + kTaps - k];
    for (int other = 0; other < kPairs; ++other)
        if (other != pair)
            level += loop.coupling * Symbol(other, base + threadIdx.x);
    out[blockIdx.x * kTile + threadIdx.x] = max(-32768, min(32767, level));
}

Loop Survey(int pair)
{
    Loop loop;
    int gain = 700 - 60 * pair;
    for (int k = 0; k < kTaps; ++k) {
        loop.echo[k] = gain + (k == 11 + pair ? 90 : 0);
        gain = -gain * 5 / 9;
    }
    loop.coupling = 5 + pair;
    return loop;
}

uint64_t Seal(const uint64_t *words)
{
    uint64_t low = 0, high = 0;
    for (size_t i = 0; i < kBlockBytes / 8; i += 4) {
        low += (words[i] ^ words[i + 1]) + (words[i + 2] ^ words[i + 3]);
        high += low;
    }
    return low ^ high;
}

uint64_t PlayPair(int pair, bool slow)
{
    const Loop loop = Survey(pair);
    cudaStream_t stream;
    int16_t *wave;
    Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    Check(cudaMalloc(&wave, kBlockBytes));

    std::vector<uint64_t> heap;
    uint64_t *pinned = nullptr;
    if (slow) {
        heap.resize(kBlockBytes / 8);
    } else {
        Check(cudaMallocHost(&pinned, kBlockBytes));
    }

    uint64_t chain = 0;
    for (uint32_t block = 0; block < kBlocks; ++block) {
        Receive<<<kSamples / kTile, kTile, 0, stream>>>(wave, loop, pair, block * kSamples);
        Check(cudaGetLastError());
        if (slow) {
            Check(cudaMemcpyAsync(heap.data(), wave, kBlockBytes, cudaMemcpyDeviceToHost, stream));
        } else {
            Check(cudaMemcpyAsync(pinned, wave, kBlockBytes, cudaMemcpyDeviceToHost, stream));
        }
        Check(cudaStreamSynchronize(stream));
        chain = chain * 65599 + Seal(slow ? heap.data() : pinned);
    }

    if (!slow)
        Check(cudaFreeHost(pinned));
    Check(cudaFree(wave));
    Check(cudaStreamDestroy(stream));
    return chain;
}

} // namespace dsl

int main(int argc, char **argv)
try {
    if (argc != 2 || (std::strcmp(argv[1], "slow") && std::strcmp(argv[1], "fixed")))
        throw std::invalid_argument("the argument must be slow or fixed");
    const bool slow = argv[1][0] == 's';
    dsl::Check(cudaFree(0));
    const auto started = std::chrono::steady_clock::now();

    std::vector<std::future<uint64_t>> pairs;
    for (int p = 0; p < dsl::kPairs; ++p)
        pairs.push_back(std::async(std::launch::async, dsl::PlayPair, p, slow));
    unsigned long long cable = 0;
    for (auto &p : pairs)
        cable = cable * 33 + p.get();

    const std::chrono::duration<double> span = std::chrono::steady_clock::now() - started;
    std::printf("checksum %llu\nloop_s %.4f\n", cable, span.count());
    return 0;
} catch (const std::exception &e) {
    std::fprintf(stderr, "copper_crosstalk: %s\n", e.what());
    return 1;
}
