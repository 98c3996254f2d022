// Prices a day of motorway trips for six toll roads.
// The fare depends on distance, hour, vehicle class and the account's discount.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <thread>
#include <vector>

#define CU(expr) cu_check((expr), #expr)
inline void cu_check(cudaError_t rc, const char *text)
{
    if (rc != cudaSuccess) {
        std::fprintf(stderr, "%s -> %s\n", text, cudaGetErrorName(rc));
        std::abort();
    }
}

struct Account {
    uint8_t axles, emission, discount, blocked;
};
struct Trip {
    uint32_t tag;
    uint8_t entry, exit;
    uint16_t minute;
};

constexpr uint32_t n_accounts = 1u << 23;
constexpr int n_roads = 6, n_batches = 96, batch_trips = 150000;
constexpr size_t account_bytes = n_accounts * sizeof(Account);
constexpr size_t trip_bytes = batch_trips * sizeof(Trip);
constexpr size_t fare_bytes = batch_trips * sizeof(int);

inline uint64_t mix(uint64_t z)
{
    z = (z + 0x9e3779b97f4a7c15ull) * 0xbf58476d1ce4e5b9ull;
    z = (z ^ (z >> 29)) * 0x94d049bb133111ebull;
    return z ^ (z >> 32);
}

__global__ void rate_trips(const Trip *trips, const Account *accounts, int per_km, int *fares)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= batch_trips)
        return;
    Trip t = trips[i];
    Account a = accounts[t.tag];
    int km = 2 + 3 * abs(t.exit - t.entry);
    int hour = t.minute / 60;
    int cents = km * (per_km * a.axles + a.emission);
    if ((hour >= 7 && hour < 10) || (hour >= 16 && hour < 19))
        cents += cents / 4;
    // A negative fare goes to enforcement.
    fares[i] = a.blocked ? -cents : cents * (100 - a.discount) / 100;
}

class Road
{
  public:
    Road(int id, const Account *accounts) : id_(id), accounts_(accounts)
    {
        CU(cudaStreamCreateWithFlags(&s_, cudaStreamNonBlocking));
        CU(cudaMallocHost(&trips_, trip_bytes));
        CU(cudaMallocHost(&fares_, fare_bytes));
        CU(cudaMalloc(&d_accounts_, account_bytes));
        CU(cudaMalloc(&d_trips_, trip_bytes));
        CU(cudaMalloc(&d_fares_, fare_bytes));
    }

    ~Road()
    {
        CU(cudaFree(d_fares_));
        CU(cudaFree(d_trips_));
        CU(cudaFree(d_accounts_));
        CU(cudaFreeHost(fares_));
        CU(cudaFreeHost(trips_));
        CU(cudaStreamDestroy(s_));
    }

    void run_day(bool slow)
    {
        constexpr auto up = cudaMemcpyHostToDevice;
        if (!slow)
            CU(cudaMemcpyAsync(d_accounts_, accounts_, account_bytes, up, s_));
        for (int b = 0; b < n_batches; ++b) {
            read_gantries(b);
            if (slow)
                CU(cudaMemcpyAsync(d_accounts_, accounts_, account_bytes, up, s_));
            CU(cudaMemcpyAsync(d_trips_, trips_, trip_bytes, up, s_));
            rate_trips<<<(batch_trips + 255) / 256, 256, 0, s_>>>(d_trips_, d_accounts_, 4 + id_,
                                                                  d_fares_);
            CU(cudaGetLastError());
            CU(cudaMemcpyAsync(fares_, d_fares_, fare_bytes, cudaMemcpyDeviceToHost, s_));
            CU(cudaStreamSynchronize(s_));
            for (int i = 0; i < batch_trips; ++i) {
                if (fares_[i] < 0)
                    unpaid -= fares_[i];
                else
                    takings[trips_[i].exit] += fares_[i];
            }
        }
    }

    uint64_t takings[64] = {};
    int64_t unpaid = 0;

  private:
    // One batch covers a quarter of an hour.
    void read_gantries(int batch)
    {
        uint64_t base = uint64_t(id_ * n_batches + batch + 1) << 32;
        for (int i = 0; i < batch_trips; ++i) {
            uint64_t h = mix(base + i);
            trips_[i] = {uint32_t(h % n_accounts), uint8_t(h >> 24 & 63), uint8_t(h >> 32 & 63),
                         uint16_t(batch * 15 + (h >> 48) % 15)};
        }
    }

    int id_;
    const Account *accounts_;
    cudaStream_t s_;
    Account *d_accounts_;
    Trip *trips_, *d_trips_;
    int *fares_, *d_fares_;
};

int main(int argc, char **argv)
{
    std::string_view how = argc == 2 ? argv[1] : "";
    if (how != "slow" && how != "fixed") {
        std::fputs("toll_rating slow|fixed\n", stderr);
        return 2;
    }
    CU(cudaFree(0));
    auto from = std::chrono::steady_clock::now();

    Account *accounts;
    CU(cudaMallocHost(&accounts, account_bytes));
    for (uint32_t i = 0; i < n_accounts; ++i) {
        uint64_t h = mix(i);
        accounts[i] = {uint8_t(2 + (h & 3)), uint8_t(h >> 4 & 7), uint8_t(5 * (h >> 8 & 3)),
                       uint8_t((h >> 16 & 255) == 0)};
    }

    std::vector<std::unique_ptr<Road>> roads;
    for (int r = 0; r < n_roads; ++r)
        roads.push_back(std::make_unique<Road>(r, accounts));
    std::vector<std::thread> workers;
    for (auto &road : roads)
        workers.emplace_back(&Road::run_day, road.get(), how == "slow");
    for (auto &w : workers)
        w.join();

    uint64_t ledger = 0;
    for (auto &road : roads) {
        for (uint64_t cents : road->takings)
            ledger = mix(ledger + cents);
        ledger = mix(ledger + road->unpaid);
    }
    roads.clear();
    CU(cudaFreeHost(accounts));

    std::chrono::duration<double> dt = std::chrono::steady_clock::now() - from;
    std::printf("checksum %llu\nloop_s %.4f\n", (unsigned long long)ledger, dt.count());
}
