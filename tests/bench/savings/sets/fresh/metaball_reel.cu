// Renders a grey matte of swirling metaballs, frame by frame.
// The host filters each frame and works out its run-length size and digest.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace reel
{

constexpr int WIDTH = 1280, HEIGHT = 720, FRAMES = 170;
constexpr int BALLS = 4096, TILE = 256;
constexpr size_t FRAME_BYTES = size_t(WIDTH) * HEIGHT;

void verify(cudaError_t status, const char *step)
{
    if (status == cudaSuccess)
        return;
    std::fprintf(stderr, "%s failed: %s\n", step, cudaGetErrorString(status));
    std::exit(EXIT_FAILURE);
}

__device__ float unit_noise(uint32_t n)
{
    n = (n ^ (n >> 15)) * 0x2c1b3c6du;
    n = (n ^ (n >> 12)) * 0x297a2d39u;
    return ((n ^ (n >> 15)) & 0xffff) / 65536.0f;
}

// Each ball follows an ellipse. Inner balls turn faster.
__global__ void animate(float4 *balls, float seconds)
{
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    float orbit = 0.08f + 0.92f * sqrtf(unit_noise(3 * id + 1));
    float angle = 6.2831853f * unit_noise(3 * id + 2) + 0.4f * seconds / orbit;
    float charge = 4.0f + 14.0f * unit_noise(3 * id + 3);
    balls[id] = make_float4(0.5f * WIDTH * (1 + orbit * cosf(angle)),
                            0.5f * HEIGHT * (1 + orbit * sinf(angle)), charge, 0.0f);
}

__global__ void shade(const float4 *balls, uint8_t *pixels)
{
    __shared__ float4 tile[TILE];
    int px = blockIdx.x * TILE + threadIdx.x;
    float x = px, y = blockIdx.y, field = 0.0f;
    for (int base = 0; base < BALLS; base += TILE) {
        tile[threadIdx.x] = balls[base + threadIdx.x];
        __syncthreads();
        for (int k = 0; k < TILE; k++) {
            float dx = x - tile[k].x, dy = y - tile[k].y;
            field += __fdividef(tile[k].z, dx * dx + dy * dy + 4.0f);
        }
        __syncthreads();
    }
    pixels[blockIdx.y * WIDTH + px] = uint8_t(255.0f * __saturatef((field - 1.6f) * 2.0f));
}

struct Encoder {
    uint64_t digest = 14695981039346656037ull;
    uint64_t runs = 0;

    // The filter takes the difference to the pixel on the left.
    void add(const uint8_t *frame)
    {
        uint64_t h = digest, count = 0;
        for (int y = 0; y < HEIGHT; y++) {
            uint8_t left = 0, last = 0;
            for (int x = 0; x < WIDTH; x++) {
                uint8_t value = frame[y * WIDTH + x];
                uint8_t delta = value - left;
                count += delta != last;
                h = (h ^ delta) * 1099511628211ull;
                left = value;
                last = delta;
            }
        }
        digest = h;
        runs += count + HEIGHT;
    }
};

struct Renderer {
    cudaStream_t stream;
    cudaEvent_t ready[2];
    float4 *balls;
    uint8_t *target;
    uint8_t *staging[2];

    Renderer()
    {
        verify(cudaStreamCreate(&stream), "stream");
        verify(cudaMalloc(&balls, BALLS * sizeof(float4)), "balls");
        verify(cudaMalloc(&target, FRAME_BYTES), "target");
        for (int s = 0; s < 2; s++) {
            verify(cudaMallocHost(&staging[s], FRAME_BYTES), "staging");
            verify(cudaEventCreateWithFlags(&ready[s], cudaEventDisableTiming), "event");
        }
    }

    ~Renderer()
    {
        for (int s = 0; s < 2; s++) {
            verify(cudaFreeHost(staging[s]), "free staging");
            verify(cudaEventDestroy(ready[s]), "free event");
        }
        verify(cudaFree(target), "free target");
        verify(cudaFree(balls), "free balls");
        verify(cudaStreamDestroy(stream), "free stream");
    }

    void submit(int frame)
    {
        animate<<<BALLS / TILE, TILE, 0, stream>>>(balls, frame / 24.0f);
        shade<<<dim3(WIDTH / TILE, HEIGHT), TILE, 0, stream>>>(balls, target);
        verify(cudaGetLastError(), "render");
        uint8_t *out = staging[frame % 2];
        verify(cudaMemcpyAsync(out, target, FRAME_BYTES, cudaMemcpyDeviceToHost, stream), "read");
        verify(cudaEventRecord(ready[frame % 2], stream), "record");
    }
};

} // namespace reel

int main(int argc, char **argv)
{
    using namespace reel;
    if (argc != 2 || (std::strcmp(argv[1], "slow") && std::strcmp(argv[1], "fixed"))) {
        std::fprintf(stderr, "usage: metaball_reel slow|fixed\n");
        return 2;
    }
    verify(cudaFree(0), "context");
    const auto t0 = std::chrono::steady_clock::now();

    Encoder encoder;
    {
        Renderer gpu;
        if (!std::strcmp(argv[1], "slow")) {
            for (int f = 0; f < FRAMES; f++) {
                gpu.submit(f);
                verify(cudaEventSynchronize(gpu.ready[f % 2]), "wait");
                encoder.add(gpu.staging[f % 2]);
            }
        } else {
            gpu.submit(0);
            for (int f = 0; f < FRAMES; f++) {
                if (f + 1 < FRAMES)
                    gpu.submit(f + 1);
                verify(cudaEventSynchronize(gpu.ready[f % 2]), "wait");
                encoder.add(gpu.staging[f % 2]);
            }
        }
    }

    const auto t1 = std::chrono::steady_clock::now();
    std::printf("checksum %llu\n", (unsigned long long)(encoder.digest + encoder.runs));
    std::printf("loop_s %.4f\n", std::chrono::duration<double>(t1 - t0).count());
}
