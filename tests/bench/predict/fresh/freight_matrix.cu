// Shortest driving minutes between all pairs of n freight terminals, and the terminal that
// makes the best single hub for their demand.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

constexpr int Unreachable = 1 << 28;

struct Lane {
    int from, to, minutes;
};

void Verify(cudaError_t code)
{
    if (code != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(code));
}

template <class T> struct DeviceArray {
    T *data = nullptr;
    explicit DeviceArray(size_t count)
    {
        Verify(cudaMalloc(&data, count * sizeof(T)));
    }
    explicit DeviceArray(const std::vector<T> &host) : DeviceArray(host.size())
    {
        Verify(cudaMemcpy(data, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
    }
    DeviceArray(const DeviceArray &) = delete;
    ~DeviceArray()
    {
        cudaFree(data);
    }
};

__global__ void ClearTable(int *table, int n)
{
    int to = blockIdx.x * blockDim.x + threadIdx.x, from = blockIdx.y;
    if (to < n)
        table[from * n + to] = from == to ? 0 : Unreachable;
}

__global__ void AddLanes(int *table, int n, const Lane *lanes, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    Lane lane = lanes[i];
    atomicMin(&table[lane.from * n + lane.to], lane.minutes);
    atomicMin(&table[lane.to * n + lane.from], lane.minutes + lane.minutes / 16);
}

__global__ void RouteVia(int *table, int n, int via)
{
    int to = blockIdx.x * blockDim.x + threadIdx.x;
    if (to >= n)
        return;
    int onward = table[via * n + to];
    int first = blockIdx.y * 4, last = min(n, first + 4);
    for (int from = first; from < last; ++from) {
        int candidate = table[from * n + via] + onward;
        if (candidate < table[from * n + to])
            table[from * n + to] = candidate;
    }
}

__global__ void InboundCost(const int *table, int n, const int *pallets, long long *cost)
{
    int hub = blockIdx.x * blockDim.x + threadIdx.x;
    if (hub >= n)
        return;
    long long total = 0;
    for (int from = 0; from < n; ++from)
        total += (long long)pallets[from] * table[from * n + hub];
    cost[hub] = total;
}

void BuildNetwork(int n, std::vector<Lane> &lanes, std::vector<int> &pallets)
{
    std::mt19937 random(404);
    int width = (int)std::ceil(std::sqrt(n));
    for (int t = 0; t < n; ++t) {
        pallets.push_back(1 + random() % 90);
        if ((t + 1) % width && t + 1 < n)
            lanes.push_back({t, t + 1, 20 + int(random() % 50)});
        if (t + width < n)
            lanes.push_back({t, t + width, 20 + int(random() % 50)});
        if (t % 25 == 0)
            lanes.push_back({t, int(random() % n), 200 + int(random() % 300)});
    }
}

long long PlanHub(int n)
{
    std::vector<Lane> lanes;
    std::vector<int> pallets;
    BuildNetwork(n, lanes, pallets);
    DeviceArray<Lane> deviceLanes(lanes);
    DeviceArray<int> demand(pallets), table((size_t)n * n);
    DeviceArray<long long> cost(n);
    int across = (n + 255) / 256, count = (int)lanes.size();
    ClearTable<<<dim3(across, n), 256>>>(table.data, n);
    AddLanes<<<(count + 255) / 256, 256>>>(table.data, n, deviceLanes.data, count);
    for (int via = 0; via < n; ++via)
        RouteVia<<<dim3(across, (n + 3) / 4), 256>>>(table.data, n, via);
    InboundCost<<<across, 256>>>(table.data, n, demand.data, cost.data);
    Verify(cudaGetLastError());
    std::vector<long long> costs(n);
    Verify(cudaMemcpy(costs.data(), cost.data, n * sizeof(long long), cudaMemcpyDeviceToHost));
    return *std::min_element(costs.begin(), costs.end());
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? std::stoi(argv[1]) : 850;
    if (n < 4)
        return 2;
    Verify(cudaFree(0));
    auto begin = std::chrono::steady_clock::now();
    long long best = PlanHub(n);
    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - begin;
    std::cout << "checksum " << best << "\nloop_s " << elapsed.count() << "\n";
}
