// Toy Monte Carlo of muon pairs from a Z peak over a falling continuum: generates and smears the
// events, skims those that pass the trigger, and fills a mass spectrum in bins of rapidity.
#include <cub/device/device_select.cuh>
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define CHECK_CUDA(stmt) CheckStatus((stmt), #stmt)

static void CheckStatus(cudaError_t status, const char *stmt)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "Fatal in <%s>: %s\n", stmt, cudaGetErrorString(status));
        std::exit(1);
    }
}

const int gEventsPerBlock = 1 << 22;
const int gLumiBlocks = 130;

struct alignas(16) TDimuon {
    float fMass, fRapidity;
    float fPt1, fPt2;
    float fEta1, fEta2;
    uint32_t fEvent, fLumiBlock;
};

struct TCounterRandom {
    uint64_t fState;

    __device__ float Uniform()
    {
        uint64_t z = (fState += 0x9e3779b97f4a7c15ull);
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ull;
        z = (z ^ (z >> 27)) * 0x94d049bb133111ebull;
        return ((z >> 41) + 0.5f) / 8388608.0f;
    }

    __device__ float Gaus()
    {
        float radius = sqrtf(-2.0f * logf(Uniform()));
        return radius * cospif(2.0f * Uniform());
    }
};

struct TDoubleMuonTrigger {
    __device__ bool operator()(const TDimuon &pair) const
    {
        return fmaxf(pair.fPt1, pair.fPt2) > 26.0f && fminf(pair.fPt1, pair.fPt2) > 20.0f &&
               fabsf(pair.fEta1) < 2.4f && fabsf(pair.fEta2) < 2.4f;
    }
};

__global__ void Generate(TDimuon *events, uint32_t lumiBlock)
{
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= gEventsPerBlock)
        return;
    TCounterRandom rnd{(((uint64_t)lumiBlock << 32) | i) * 0xd1342543de82ef95ull + 91188};

    float mass;
    if (rnd.Uniform() < 0.012f) {
        mass = 91.188f + 1.248f * tanf(3.09f * (rnd.Uniform() - 0.5f));
    } else {
        mass = 4.0f * powf(rnd.Uniform(), -0.42f);
    }
    float rapidity = 2.0f * rnd.Gaus();

    // 1 + cos^2 is three parts flat and one part cos^2.
    float cosTheta = 2.0f * rnd.Uniform() - 1.0f;
    if (rnd.Uniform() < 0.25f)
        cosTheta = cbrtf(cosTheta);
    cosTheta *= 0.9999f;
    float pt = 0.5f * mass * sqrtf(1.0f - cosTheta * cosTheta);
    float etaStar = atanhf(cosTheta);

    TDimuon pair;
    pair.fEta1 = rapidity + etaStar;
    pair.fEta2 = rapidity - etaStar;
    pair.fPt1 = pt * (1.0f + (0.01f + 0.006f * fabsf(pair.fEta1)) * rnd.Gaus());
    pair.fPt2 = pt * (1.0f + (0.01f + 0.006f * fabsf(pair.fEta2)) * rnd.Gaus());
    pair.fMass = sqrtf(2.0f * fabsf(pair.fPt1 * pair.fPt2) * (coshf(2.0f * etaStar) + 1.0f));
    pair.fRapidity = rapidity;
    pair.fEvent = i;
    pair.fLumiBlock = lumiBlock;
    events[i] = pair;
}

class TSpectrum
{
  public:
    void Fill(const TDimuon &pair)
    {
        if (!(pair.fMass >= 60.0f && pair.fMass < 120.0f))
            return;
        int massBin = std::min(int((pair.fMass - 60.0f) * 4.0f), kMassBins - 1);
        int rapidityBin = std::min(int(std::fabs(pair.fRapidity) * 5.0f), kRapidityBins - 1);
        // Efficiency scale factor, in thousandths.
        int weight = 1000 - int(8.0f * (std::fabs(pair.fEta1) + std::fabs(pair.fEta2)));
        fBins[rapidityBin * kMassBins + massBin] += weight;
    }

    uint64_t Digest() const
    {
        uint64_t digest = 14695981039346656037ull;
        for (uint64_t content : fBins)
            digest = (digest ^ content) * 1099511628211ull;
        return digest;
    }

  private:
    static constexpr int kMassBins = 240, kRapidityBins = 12;
    std::vector<uint64_t> fBins = std::vector<uint64_t>(kMassBins * kRapidityBins);
};

int main(int argc, char **argv)
{
    std::string option = argc == 2 ? argv[1] : "";
    if (option != "slow" && option != "fixed") {
        std::fprintf(stderr, "Usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    CHECK_CUDA(cudaFree(0));
    auto tStart = std::chrono::steady_clock::now();

    const size_t bufferSize = sizeof(TDimuon) * gEventsPerBlock;
    TDimuon *dEvents, *dSkim, *hSkim;
    int *dPassed;
    CHECK_CUDA(cudaMalloc(&dEvents, bufferSize));
    CHECK_CUDA(cudaMalloc(&dSkim, bufferSize));
    CHECK_CUDA(cudaMalloc(&dPassed, sizeof(int)));
    CHECK_CUDA(cudaMallocHost(&hSkim, bufferSize));
    CHECK_CUDA(cudaMemset(dSkim, 0, bufferSize));

    void *dTemp = nullptr;
    size_t tempSize = 0;
    CHECK_CUDA(cub::DeviceSelect::If(dTemp, tempSize, dEvents, dSkim, dPassed, gEventsPerBlock,
                                     TDoubleMuonTrigger()));
    CHECK_CUDA(cudaMalloc(&dTemp, tempSize));

    TSpectrum spectrum;
    for (int lb = 0; lb < gLumiBlocks; ++lb) {
        Generate<<<gEventsPerBlock / 256, 256>>>(dEvents, lb);
        CHECK_CUDA(cudaGetLastError());
        CHECK_CUDA(cub::DeviceSelect::If(dTemp, tempSize, dEvents, dSkim, dPassed, gEventsPerBlock,
                                         TDoubleMuonTrigger()));
        int nPassed = 0;
        CHECK_CUDA(cudaMemcpy(&nPassed, dPassed, sizeof(int), cudaMemcpyDeviceToHost));
        if (option == "slow") {
            CHECK_CUDA(cudaMemcpy(hSkim, dSkim, bufferSize, cudaMemcpyDeviceToHost));
        } else {
            CHECK_CUDA(cudaMemcpy(hSkim, dSkim, nPassed * sizeof(TDimuon), cudaMemcpyDeviceToHost));
        }
        for (int i = 0; i < nPassed; ++i)
            spectrum.Fill(hSkim[i]);
    }

    CHECK_CUDA(cudaFree(dTemp));
    CHECK_CUDA(cudaFreeHost(hSkim));
    CHECK_CUDA(cudaFree(dPassed));
    CHECK_CUDA(cudaFree(dSkim));
    CHECK_CUDA(cudaFree(dEvents));
    std::chrono::duration<double> realTime = std::chrono::steady_clock::now() - tStart;
    std::printf("checksum %llu\n", (unsigned long long)spectrum.Digest());
    std::printf("loop_s %.6f\n", realTime.count());
    return 0;
}
