// Weekly store replenishment for three sales regions: sells from stock, smooths the demand
// forecast of every article in every store, and totals the orders to the warehouse.
#include <cuda_runtime.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string_view>
#include <thread>
#include <vector>

#define TRY_CUDA(op)                                                                               \
    do {                                                                                           \
        if (cudaError_t e = (op); e != cudaSuccess) {                                              \
            std::fprintf(stderr, "CUDA (%d): %s\n", __LINE__, cudaGetErrorString(e));              \
            std::_Exit(3);                                                                         \
        }                                                                                          \
    } while (false)

constexpr int region_count = 3, article_count = 2000, store_count = 256, week_count = 16;
constexpr int shelf_count = article_count * store_count;

struct shelf {
    int on_hand;
    int forecast_x16;
};

struct ledger {
    shelf *shelves;
    unsigned char *demand;
    int *orders;
};

__global__ void restock(ledger book, int first_article)
{
    const int article = first_article + blockIdx.x;
    const int at = article * store_count + threadIdx.x;
    const int case_size = 6 * (1 + article % 4);
    const int wanted = book.demand[at];

    shelf s = book.shelves[at];
    s.on_hand = max(0, s.on_hand - wanted);
    s.forecast_x16 = (3 * s.forecast_x16 + 16 * wanted) / 4;
    const int shortfall = max(0, s.forecast_x16 / 8 + 4 - s.on_hand);
    const int cases = (shortfall + case_size - 1) / case_size;
    s.on_hand += cases * case_size;
    book.shelves[at] = s;

    const int warp_cases = __reduce_add_sync(0xffffffff, cases);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&book.orders[article], warp_cases);
}

static void draw_demand(std::vector<unsigned char> &demand, unsigned &state, int week)
{
    for (int article = 0; article < article_count; ++article) {
        const bool promoted = (article + week) % 13 == 0;
        const unsigned spread = (8 + article % 50) * (promoted ? 3 : 1);
        for (int store = 0; store < store_count; ++store) {
            state = state * 22695477u + 1;
            demand[article * store_count + store] = ((state >> 16) * spread) >> 16;
        }
    }
}

static long long plan_region(int region, bool by_article)
{
    constexpr size_t order_bytes = article_count * sizeof(int);
    cudaStream_t queue;
    ledger book;
    TRY_CUDA(cudaStreamCreate(&queue));
    TRY_CUDA(cudaMalloc(&book.shelves, shelf_count * sizeof(shelf)));
    TRY_CUDA(cudaMalloc(&book.demand, shelf_count));
    TRY_CUDA(cudaMalloc(&book.orders, order_bytes));
    TRY_CUDA(cudaMemsetAsync(book.shelves, 0, shelf_count * sizeof(shelf), queue));

    std::vector<unsigned char> demand(shelf_count);
    std::vector<int> orders(article_count);
    unsigned state = 7001 + region;
    long long spend = 0;
    for (int week = 0; week < week_count; ++week) {
        draw_demand(demand, state, week);
        TRY_CUDA(cudaMemcpyAsync(book.demand, demand.data(), shelf_count, cudaMemcpyHostToDevice,
                                 queue));
        TRY_CUDA(cudaMemsetAsync(book.orders, 0, order_bytes, queue));
        if (by_article) {
            for (int article = 0; article < article_count; ++article) {
                restock<<<1, store_count, 0, queue>>>(book, article);
            }
        } else {
            restock<<<article_count, store_count, 0, queue>>>(book, 0);
        }
        TRY_CUDA(cudaGetLastError());
        TRY_CUDA(cudaMemcpyAsync(orders.data(), book.orders, order_bytes, cudaMemcpyDeviceToHost,
                                 queue));
        TRY_CUDA(cudaStreamSynchronize(queue));
        for (int article = 0; article < article_count; ++article) {
            spend += 1LL * orders[article] * (499 + article * 37 % 2500);
        }
    }

    TRY_CUDA(cudaFree(book.orders));
    TRY_CUDA(cudaFree(book.demand));
    TRY_CUDA(cudaFree(book.shelves));
    TRY_CUDA(cudaStreamDestroy(queue));
    return spend;
}

int main(int argc, char **argv)
{
    const std::string_view variant = argc == 2 ? argv[1] : "";
    if (variant != "slow" && variant != "fixed") {
        std::fputs("usage: replenish slow|fixed\n", stderr);
        return 2;
    }
    TRY_CUDA(cudaFree(nullptr));
    const auto opened = std::chrono::steady_clock::now();

    std::array<long long, region_count> spend{};
    std::array<std::thread, region_count> planners;
    for (int r = 0; r < region_count; ++r) {
        planners[r] = std::thread([&, r] { spend[r] = plan_region(r, variant == "slow"); });
    }
    for (auto &planner : planners)
        planner.join();

    const std::chrono::duration<double> span = std::chrono::steady_clock::now() - opened;
    std::printf("checksum %lld\n", std::accumulate(spend.begin(), spend.end(), 0LL));
    std::printf("loop_s %.4f\n", span.count());
}
