// Logs when a sponsor's jingle aired on four radio stations.
// Each recorded segment is correlated with the jingle through an FFT.
#include <cuda_runtime.h>
#include <cufft.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

using u64 = unsigned long long;

static const int segLen = 1 << 19;
static const int jingleLen = 24000;
static const int numStations = 4;
static const int numSegments = 72;

template <class Status> static void verify(Status s, int line)
{
    if (int(s) != 0) {
        fprintf(stderr, "GPU call failed with code %d at line %d\n", int(s), line);
        std::_Exit(1);
    }
}
#define OK(x) verify((x), __LINE__)

__global__ void widen(const short *pcm, int count, cufftComplex *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = make_float2(i < count ? pcm[i] / 32768.0f : 0.0f, 0.0f);
}

__global__ void timesConjugate(cufftComplex *a, const cufftComplex *b)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float2 p = a[i], q = b[i];
    a[i] = make_float2((p.x * q.x + p.y * q.y) / segLen, (p.y * q.x - p.x * q.y) / segLen);
}

// The score is in the high word. The offset is in the low word.
__global__ void findPeak(const cufftComplex *corr, float threshold, u64 *peak)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (corr[i].x > threshold)
        atomicMax(peak, u64(__float_as_uint(corr[i].x)) << 32 | i);
}

static void record(int station, int segment, const std::vector<short> &jingle, short *pcm)
{
    uint32_t s = 2654435761u * (station * numSegments + segment + 1);
    int level = 0;
    for (int i = 0; i < segLen; i++) {
        s = s * 22695477u + 1u;
        level = (level * 3 + int(s >> 18) - 8192) / 4;
        pcm[i] = short(level);
    }
    if ((s >> 20) % 3 != 0)
        return;
    int at = (s >> 4) % (segLen - jingleLen);
    for (int i = 0; i < jingleLen; i++)
        pcm[at + i] += jingle[i];
}

static cufftHandle makePlan(cudaStream_t st)
{
    cufftHandle plan;
    OK(cufftPlan1d(&plan, segLen, CUFFT_C2C, 1));
    OK(cufftSetStream(plan, st));
    return plan;
}

static u64 monitor(int station, const std::vector<short> &jingle, bool slow)
{
    const int grid = segLen / 256;
    cudaStream_t st;
    short *pcm, *dPcm;
    cufftComplex *dRef, *dWork;
    u64 *dPeak, airings = 0;
    OK(cudaStreamCreateWithFlags(&st, cudaStreamNonBlocking));
    OK(cudaMallocHost(&pcm, segLen * sizeof(short)));
    OK(cudaMalloc(&dPcm, segLen * sizeof(short)));
    OK(cudaMalloc(&dRef, segLen * sizeof(cufftComplex)));
    OK(cudaMalloc(&dWork, segLen * sizeof(cufftComplex)));
    OK(cudaMalloc(&dPeak, sizeof(u64)));

    cufftHandle refPlan = makePlan(st);
    OK(cudaMemcpyAsync(dPcm, jingle.data(), jingleLen * sizeof(short), cudaMemcpyHostToDevice, st));
    widen<<<grid, 256, 0, st>>>(dPcm, jingleLen, dRef);
    OK(cufftExecC2C(refPlan, dRef, dRef, CUFFT_FORWARD));

    for (int segment = 0; segment < numSegments; segment++) {
        record(station, segment, jingle, pcm);
        cufftHandle plan;
        if (slow) {
            OK(cufftPlan1d(&plan, segLen, CUFFT_C2C, 1));
            OK(cufftSetStream(plan, st));
        } else {
            plan = refPlan;
        }
        OK(cudaMemcpyAsync(dPcm, pcm, segLen * sizeof(short), cudaMemcpyHostToDevice, st));
        OK(cudaMemsetAsync(dPeak, 0, sizeof(u64), st));
        widen<<<grid, 256, 0, st>>>(dPcm, segLen, dWork);
        OK(cufftExecC2C(plan, dWork, dWork, CUFFT_FORWARD));
        timesConjugate<<<grid, 256, 0, st>>>(dWork, dRef);
        OK(cufftExecC2C(plan, dWork, dWork, CUFFT_INVERSE));
        findPeak<<<grid, 256, 0, st>>>(dWork, 60.0f, dPeak);
        OK(cudaGetLastError());
        u64 peak;
        OK(cudaMemcpyAsync(&peak, dPeak, sizeof peak, cudaMemcpyDeviceToHost, st));
        OK(cudaStreamSynchronize(st));
        if (peak)
            airings = airings * 131 + u64(segment) * segLen + (peak & 0xffffffffu);
        if (slow) {
            OK(cufftDestroy(plan));
        }
    }

    OK(cufftDestroy(refPlan));
    OK(cudaFree(dPeak));
    OK(cudaFree(dWork));
    OK(cudaFree(dRef));
    OK(cudaFree(dPcm));
    OK(cudaFreeHost(pcm));
    OK(cudaStreamDestroy(st));
    return airings;
}

int main(int argc, char **argv)
{
    std::string mode = argc > 1 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        fprintf(stderr, "give slow or fixed\n");
        return 2;
    }
    OK(cudaFree(0));
    auto t0 = std::chrono::steady_clock::now();

    std::vector<short> jingle(jingleLen);
    uint32_t s = 99;
    for (short &v : jingle) {
        s = s * 1664525u + 1013904223u;
        v = short(int(s >> 19) - 4096);
    }
    u64 logs[numStations];
    std::vector<std::thread> pool;
    for (int k = 0; k < numStations; k++)
        pool.emplace_back([&, k] { logs[k] = monitor(k, jingle, mode == "slow"); });
    for (auto &t : pool)
        t.join();

    u64 total = 0;
    for (u64 v : logs)
        total = total * 65599 + v;
    double secs = std::chrono::duration<double>(std::chrono::steady_clock::now() - t0).count();
    printf("checksum %llu\nloop_s %.4f\n", total, secs);
}
