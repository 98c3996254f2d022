// Particle image velocimetry of the wake behind a strut in a water tunnel.
// Matches windows between two exposures and sums the displacement field over all shots.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

using Pixel = unsigned char;
using Frame = std::vector<Pixel>;

const int SensorW = 1280, SensorH = 800;
const int Window = 32, Reach = 8, Span = 2 * Reach + 1;
const int Cells = 16;
const int Roi = Cells * Window + 2 * Reach;
const int RoiLeft = 400, RoiTop = 130;
const int Shots = 60, Tracers = 20000;

static void Verify(cudaError_t result, const char *what)
{
    if (result != cudaSuccess) {
        std::fprintf(stderr, "%s failed: %s\n", what, cudaGetErrorString(result));
        std::exit(1);
    }
}

// One block takes one window. One thread takes one trial shift.
__global__ void MatchWindows(const Pixel *first, const Pixel *second, int2 *total)
{
    __shared__ unsigned best;
    if (threadIdx.x == 0)
        best = 0xffffffffu;
    __syncthreads();
    int left = Reach + blockIdx.x * Window, top = Reach + blockIdx.y * Window;
    int du = (int)threadIdx.x % Span - Reach, dv = (int)threadIdx.x / Span - Reach;
    unsigned cost = 0;
    for (int y = top; y < top + Window; y++)
        for (int x = left; x < left + Window; x++)
            cost += abs(first[y * Roi + x] - second[(y + dv) * Roi + x + du]);
    unsigned key = cost * 512 + threadIdx.x;
    atomicMin(&best, key);
    __syncthreads();
    if (key == best) {
        total[blockIdx.y * Cells + blockIdx.x].x += du;
        total[blockIdx.y * Cells + blockIdx.x].y += dv;
    }
}

static void DrawTracer(Frame &frame, int x, int y)
{
    if (x < 1 || y < 1 || x >= SensorW - 1 || y >= SensorH - 1)
        return;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++) {
            Pixel &p = frame[(y + j) * SensorW + x + i];
            p = (Pixel)std::min(255, p + (200 >> (i * i + j * j)));
        }
}

// The flow is slower in the middle. It also sways from side to side.
static void Expose(int shot, Frame &first, Frame &second)
{
    std::minstd_rand seeding(977 + 7919 * shot);
    std::fill(first.begin(), first.end(), 6);
    std::fill(second.begin(), second.end(), 6);
    for (int n = 0; n < Tracers; n++) {
        int x = seeding() % SensorW;
        int y = seeding() % SensorH;
        float offset = (y - 0.5f * SensorH) / 90.0f;
        float deficit = 1.0f / (1.0f + offset * offset);
        float u = 6.0f - 4.0f * deficit;
        float v = 3.0f * deficit * std::sin(0.02f * x - 0.4f * shot);
        DrawTracer(first, x, y);
        DrawTracer(second, x + (int)std::lround(u), y + (int)std::lround(v));
    }
}

static void SendRoiRows(Pixel *device, const Frame &frame)
{
    for (int y = 0; y < Roi; y++) {
        const Pixel *line = &frame[(RoiTop + y) * SensorW + RoiLeft];
        Verify(cudaMemcpy(device + y * Roi, line, Roi, cudaMemcpyHostToDevice), "upload");
    }
}

static void SendRoiBlock(Pixel *device, const Frame &frame)
{
    const Pixel *corner = &frame[RoiTop * SensorW + RoiLeft];
    Verify(cudaMemcpy2D(device, Roi, corner, SensorW, Roi, Roi, cudaMemcpyHostToDevice), "upload");
}

int main(int argc, char *argv[])
{
    std::string variant = argc == 2 ? argv[1] : "";
    if (variant != "slow" && variant != "fixed") {
        std::fprintf(stderr, "Usage: wake_velocimetry slow|fixed\n");
        return 2;
    }
    auto sendRoi = variant == "slow" ? SendRoiRows : SendRoiBlock;
    Verify(cudaFree(0), "start");
    auto started = std::chrono::steady_clock::now();

    Frame first(SensorW * SensorH), second(SensorW * SensorH);
    std::vector<int2> total(Cells * Cells);
    const size_t totalBytes = total.size() * sizeof(int2);
    Pixel *devFirst, *devSecond;
    int2 *devTotal;
    Verify(cudaMalloc(&devFirst, Roi * Roi), "allocate");
    Verify(cudaMalloc(&devSecond, Roi * Roi), "allocate");
    Verify(cudaMalloc(&devTotal, totalBytes), "allocate");
    Verify(cudaMemset(devTotal, 0, totalBytes), "clear");

    for (int shot = 0; shot < Shots; shot++) {
        Expose(shot, first, second);
        sendRoi(devFirst, first);
        sendRoi(devSecond, second);
        MatchWindows<<<dim3(Cells, Cells), Span * Span>>>(devFirst, devSecond, devTotal);
        Verify(cudaGetLastError(), "match");
    }

    Verify(cudaMemcpy(total.data(), devTotal, totalBytes, cudaMemcpyDeviceToHost), "download");
    unsigned long long hash = 0;
    for (int2 d : total)
        hash = (hash * 257 + d.x) * 257 + d.y;

    Verify(cudaFree(devFirst), "free");
    Verify(cudaFree(devSecond), "free");
    Verify(cudaFree(devTotal), "free");
    std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - started;
    std::printf("checksum %llu\nloop_s %.4f\n", hash, seconds.count());
    return 0;
}
