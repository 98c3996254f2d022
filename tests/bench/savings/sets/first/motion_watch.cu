// Motion detection for four 1080p cameras: keeps a running background per camera and
// counts the pixels of each 40x40 tile that differ from it.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#define CHECK(call) check((call), __LINE__)
static void check(cudaError_t err, int line)
{
    if (err != cudaSuccess) {
        fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(err));
        std::_Exit(1);
    }
}

constexpr int kCameras = 4, kFrames = 220;
constexpr int kWidth = 1920, kHeight = 1080, kPixels = kWidth * kHeight;
constexpr int kTile = 40, kTilesX = kWidth / kTile, kTilesY = kHeight / kTile;
constexpr int kTiles = kTilesX * kTilesY, kSprite = 96;

__global__ void rgbaToLuma(const uint32_t *rgba, uint8_t *luma)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= kPixels)
        return;
    uint32_t p = rgba[i];
    luma[i] = (77 * (p & 255) + 150 * ((p >> 8) & 255) + 29 * ((p >> 16) & 255)) >> 8;
}

__global__ void tileMotion(const uint8_t *luma, uint16_t *background, int *moving, bool first)
{
    __shared__ int total;
    if (threadIdx.x == 0)
        total = 0;
    __syncthreads();
    int count = 0;
    for (int k = threadIdx.x; k < kTile * kTile; k += blockDim.x) {
        int i = (blockIdx.y * kTile + k / kTile) * kWidth + blockIdx.x * kTile + k % kTile;
        int now = luma[i] << 8;
        int before = first ? now : background[i];
        count += abs(now - before) > (20 << 8);
        background[i] = (before * 15 + now) / 16;
    }
    if (count)
        atomicAdd(&total, count);
    __syncthreads();
    if (threadIdx.x == 0)
        moving[blockIdx.y * kTilesX + blockIdx.x] = total;
}

static void paintScene(uint32_t *frame, int camera, int x0, int y0, int w, int h)
{
    for (int y = y0; y < y0 + h; ++y)
        for (int x = x0; x < x0 + w; ++x)
            frame[y * kWidth + x] = 0x010101u * (((x >> 4) + (y >> 3) + camera * 17) & 127);
}

static void paintWalker(uint32_t *frame, int x0, int y0)
{
    for (int y = y0; y < y0 + kSprite; ++y)
        for (int x = x0; x < x0 + kSprite; ++x)
            frame[y * kWidth + x] = 0x00e0f0d0u;
}

static void watchCamera(int camera, bool slow, uint64_t *digest)
{
    const size_t frameBytes = kPixels * sizeof(uint32_t);
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

    uint32_t *frame, *dFrame;
    uint8_t *dLuma;
    uint16_t *dBackground;
    int *moving, *dMoving;
    if (slow) {
        frame = static_cast<uint32_t *>(malloc(frameBytes));
        if (!frame)
            std::_Exit(1);
    } else {
        CHECK(cudaMallocHost(&frame, frameBytes));
    }
    CHECK(cudaMallocHost(&moving, kTiles * sizeof(int)));
    CHECK(cudaMalloc(&dFrame, frameBytes));
    CHECK(cudaMalloc(&dLuma, kPixels));
    CHECK(cudaMalloc(&dBackground, kPixels * sizeof(uint16_t)));
    CHECK(cudaMalloc(&dMoving, kTiles * sizeof(int)));
    paintScene(frame, camera, 0, 0, kWidth, kHeight);

    uint64_t events = 0;
    for (int f = 0; f < kFrames; ++f) {
        int x = (camera * 300 + f * 7) % (kWidth - kSprite);
        int y = (camera * 170 + f * 3) % (kHeight - kSprite);
        paintWalker(frame, x, y);
        CHECK(cudaMemcpyAsync(dFrame, frame, frameBytes, cudaMemcpyHostToDevice, stream));
        rgbaToLuma<<<(kPixels + 255) / 256, 256, 0, stream>>>(dFrame, dLuma);
        tileMotion<<<dim3(kTilesX, kTilesY), 256, 0, stream>>>(dLuma, dBackground, dMoving, f == 0);
        CHECK(cudaGetLastError());
        CHECK(cudaMemcpyAsync(moving, dMoving, kTiles * sizeof(int), cudaMemcpyDefault, stream));
        CHECK(cudaStreamSynchronize(stream));
        for (int t = 0; t < kTiles; ++t)
            if (moving[t] > 100)
                events = events * 31 + t * 2000 + moving[t];
        paintScene(frame, camera, x, y, kSprite, kSprite);
    }
    *digest = events;

    if (slow) {
        free(frame);
    } else {
        CHECK(cudaFreeHost(frame));
    }
    CHECK(cudaFreeHost(moving));
    CHECK(cudaFree(dFrame));
    CHECK(cudaFree(dLuma));
    CHECK(cudaFree(dBackground));
    CHECK(cudaFree(dMoving));
    CHECK(cudaStreamDestroy(stream));
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    bool slow = !strcmp(argv[1], "slow");
    CHECK(cudaFree(0));
    auto start = std::chrono::steady_clock::now();

    uint64_t digests[kCameras], checksum = 0;
    std::vector<std::thread> cameras;
    for (int c = 0; c < kCameras; ++c)
        cameras.emplace_back(watchCamera, c, slow, &digests[c]);
    for (auto &t : cameras)
        t.join();
    for (uint64_t d : digests)
        checksum = checksum * 1000003 + d;

    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printf("checksum %llu\nloop_s %.4f\n", (unsigned long long)checksum, took.count());
}
