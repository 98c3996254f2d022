// Simulates the queue at eight passport offices under rising demand.
// It finds how much demand each office can take before too many people wait.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <string>
#include <thread>
#include <vector>

static void Check(cudaError_t err, const char *what)
{
    if (err == cudaSuccess)
        return;
    std::fprintf(stderr, "%s failed: %s\n", what, cudaGetErrorString(err));
    std::_Exit(EXIT_FAILURE);
}

const int OFFICES = 8;
const int COUNTERS = 6;
const int REPLICAS = 1024;
const int VISITORS = 48000;
const int DEMAND_LEVELS = 26;
const int TARGET_WAIT = 900;

struct Outcome {
    unsigned totalWait;
    unsigned overTarget;
};

__device__ inline unsigned NextRandom(unsigned &s)
{
    s ^= s << 13;
    s ^= s >> 17;
    s ^= s << 5;
    return s;
}

// One thread plays one season. Times are in seconds.
__global__ void PlaySeason(Outcome *out, unsigned seed, unsigned meanGap, unsigned meanService)
{
    int replica = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned rng = ((seed * REPLICAS + replica) * 2654435761u) | 1u;
    int freeAt[COUNTERS] = {};
    int now = 0;
    Outcome result = {0, 0};
    for (int v = 0; v < VISITORS; v++) {
        now += __umulhi(NextRandom(rng), 2 * meanGap);
        unsigned draw = NextRandom(rng);
        int service = meanService / 2 + __umulhi(draw, meanService);
        // One visitor in sixteen needs an interview.
        if ((draw & 15) == 0)
            service *= 3;
        int wait = max(freeAt[0] - now, 0);
        result.totalWait += wait;
        result.overTarget += wait > TARGET_WAIT;
        // The counters stay sorted by the time they come free.
        int done = now + wait + service;
#pragma unroll
        for (int c = 0; c < COUNTERS - 1; c++) {
            freeAt[c] = min(done, freeAt[c + 1]);
            done = max(done, freeAt[c + 1]);
        }
        freeAt[COUNTERS - 1] = done;
    }
    out[replica] = result;
}

class Office
{
  public:
    Office(int id, bool ownStream) : m_id(id), m_ownStream(ownStream)
    {
    }

    void Study()
    {
        const size_t bytes = REPLICAS * sizeof(Outcome);
        Check(cudaMalloc(&m_device, bytes), "device buffer");
        Check(cudaMallocHost(&m_host, bytes), "host buffer");
        if (m_ownStream) {
            Check(cudaStreamCreateWithFlags(&m_stream, cudaStreamNonBlocking), "stream");
        }
        const unsigned service = 400 + 12 * m_id;
        for (int level = 0; level < DEMAND_LEVELS; level++) {
            const unsigned gap = service * 3 / 16 + 2 * (DEMAND_LEVELS - level) + 1;
            const unsigned seed = 100 * m_id + level + 1;
            if (m_ownStream) {
                PlaySeason<<<REPLICAS / 128, 128, 0, m_stream>>>(m_device, seed, gap, service);
                Check(cudaMemcpyAsync(m_host, m_device, bytes, cudaMemcpyDeviceToHost, m_stream),
                      "outcomes");
                Check(cudaStreamSynchronize(m_stream), "season");
            } else {
                PlaySeason<<<REPLICAS / 128, 128>>>(m_device, seed, gap, service);
                Check(cudaMemcpy(m_host, m_device, bytes, cudaMemcpyDeviceToHost), "outcomes");
            }
            Check(cudaGetLastError(), "launch");
            Tally(level);
        }
        if (m_ownStream)
            Check(cudaStreamDestroy(m_stream), "stream");
        Check(cudaFreeHost(m_host), "host buffer");
        Check(cudaFree(m_device), "device buffer");
    }

    unsigned long long Digest() const
    {
        return m_waited * 32 + m_safeLevel;
    }

  private:
    // A level is safe if under one visitor in a hundred misses the target.
    void Tally(int level)
    {
        unsigned long long late = 0;
        for (int r = 0; r < REPLICAS; r++) {
            m_waited += m_host[r].totalWait;
            late += m_host[r].overTarget;
        }
        if (late * 100 < 1ull * REPLICAS * VISITORS)
            m_safeLevel = level;
    }

    int m_id;
    bool m_ownStream;
    cudaStream_t m_stream = nullptr;
    Outcome *m_device = nullptr;
    Outcome *m_host = nullptr;
    unsigned long long m_waited = 0;
    int m_safeLevel = 0;
};

int main(int argc, char *argv[])
{
    std::string form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed") {
        std::fprintf(stderr, "usage: passport_counters slow|fixed\n");
        return 2;
    }
    Check(cudaFree(0), "context");
    auto t0 = std::chrono::steady_clock::now();

    std::vector<Office> offices;
    for (int i = 0; i < OFFICES; i++)
        offices.emplace_back(i, form == "fixed");
    std::vector<std::thread> pool;
    for (Office &office : offices)
        pool.emplace_back(&Office::Study, &office);
    for (std::thread &t : pool)
        t.join();
    unsigned long long digest = 0;
    for (const Office &office : offices)
        digest = digest * 1000003 + office.Digest();

    auto t1 = std::chrono::steady_clock::now();
    std::printf("checksum %llu\n", digest);
    std::printf("loop_s %.4f\n", std::chrono::duration<double>(t1 - t0).count());
    return 0;
}
