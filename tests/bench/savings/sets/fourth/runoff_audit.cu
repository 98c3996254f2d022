// Recounts an instant-runoff election on many resamplings of the cast vote record, to see how
// stable the winner and the order of elimination are.
#include <cuda_runtime.h>

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <queue>
#include <string_view>
#include <thread>
#include <vector>

#define CU(stmt)                                                                                   \
    do {                                                                                           \
        if (cudaError_t e = (stmt); e != cudaSuccess) {                                            \
            std::fprintf(stderr, "%s -> %s\n", #stmt, cudaGetErrorString(e));                      \
            std::_Exit(1);                                                                         \
        }                                                                                          \
    } while (false)

using Ballot = uint32_t; // eight ranks of four bits, first choice lowest; 0 is no mark

constexpr int numBallots = 12'000'000;
constexpr int numCandidates = 6;
constexpr int numRecounts = 380;
constexpr int numTellers = 3;
constexpr size_t recordBytes = numBallots * sizeof(Ballot);
constexpr size_t tallyBytes = numCandidates * sizeof(unsigned);

__host__ __device__ inline uint32_t scramble(uint32_t v)
{
    v = (v ^ (v >> 15)) * 0x2C1B3C6Du;
    v = (v ^ (v >> 12)) * 0x297A2D39u;
    return v ^ (v >> 15);
}

__global__ void countRound(const Ballot *record, unsigned standing, uint32_t draw, unsigned *tally)
{
    unsigned mine[numCandidates] = {};
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < numBallots;
         i += gridDim.x * blockDim.x) {
        Ballot ranks = record[i];
        while (ranks != 0 && !((standing >> (ranks & 15)) & 1))
            ranks >>= 4;
        const unsigned copies = __popc(scramble(draw + i) & 3);
        for (int c = 0; c < numCandidates; ++c)
            mine[c] += (ranks & 15) == c + 1 ? copies : 0;
    }
    for (int c = 0; c < numCandidates; ++c) {
        const unsigned votes = __reduce_add_sync(0xFFFFFFFFu, mine[c]);
        if (threadIdx.x % 32 == 0)
            atomicAdd(&tally[c], votes);
    }
}

class RecountQueue
{
    std::mutex guard;
    std::condition_variable wake;
    std::queue<int> waiting;
    bool closed = false;

  public:
    void push(int recount)
    {
        std::lock_guard lock(guard);
        waiting.push(recount);
        wake.notify_one();
    }
    void close()
    {
        std::lock_guard lock(guard);
        closed = true;
        wake.notify_all();
    }
    std::optional<int> pop()
    {
        std::unique_lock lock(guard);
        wake.wait(lock, [this] { return closed || !waiting.empty(); });
        if (waiting.empty())
            return std::nullopt;
        const int recount = waiting.front();
        waiting.pop();
        return recount;
    }
};

struct Teller {
    cudaStream_t lane;
    Ballot *deviceRecord;
    unsigned *deviceTally;
    unsigned *tally;

    Teller()
    {
        CU(cudaStreamCreateWithFlags(&lane, cudaStreamNonBlocking));
        CU(cudaMalloc(&deviceRecord, recordBytes));
        CU(cudaMalloc(&deviceTally, tallyBytes));
        CU(cudaMallocHost(&tally, tallyBytes));
    }
    ~Teller()
    {
        CU(cudaFreeHost(tally));
        CU(cudaFree(deviceTally));
        CU(cudaFree(deviceRecord));
        CU(cudaStreamDestroy(lane));
    }

    uint64_t recount(int number)
    {
        unsigned standing = ((1u << numCandidates) - 1) << 1;
        const uint32_t draw = scramble(number + 1);
        uint64_t minutes = 0;
        for (int round = 1; round < numCandidates; ++round) {
            CU(cudaMemsetAsync(deviceTally, 0, tallyBytes, lane));
            countRound<<<528, 256, 0, lane>>>(deviceRecord, standing, draw, deviceTally);
            CU(cudaGetLastError());
            CU(cudaMemcpyAsync(tally, deviceTally, tallyBytes, cudaMemcpyDeviceToHost, lane));
            CU(cudaStreamSynchronize(lane));
            int last = -1;
            for (int c = 0; c < numCandidates; ++c) {
                if (((standing >> (c + 1)) & 1) && (last < 0 || tally[c] < tally[last]))
                    last = c;
                minutes = minutes * 1009 + tally[c];
            }
            standing &= ~(1u << (last + 1));
        }
        return minutes * 128 + standing;
    }
};

static void castBallots(Ballot *record)
{
    std::vector<Ballot> patterns(1 << 14);
    uint32_t counter = 20240;
    for (Ballot &pattern : patterns) {
        const int marks = 1 + scramble(counter++) % numCandidates;
        unsigned used = 0;
        for (int rank = 0; rank < marks;) {
            const unsigned choice = 1 + scramble(counter++) % numCandidates;
            if ((used >> choice) & 1)
                continue;
            used |= 1u << choice;
            pattern |= choice << (4 * rank++);
        }
    }
    for (int i = 0; i < numBallots; ++i)
        record[i] = patterns[scramble(i) >> 18];
}

int main(int argc, char **argv)
{
    const std::string_view form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed") {
        std::fputs("runoff_audit slow|fixed\n", stderr);
        return 2;
    }
    const bool loadOnce = form == "fixed";
    CU(cudaFree(0));
    const auto opened = std::chrono::steady_clock::now();

    Ballot *record;
    CU(cudaMallocHost(&record, recordBytes));
    castBallots(record);

    RecountQueue queue;
    std::vector<uint64_t> outcomes(numRecounts);
    auto serve = [&] {
        Teller t;
        if (loadOnce) {
            CU(cudaMemcpyAsync(t.deviceRecord, record, recordBytes, cudaMemcpyHostToDevice,
                               t.lane));
        }
        while (const auto number = queue.pop()) {
            if (!loadOnce) {
                CU(cudaMemcpyAsync(t.deviceRecord, record, recordBytes, cudaMemcpyHostToDevice,
                                   t.lane));
            }
            outcomes[*number] = t.recount(*number);
        }
    };
    std::vector<std::thread> pool;
    for (int i = 0; i < numTellers; ++i)
        pool.emplace_back(serve);
    for (int number = 0; number < numRecounts; ++number)
        queue.push(number);
    queue.close();
    for (auto &worker : pool)
        worker.join();
    CU(cudaFreeHost(record));

    uint64_t checksum = 0;
    for (uint64_t outcome : outcomes)
        checksum = checksum * 65599 + outcome;
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - opened;
    std::printf("checksum %llu\nloop_s %.4f\n", (unsigned long long)checksum, spent.count());
}
