// Replays N trades, scores each against a rolling VWAP band and backtests mean reversion.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

#define RT(call)                                                                                   \
    do {                                                                                           \
        const cudaError_t rt = (call);                                                             \
        if (rt) {                                                                                  \
            std::fprintf(stderr, "%s -> %s\n", #call, cudaGetErrorName(rt));                       \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (false)

constexpr int window = 2048, threads = 256, chunk = 1 << 19;

struct alignas(8) Trade {
    float price, size;
};

// Mean-reverting tape in whole cents.
class Feed
{
    std::uint64_t state_ = 88172645463325252ull;
    int cents_ = 0;

  public:
    Trade next()
    {
        state_ ^= state_ << 13;
        state_ ^= state_ >> 7;
        state_ ^= state_ << 17;
        cents_ += int(state_ & 3) - int(state_ >> 2 & 3) - cents_ / 1024;
        return {100.f + 0.01f * cents_, float(1 + int(state_ >> 56))};
    }
};

__global__ void band_score(const Trade *tape, int n, float *score)
{
    __shared__ Trade recent[window + threads];
    const int first = blockIdx.x * threads;
    for (int k = threadIdx.x; k < window + threads; k += threads) {
        const int src = first - window + k;
        recent[k] = src >= 0 && src < n ? tape[src] : Trade{0.f, 0.f};
    }
    __syncthreads();
    const int i = first + threadIdx.x;
    if (i >= n)
        return;
    const float now = recent[window + threadIdx.x].price;
    float volume = 0, m1 = 0, m2 = 0;
    for (int k = 1; k <= window; ++k) {
        const Trade t = recent[threadIdx.x + k];
        const float gap = now - t.price;
        volume += t.size;
        m1 += t.size * gap;
        m2 += t.size * gap * gap;
    }
    m1 /= volume;
    score[i] = m1 * rsqrtf(fmaxf(m2 / volume - m1 * m1, 1e-4f));
}

// Profit of holding the opposite of each score until the next trade.
__global__ void mark_to_market(const Trade *tape, const float *score, int n, float *pnl)
{
    const int i = blockIdx.x * threads + threadIdx.x;
    if (i >= n)
        return;
    const bool open = i + 1 < n && fabsf(score[i]) > 1.5f;
    pnl[i] = open ? -score[i] * (tape[i + 1].price - tape[i].price) : 0.f;
}

int main(int argc, char **argv)
{
    const int n = argc > 1 ? std::atoi(argv[1]) : 0;
    if (n < 2) {
        std::fprintf(stderr, "usage: tick_signals TRADES\n");
        return 2;
    }
    RT(cudaFree(nullptr));
    const auto opened = std::chrono::steady_clock::now();
    Trade *tape, *inbox;
    float *score, *pnl, *outbox;
    RT(cudaMalloc(&tape, n * sizeof(Trade)));
    RT(cudaMalloc(&score, n * sizeof(float)));
    RT(cudaMalloc(&pnl, n * sizeof(float)));
    RT(cudaMallocHost(&inbox, chunk * sizeof(Trade)));
    RT(cudaMallocHost(&outbox, chunk * sizeof(float)));

    Feed feed;
    for (int at = 0; at < n; at += chunk) {
        const int count = std::min(chunk, n - at);
        std::generate_n(inbox, count, [&] { return feed.next(); });
        RT(cudaMemcpy(tape + at, inbox, count * sizeof(Trade), cudaMemcpyHostToDevice));
    }
    const int blocks = (n + threads - 1) / threads;
    band_score<<<blocks, threads>>>(tape, n, score);
    mark_to_market<<<blocks, threads>>>(tape, score, n, pnl);
    RT(cudaGetLastError());

    double equity = 0, high = 0, drawdown = 0;
    for (int at = 0; at < n; at += chunk) {
        const int count = std::min(chunk, n - at);
        RT(cudaMemcpy(outbox, pnl + at, count * sizeof(float), cudaMemcpyDeviceToHost));
        for (int i = 0; i < count; ++i) {
            equity += outbox[i];
            high = std::max(high, equity);
            drawdown = std::max(drawdown, high - equity);
        }
    }
    const std::chrono::duration<double> span = std::chrono::steady_clock::now() - opened;
    std::printf("max drawdown %.2f\nchecksum %.4f\nloop_s %.6f\n", drawdown, equity, span.count());
}
