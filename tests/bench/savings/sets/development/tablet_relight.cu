// Renders a museum's inscribed clay tablet under a sweep of raking lights, sharpens each view,
// and computes the fixity digests that go into the collection record.
#include <cuda_runtime.h>

#include <chrono>
#include <cmath>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <future>
#include <mutex>
#include <string_view>
#include <thread>

#define TRY(expr) bail_on_error(expr, #expr)

constexpr int width = 2048, height = 1536, views = 300, easel_count = 6;
constexpr size_t pixels = size_t{width} * height;
constexpr size_t view_bytes = pixels * sizeof(uchar4);
const dim3 tile(32, 8), tiles(width / 32, height / 8);

void bail_on_error(cudaError_t e, const char *text)
{
    if (e == cudaSuccess)
        return;
    std::fprintf(stderr, "%s -> %s\n", text, cudaGetErrorName(e));
    std::_Exit(1);
}

struct easel {
    float *shade;
    uchar4 *image;
    uint64_t *host;
    std::future<uint64_t> digest;
};

class channel
{
    std::mutex guard;
    std::condition_variable filled;
    std::deque<easel *> items;

  public:
    void send(easel *e)
    {
        std::lock_guard hold(guard);
        items.push_back(e);
        filled.notify_one();
    }
    easel *receive()
    {
        std::unique_lock hold(guard);
        filled.wait(hold, [this] { return !items.empty(); });
        easel *e = items.front();
        items.pop_front();
        return e;
    }
};

__device__ size_t at(int x, int y)
{
    return size_t(min(max(y, 0), height - 1)) * width + min(max(x, 0), width - 1);
}

__global__ void carve(float *relief)
{
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    unsigned sign = (x / 32 * 7919u + y / 48 * 104729u + 11u) * 2654435761u;
    float u = x % 32 - 16.f, v = y % 48 - 24.f;
    float wedge = fmaxf(0.f, 3.f + (sign >> 29) - 0.6f * fabsf(u) - 0.35f * fabsf(v));
    relief[at(x, y)] = 9.f * sinf(x * 0.004f) * cosf(y * 0.005f) - wedge;
}

__global__ void rake(const float *relief, float *shade, float lx, float ly, float lz)
{
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    float dx = relief[at(x + 1, y)] - relief[at(x - 1, y)];
    float dy = relief[at(x, y + 1)] - relief[at(x, y - 1)];
    float lit = (2.f * lz - dx * lx - dy * ly) * rsqrtf(dx * dx + dy * dy + 4.f);
    shade[at(x, y)] = fmaxf(lit, 0.f);
}

__global__ void unsharp(const float *shade, uchar4 *image)
{
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    float blur = 0.f;
    for (int j = -3; j <= 3; j++)
        for (int i = -3; i <= 3; i++)
            blur += shade[at(x + i, y + j)];
    float tone = sqrtf(__saturatef(1.8f * shade[at(x, y)] - 0.8f * blur / 49.f));
    image[at(x, y)] = make_uchar4(238.f * tone, 204.f * tone, 160.f * tone, 255);
}

uint64_t fixity(const uint64_t *words)
{
    uint64_t low = 1, high = 0;
    for (size_t i = 0; i < view_bytes / 8; i++)
        high += low += words[i];
    return low ^ high;
}

template <typename Body> std::thread stage(channel &from, channel &to, Body body)
{
    return std::thread([&from, &to, body] {
        cudaStream_t s;
        TRY(cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking));
        for (int view = 0; view < views; view++) {
            easel *e = from.receive();
            body(*e, view, s);
            TRY(cudaGetLastError());
            to.send(e);
        }
        TRY(cudaStreamDestroy(s));
    });
}

int main(int argc, char **argv)
{
    std::string_view form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed") {
        std::fputs("tablet_relight slow|fixed\n", stderr);
        return 2;
    }
    const bool fixed = form == "fixed";
    TRY(cudaFree(0));
    const auto opened = std::chrono::steady_clock::now();

    float *relief;
    TRY(cudaMalloc(&relief, pixels * sizeof(float)));
    carve<<<tiles, tile>>>(relief);
    TRY(cudaGetLastError());
    TRY(cudaDeviceSynchronize());

    easel easels[easel_count];
    channel vacant, lit, sharpened, fetched;
    for (easel &e : easels) {
        TRY(cudaMalloc(&e.shade, pixels * sizeof(float)));
        TRY(cudaMalloc(&e.image, view_bytes));
        if (fixed)
            TRY(cudaMallocHost(&e.host, view_bytes));
        else
            e.host = new uint64_t[view_bytes / 8];
        vacant.send(&e);
    }

    std::thread lighting = stage(vacant, lit, [&](easel &e, int view, cudaStream_t s) {
        float azimuth = view % 60 * 0.10472f, elevation = 0.15f + view / 60 * 0.12f;
        float flat = std::cos(elevation);
        rake<<<tiles, tile, 0, s>>>(relief, e.shade, flat * std::cos(azimuth),
                                    flat * std::sin(azimuth), std::sin(elevation));
        TRY(cudaStreamSynchronize(s));
    });
    std::thread sharpening = stage(lit, sharpened, [](easel &e, int, cudaStream_t s) {
        unsharp<<<tiles, tile, 0, s>>>(e.shade, e.image);
        TRY(cudaStreamSynchronize(s));
    });
    std::thread fetching = stage(sharpened, fetched, [&](easel &e, int, cudaStream_t s) {
        if (fixed) {
            void *pinned = e.host;
            TRY(cudaMemcpyAsync(pinned, e.image, view_bytes, cudaMemcpyDeviceToHost, s));
        } else {
            TRY(cudaMemcpyAsync(e.host, e.image, view_bytes, cudaMemcpyDeviceToHost, s));
        }
        TRY(cudaStreamSynchronize(s));
        e.digest = std::async(std::launch::async, fixity, e.host);
    });

    uint64_t record = 0;
    for (int view = 0; view < views; view++) {
        easel *e = fetched.receive();
        record = record * 1099511628211ull + e->digest.get();
        vacant.send(e);
    }
    lighting.join();
    sharpening.join();
    fetching.join();

    for (easel &e : easels) {
        if (fixed)
            TRY(cudaFreeHost(e.host));
        else
            delete[] e.host;
        TRY(cudaFree(e.image));
        TRY(cudaFree(e.shade));
    }
    TRY(cudaFree(relief));
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - opened;
    std::printf("checksum %llu\n", static_cast<unsigned long long>(record));
    std::printf("loop_s %.4f\n", spent.count());
}
