// Bit error rate of a rate 1/2, K=7 convolutional code over a noisy BPSK link: n frames are sent
// at each of several signal-to-noise ratios and recovered with a soft Viterbi decoder.
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

#define CUDA_TRY(expr)                                                                             \
    do {                                                                                           \
        cudaError_t rc = (expr);                                                                   \
        if (rc != cudaSuccess) {                                                                   \
            std::fprintf(stderr, "%s: %s\n", #expr, cudaGetErrorName(rc));                         \
            std::exit(EXIT_FAILURE);                                                               \
        }                                                                                          \
    } while (0)

constexpr int FRAME_BITS = 1024, FRAME_WORDS = FRAME_BITS / 32, TAIL_BITS = 6;
constexpr unsigned POLY_A = 0171, POLY_B = 0133, ALL_LANES = 0xffffffffu;
constexpr int FRAMES_PER_BLOCK = 4;

__device__ __forceinline__ int antipodal(unsigned reg, unsigned poly)
{
    return 1 - 2 * (__popc(reg & poly) & 1);
}

__device__ __forceinline__ signed char quantise(float x)
{
    return (signed char)__float2int_rn(fminf(fmaxf(32.f * x, -127.f), 127.f));
}

// Bits go out most significant first. One block sends one frame.
__global__ void transmit(const uint32_t *payload, float sigma, uint64_t seed, char2 *soft)
{
    const uint32_t *words = payload + (size_t)blockIdx.x * FRAME_WORDS;
    for (int t = threadIdx.x; t < FRAME_BITS; t += blockDim.x) {
        uint32_t earlier = t >= 32 ? words[t / 32 - 1] : 0;
        unsigned reg = __funnelshift_r(words[t / 32], earlier, 31 - t % 32) & 127;
        size_t at = (size_t)blockIdx.x * FRAME_BITS + t;
        uint64_t r = (at + (seed << 40)) * 0x9e3779b97f4a7c15ull;
        r = (r ^ (r >> 30)) * 0xbf58476d1ce4e5b9ull;
        r = (r ^ (r >> 27)) * 0x94d049bb133111ebull;
        float u = ((uint32_t)(r >> 41) + 0.5f) / 8388608.f;
        float radius = sigma * sqrtf(fmaxf(-2.f * __logf(u), 0.f)), s, c;
        __sincosf((uint32_t)(r >> 20 & 0xfffff) * (6.2831853f / 1048576.f), &s, &c);
        soft[at] = make_char2(quantise(antipodal(reg, POLY_A) + radius * c),
                              quantise(antipodal(reg, POLY_B) + radius * s));
    }
}

// One warp per frame; lane l holds the path metrics of states l and l + 32.
__global__ void viterbi(const char2 *soft, int numFrames, uint32_t *decoded)
{
    __shared__ uint2 survivors[FRAMES_PER_BLOCK][FRAME_BITS];
    int lane = threadIdx.x, frame = blockIdx.x * FRAMES_PER_BLOCK + threadIdx.y;
    if (frame >= numFrames)
        return;
    uint2 *trellis = survivors[threadIdx.y];
    int signA = antipodal(2 * lane, POLY_A), signB = antipodal(2 * lane, POLY_B);
    int low = lane == 0 ? 0 : -100000, high = -100000;
    for (int base = 0; base < FRAME_BITS; base += 32) {
        char2 mine = soft[(size_t)frame * FRAME_BITS + base + lane];
        int packed = mine.y * 256 + (mine.x & 255);
#pragma unroll 8
        for (int k = 0; k < 32; ++k) {
            int sym = __shfl_sync(ALL_LANES, packed, k);
            int branch = signA * (signed char)sym + signB * (sym >> 8);
            int even = max(low + branch, high - branch), odd = max(low - branch, high + branch);
            unsigned evenFromHigh = __ballot_sync(ALL_LANES, even != low + branch);
            unsigned oddFromHigh = __ballot_sync(ALL_LANES, odd != low - branch);
            if (lane == 0)
                trellis[base + k] = make_uint2(evenFromHigh, oddFromHigh);
            int e0 = __shfl_sync(ALL_LANES, even, lane / 2);
            int o0 = __shfl_sync(ALL_LANES, odd, lane / 2);
            int e1 = __shfl_sync(ALL_LANES, even, 16 + lane / 2);
            int o1 = __shfl_sync(ALL_LANES, odd, 16 + lane / 2);
            low = lane & 1 ? o0 : e0;
            high = lane & 1 ? o1 : e1;
        }
    }
    __syncwarp();
    if (lane != 0)
        return;
    unsigned state = 0;
    for (int w = FRAME_WORDS - 1; w >= 0; --w) {
        uint32_t word = 0;
        for (int k = 0; k < 32; ++k) {
            uint2 d = trellis[w * 32 + 31 - k];
            word |= (state & 1) << k;
            state = state >> 1 | ((state & 1 ? d.y : d.x) >> (state >> 1) & 1) << 5;
        }
        decoded[(size_t)frame * FRAME_WORDS + w] = word;
    }
}

__global__ void countErrors(const uint32_t *sent, const uint32_t *decoded, size_t numWords,
                            unsigned long long *errors)
{
    unsigned wrong = 0;
    size_t step = (size_t)gridDim.x * blockDim.x;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < numWords; i += step)
        wrong += __popc(sent[i] ^ decoded[i]);
    wrong = __reduce_add_sync(ALL_LANES, wrong);
    if (threadIdx.x % 32 == 0 && wrong)
        atomicAdd(errors, (unsigned long long)wrong);
}

