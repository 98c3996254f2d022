// Conflict probe for twelve en-route sectors: after each radar sweep, projects every track ahead
// and counts losses of separation, then applies a flow restriction based on the whole centre.
#include <cuda_runtime.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

static void Verify(cudaError_t rc, int line)
{
    if (rc == cudaSuccess)
        return;
    fprintf(stderr, "CUDA failure at line %d: %s\n", line, cudaGetErrorString(rc));
    std::_Exit(EXIT_FAILURE);
}
#define VERIFY(expr) Verify((expr), __LINE__)

const int NUM_SECTORS = 12;
const int NUM_SWEEPS = 60;
const int NUM_TRACKS = 1024;
const int LOOKAHEAD = 192; // steps of one sweep each
const int SECTOR_SPAN_M = 900000;
const int LATERAL_MIN_M = 9260;
const int VERTICAL_MIN_FT = 1000;

struct Track {
    int X, Y, Altitude;
    int Vx, Vy, Climb; // per sweep
};

__global__ void ProjectTracks(const Track *tracks, int4 *path)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int step = blockIdx.y;
    Track t = tracks[i];
    int altitude = min(max(t.Altitude + t.Climb * step, 10000), 45000);
    path[step * NUM_TRACKS + i] = make_int4(t.X + t.Vx * step, t.Y + t.Vy * step, altitude, 0);
}

__global__ void FindConflicts(const int4 *path, unsigned *firstLoss)
{
    __shared__ int4 traffic[NUM_TRACKS];
    int step = blockIdx.y;
    for (int j = threadIdx.x; j < NUM_TRACKS; j += blockDim.x)
        traffic[j] = path[step * NUM_TRACKS + j];
    __syncthreads();

    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int4 own = traffic[i];
    int nearby = 0;
    for (int j = 0; j < NUM_TRACKS; j++) {
        int4 other = traffic[j];
        int dx = min(abs(other.x - own.x), LATERAL_MIN_M);
        int dy = min(abs(other.y - own.y), LATERAL_MIN_M);
        nearby += dx * dx + dy * dy < LATERAL_MIN_M * LATERAL_MIN_M &&
                  abs(other.z - own.z) < VERTICAL_MIN_FT;
    }
    if (nearby > 1)
        atomicMin(&firstLoss[i], (unsigned)step); // a track always matches itself
}

// Holds each sector until all have reported, then gives each the centre's total.
class SweepGate
{
  public:
    int Report(int alerts)
    {
        std::unique_lock<std::mutex> lock(m_mutex);
        m_running += alerts;
        if (++m_arrived == NUM_SECTORS) {
            m_total = m_running;
            m_running = m_arrived = 0;
            m_sweep++;
            m_changed.notify_all();
        } else {
            int sweep = m_sweep;
            m_changed.wait(lock, [&] { return m_sweep != sweep; });
        }
        return m_total;
    }

  private:
    std::mutex m_mutex;
    std::condition_variable m_changed;
    int m_arrived = 0, m_sweep = 0, m_running = 0, m_total = 0;
};

static unsigned long long WorkSector(int sector, SweepGate &gate, bool keepPath)
{
    const size_t trackBytes = NUM_TRACKS * sizeof(Track);
    const size_t lossBytes = NUM_TRACKS * sizeof(unsigned);
    const size_t pathBytes = sizeof(int4) * NUM_TRACKS * LOOKAHEAD;
    std::minstd_rand rng(7700 + 131 * sector);
    auto between = [&](int lo, int hi) { return lo + int(rng() % (hi - lo + 1)); };
    std::vector<Track> tracks(NUM_TRACKS);
    std::vector<unsigned> firstLoss(NUM_TRACKS);
    for (Track &t : tracks) {
        t = {between(0, SECTOR_SPAN_M), between(0, SECTOR_SPAN_M), 1000 * between(20, 41),
             between(-900, 900),        between(-900, 900),        20 * between(-1, 1)};
    }

    cudaStream_t stream;
    Track *pTracks;
    unsigned *pLoss;
    int4 *pPath = nullptr;
    VERIFY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    VERIFY(cudaMalloc(&pTracks, trackBytes));
    VERIFY(cudaMalloc(&pLoss, lossBytes));
    if (keepPath)
        VERIFY(cudaMalloc(&pPath, pathBytes));

    unsigned long long record = 0;
    const dim3 grid(NUM_TRACKS / 256, LOOKAHEAD);
    for (int sweep = 0; sweep < NUM_SWEEPS; sweep++) {
        if (!keepPath) {
            VERIFY(cudaMalloc(&pPath, pathBytes));
        }
        VERIFY(cudaMemcpyAsync(pTracks, tracks.data(), trackBytes, cudaMemcpyHostToDevice, stream));
        VERIFY(cudaMemsetAsync(pLoss, 0xFF, lossBytes, stream));
        ProjectTracks<<<grid, 256, 0, stream>>>(pTracks, pPath);
        FindConflicts<<<grid, 256, 0, stream>>>(pPath, pLoss);
        VERIFY(cudaGetLastError());
        VERIFY(cudaMemcpyAsync(firstLoss.data(), pLoss, lossBytes, cudaMemcpyDeviceToHost, stream));
        VERIFY(cudaStreamSynchronize(stream));
        if (!keepPath) {
            VERIFY(cudaFree(pPath));
        }

        int alerts = 0;
        for (unsigned step : firstLoss) {
            alerts += step < 24;
            record = record * 31 + step;
        }
        bool restricted = gate.Report(alerts) > NUM_SECTORS * NUM_TRACKS / 20;
        for (int i = 0; i < NUM_TRACKS; i++) {
            Track &t = tracks[i];
            if (firstLoss[i] < (restricted ? 24u : 12u))
                t.Climb = 40 * between(-2, 2);
            t.X += t.Vx + between(-15, 15);
            t.Y += t.Vy + between(-15, 15);
            t.Altitude += t.Climb;
        }
    }

    if (keepPath)
        VERIFY(cudaFree(pPath));
    VERIFY(cudaFree(pLoss));
    VERIFY(cudaFree(pTracks));
    VERIFY(cudaStreamDestroy(stream));
    return record;
}

int main(int argc, char *argv[])
{
    if (argc != 2 || (strcmp(argv[1], "slow") != 0 && strcmp(argv[1], "fixed") != 0)) {
        fprintf(stderr, "Usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    const bool keepPath = strcmp(argv[1], "fixed") == 0;
    VERIFY(cudaFree(0));
    auto begin = std::chrono::steady_clock::now();

    SweepGate gate;
    std::array<unsigned long long, NUM_SECTORS> records{};
    std::array<std::thread, NUM_SECTORS> positions;
    for (int s = 0; s < NUM_SECTORS; s++)
        positions[s] = std::thread([&, s] { records[s] = WorkSector(s, gate, keepPath); });
    for (auto &position : positions)
        position.join();

    unsigned long long checksum = 0;
    for (unsigned long long record : records)
        checksum = checksum * 8191 + record;
    auto end = std::chrono::steady_clock::now();
    printf("checksum %llu\n", checksum);
    printf("loop_s %.4f\n", std::chrono::duration<double>(end - begin).count());
    return 0;
}
