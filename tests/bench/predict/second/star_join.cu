// Joins a sales table to its customers through a hash table and reports the revenue of each
// market segment over a series of rolling half-year windows.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CUDA_OK(call)                                                                              \
    do {                                                                                           \
        cudaError_t e = (call);                                                                    \
        if (e != cudaSuccess) {                                                                    \
            fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(e));                     \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

using u64 = unsigned long long;
constexpr int kSegments = 512;
constexpr int kWindows = 24;

struct Customer {
    uint32_t key, segment;
};
struct Sales {
    uint32_t *customer, *cents;
    uint16_t *day;
};

__host__ __device__ inline uint32_t Scramble(uint32_t x)
{
    x = (x ^ (x >> 16)) * 0x85ebca6bu;
    x = (x ^ (x >> 13)) * 0xc2b2ae35u;
    return x ^ (x >> 16);
}

static std::vector<Customer> MakeCustomers(uint32_t count)
{
    std::vector<Customer> rows(count);
    for (uint32_t i = 0; i < count; ++i)
        rows[i] = {i * 7 + 1, Scramble(i + 91) % kSegments};
    return rows;
}

__global__ void FillSales(Sales s, uint32_t rows, uint32_t customers)
{
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= rows)
        return;
    uint32_t a = Scramble(i + 12345), b = Scramble(a + 1);
    s.customer[i] = __umulhi(a, customers + customers / 16) * 7 + 1; // some accounts are closed
    s.cents[i] = 99 + b % 20000;
    s.day[i] = Scramble(b) % 365;
}

__global__ void BuildIndex(const Customer *rows, uint32_t count, u64 *table, uint32_t slots)
{
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    u64 entry = (u64)rows[i].key << 32 | rows[i].segment;
    uint32_t at = __umulhi(Scramble(rows[i].key), slots);
    while (atomicCAS(&table[at], 0ull, entry) != 0)
        at = at + 1 == slots ? 0 : at + 1;
}

__global__ void ProbeAndSum(Sales s, uint32_t rows, const u64 *table, uint32_t slots, int from,
                            int to, u64 *revenue)
{
    __shared__ u64 local[kSegments];
    for (int g = threadIdx.x; g < kSegments; g += blockDim.x)
        local[g] = 0;
    __syncthreads();
    uint32_t stride = gridDim.x * blockDim.x;
    for (uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < rows; i += stride) {
        int day = s.day[i];
        if (day < from || day >= to)
            continue;
        uint32_t key = s.customer[i];
        uint32_t at = __umulhi(Scramble(key), slots);
        u64 entry = table[at];
        while (entry != 0 && (entry >> 32) != key) {
            at = at + 1 == slots ? 0 : at + 1;
            entry = table[at];
        }
        if (entry != 0)
            atomicAdd(&local[(uint32_t)entry], (u64)s.cents[i]);
    }
    __syncthreads();
    for (int g = threadIdx.x; g < kSegments; g += blockDim.x)
        atomicAdd(&revenue[g], local[g]);
}

int main(int argc, char **argv)
{
    long n = argc > 1 ? atol(argv[1]) : 0;
    if (n < 1024 || n > 1000000000)
        return fprintf(stderr, "usage: star_join ROWS\n"), 2;
    CUDA_OK(cudaFree(0));
    auto start = std::chrono::steady_clock::now();

    uint32_t rows = n, count = rows / 32, slots = count * 3;
    Sales sales;
    Customer *dimension;
    u64 *table, *revenue;
    CUDA_OK(cudaMalloc(&sales.customer, rows * sizeof(uint32_t)));
    CUDA_OK(cudaMalloc(&sales.cents, rows * sizeof(uint32_t)));
    CUDA_OK(cudaMalloc(&sales.day, rows * sizeof(uint16_t)));
    CUDA_OK(cudaMalloc(&dimension, count * sizeof(Customer)));
    CUDA_OK(cudaMalloc(&table, slots * sizeof(u64)));
    CUDA_OK(cudaMalloc(&revenue, kSegments * sizeof(u64)));
    FillSales<<<(rows + 255) / 256, 256>>>(sales, rows, count);
    {
        std::vector<Customer> customers = MakeCustomers(count);
        CUDA_OK(cudaMemcpy(dimension, customers.data(), count * sizeof(Customer),
                           cudaMemcpyHostToDevice));
    }
    CUDA_OK(cudaMemset(table, 0, slots * sizeof(u64)));
    BuildIndex<<<(count + 255) / 256, 256>>>(dimension, count, table, slots);
    CUDA_OK(cudaGetLastError());

    u64 report[kSegments], checksum = 0;
    for (int w = 0; w < kWindows; ++w) {
        CUDA_OK(cudaMemset(revenue, 0, sizeof report));
        ProbeAndSum<<<2048, 256>>>(sales, rows, table, slots, 7 * w, 7 * w + 182, revenue);
        CUDA_OK(cudaGetLastError());
        CUDA_OK(cudaMemcpy(report, revenue, sizeof report, cudaMemcpyDeviceToHost));
        for (u64 cents : report)
            checksum = (checksum * 31 + cents) % 1000000007;
    }
    void *owned[] = {sales.customer, sales.cents, sales.day, dimension, table, revenue};
    for (void *p : owned)
        CUDA_OK(cudaFree(p));
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printf("checksum %llu\nloop_s %.6f\n", checksum, took.count());
}
