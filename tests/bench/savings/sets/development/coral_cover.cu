// Scores photo quadrats along reef transects as live coral, bleached coral, algae or sand, and
// reports live cover and the number of badly bleached quadrats for each of ten reefs.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iomanip>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#define CUDA_CHECK(stmt)                                                                           \
    do {                                                                                           \
        if (cudaError_t status = (stmt); status != cudaSuccess) {                                  \
            std::cerr << #stmt << ": " << cudaGetErrorString(status) << '\n';                      \
            std::_Exit(1);                                                                         \
        }                                                                                          \
    } while (0)

static constexpr int num_reefs = 10;
static constexpr int transects_per_reef = 7;
static constexpr int quadrats = 1024;
static constexpr int frame = 64;
static constexpr int frame_px = frame * frame;

enum Benthos { Live, Bleached, Algae, Sand, NumBenthos };

struct Cover {
    int px[NumBenthos];
};

struct ReefReport {
    std::uint64_t live_px = 0;
    std::uint64_t alerts = 0;
    std::uint64_t profile = 0;
};

// Each block takes one quadrat, and classes its pixels by local brightness and roughness.
__global__ void score_quadrats(const std::uint8_t *photos, int haze, Cover *cover)
{
    __shared__ std::uint8_t tile[frame_px];
    __shared__ int tally[NumBenthos];
    const std::uint8_t *photo = photos + std::size_t(blockIdx.x) * frame_px;
    for (int i = threadIdx.x; i < frame_px; i += blockDim.x)
        tile[i] = photo[i];
    if (threadIdx.x < NumBenthos)
        tally[threadIdx.x] = 0;
    __syncthreads();

    for (int i = threadIdx.x; i < frame_px; i += blockDim.x) {
        const int x = i % frame, y = i / frame;
        int light = 0, rough = 0;
        for (int dy = -1; dy <= 1; ++dy) {
            for (int dx = -1; dx <= 1; ++dx) {
                const int nx = min(max(x + dx, 0), frame - 1), ny = min(max(y + dy, 0), frame - 1);
                const int v = tile[ny * frame + nx];
                light += v;
                rough += abs(v - tile[i]);
            }
        }
        const bool pale = light / 9 - haze > 140;
        atomicAdd(&tally[rough > 110 ? (pale ? Bleached : Live) : (pale ? Sand : Algae)], 1);
    }
    __syncthreads();
    if (threadIdx.x < NumBenthos)
        cover[blockIdx.x].px[threadIdx.x] = tally[threadIdx.x];
}

static void swim_transect(int reef, int transect, std::vector<std::uint8_t> &photos)
{
    constexpr std::uint64_t each_byte = 0x0101010101010101ULL;
    std::uint64_t state = 0xC0FFEEULL + reef * 1000 + transect;
    auto draw = [&state] {
        std::uint64_t z = (state += 0x9E3779B97F4A7C15ULL);
        z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
        return z ^ (z >> 27);
    };
    for (std::size_t patch = 0; patch < photos.size(); patch += 512) {
        const std::uint64_t kind = draw();
        const std::uint64_t shade = (30 + kind % 160) * each_byte;
        const std::uint64_t grain = (kind >> 40 & 1 ? 63 : 7) * each_byte;
        for (int i = 0; i < 512; i += 8) {
            const std::uint64_t pixels = shade + (draw() & grain);
            std::memcpy(&photos[patch + i], &pixels, 8);
        }
    }
}

static void survey_reef(int reef, bool batched, ReefReport *report)
{
    std::vector<std::uint8_t> photos(std::size_t(quadrats) * frame_px);
    std::vector<Cover> cover(quadrats);
    std::uint8_t *photos_dev;
    Cover *cover_dev;
    cudaStream_t lane;
    CUDA_CHECK(cudaStreamCreateWithFlags(&lane, cudaStreamNonBlocking));
    CUDA_CHECK(cudaMalloc(&photos_dev, photos.size()));
    CUDA_CHECK(cudaMalloc(&cover_dev, quadrats * sizeof(Cover)));

    for (int transect = 0; transect < transects_per_reef; ++transect) {
        swim_transect(reef, transect, photos);
        const int haze = 2 * transect + reef % 4;
        CUDA_CHECK(cudaMemcpyAsync(photos_dev, photos.data(), photos.size(), cudaMemcpyHostToDevice,
                                   lane));
        if (batched) {
            score_quadrats<<<quadrats, 512, 0, lane>>>(photos_dev, haze, cover_dev);
        } else {
            for (int q = 0; q < quadrats; ++q) {
                score_quadrats<<<1, 512, 0, lane>>>(photos_dev + q * frame_px, haze, cover_dev + q);
            }
        }
        CUDA_CHECK(cudaGetLastError());
        CUDA_CHECK(cudaMemcpyAsync(cover.data(), cover_dev, quadrats * sizeof(Cover),
                                   cudaMemcpyDeviceToHost, lane));
        CUDA_CHECK(cudaStreamSynchronize(lane));

        for (const Cover &c : cover) {
            report->live_px += c.px[Live];
            report->alerts += c.px[Bleached] > c.px[Live];
            report->profile = report->profile * 29 + c.px[Algae] + 3 * c.px[Sand];
        }
    }

    CUDA_CHECK(cudaFree(cover_dev));
    CUDA_CHECK(cudaFree(photos_dev));
    CUDA_CHECK(cudaStreamDestroy(lane));
}

int main(int argc, char **argv)
{
    const std::string variant = argc == 2 ? argv[1] : "";
    if (variant != "slow" && variant != "fixed") {
        std::cerr << "usage: coral_cover slow|fixed\n";
        return 2;
    }
    CUDA_CHECK(cudaFree(0));
    const auto tic = std::chrono::steady_clock::now();

    std::vector<ReefReport> reports(num_reefs);
    std::vector<std::thread> teams;
    for (int reef = 0; reef < num_reefs; ++reef)
        teams.emplace_back(survey_reef, reef, variant == "fixed", &reports[reef]);
    for (auto &team : teams)
        team.join();

    std::uint64_t checksum = 0;
    for (const ReefReport &r : reports)
        checksum = checksum * 100003 + r.live_px + (r.alerts << 32) + r.profile;
    const std::chrono::duration<double> toc = std::chrono::steady_clock::now() - tic;
    std::cout << "checksum " << checksum << '\n'
              << "loop_s " << std::fixed << std::setprecision(4) << toc.count() << '\n';
    return 0;
}
