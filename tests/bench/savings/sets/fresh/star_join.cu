// Joins batches of order rows to a customer hash table and sums revenue by region.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#define GPU_TRY(expr)                                                                              \
    do {                                                                                           \
        const cudaError_t rc = (expr);                                                             \
        if (rc != cudaSuccess) {                                                                   \
            std::fprintf(stderr, "%s: %s\n", #expr, cudaGetErrorString(rc));                       \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (false)

using u32 = uint32_t;
using u64 = unsigned long long;

constexpr u32 SLOT_BITS = 22, SLOTS = 1u << SLOT_BITS;
constexpr u32 CUSTOMERS = 1'800'000, REGIONS = 500;
constexpr u32 BATCH_ROWS = 1u << 18, BATCHES = 104;

// Key zero marks an empty slot.
struct Slot {
    u32 key, region;
};

struct Order {
    u32 customer, cents;
};

__host__ __device__ inline u32 home_slot(u32 key)
{
    return (key * 2654435761u) >> (32 - SLOT_BITS);
}

// Orders with no customer go to the extra last group.
__global__ void probe_and_sum(const Slot *table, const Order *orders, u64 *revenue)
{
    const Order row = orders[blockIdx.x * blockDim.x + threadIdx.x];
    u32 at = home_slot(row.customer);
    while (table[at].key != 0 && table[at].key != row.customer)
        at = (at + 1) % SLOTS;
    const u32 group = table[at].key ? table[at].region : REGIONS;
    atomicAdd(&revenue[group], u64(row.cents));
}

class JoinOperator
{
  public:
    JoinOperator() : table_(SLOTS)
    {
        for (u32 id = 1; id <= CUSTOMERS; ++id) {
            u32 at = home_slot(id);
            while (table_[at].key != 0)
                at = (at + 1) % SLOTS;
            table_[at] = {id, (id * 40503u >> 7) % REGIONS};
        }
        GPU_TRY(cudaMalloc(&d_table_, SLOTS * sizeof(Slot)));
        GPU_TRY(cudaMalloc(&d_orders_, BATCH_ROWS * sizeof(Order)));
        GPU_TRY(cudaMalloc(&d_revenue_, (REGIONS + 1) * sizeof(u64)));
        GPU_TRY(cudaMemset(d_revenue_, 0, (REGIONS + 1) * sizeof(u64)));
    }

    ~JoinOperator()
    {
        GPU_TRY(cudaFree(d_table_));
        GPU_TRY(cudaFree(d_orders_));
        GPU_TRY(cudaFree(d_revenue_));
    }

    void open(bool slow)
    {
        resident_ = !slow;
        if (resident_) {
            GPU_TRY(
                cudaMemcpy(d_table_, table_.data(), SLOTS * sizeof(Slot), cudaMemcpyHostToDevice));
        }
    }

    void consume(const std::vector<Order> &batch)
    {
        if (!resident_) {
            GPU_TRY(
                cudaMemcpy(d_table_, table_.data(), SLOTS * sizeof(Slot), cudaMemcpyHostToDevice));
        }
        GPU_TRY(cudaMemcpy(d_orders_, batch.data(), BATCH_ROWS * sizeof(Order),
                           cudaMemcpyHostToDevice));
        probe_and_sum<<<BATCH_ROWS / 256, 256>>>(d_table_, d_orders_, d_revenue_);
        GPU_TRY(cudaGetLastError());
    }

    std::vector<u64> finish()
    {
        std::vector<u64> out(REGIONS + 1);
        GPU_TRY(
            cudaMemcpy(out.data(), d_revenue_, out.size() * sizeof(u64), cudaMemcpyDeviceToHost));
        return out;
    }

  private:
    std::vector<Slot> table_;
    bool resident_ = false;
    Slot *d_table_ = nullptr;
    Order *d_orders_ = nullptr;
    u64 *d_revenue_ = nullptr;
};

int main(int argc, char **argv)
{
    const std::string_view mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        std::fputs("usage: star_join slow|fixed\n", stderr);
        return 2;
    }
    GPU_TRY(cudaFree(0));
    const auto started = std::chrono::steady_clock::now();
    u64 checksum = 0;
    {
        JoinOperator join;
        join.open(mode == "slow");
        std::vector<Order> batch(BATCH_ROWS);
        u64 seed = 42;
        for (u32 b = 0; b < BATCHES; ++b) {
            for (Order &row : batch) {
                seed = seed * 6364136223846793005ull + 1442695040888963407ull;
                row.customer = 1 + u32(seed >> 32) % (CUSTOMERS + 9000);
                row.cents = 99 + (u32(seed >> 16) & 0x7fff);
            }
            join.consume(batch);
        }
        for (u64 cents : join.finish())
            checksum = checksum * 1099511628211ull + cents;
    }
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - started;
    std::printf("checksum %llu\nloop_s %.4f\n", checksum, wall.count());
}
