// Motion-compensated temporal denoising of n frames of 1080p luma, plus the camera's path
// recovered from the motion vectors.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cuda_runtime.h>
#include <iostream>
#include <vector>

constexpr int Width = 1920, Height = 1088, FrameBytes = Width * Height;
constexpr int Mb = 16, Range = 8, MbCols = Width / Mb, MbRows = Height / Mb;
constexpr int MbCount = MbCols * MbRows, PlateSize = 2048;

static void Verify(cudaError_t result, const char *what)
{
    if (result != cudaSuccess) {
        std::cerr << what << ": " << cudaGetErrorString(result) << "\n";
        std::exit(1);
    }
}

__global__ void ShootClip(const uint8_t *plate, const int2 *camera, uchar4 *clip)
{
    int quad = blockIdx.x * blockDim.x + threadIdx.x, frame = blockIdx.y;
    int x = quad * 4 % Width, y = quad * 4 / Width;
    int2 pan = camera[frame];
    uint32_t grain = quad * 2654435761u + frame * 40503u;
    grain = (grain ^ grain >> 15) * 2246822519u;
    grain ^= grain >> 13;
    const uint8_t *row = plate + ((y + pan.y) & (PlateSize - 1)) * PlateSize;
    uint8_t out[4];
    for (int k = 0; k < 4; k++)
        out[k] = row[(x + k + pan.x) & (PlateSize - 1)] + (grain >> 8 * k & 15);
    clip[size_t(frame) * (FrameBytes / 4) + quad] = make_uchar4(out[0], out[1], out[2], out[3]);
}

__device__ inline int FetchClamped(const uint8_t *frame, int x, int y)
{
    return frame[min(max(y, 0), Height - 1) * Width + min(max(x, 0), Width - 1)];
}

// One block per macroblock, one thread per candidate displacement.
__global__ void SearchMotion(const uint8_t *current, const uint8_t *previous, uint8_t *vectors)
{
    __shared__ uint8_t target[Mb][Mb], window[2 * Mb][2 * Mb];
    __shared__ unsigned warpBest[8];
    int tx = threadIdx.x, ty = threadIdx.y, id = ty * Mb + tx;
    int x0 = blockIdx.x * Mb, y0 = blockIdx.y * Mb;
    target[ty][tx] = current[(y0 + ty) * Width + x0 + tx];
    for (int y = ty; y < 2 * Mb; y += Mb)
        for (int x = tx; x < 2 * Mb; x += Mb)
            window[y][x] = FetchClamped(previous, x0 + x - Range, y0 + y - Range);
    __syncthreads();

    unsigned cost = 2 * (abs(tx - Range) + abs(ty - Range));
    for (int y = 0; y < Mb; y++)
        for (int x = 0; x < Mb; x++)
            cost = __usad(target[y][x], window[ty + y][tx + x], cost);
    unsigned best = __reduce_min_sync(0xffffffffu, cost << 8 | id);
    if (id % 32 == 0)
        warpBest[id / 32] = best;
    __syncthreads();
    if (id == 0) {
        for (int w = 1; w < 8; w++)
            best = min(best, warpBest[w]);
        vectors[blockIdx.y * MbCols + blockIdx.x] = best & 255;
    }
}

__global__ void BlendFrame(uint8_t *current, const uint8_t *previous, const uint8_t *vectors)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int code = vectors[y / Mb * MbCols + x / Mb];
    int history = FetchClamped(previous, x + code % Mb - Range, y + code / Mb - Range);
    int pixel = current[y * Width + x];
    int trust = max(0, 48 - 2 * abs(history - pixel));
    current[y * Width + x] = (pixel * (64 - trust) + history * trust + 32) >> 6;
}

static std::vector<uint8_t> PaintPlate()
{
    std::vector<uint8_t> plate(PlateSize * PlateSize);
    std::vector<float> wave(PlateSize);
    for (int i = 0; i < PlateSize; i++)
        wave[i] = std::sin(i * 6.2831853f * 9 / PlateSize);
    for (int y = 0; y < PlateSize; y++) {
        for (int x = 0; x < PlateSize; x++) {
            uint32_t tile = (x / 4 * 73856093u ^ y / 4 * 19349663u) * 2654435761u;
            plate[y * PlateSize + x] = uint8_t(90 + 60 * wave[x] * wave[y] + (tile >> 26));
        }
    }
    return plate;
}

int main(int argc, char **argv)
{
    const int frames = argc > 1 ? std::atoi(argv[1]) : 32;
    if (frames < 2 || frames > 7000) {
        std::cerr << "frame count must be 2..7000\n";
        return 2;
    }
    Verify(cudaFree(0), "context");
    const auto begin = std::chrono::steady_clock::now();

    std::vector<uint8_t> plate = PaintPlate();
    std::vector<int2> camera(frames);
    for (int f = 0; f < frames; f++)
        camera[f] = {3 * f + int(9 * std::sin(0.3 * f)), 64 + int(40 * std::sin(0.08 * f))};

    uint8_t *devPlate, *devClip, *devVectors;
    int2 *devCamera;
    std::vector<uint8_t> vectors(size_t(frames - 1) * MbCount), poster(FrameBytes);
    Verify(cudaMalloc(&devPlate, plate.size()), "plate");
    Verify(cudaMalloc(&devCamera, frames * sizeof(int2)), "camera");
    Verify(cudaMalloc(&devClip, size_t(frames) * FrameBytes), "clip");
    Verify(cudaMalloc(&devVectors, vectors.size()), "vectors");
    Verify(cudaMemcpy(devPlate, plate.data(), plate.size(), cudaMemcpyDefault), "upload");
    Verify(cudaMemcpy(devCamera, camera.data(), frames * sizeof(int2), cudaMemcpyDefault),
           "upload");

    ShootClip<<<dim3(FrameBytes / 1024, frames), 256>>>(devPlate, devCamera, (uchar4 *)devClip);
    uint8_t *frame = devClip;
    for (int f = 1; f < frames; f++) {
        frame += FrameBytes;
        uint8_t *field = devVectors + size_t(f - 1) * MbCount;
        SearchMotion<<<dim3(MbCols, MbRows), dim3(Mb, Mb)>>>(frame, frame - FrameBytes, field);
        BlendFrame<<<dim3(Width / 64, Height / 4), dim3(64, 4)>>>(frame, frame - FrameBytes, field);
    }
    Verify(cudaGetLastError(), "launch");
    Verify(cudaMemcpy(vectors.data(), devVectors, vectors.size(), cudaMemcpyDefault), "download");
    Verify(cudaMemcpy(poster.data(), frame, FrameBytes, cudaMemcpyDefault), "download");

    long long checksum = 0;
    int pathX = 0, pathY = 0;
    for (int f = 0; f + 1 < frames; f++) {
        int votes[256] = {};
        for (int m = 0; m < MbCount; m++)
            votes[vectors[size_t(f) * MbCount + m]]++;
        int winner = int(std::max_element(votes, votes + 256) - votes);
        pathX += winner % Mb - Range;
        pathY += winner / Mb - Range;
        checksum += pathX + 3 * pathY;
    }
    for (uint8_t pixel : poster)
        checksum += pixel;

    for (uint8_t *buffer : {devPlate, devClip, devVectors})
        Verify(cudaFree(buffer), "free");
    Verify(cudaFree(devCamera), "free");
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - begin;
    std::cout << "checksum " << checksum << "\nloop_s " << elapsed.count() << "\n";
}
