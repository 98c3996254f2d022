// Projects the germination of stored seed accessions decade by decade, and lists for each
// cold room of a seed bank when every accession has to be regrown.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <future>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace seedbank
{

constexpr int cold_rooms = 4;
constexpr int accessions_per_room = 90;
constexpr int max_seeds = 3000000;
constexpr int decades = 32;

void require(cudaError_t status, const char *what)
{
    if (status != cudaSuccess)
        throw std::runtime_error(std::string(what) + ": " + cudaGetErrorString(status));
}

__host__ __device__ inline uint32_t scramble(uint32_t x)
{
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}

struct accession {
    uint32_t id;
    int seeds;
    int moisture_permille;
};

accession look_up(int room, int shelf)
{
    uint32_t id = scramble(room * 10007 + shelf + 1);
    return {id, 2000000 + int(id % (max_seeds - 2000000)), 30 + int((id >> 22) % 50)};
}

__global__ void draw_vigour(accession lot, int *vigour)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= lot.seeds)
        return;
    int sum = 0;
    for (int k = 0; k < 6; ++k)
        sum += scramble(lot.id + i * 6u + k) & 0x3fff;
    vigour[i] = sum;
}

__global__ void age_seeds(accession lot, int warmth, const int *vigour, int *lifespan)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= lot.seeds)
        return;
    int left = vigour[i], year = 0;
    uint32_t state = scramble(lot.id ^ i);
    const uint32_t stress = lot.moisture_permille * warmth;
    while (left > 0 && year < decades * 10 - 1) {
        state = state * 747796405u + 2891336453u;
        left -= 60 + __umulhi(state, stress);
        ++year;
    }
    lifespan[i] = year;
}

__global__ void deaths_by_decade(const int *lifespan, int seeds, unsigned *deaths)
{
    __shared__ unsigned local[decades];
    if (threadIdx.x < decades)
        local[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < seeds; i += gridDim.x * blockDim.x)
        atomicAdd(&local[lifespan[i] / 10], 1u);
    __syncthreads();
    if (threadIdx.x < decades)
        atomicAdd(&deaths[threadIdx.x], local[threadIdx.x]);
}

// An accession is regrown once germination has dropped under 85 percent.
int regrow_decade(const std::vector<unsigned> &deaths, int seeds)
{
    int64_t dead = 0;
    for (int d = 0; d < decades; ++d) {
        dead += deaths[d];
        if (dead * 100 > int64_t(seeds) * 15)
            return d;
    }
    return decades;
}

uint64_t audit_room(int room, bool keep_buffers)
{
    cudaStream_t stream;
    require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "stream");
    std::vector<unsigned> deaths(decades);
    const size_t table_bytes = decades * sizeof(unsigned);
    unsigned *d_deaths = nullptr;
    require(cudaMalloc(&d_deaths, table_bytes), "death table");
    int *vigour = nullptr, *lifespan = nullptr;
    if (keep_buffers) {
        require(cudaMalloc(&vigour, max_seeds * sizeof(int)), "vigour");
        require(cudaMalloc(&lifespan, max_seeds * sizeof(int)), "lifespan");
    }

    uint64_t ledger = 0;
    for (int shelf = 0; shelf < accessions_per_room; ++shelf) {
        const accession lot = look_up(room, shelf);
        if (!keep_buffers) {
            require(cudaMalloc(&vigour, lot.seeds * sizeof(int)), "vigour");
            require(cudaMalloc(&lifespan, lot.seeds * sizeof(int)), "lifespan");
        }
        const int blocks = (lot.seeds + 255) / 256;
        require(cudaMemsetAsync(d_deaths, 0, table_bytes, stream), "clear");
        draw_vigour<<<blocks, 256, 0, stream>>>(lot, vigour);
        age_seeds<<<blocks, 256, 0, stream>>>(lot, 8 + 3 * room, vigour, lifespan);
        deaths_by_decade<<<528, 256, 0, stream>>>(lifespan, lot.seeds, d_deaths);
        require(cudaGetLastError(), "launch");
        require(
            cudaMemcpyAsync(deaths.data(), d_deaths, table_bytes, cudaMemcpyDeviceToHost, stream),
            "read table");
        require(cudaStreamSynchronize(stream), "wait");
        if (!keep_buffers) {
            require(cudaFree(vigour), "free vigour");
            require(cudaFree(lifespan), "free lifespan");
        }
        ledger = ledger * 37 + regrow_decade(deaths, lot.seeds);
        for (int d = 0; d < decades; ++d)
            ledger += uint64_t(deaths[d]) * (d + 1);
    }

    if (keep_buffers) {
        require(cudaFree(vigour), "free vigour");
        require(cudaFree(lifespan), "free lifespan");
    }
    require(cudaFree(d_deaths), "free table");
    require(cudaStreamDestroy(stream), "close stream");
    return ledger;
}

} // namespace seedbank

int main(int argc, char **argv)
try {
    const std::string form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed")
        throw std::runtime_error("expected slow or fixed");
    seedbank::require(cudaFree(0), "context");
    const auto began = std::chrono::steady_clock::now();

    std::vector<std::future<uint64_t>> audits;
    for (int room = 0; room < seedbank::cold_rooms; ++room)
        audits.push_back(
            std::async(std::launch::async, seedbank::audit_room, room, form == "fixed"));
    uint64_t sum = 0;
    for (auto &audit : audits)
        sum = sum * 8191 + audit.get();

    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
    std::cout << "checksum " << sum << "\nloop_s " << took.count() << std::endl;
    return 0;
} catch (const std::exception &e) {
    std::cerr << "seed_viability: " << e.what() << std::endl;
    return 1;
}
