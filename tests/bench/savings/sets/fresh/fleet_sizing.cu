// Replays a day of car sharing bookings for six fleet sizes, matching every booking to the
// nearest parked car, and totals the trips served and the time spent reaching the cars.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <future>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace carshare
{

constexpr int GridSide = 64;
constexpr int Zones = GridSide * GridSide;
constexpr int QuarterHours = 96;
constexpr int Bookings = 8192;
constexpr unsigned MaxAccessSeconds = 600;
constexpr size_t MatrixBytes = size_t(Zones) * Zones * sizeof(uint16_t);

void must(cudaError_t status)
{
    if (status != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(status));
}

template <class T> struct DeviceArray {
    explicit DeviceArray(size_t count)
    {
        must(cudaMalloc(&ptr, count * sizeof(T)));
    }
    DeviceArray(const DeviceArray &) = delete;
    ~DeviceArray()
    {
        cudaFree(ptr);
    }
    T *ptr = nullptr;
};

// One warp per booking. An offer packs the access time above the car's number.
__global__ void nearest_car(const uint16_t *access, const int *parked, int cars, const int *origins,
                            unsigned *offers)
{
    const int booking = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    const int lane = threadIdx.x % 32;
    const uint16_t *row = access + size_t(origins[booking]) * Zones;
    unsigned best = ~0u;
    for (int car = lane; car < cars; car += 32)
        best = min(best, unsigned(row[parked[car]]) << 16 | unsigned(car));
    best = __reduce_min_sync(~0u, best);
    if (lane == 0)
        offers[booking] = best;
}

void fill_access_times(uint16_t *matrix)
{
    std::mt19937 gen(2718);
    std::vector<int> delay(Zones);
    for (int &d : delay)
        d = gen() % 90;
    for (int from = 0; from < Zones; ++from) {
        uint16_t *out = matrix + size_t(from) * Zones;
        for (int y = 0; y < GridSide; ++y) {
            const int base = 110 * std::abs(y - from / GridSide) + delay[from];
            for (int x = 0; x < GridSide; ++x)
                *out++ = base + 95 * std::abs(x - from % GridSide) + delay[y * GridSide + x];
        }
    }
}

struct Outcome {
    uint64_t trips = 0;
    uint64_t access_seconds = 0;
};

Outcome replay_day(const uint16_t *matrix, int cars, bool fixed)
{
    constexpr auto Up = cudaMemcpyHostToDevice;
    constexpr auto Down = cudaMemcpyDeviceToHost;
    const cudaStream_t q = cudaStreamPerThread;
    DeviceArray<uint16_t> d_access(size_t(Zones) * Zones);
    DeviceArray<int> d_parked(cars), d_origins(Bookings);
    DeviceArray<unsigned> d_offers(Bookings);

    std::mt19937 gen(cars);
    std::vector<int> parked(cars), last_used(cars, -1), origins(Bookings);
    std::vector<unsigned> offers(Bookings);
    for (int &zone : parked)
        zone = gen() % Zones;

    if (fixed) {
        must(cudaMemcpyAsync(d_access.ptr, matrix, MatrixBytes, Up, q));
    }
    Outcome outcome;
    for (int slot = 0; slot < QuarterHours; ++slot) {
        for (int &zone : origins)
            zone = gen() % Zones;
        if (!fixed) {
            must(cudaMemcpyAsync(d_access.ptr, matrix, MatrixBytes, Up, q));
        }
        must(cudaMemcpyAsync(d_parked.ptr, parked.data(), cars * sizeof(int), Up, q));
        must(cudaMemcpyAsync(d_origins.ptr, origins.data(), Bookings * sizeof(int), Up, q));
        nearest_car<<<Bookings / 8, 256, 0, q>>>(d_access.ptr, d_parked.ptr, cars, d_origins.ptr,
                                                 d_offers.ptr);
        must(cudaGetLastError());
        must(cudaMemcpyAsync(offers.data(), d_offers.ptr, Bookings * sizeof(unsigned), Down, q));
        must(cudaStreamSynchronize(q));

        // First come, first served: a booking whose car has just gone is lost.
        for (unsigned offer : offers) {
            const unsigned car = offer & 0xffff, seconds = offer >> 16;
            if (seconds > MaxAccessSeconds || last_used[car] == slot)
                continue;
            last_used[car] = slot;
            parked[car] = gen() % Zones;
            outcome.trips += 1;
            outcome.access_seconds += seconds;
        }
    }
    return outcome;
}

uint64_t compare_fleets(bool fixed)
{
    uint16_t *matrix = nullptr;
    must(cudaMallocHost(&matrix, MatrixBytes));
    fill_access_times(matrix);

    std::vector<std::future<Outcome>> days;
    for (int cars : {1500, 2000, 2500, 3000, 3500, 4000})
        days.push_back(std::async(std::launch::async, replay_day, matrix, cars, fixed));

    uint64_t digest = 17;
    for (auto &day : days) {
        const Outcome outcome = day.get();
        digest = (digest * 131 + outcome.trips) * 131 + outcome.access_seconds;
    }
    must(cudaFreeHost(matrix));
    return digest;
}

} // namespace carshare

int main(int argc, char *argv[])
try {
    const std::string form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed")
        throw std::invalid_argument("expected slow or fixed");
    carshare::must(cudaFree(0));

    using Clock = std::chrono::steady_clock;
    const auto begin = Clock::now();
    const uint64_t digest = carshare::compare_fleets(form == "fixed");
    const double seconds = std::chrono::duration<double>(Clock::now() - begin).count();
    std::cout << "checksum " << digest << "\nloop_s " << seconds << '\n';
} catch (const std::exception &e) {
    std::cerr << "fleet_sizing: " << e.what() << '\n';
    return 1;
}
