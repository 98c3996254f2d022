// Looks for meteors in the frames of eight all-sky cameras.
// Bright pixels are listed on the GPU and reduced to a trail on the host.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#define CU(call)                                                                                   \
    if (cudaError_t err = (call); err != cudaSuccess) {                                            \
        std::fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(err));                          \
        std::exit(1);                                                                              \
    } else                                                                                         \
        (void)0

constexpr int W = 1280, H = 800, NPIX = W * H;
constexpr int NCAM = 8, NFRAME = 270;

struct Hit {
    short x, y;
    int excess;
};

__device__ unsigned noise(unsigned a)
{
    a = (a ^ a >> 15) * 0x2c1b3c6du;
    a = (a ^ a >> 12) * 0x297a2d39u;
    return a ^ a >> 15;
}

// Draw sky glow, fixed stars and sometimes a streak.
__global__ void expose(unsigned short *img, int cam, int frame)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, x = i % W, y = i / W;
    unsigned event = noise(cam * 1000 + frame + 1);
    int v = 400 + noise(i + event) % 64;
    if (noise(i * NCAM + cam) % 900 == 0)
        v += 3000;
    int along = x - (int)(event >> 8 & 511), y0 = 100 + (event >> 20 & 255);
    if (frame > 0 && event % 3 == 0 && along >= 0 && along < 400 && abs(y - y0 - along / 2) < 2)
        v += 900;
    img[i] = v;
}

__global__ void detect(const unsigned short *img, int *sky, bool first, Hit *hits, int *count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int v = img[i], mean = first ? v : sky[i];
    if (v - mean > 200)
        hits[atomicAdd(count, 1)] = Hit{short(i % W), short(i / W), v - mean};
    else
        sky[i] = mean + (v - mean) / 8;
}

// The result does not depend on the order of the hits.
static long long trail(const Hit *hits, int n)
{
    if (n < 20)
        return 0;
    long long flux = 0, mx = 0, my = 0;
    int left = W, right = 0;
    for (int k = 0; k < n; k++) {
        flux += hits[k].excess;
        mx += (long long)hits[k].excess * hits[k].x;
        my += (long long)hits[k].excess * hits[k].y;
        left = std::min<int>(left, hits[k].x);
        right = std::max<int>(right, hits[k].x);
    }
    return flux + mx / flux * H + my / flux + (right - left);
}

static void watch(int cam, bool slow, long long *night)
{
    unsigned short *img;
    int *sky, *count;
    Hit *hits, *list;
    cudaStream_t s;
    CU(cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking));
    CU(cudaMalloc(&img, NPIX * sizeof *img));
    CU(cudaMalloc(&sky, NPIX * sizeof *sky));
    CU(cudaMalloc(&count, sizeof *count));
    // A lightning flash can light every pixel.
    CU(cudaMalloc(&hits, NPIX * sizeof(Hit)));
    CU(cudaMallocHost(&list, NPIX * sizeof(Hit)));

    for (int f = 0; f < NFRAME; f++) {
        int n = 0;
        CU(cudaMemsetAsync(count, 0, sizeof(int), s));
        expose<<<NPIX / 256, 256, 0, s>>>(img, cam, f);
        detect<<<NPIX / 256, 256, 0, s>>>(img, sky, f == 0, hits, count);
        CU(cudaGetLastError());
        CU(cudaMemcpyAsync(&n, count, sizeof n, cudaMemcpyDeviceToHost, s));
        CU(cudaStreamSynchronize(s));
        if (slow) {
            CU(cudaMemcpyAsync(list, hits, NPIX * sizeof(Hit), cudaMemcpyDeviceToHost, s));
        } else {
            CU(cudaMemcpyAsync(list, hits, n * sizeof(Hit), cudaMemcpyDeviceToHost, s));
        }
        CU(cudaStreamSynchronize(s));
        *night += trail(list, n) * (f + 1);
    }

    CU(cudaFreeHost(list));
    CU(cudaFree(hits));
    CU(cudaFree(count));
    CU(cudaFree(sky));
    CU(cudaFree(img));
    CU(cudaStreamDestroy(s));
}

int main(int argc, char **argv)
{
    std::string how = argc == 2 ? argv[1] : "";
    if (how != "slow" && how != "fixed") {
        std::fprintf(stderr, "meteor_trails slow|fixed\n");
        return 2;
    }
    CU(cudaFree(0));
    auto dusk = std::chrono::steady_clock::now();
    std::vector<long long> nights(NCAM);
    std::vector<std::thread> cams;
    for (int c = 0; c < NCAM; c++)
        cams.emplace_back(watch, c, how == "slow", &nights[c]);
    long long all = 0;
    for (int c = 0; c < NCAM; c++) {
        cams[c].join();
        all += nights[c] * (c + 1);
    }
    auto dawn = std::chrono::steady_clock::now();
    std::printf("checksum %lld\n", all);
    std::printf("loop_s %.4f\n", std::chrono::duration<double>(dawn - dusk).count());
}
