// Follows heat and air through eight silage clamps over a winter.
// The farmer adds weight to the sheet when a core gets warm.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace
{

const int CLAMPS = 8;
const int CORES = 12;
const int LAYERS = 256;
const int DAYS = 96;
const int TICKS_PER_DAY = 7200;

void must(cudaError_t status, const char *what)
{
    if (status == cudaSuccess)
        return;
    std::cerr << what << ": " << cudaGetErrorString(status) << "\n";
    std::exit(1);
}

// One block is one core. Field x is heat and field y is oxygen.
__global__ void advance_day(float2 *state, float *peak, float outside, float leak)
{
    __shared__ float2 column[2][LAYERS];
    const int z = threadIdx.x;
    const int above = max(z - 1, 0), below = min(z + 1, LAYERS - 1);
    const float porosity = 0.10f + 0.01f * blockIdx.x;
    float2 here = state[blockIdx.x * LAYERS + z];
    for (int t = 0; t < TICKS_PER_DAY; ++t) {
        column[t & 1][z] = here;
        __syncthreads();
        float2 a = column[t & 1][above], b = column[t & 1][below];
        if (z == 0)
            a = make_float2(outside, leak);
        float burn = 2e-4f * here.y * __fdividef(here.x * here.x, 400.f + here.x * here.x);
        here.x += 0.05f * (a.x + b.x - 2.f * here.x) + 60.f * burn;
        here.y += porosity * (a.y + b.y - 2.f * here.y) - burn;
    }
    state[blockIdx.x * LAYERS + z] = here;
    __syncthreads();
    column[0][z].x = here.x;
    __syncthreads();
    if (z == 0) {
        float hottest = here.x;
        for (int i = 1; i < LAYERS; ++i)
            hottest = fmaxf(hottest, column[0][i].x);
        peak[blockIdx.x] = hottest;
    }
}

struct Clamp {
    int id = 0;
    std::uint64_t record = 0;

    void overwinter(bool slow)
    {
        cudaStream_t q = 0;
        if (!slow)
            must(cudaStreamCreateWithFlags(&q, cudaStreamNonBlocking), "stream");

        std::mt19937 weather(410 + id);
        std::vector<float2> fresh(CORES * LAYERS);
        for (auto &cell : fresh)
            cell = make_float2(14.f + weather() % 6, 0.02f);
        const size_t bytes = fresh.size() * sizeof(float2);
        float2 *state;
        float *peak, *seen;
        must(cudaMalloc(&state, bytes), "state");
        must(cudaMalloc(&peak, CORES * sizeof(float)), "peak");
        must(cudaMallocHost(&seen, CORES * sizeof(float)), "seen");
        must(cudaMemcpyAsync(state, fresh.data(), bytes, cudaMemcpyHostToDevice, q), "fill");

        const size_t row = CORES * sizeof(float);
        float leak = 0.2f;
        for (int day = 0; day < DAYS; ++day) {
            const float outside = 2.f + weather() % 12;
            if (slow) {
                advance_day<<<CORES, LAYERS>>>(state, peak, outside, leak);
                must(cudaMemcpy(seen, peak, row, cudaMemcpyDeviceToHost), "read");
            } else {
                advance_day<<<CORES, LAYERS, 0, q>>>(state, peak, outside, leak);
                must(cudaMemcpyAsync(seen, peak, row, cudaMemcpyDeviceToHost, q), "read");
                must(cudaStreamSynchronize(q), "wait");
            }
            must(cudaGetLastError(), "advance_day");
            const float worst = *std::max_element(seen, seen + CORES);
            leak = worst > 28.f ? leak * 0.8f : std::min(0.2f, leak * 1.05f);
            record = record * 131 + static_cast<std::int64_t>(worst * 100.f);
        }

        must(cudaFreeHost(seen), "free seen");
        must(cudaFree(peak), "free peak");
        must(cudaFree(state), "free state");
        if (!slow)
            must(cudaStreamDestroy(q), "stream");
    }
};

} // namespace

int main(int argc, char **argv)
{
    const std::string form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed") {
        std::cerr << "give slow or fixed\n";
        return 2;
    }
    must(cudaFree(0), "context");
    const auto begin = std::chrono::steady_clock::now();

    std::vector<Clamp> clamps(CLAMPS);
    std::vector<std::thread> hands;
    for (int i = 0; i < CLAMPS; ++i) {
        clamps[i].id = i;
        hands.emplace_back(&Clamp::overwinter, &clamps[i], form == "slow");
    }
    std::uint64_t total = 0;
    for (int i = 0; i < CLAMPS; ++i) {
        hands[i].join();
        total = total * 8191 + clamps[i].record;
    }

    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - begin;
    std::cout << "checksum " << total << "\nloop_s " << spent.count() << "\n";
}
