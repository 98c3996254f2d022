// End-of-day card settlement: nets each merchant's sales, refunds and scheme fees into a payout
// in cents, shard by shard.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <future>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

using Cents = long long;

static const int SHARDS = 16;
static const int MERCHANTS_PER_SHARD = 4500;
static const int THREADS = 128;

struct Payment {
    int32_t amount;
    uint8_t scheme;
    uint8_t refund;
    uint8_t crossBorder;
    uint8_t cardPresent;
};

struct Ledger {
    std::vector<Payment> payments;
    std::vector<int> offsets;
};

static void Verify(cudaError_t code)
{
    if (code != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(code));
}

template <typename T> class DeviceArray
{
  public:
    explicit DeviceArray(size_t count)
    {
        Verify(cudaMalloc(&data_, count * sizeof(T)));
    }
    DeviceArray(const DeviceArray &) = delete;
    ~DeviceArray()
    {
        if (cudaFree(data_) != cudaSuccess)
            std::fputs("cudaFree failed\n", stderr);
    }
    operator T *() const
    {
        return data_;
    }

  private:
    T *data_ = nullptr;
};

__device__ Cents NetOf(Payment p)
{
    if (p.refund)
        return -Cents(p.amount) - 15;
    int basisPoints = 90 + 35 * p.scheme + (p.crossBorder ? 110 : 0) + (p.cardPresent ? 0 : 40);
    return p.amount - (Cents(p.amount) * basisPoints + 5000) / 10000 - 10;
}

// One block settles one merchant.
__global__ void Settle(const Payment *payments, const int *offsets, int first, Cents *payouts)
{
    __shared__ Cents partial[THREADS];
    const int merchant = first + blockIdx.x;
    Cents net = 0;
    for (int i = offsets[merchant] + threadIdx.x; i < offsets[merchant + 1]; i += THREADS) {
        net += NetOf(payments[i]);
    }
    partial[threadIdx.x] = net;
    __syncthreads();
    for (int half = THREADS / 2; half > 0; half /= 2) {
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
        __syncthreads();
    }
    if (threadIdx.x == 0)
        payouts[merchant] = partial[0];
}

static Ledger LoadLedger(int shard)
{
    std::mt19937_64 rng(77001 + shard);
    Ledger ledger;
    ledger.offsets.push_back(0);
    for (int m = 0; m < MERCHANTS_PER_SHARD; ++m) {
        ledger.offsets.push_back(ledger.offsets.back() + 10 + int(rng() % 300));
    }
    ledger.payments.resize(ledger.offsets.back());
    for (Payment &p : ledger.payments) {
        const uint64_t bits = rng();
        p.amount = 99 + int32_t(bits % 25000);
        p.scheme = (bits >> 32) & 3;
        p.refund = ((bits >> 36) & 31) == 0;
        p.crossBorder = ((bits >> 44) & 7) == 0;
        p.cardPresent = (bits >> 50) & 1;
    }
    return ledger;
}

static uint64_t SettleShard(int shard, bool slow)
{
    const Ledger ledger = LoadLedger(shard);
    DeviceArray<Payment> payments(ledger.payments.size());
    DeviceArray<int> offsets(ledger.offsets.size());
    DeviceArray<Cents> payouts(MERCHANTS_PER_SHARD);
    cudaStream_t stream;
    Verify(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    Verify(cudaMemcpyAsync(payments, ledger.payments.data(),
                           ledger.payments.size() * sizeof(Payment), cudaMemcpyHostToDevice,
                           stream));
    Verify(cudaMemcpyAsync(offsets, ledger.offsets.data(), ledger.offsets.size() * sizeof(int),
                           cudaMemcpyHostToDevice, stream));

    if (slow) {
        for (int m = 0; m < MERCHANTS_PER_SHARD; ++m) {
            Settle<<<1, THREADS, 0, stream>>>(payments, offsets, m, payouts);
        }
    } else {
        Settle<<<MERCHANTS_PER_SHARD, THREADS, 0, stream>>>(payments, offsets, 0, payouts);
    }
    Verify(cudaGetLastError());

    std::vector<Cents> due(MERCHANTS_PER_SHARD);
    Verify(cudaMemcpyAsync(due.data(), payouts, due.size() * sizeof(Cents), cudaMemcpyDeviceToHost,
                           stream));
    Verify(cudaStreamSynchronize(stream));
    Verify(cudaStreamDestroy(stream));

    uint64_t controlTotal = 0;
    for (Cents payout : due) {
        const Cents reserve = payout > 2000000 ? payout / 20 : 0;
        controlTotal = controlTotal * 97 + uint64_t(payout - reserve);
    }
    return controlTotal;
}

int main(int argc, char **argv)
try {
    const std::string variant = argc == 2 ? argv[1] : "";
    if (variant != "slow" && variant != "fixed")
        throw std::runtime_error("expected slow or fixed");
    Verify(cudaFree(0));
    const auto opened = std::chrono::steady_clock::now();

    std::vector<std::future<uint64_t>> shards;
    for (int s = 0; s < SHARDS; ++s) {
        shards.push_back(std::async(std::launch::async, SettleShard, s, variant == "slow"));
    }
    unsigned long long total = 0;
    for (auto &shard : shards)
        total = total * 1000033 + shard.get();

    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - opened;
    std::printf("checksum %llu\nloop_s %.4f\n", total, wall.count());
    return 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "settlement failed: %s\n", error.what());
    return 1;
}
