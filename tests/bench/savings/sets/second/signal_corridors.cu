// Cell-transmission model of a city's signalised arterial roads. Each cycle, a controller gives
// more or less green time to every corridor according to the queue standing on it.
#include <cub/device/device_segmented_reduce.cuh>
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <string>
#include <utility>
#include <vector>

#define GPU_CALL(expr)                                                                             \
    do {                                                                                           \
        cudaError_t result = (expr);                                                               \
        if (result != cudaSuccess) {                                                               \
            std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorName(result));             \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (false)

static const int NumCorridors = 180;
static const int NumCycles = 22;
static const int CycleTicks = 30;
static const int MaxCells = 256;
static const int JamLoad = 6000; // loads are in thousandths of a vehicle
static const int Capacity = 1500;

struct Corridor {
    int firstCell, numCells;
    int blockLength, waveOffset;
    int demand, greenTicks;
};

__device__ int Outflow(const Corridor &road, const int *load, int cell, int tick)
{
    if ((cell + 1) % road.blockLength == 0) {
        int junction = cell / road.blockLength;
        if ((tick + junction * road.waveOffset) % CycleTicks >= road.greenTicks)
            return 0;
    }
    int room = cell + 1 < road.numCells ? (JamLoad - load[cell + 1]) / 3 : Capacity;
    return min(min(load[cell], Capacity), room);
}

// One block moves the traffic of one corridor.
__global__ void MoveTraffic(const Corridor *roads, const int *before, int *after, int tick)
{
    const Corridor road = roads[blockIdx.x];
    const int cell = threadIdx.x;
    if (cell >= road.numCells)
        return;
    const int *load = before + road.firstCell;
    int entering =
        cell == 0 ? min(road.demand, (JamLoad - load[0]) / 3) : Outflow(road, load, cell - 1, tick);
    after[road.firstCell + cell] = load[cell] + entering - Outflow(road, load, cell, tick);
}

class City
{
  public:
    City() : m_roads(NumCorridors), m_totals(NumCorridors)
    {
        std::mt19937 gen(1868);
        std::vector<int> starts{0};
        for (Corridor &road : m_roads) {
            road.firstCell = starts.back();
            road.numCells = 96 + gen() % (MaxCells - 95);
            road.blockLength = 6 + gen() % 10;
            road.waveOffset = gen() % CycleTicks;
            road.demand = 400 + gen() % 800;
            road.greenTicks = CycleTicks / 2;
            starts.push_back(road.firstCell + road.numCells);
        }
        std::vector<int> load(starts.back());
        for (int &cell : load)
            cell = gen() % 3000;

        const size_t loadBytes = load.size() * sizeof(int);
        const size_t startBytes = starts.size() * sizeof(int);
        GPU_CALL(cudaMalloc(&m_dRoads, NumCorridors * sizeof(Corridor)));
        GPU_CALL(cudaMalloc(&m_dLoad, loadBytes));
        GPU_CALL(cudaMalloc(&m_dNext, loadBytes));
        GPU_CALL(cudaMalloc(&m_dStarts, startBytes));
        GPU_CALL(cudaMalloc(&m_dTotals, NumCorridors * sizeof(int)));
        GPU_CALL(cudaMemcpy(m_dLoad, load.data(), loadBytes, cudaMemcpyHostToDevice));
        GPU_CALL(cudaMemcpy(m_dStarts, starts.data(), startBytes, cudaMemcpyHostToDevice));
        GPU_CALL(cub::DeviceSegmentedReduce::Sum(nullptr, m_scratchBytes, m_dLoad, m_dTotals,
                                                 NumCorridors, m_dStarts, m_dStarts + 1));
        GPU_CALL(cudaMalloc(&m_dScratch, std::max<size_t>(m_scratchBytes, 1)));
    }

    ~City()
    {
        GPU_CALL(cudaFree(m_dScratch));
        GPU_CALL(cudaFree(m_dRoads));
        for (int *buffer : {m_dLoad, m_dNext, m_dStarts, m_dTotals})
            GPU_CALL(cudaFree(buffer));
    }

    void RunCycle(bool wholeCity)
    {
        GPU_CALL(cudaMemcpy(m_dRoads, m_roads.data(), NumCorridors * sizeof(Corridor),
                            cudaMemcpyHostToDevice));
        for (int tick = 0; tick < CycleTicks; ++tick) {
            if (wholeCity) {
                MoveTraffic<<<NumCorridors, MaxCells>>>(m_dRoads, m_dLoad, m_dNext, tick);
            } else {
                for (int r = 0; r < NumCorridors; ++r) {
                    MoveTraffic<<<1, MaxCells>>>(m_dRoads + r, m_dLoad, m_dNext, tick);
                }
            }
            GPU_CALL(cudaGetLastError());
            std::swap(m_dLoad, m_dNext);
        }
    }

    unsigned long long RetimeSignals()
    {
        GPU_CALL(cub::DeviceSegmentedReduce::Sum(m_dScratch, m_scratchBytes, m_dLoad, m_dTotals,
                                                 NumCorridors, m_dStarts, m_dStarts + 1));
        GPU_CALL(cudaMemcpy(m_totals.data(), m_dTotals, NumCorridors * sizeof(int),
                            cudaMemcpyDeviceToHost));
        unsigned long long congestion = 0;
        for (int r = 0; r < NumCorridors; ++r) {
            Corridor &road = m_roads[r];
            const int change = m_totals[r] / road.numCells > Capacity ? 1 : -1;
            road.greenTicks = std::clamp(road.greenTicks + change, 8, 24);
            congestion += 1ull * m_totals[r] * (r + 1);
        }
        return congestion;
    }

  private:
    std::vector<Corridor> m_roads;
    std::vector<int> m_totals;
    Corridor *m_dRoads = nullptr;
    int *m_dLoad = nullptr, *m_dNext = nullptr, *m_dStarts = nullptr, *m_dTotals = nullptr;
    void *m_dScratch = nullptr;
    size_t m_scratchBytes = 0;
};

int main(int argc, char **argv)
{
    const std::string variant = argc == 2 ? argv[1] : "";
    if (variant != "slow" && variant != "fixed") {
        std::fprintf(stderr, "usage: signal_corridors slow|fixed\n");
        return 2;
    }
    GPU_CALL(cudaFree(0));
    const auto startTime = std::chrono::steady_clock::now();

    unsigned long long history = 0;
    {
        City city;
        for (int cycle = 0; cycle < NumCycles; ++cycle) {
            city.RunCycle(variant == "fixed");
            history = history * 8191 + city.RetimeSignals();
        }
    }

    const std::chrono::duration<double> runTime = std::chrono::steady_clock::now() - startTime;
    std::printf("checksum %llu\n", history);
    std::printf("loop_s %.6f\n", runTime.count());
    return 0;
}
