// Softens one second of 1080p UYVY video on each of six playout channels, keys the station's
// lower third over it and clamps the result to broadcast-legal levels.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#define CUDA_OK(call)                                                                              \
    do {                                                                                           \
        cudaError_t status = (call);                                                               \
        if (status != cudaSuccess) {                                                               \
            std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(status));   \
            std::_Exit(1);                                                                         \
        }                                                                                          \
    } while (0)

constexpr int kChannels = 6;
constexpr int kFrames = 25;
constexpr int kPairs = 1920 / 2; // one word holds U, Y0, V, Y1
constexpr int kLines = 1080;
constexpr int kWords = kPairs * kLines;
constexpr size_t kFrameBytes = kWords * sizeof(uint32_t);
constexpr int kStrapTop = 860;
constexpr int kStrapBottom = 1000;

__global__ void softenFrame(const uint32_t *src, uint32_t *dst)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= kPairs || y >= kLines)
        return;
    uint32_t sum[4] = {0, 0, 0, 0};
    for (int dy = -3; dy <= 3; ++dy) {
        int line = min(max(y + dy, 0), kLines - 1);
        for (int dx = -3; dx <= 3; ++dx) {
            uint32_t word = src[line * kPairs + min(max(x + dx, 0), kPairs - 1)];
            uint32_t weight = (4 - abs(dx)) * (4 - abs(dy));
            for (int c = 0; c < 4; ++c)
                sum[c] += weight * ((word >> (8 * c)) & 255);
        }
    }
    uint32_t packed = 0;
    for (int c = 0; c < 4; ++c)
        packed |= (sum[c] >> 8) << (8 * c);
    dst[y * kPairs + x] = packed;
}

__global__ void keyAndLegalise(uint32_t *picture, uint32_t fill, int opacity)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= kPairs || y >= kLines)
        return;
    int alpha = (y >= kStrapTop && y < kStrapBottom) ? opacity * (kPairs - x) / kPairs : 0;
    uint32_t word = picture[y * kPairs + x];
    uint32_t packed = 0;
    for (int c = 0; c < 4; ++c) {
        int back = (word >> (8 * c)) & 255;
        int front = (fill >> (8 * c)) & 255;
        int mixed = (front * alpha + back * (256 - alpha)) >> 8;
        packed |= uint32_t(min(max(mixed, 16), (c & 1) ? 235 : 240)) << (8 * c);
    }
    picture[y * kPairs + x] = packed;
}

class Channel
{
  public:
    Channel(int number, bool keepStaging) : number_(number), keepStaging_(keepStaging)
    {
    }

    void play()
    {
        CUDA_OK(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
        CUDA_OK(cudaMalloc(&source_, kFrameBytes));
        CUDA_OK(cudaMalloc(&programme_, kFrameBytes));
        if (keepStaging_) {
            uint32_t *staging = nullptr;
            CUDA_OK(cudaMallocHost(&staging, kFrameBytes));
            for (int frame = 0; frame < kFrames; ++frame)
                render(frame, staging);
            CUDA_OK(cudaFreeHost(staging));
        } else {
            for (int frame = 0; frame < kFrames; ++frame) {
                uint32_t *picture = nullptr;
                CUDA_OK(cudaMallocHost(&picture, kFrameBytes));
                render(frame, picture);
                CUDA_OK(cudaFreeHost(picture));
            }
        }
        CUDA_OK(cudaFree(programme_));
        CUDA_OK(cudaFree(source_));
        CUDA_OK(cudaStreamDestroy(stream_));
    }

    uint64_t signature() const
    {
        return signature_;
    }

  private:
    void decode(int frame, uint32_t *picture) const
    {
        uint32_t grain = 0x2545F491u * uint32_t(number_ * kFrames + frame + 1);
        for (int y = 0; y < kLines; ++y) {
            for (int x = 0; x < kPairs; ++x) {
                grain = grain * 1664525u + 1013904223u;
                uint32_t bar = uint32_t((x + 4 * frame) / 120 + y / 270 + number_);
                picture[y * kPairs + x] = (bar * 0x1D351D53u) ^ ((grain >> 4) & 0x0F030F03u);
            }
        }
    }

    void render(int frame, uint32_t *picture)
    {
        decode(frame, picture);
        const dim3 block(32, 8);
        const dim3 grid((kPairs + 31) / 32, (kLines + 7) / 8);
        const uint32_t fill = 0x4070409Cu + 0x00100000u * number_;
        CUDA_OK(cudaMemcpyAsync(source_, picture, kFrameBytes, cudaMemcpyHostToDevice, stream_));
        softenFrame<<<grid, block, 0, stream_>>>(source_, programme_);
        keyAndLegalise<<<grid, block, 0, stream_>>>(programme_, fill, 256 * frame / kFrames);
        CUDA_OK(cudaGetLastError());
        CUDA_OK(cudaMemcpyAsync(picture, programme_, kFrameBytes, cudaMemcpyDeviceToHost, stream_));
        CUDA_OK(cudaStreamSynchronize(stream_));
        for (int i = 0; i < kWords; ++i)
            signature_ = signature_ * 33 + picture[i];
    }

    int number_;
    bool keepStaging_;
    cudaStream_t stream_ = nullptr;
    uint32_t *source_ = nullptr;
    uint32_t *programme_ = nullptr;
    alignas(64) uint64_t signature_ = 5381;
};

int main(int argc, char **argv)
{
    const std::string mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        std::fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    CUDA_OK(cudaFree(0));
    const auto start = std::chrono::steady_clock::now();

    std::vector<Channel> channels;
    for (int n = 0; n < kChannels; ++n)
        channels.emplace_back(n, mode == "fixed");
    std::vector<std::thread> threads;
    for (Channel &channel : channels)
        threads.emplace_back(&Channel::play, &channel);
    for (std::thread &thread : threads)
        thread.join();

    uint64_t checksum = 0;
    for (const Channel &channel : channels)
        checksum = checksum * 1000003 + channel.signature();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::printf("checksum %llu\n", static_cast<unsigned long long>(checksum));
    std::printf("loop_s %.4f\n", elapsed.count());
    return 0;
}
