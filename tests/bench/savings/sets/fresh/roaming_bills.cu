// Prices a month of roaming calls under 256 tariffs.
// Finds the cheapest tariff for each subscriber.
#include <cuda_runtime.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#define GPU(stmt) gpu_assert((stmt), __FILE__, __LINE__)

inline void gpu_assert(cudaError_t code, const char *file, int line)
{
    if (code != cudaSuccess) {
        fprintf(stderr, "%s(%d): %s\n", file, line, cudaGetErrorString(code));
        exit(3);
    }
}

enum { CALLS = 240, TARIFFS = 256, BATCH = 500, BATCHES = 132, BILLERS = 12 };

struct call_t {
    uint16_t seconds;
    uint8_t zone;
    uint8_t hour;
};

struct account_t {
    uint32_t n_calls;
    uint32_t discount;
    call_t calls[CALLS];
};

// One block prices one account. Each thread takes one tariff.
__global__ void cheapest_tariff(const account_t *accounts, uint32_t *offers)
{
    __shared__ uint32_t lowest;
    const account_t &a = accounts[blockIdx.x];
    const uint32_t t = threadIdx.x;
    if (t == 0)
        lowest = 0xffffffffu;
    __syncthreads();

    uint32_t unit = 1 + (t & 3) * 20, bundle = (t >> 2 & 7) * 3000, night = t >> 5;
    uint32_t cents = 200 + bundle / 9 + night * 45 + (3 - (t & 3)) * 60;
    for (uint32_t i = 0; i < a.n_calls; i++) {
        call_t c = a.calls[i];
        uint32_t billed = (c.seconds + unit - 1) / unit * unit;
        uint32_t covered = c.zone < 2 ? min(billed, bundle) : 0;
        bundle -= covered;
        uint32_t rate = 10 + 6 * c.zone - (c.hour < 7 ? night : 0);
        cents += (billed - covered) * rate / 60;
    }
    atomicMin(&lowest, (cents * (100 - a.discount) / 100) << 8 | t);
    __syncthreads();
    if (t == 0)
        offers[blockIdx.x] = lowest;
}

static void load_account(account_t &a, uint32_t number)
{
    uint64_t r = number * 0x2545F4914F6CDD1Dull + 44;
    a.n_calls = 120 + number * 37 % 121;
    a.discount = number % 4 * 5;
    for (call_t &c : a.calls) {
        r = r * 6364136223846793005ull + 1442695040888963407ull;
        c.seconds = 5 + (r >> 40) % 600;
        c.zone = (r >> 32) % 5;
        c.hour = (r >> 20) % 24;
    }
}

static std::atomic<int> g_batch{0};
static std::atomic<unsigned long long> g_ledger{0};

static void biller(bool slow)
{
    std::vector<account_t> batch(BATCH);
    std::vector<uint32_t> offers(BATCH);
    account_t *d_batch;
    uint32_t *d_offers;
    const cudaStream_t s = cudaStreamPerThread;
    GPU(cudaMalloc(&d_batch, BATCH * sizeof(account_t)));
    GPU(cudaMalloc(&d_offers, BATCH * sizeof(uint32_t)));

    int b;
    while ((b = g_batch.fetch_add(1)) < BATCHES) {
        for (int i = 0; i < BATCH; i++)
            load_account(batch[i], b * BATCH + i);
        if (slow) {
            for (int i = 0; i < BATCH; i++)
                GPU(cudaMemcpyAsync(d_batch + i, &batch[i], sizeof(account_t),
                                    cudaMemcpyHostToDevice, s));
        } else {
            GPU(cudaMemcpyAsync(d_batch, batch.data(), BATCH * sizeof(account_t),
                                cudaMemcpyHostToDevice, s));
        }
        cheapest_tariff<<<BATCH, TARIFFS, 0, s>>>(d_batch, d_offers);
        GPU(cudaGetLastError());
        GPU(cudaMemcpyAsync(offers.data(), d_offers, BATCH * sizeof(uint32_t),
                            cudaMemcpyDeviceToHost, s));
        GPU(cudaStreamSynchronize(s));

        unsigned long long subtotal = 0;
        for (int i = 0; i < BATCH; i++)
            subtotal += (unsigned long long)offers[i] * (b + i + 1);
        g_ledger += subtotal;
    }
    GPU(cudaFree(d_offers));
    GPU(cudaFree(d_batch));
}

int main(int argc, char **argv)
{
    bool slow = argc == 2 && strcmp(argv[1], "slow") == 0;
    if (!slow && !(argc == 2 && strcmp(argv[1], "fixed") == 0)) {
        fprintf(stderr, "%s slow|fixed\n", argv[0]);
        return 2;
    }
    GPU(cudaFree(0));
    using clk = std::chrono::steady_clock;
    clk::time_point from = clk::now();

    std::thread staff[BILLERS];
    for (auto &t : staff)
        t = std::thread(biller, slow);
    for (auto &t : staff)
        t.join();

    double secs = std::chrono::duration<double>(clk::now() - from).count();
    printf("checksum %llu\n", g_ledger.load());
    printf("loop_s %.4f\n", secs);
    return 0;
}