static std::vector<uint32_t> makePayload(size_t numWords)
{
    std::vector<uint32_t> payload(numWords);
    uint64_t prbs = 0x5eed5eed5eedull;
    for (size_t i = 0; i < numWords; ++i) {
        prbs = prbs * 2862933555777941757ull + 3037000493ull;
        payload[i] = uint32_t(prbs >> 32);
        if (i % FRAME_WORDS == FRAME_WORDS - 1)
            payload[i] &= ~0u << TAIL_BITS;
    }
    return payload;
}

static unsigned long long runLink(int numFrames)
{
    size_t numWords = (size_t)numFrames * FRAME_WORDS;
    std::vector<uint32_t> payload = makePayload(numWords);
    uint32_t *txBits, *rxBits;
    char2 *soft;
    unsigned long long *counter, weighted = 0;
    CUDA_TRY(cudaMalloc(&txBits, numWords * 4));
    CUDA_TRY(cudaMalloc(&rxBits, numWords * 4));
    CUDA_TRY(cudaMalloc(&soft, (size_t)numFrames * FRAME_BITS * sizeof(char2)));
    CUDA_TRY(cudaMalloc(&counter, sizeof *counter));
    CUDA_TRY(cudaMemcpy(txBits, payload.data(), numWords * 4, cudaMemcpyHostToDevice));
    int blocks = (numFrames + FRAMES_PER_BLOCK - 1) / FRAMES_PER_BLOCK;
    for (int ebN0dB = 2; ebN0dB <= 4; ++ebN0dB) {
        CUDA_TRY(cudaMemset(counter, 0, sizeof *counter));
        transmit<<<numFrames, 256>>>(txBits, std::pow(10.f, -ebN0dB / 20.f), ebN0dB, soft);
        viterbi<<<blocks, dim3(32, FRAMES_PER_BLOCK)>>>(soft, numFrames, rxBits);
        countErrors<<<1024, 256>>>(txBits, rxBits, numWords, counter);
        CUDA_TRY(cudaGetLastError());
        unsigned long long errors;
        CUDA_TRY(cudaMemcpy(&errors, counter, sizeof errors, cudaMemcpyDeviceToHost));
        weighted += errors * ebN0dB;
    }
    CUDA_TRY(cudaFree(txBits));
    CUDA_TRY(cudaFree(rxBits));
    CUDA_TRY(cudaFree(soft));
    CUDA_TRY(cudaFree(counter));
    return weighted;
}

int main(int argc, char **argv)
{
    int numFrames = argc > 1 ? std::atoi(argv[1]) : 15000;
    if (numFrames < 1 || numFrames > 6000000) {
        std::fprintf(stderr, "frames must be 1..6000000\n");
        return 2;
    }
    CUDA_TRY(cudaFree(0));
    auto tic = std::chrono::steady_clock::now();
    unsigned long long result = runLink(numFrames);
    std::chrono::duration<double> toc = std::chrono::steady_clock::now() - tic;
    std::printf("checksum %llu\nloop_s %.6f\n", result, toc.count());
}
