// Maps the focus and dose window of a chip metal layer.
// It blurs the mask into an aerial image and counts pixels that print wrongly.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

constexpr int FIELD = 2048;
constexpr int PIXELS = FIELD * FIELD;
constexpr int REACH = 16;
constexpr int CLIPS = 10;
constexpr int FOCUS_STEPS = 11;
constexpr int DOSES = 9;

inline void Guard(cudaError_t e)
{
    if (e != cudaSuccess) {
        std::fprintf(stderr, "GPU error: %s\n", cudaGetErrorString(e));
        std::exit(1);
    }
}

template <typename T> struct DeviceArray {
    T *ptr = nullptr;
    size_t bytes;
    explicit DeviceArray(size_t n) : bytes(n * sizeof(T))
    {
        Guard(cudaMalloc(&ptr, bytes));
    }
    DeviceArray(const DeviceArray &) = delete;
    ~DeviceArray()
    {
        Guard(cudaFree(ptr));
    }
};

struct Lens {
    float tap[2 * REACH + 1];
};

// The field wraps at its edges.
template <typename Pixel>
__global__ void Blur(const Pixel *in, float *out, Lens lens, int stepX, int stepY)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    float light = 0.0f;
#pragma unroll
    for (int d = -REACH; d <= REACH; ++d) {
        int sx = (x + d * stepX) & (FIELD - 1), sy = (y + d * stepY) & (FIELD - 1);
        light += lens.tap[d + REACH] * in[sy * FIELD + sx];
    }
    out[y * FIELD + x] = light;
}

// One block handles one row at one dose.
__global__ void Develop(const float *aerial, const unsigned char *mask, unsigned *wrong)
{
    float dose = 0.8f + 0.05f * blockIdx.y;
    unsigned misses = 0;
    for (int x = threadIdx.x; x < FIELD; x += blockDim.x) {
        int i = blockIdx.x * FIELD + x;
        misses += (aerial[i] * dose > 0.5f) != (mask[i] != 0);
    }
    misses = __reduce_add_sync(~0u, misses);
    if (threadIdx.x % 32 == 0 && misses)
        atomicAdd(wrong + blockIdx.y, misses);
}

Lens LensAt(int focusStep)
{
    const float defocus = 0.8f * (focusStep - FOCUS_STEPS / 2);
    const float variance = 9.0f + defocus * defocus;
    Lens lens;
    float sum = 0.0f;
    for (int d = -REACH; d <= REACH; ++d) {
        lens.tap[d + REACH] = std::exp(-0.5f * d * d / variance);
        sum += lens.tap[d + REACH];
    }
    for (float &tap : lens.tap)
        tap /= sum;
    return lens;
}

// Wires run along tracks with a pitch of 32 pixels.
void RouteClip(std::mt19937 &rng, std::vector<unsigned char> &mask)
{
    std::fill(mask.begin(), mask.end(), 0);
    for (int track = 8; track < FIELD; track += 32) {
        for (int x = rng() % 40; x < FIELD;) {
            const int run = std::min<int>(30 + rng() % 300, FIELD - x);
            for (int y = track; y < track + 14; ++y)
                std::fill_n(&mask[y * FIELD + x], run, 1);
            x += run + 12 + rng() % 60;
        }
    }
}

unsigned long long MapWindow(bool slow)
{
    DeviceArray<unsigned char> mask(PIXELS);
    DeviceArray<float> halfway(PIXELS), aerial(PIXELS), resist(PIXELS);
    DeviceArray<unsigned> wrong(DOSES);
    std::vector<unsigned char> layout(PIXELS);
    std::vector<float> image(slow ? PIXELS : 0);
    std::mt19937 rng(193);
    const dim3 grid(FIELD / 256, FIELD);
    unsigned long long signature = 0;

    for (int clip = 0; clip < CLIPS; ++clip) {
        RouteClip(rng, layout);
        Guard(cudaMemcpy(mask.ptr, layout.data(), mask.bytes, cudaMemcpyHostToDevice));
        for (int focus = 0; focus < FOCUS_STEPS; ++focus) {
            const Lens lens = LensAt(focus);
            Blur<<<grid, 256>>>(mask.ptr, halfway.ptr, lens, 1, 0);
            Blur<<<grid, 256>>>(halfway.ptr, aerial.ptr, lens, 0, 1);

            // Hand the image from the optics stage to the resist stage.
            if (slow) {
                Guard(cudaMemcpy(image.data(), aerial.ptr, aerial.bytes, cudaMemcpyDeviceToHost));
                Guard(cudaMemcpy(resist.ptr, image.data(), resist.bytes, cudaMemcpyHostToDevice));
            } else {
                Guard(cudaMemcpy(resist.ptr, aerial.ptr, resist.bytes, cudaMemcpyDeviceToDevice));
            }

            unsigned counts[DOSES];
            Guard(cudaMemset(wrong.ptr, 0, wrong.bytes));
            Develop<<<dim3(FIELD, DOSES), 128>>>(resist.ptr, mask.ptr, wrong.ptr);
            Guard(cudaGetLastError());
            Guard(cudaMemcpy(counts, wrong.ptr, wrong.bytes, cudaMemcpyDeviceToHost));
            for (unsigned n : counts)
                signature = signature * 61 + n;
        }
    }
    return signature;
}

int main(int argc, char **argv)
{
    const std::string arg = argc == 2 ? argv[1] : "";
    if (arg != "slow" && arg != "fixed") {
        std::fprintf(stderr, "usage: resist_window slow|fixed\n");
        return 2;
    }
    Guard(cudaFree(0));
    const auto shutterOpen = std::chrono::steady_clock::now();
    const unsigned long long signature = MapWindow(arg == "slow");
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - shutterOpen;
    std::printf("checksum %llu\nloop_s %.4f\n", signature, took.count());
    return 0;
}
