// Screens the payee names of outgoing payments against a sanctions list.
// Names match when they share most of their letter pairs.
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cuda_runtime.h>
#include <iostream>
#include <numeric>
#include <random>
#include <string>
#include <thread>
#include <vector>

constexpr int numDesks = 12;
constexpr int filesPerDesk = 360;
constexpr int paymentsPerFile = 128;
constexpr int listSize = 4096;
// In the worst case every payee matches every entry.
constexpr int maxAlerts = paymentsPerFile * listSize;

struct Signature {
    unsigned long long bits[4];
};

struct Alert {
    uint16_t payment;
    uint16_t score;
    uint32_t entry;
};

inline void verify(cudaError_t result, const char *step)
{
    if (result != cudaSuccess) {
        std::cerr << step << ": " << cudaGetErrorString(result) << std::endl;
        std::_Exit(1);
    }
}

__global__ void compareNames(const Signature *payees, const Signature *list, Alert *alerts,
                             unsigned *alertCount)
{
    const unsigned entry = blockIdx.x * blockDim.x + threadIdx.x;
    const Signature payee = payees[blockIdx.y];
    const Signature listed = list[entry];
    int shared = 0, either = 0;
    for (int w = 0; w < 4; ++w) {
        shared += __popcll(payee.bits[w] & listed.bits[w]);
        either += __popcll(payee.bits[w] | listed.bits[w]);
    }
    if (shared * 100 >= either * 60) {
        const uint16_t score = shared * 1000 / max(either, 1);
        alerts[atomicAdd(alertCount, 1u)] = Alert{uint16_t(blockIdx.y), score, entry};
    }
}

std::string inventName(std::minstd_rand &rng)
{
    std::string name(12 + rng() % 12, ' ');
    for (char &letter : name)
        letter = 'a' + rng() % 26;
    return name;
}

Signature signatureOf(const std::string &name)
{
    Signature sig{};
    for (size_t i = 1; i < name.size(); ++i) {
        const unsigned slot = (unsigned(name[i - 1] * 31 + name[i]) * 2654435761u) >> 24;
        sig.bits[slot / 64] |= 1ull << (slot % 64);
    }
    return sig;
}

uint64_t runDesk(int desk, const std::vector<std::string> &names, const Signature *listGpu,
                 bool trimCopy)
{
    cudaStream_t stream;
    Signature *payees, *payeesGpu;
    Alert *alerts, *alertsGpu;
    unsigned *count, *countGpu;
    const size_t payeeBytes = paymentsPerFile * sizeof(Signature);
    verify(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create stream");
    verify(cudaMallocHost(&payees, payeeBytes), "host payees");
    verify(cudaMallocHost(&alerts, maxAlerts * sizeof(Alert)), "host alerts");
    verify(cudaMallocHost(&count, sizeof(unsigned)), "host count");
    verify(cudaMalloc(&payeesGpu, payeeBytes), "device payees");
    verify(cudaMalloc(&alertsGpu, maxAlerts * sizeof(Alert)), "device alerts");
    verify(cudaMalloc(&countGpu, sizeof(unsigned)), "device count");

    std::minstd_rand rng(7001 + 53 * desk);
    uint64_t caseLoad = 0;
    for (int file = 0; file < filesPerDesk; ++file) {
        for (int p = 0; p < paymentsPerFile; ++p) {
            // A few payees are listed names with one letter changed.
            std::string name = rng() % 20 == 0 ? names[rng() % listSize] : inventName(rng);
            const size_t slip = rng() % name.size();
            name[slip] = 'a' + rng() % 26;
            payees[p] = signatureOf(name);
        }
        verify(cudaMemcpyAsync(payeesGpu, payees, payeeBytes, cudaMemcpyHostToDevice, stream),
               "send payees");
        verify(cudaMemsetAsync(countGpu, 0, sizeof(unsigned), stream), "clear count");
        const dim3 grid(listSize / 256, paymentsPerFile);
        compareNames<<<grid, 256, 0, stream>>>(payeesGpu, listGpu, alertsGpu, countGpu);
        verify(cudaGetLastError(), "compare");
        verify(cudaMemcpyAsync(count, countGpu, sizeof(unsigned), cudaMemcpyDeviceToHost, stream),
               "fetch count");
        verify(cudaStreamSynchronize(stream), "wait for count");
        if (*count == 0)
            continue;

        if (trimCopy) {
            verify(cudaMemcpyAsync(alerts, alertsGpu, *count * sizeof(Alert),
                                   cudaMemcpyDeviceToHost, stream),
                   "fetch alerts");
        } else {
            verify(cudaMemcpyAsync(alerts, alertsGpu, maxAlerts * sizeof(Alert),
                                   cudaMemcpyDeviceToHost, stream),
                   "fetch alerts");
        }
        verify(cudaStreamSynchronize(stream), "wait for alerts");
        for (unsigned a = 0; a < *count; ++a) {
            caseLoad += uint64_t(alerts[a].entry + 1) * alerts[a].score + alerts[a].payment;
        }
    }

    verify(cudaFree(countGpu), "free count");
    verify(cudaFree(alertsGpu), "free alerts");
    verify(cudaFree(payeesGpu), "free payees");
    verify(cudaFreeHost(count), "free host count");
    verify(cudaFreeHost(alerts), "free host alerts");
    verify(cudaFreeHost(payees), "free host payees");
    verify(cudaStreamDestroy(stream), "destroy stream");
    return caseLoad;
}

int main(int argc, char **argv)
{
    const std::string variant = argc == 2 ? argv[1] : "";
    if (variant != "slow" && variant != "fixed") {
        std::cerr << "usage: sanctions_screen slow|fixed" << std::endl;
        return 2;
    }
    verify(cudaFree(0), "start device");
    const auto startTime = std::chrono::steady_clock::now();

    std::minstd_rand rng(1267);
    std::vector<std::string> names;
    std::vector<Signature> list;
    for (int e = 0; e < listSize; ++e) {
        names.push_back(inventName(rng));
        list.push_back(signatureOf(names.back()));
    }
    Signature *listGpu;
    verify(cudaMalloc(&listGpu, listSize * sizeof(Signature)), "device list");
    verify(cudaMemcpy(listGpu, list.data(), listSize * sizeof(Signature), cudaMemcpyHostToDevice),
           "send list");
    verify(cudaDeviceSynchronize(), "wait for list");

    std::vector<uint64_t> loads(numDesks);
    std::vector<std::thread> desks;
    for (int d = 0; d < numDesks; ++d) {
        desks.emplace_back([&, d] { loads[d] = runDesk(d, names, listGpu, variant == "fixed"); });
    }
    for (auto &desk : desks)
        desk.join();
    verify(cudaFree(listGpu), "free list");

    const std::chrono::duration<double> runTime = std::chrono::steady_clock::now() - startTime;
    std::cout << "checksum " << std::accumulate(loads.begin(), loads.end(), uint64_t{0}) << "\n";
    std::cout << "loop_s " << runTime.count() << std::endl;
    return 0;
}
