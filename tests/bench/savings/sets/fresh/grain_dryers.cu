// Runs five grain dryers under burner control through a harvest.
// A sixth thread forecasts spoilage in the long-term store.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <thread>
#include <vector>

#define SAFE(op)                                                                                   \
    do {                                                                                           \
        const cudaError_t why = (op);                                                              \
        if (why != cudaSuccess) {                                                                  \
            std::fprintf(stderr, "%d: %s\n", __LINE__, cudaGetErrorString(why));                   \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (0)

typedef unsigned long long tally_t;

static constexpr int n_dryers = 5;
static constexpr int n_parcels = 1024;
static constexpr int n_rounds = 3400;
static constexpr int n_pockets = 2048;
static constexpr int n_months = 36;
static constexpr int month_ticks = 172800;

// Dry each parcel for one round. Dry parcels leave and wet ones come in.
__global__ void dry_round(float *moisture, float burner, int round, int *mean_out)
{
    __shared__ int total;
    const int i = threadIdx.x;
    if (i == 0)
        total = 0;
    __syncthreads();
    float m = moisture[i], warmth = 20.f;
    const float air = burner * (0.8f + 0.0002f * i);
    for (int t = 0; t < 600; t++) {
        float lost = 2e-7f * warmth * (m - 9.f);
        warmth += 0.02f * (air - warmth) - 900.f * lost;
        m -= lost;
    }
    if (m < 14.f)
        m = 19.f + (i * 7 + round) % 6;
    moisture[i] = m;
    atomicAdd(&total, (int)(m * 100.f));
    __syncthreads();
    if (i == 0)
        *mean_out = total / n_parcels;
}

// Damp grain breathes and warms itself. The fans cool it.
__global__ void store_month(float *heat, float ambient, tally_t *spoiled)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const float damp = 1e-5f * (1 + i % 37);
    float h = heat[i], loss = 0.f;
    for (int t = 0; t < month_ticks; t++) {
        float breath = damp * __expf(0.06f * fminf(h, 45.f));
        h += breath + 1e-4f * (ambient - h);
        loss += breath;
    }
    heat[i] = h;
    atomicAdd(spoiled, (tally_t)(loss * 100.f));
}

static void run_dryer(int dryer, bool slow, tally_t &fuel)
{
    std::vector<float> intake(n_parcels);
    for (int i = 0; i < n_parcels; i++)
        intake[i] = 15.f + (i * 31 + dryer * 5) % 90 * 0.1f;
    cudaStream_t belt;
    float *moisture;
    int *mean, *gauge;
    SAFE(cudaStreamCreateWithFlags(&belt, cudaStreamNonBlocking));
    SAFE(cudaMalloc(&moisture, n_parcels * sizeof(float)));
    SAFE(cudaMalloc(&mean, sizeof(int)));
    SAFE(cudaMallocHost(&gauge, sizeof(int)));
    SAFE(cudaMemcpyAsync(moisture, intake.data(), n_parcels * sizeof(float), cudaMemcpyHostToDevice,
                         belt));
    int burner = 700;
    tally_t burnt = 0;
    for (int round = 0; round < n_rounds; round++) {
        dry_round<<<1, n_parcels, 0, belt>>>(moisture, burner * 0.1f, round, mean);
        SAFE(cudaMemcpyAsync(gauge, mean, sizeof(int), cudaMemcpyDeviceToHost, belt));
        if (slow) {
            SAFE(cudaDeviceSynchronize());
        } else {
            SAFE(cudaStreamSynchronize(belt));
        }
        burner = std::clamp(burner + (*gauge - 1720) / 8, 450, 950);
        burnt = burnt * 17 + burner + *gauge;
    }
    fuel = burnt;
    SAFE(cudaGetLastError());
    SAFE(cudaFreeHost(gauge));
    SAFE(cudaFree(mean));
    SAFE(cudaFree(moisture));
    SAFE(cudaStreamDestroy(belt));
}

static void run_store(float *heat, tally_t *spoiled, tally_t &outlook)
{
    cudaStream_t barn;
    tally_t *so_far;
    SAFE(cudaMallocHost(&so_far, sizeof *so_far));
    SAFE(cudaStreamCreateWithFlags(&barn, cudaStreamNonBlocking));
    SAFE(cudaMemsetAsync(heat, 0, n_pockets * sizeof(float), barn));
    SAFE(cudaMemsetAsync(spoiled, 0, sizeof(tally_t), barn));
    for (int month = 0; month < n_months; month++) {
        // The fans chill the air once much grain has spoiled.
        const float chill = month > 0 && *so_far > 40000000 ? 3.f : 0.f;
        const float ambient = 4.f + 2.f * std::abs(month % 12 - 6) - chill;
        store_month<<<n_pockets / 128, 128, 0, barn>>>(heat, ambient, spoiled);
        SAFE(cudaGetLastError());
        SAFE(cudaMemcpyAsync(so_far, spoiled, sizeof *so_far, cudaMemcpyDeviceToHost, barn));
        SAFE(cudaStreamSynchronize(barn));
        outlook = outlook * 17 + *so_far;
    }
    SAFE(cudaFreeHost(so_far));
    SAFE(cudaStreamDestroy(barn));
}

int main(int argc, char **argv)
{
    if (argc != 2 || (std::strcmp(argv[1], "slow") && std::strcmp(argv[1], "fixed"))) {
        std::fprintf(stderr, "usage: grain_dryers slow|fixed\n");
        return 2;
    }
    const bool slow = std::strcmp(argv[1], "slow") == 0;
    SAFE(cudaFree(0));
    const auto first = std::chrono::steady_clock::now();

    // Stop early if the card cannot run a full dryer in one block.
    cudaFuncAttributes limits;
    SAFE(cudaFuncGetAttributes(&limits, dry_round));
    if (limits.maxThreadsPerBlock < n_parcels)
        return 1;

    float *heat;
    tally_t *spoiled;
    SAFE(cudaMalloc(&heat, n_pockets * sizeof(float)));
    SAFE(cudaMalloc(&spoiled, sizeof(tally_t)));
    tally_t books[n_dryers + 1] = {};
    std::vector<std::thread> yard;
    for (int d = 0; d < n_dryers; d++)
        yard.emplace_back(run_dryer, d, slow, std::ref(books[d]));
    yard.emplace_back(run_store, heat, spoiled, std::ref(books[n_dryers]));
    for (auto &t : yard)
        t.join();
    SAFE(cudaFree(spoiled));
    SAFE(cudaFree(heat));

    tally_t harvest = 0;
    for (tally_t b : books)
        harvest = harvest * 1021 + b;
    const std::chrono::duration<double> gone = std::chrono::steady_clock::now() - first;
    std::printf("checksum %llu\nloop_s %.4f\n", harvest, gone.count());
}
