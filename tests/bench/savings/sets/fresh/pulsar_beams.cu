// Searches radio telescope beams for pulsars.
// Each beam is tried at 16 accelerations, and four harmonics are summed.
#include <cuda_runtime.h>
#include <cufft.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <vector>

namespace survey
{

constexpr int n_samples = 1 << 18;
constexpr int n_trials = 16;
constexpr int n_beams = 252;
constexpr int n_searchers = 6;
using Candidate = unsigned long long;

[[noreturn]] void fail(const char *library, int code)
{
    std::fprintf(stderr, "%s error %d\n", library, code);
    std::exit(1);
}
void verify(cudaError_t r)
{
    if (r != cudaSuccess)
        fail("CUDA", r);
}
void verify(cufftResult r)
{
    if (r != CUFFT_SUCCESS)
        fail("cuFFT", r);
}

__global__ void resample(const signed char *series, cufftComplex *trials)
{
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    float phase = (float)t / n_samples;
    int shift = (int)(((int)blockIdx.y - n_trials / 2) * 60.f * phase * (1.f - phase));
    float v = series[(t + shift) & (n_samples - 1)];
    trials[blockIdx.y * n_samples + t] = make_cuComplex(v, 0.f);
}

// A candidate holds its power, its trial and its frequency bin.
__global__ void sum_harmonics(const cufftComplex *spectra, Candidate *top)
{
    int bin = blockIdx.x * blockDim.x + threadIdx.x;
    float power = 0.f;
    for (int h = 1; h <= 4; ++h) {
        cufftComplex z = spectra[blockIdx.y * n_samples + bin * h];
        power += (z.x * z.x + z.y * z.y) / n_samples;
    }
    Candidate c = bin < 16 ? 0 : (Candidate)power << 24 | blockIdx.y << 18 | bin;
    for (int d = 16; d > 0; d /= 2)
        c = max(c, __shfl_down_sync(~0u, c, d));
    if (threadIdx.x % 32 == 0)
        atomicMax(top, c);
}

class Searcher
{
  public:
    explicit Searcher(bool slow) : slow_(slow), series_(n_samples)
    {
        verify(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
        verify(cudaMalloc(&d_series_, n_samples));
        verify(cudaMalloc(&d_trials_, sizeof(cufftComplex) * n_samples * n_trials));
        verify(cudaMalloc(&d_top_, sizeof(Candidate)));
        if (!slow_) {
            verify(cufftPlan1d(&plan_, n_samples, CUFFT_C2C, n_trials));
            verify(cufftSetStream(plan_, stream_));
        }
    }

    ~Searcher()
    {
        if (!slow_)
            verify(cufftDestroy(plan_));
        verify(cudaFree(d_top_));
        verify(cudaFree(d_trials_));
        verify(cudaFree(d_series_));
        verify(cudaStreamDestroy(stream_));
    }

    Candidate search(int beam)
    {
        observe(beam);
        if (slow_) {
            verify(cufftPlan1d(&plan_, n_samples, CUFFT_C2C, n_trials));
            verify(cufftSetStream(plan_, stream_));
        }
        verify(cudaMemcpyAsync(d_series_, series_.data(), n_samples, cudaMemcpyDefault, stream_));
        verify(cudaMemsetAsync(d_top_, 0, sizeof(Candidate), stream_));
        resample<<<dim3(n_samples / 256, n_trials), 256, 0, stream_>>>(d_series_, d_trials_);
        verify(cufftExecC2C(plan_, d_trials_, d_trials_, CUFFT_FORWARD));
        sum_harmonics<<<dim3(n_samples / 8 / 256, n_trials), 256, 0, stream_>>>(d_trials_, d_top_);
        verify(cudaGetLastError());
        Candidate top = 0;
        verify(cudaMemcpyAsync(&top, d_top_, sizeof top, cudaMemcpyDefault, stream_));
        verify(cudaStreamSynchronize(stream_));
        if (slow_) {
            verify(cufftDestroy(plan_));
        }
        return top;
    }

  private:
    // Receiver noise with a faint pulse train on top.
    void observe(int beam)
    {
        unsigned state = 2027u + 7717u * beam;
        for (auto &sample : series_) {
            state = state * 1664525u + 1013904223u;
            sample = (int)(state >> 26) - 32;
        }
        for (int t = beam; t < n_samples; t += 90 + beam)
            series_[t] += 60;
    }

    bool slow_;
    std::vector<signed char> series_;
    cudaStream_t stream_{};
    cufftHandle plan_{};
    signed char *d_series_{};
    cufftComplex *d_trials_{};
    Candidate *d_top_{};
};

} // namespace survey

int main(int argc, char **argv)
{
    using namespace survey;
    std::string_view form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed") {
        std::fprintf(stderr, "expected slow or fixed\n");
        return 2;
    }
    verify(cudaFree(0));
    auto t0 = std::chrono::steady_clock::now();

    std::vector<Candidate> found(n_beams);
    std::vector<std::thread> team;
    for (int id = 0; id < n_searchers; ++id) {
        team.emplace_back([&, id] {
            Searcher searcher(form == "slow");
            for (int b = id; b < n_beams; b += n_searchers)
                found[b] = searcher.search(b);
        });
    }
    for (auto &member : team)
        member.join();
    Candidate digest = 0;
    for (Candidate c : found)
        digest = digest * 257 + c;

    std::chrono::duration<double> dt = std::chrono::steady_clock::now() - t0;
    std::printf("checksum %llu\nloop_s %.4f\n", digest, dt.count());
}
