// Spectral decomposition of N seismic traces: tuning frequency of a target window per trace.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <cufft.h>
#include <vector>

static const int NT = 2048;       // samples per trace
static const int NF = NT / 2 + 1; // frequency bins
static const int NBANDS = 72;
static const int WIN_TOP = 600, WIN_BASE = 1400;
static const float DT = 0.002f;

static void ok(cudaError_t e)
{
    if (e != cudaSuccess) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(e));
        exit(1);
    }
}

static void ok(cufftResult r)
{
    if (r != CUFFT_SUCCESS) {
        fprintf(stderr, "cuFFT: error %d\n", (int)r);
        exit(1);
    }
}

// Reflections from the top and base of a wedge whose thickness varies along the line.
__global__ void synthesize(float *traces)
{
    int tr = blockIdx.x;
    float top = 900.f + 120.f * sinf(tr * 0.003f), thickness = 4.f + (tr % 500) * 0.04f;
    for (int t = threadIdx.x; t < NT; t += blockDim.x) {
        float a = 0.2f * (t - top), b = 0.2f * (t - top - thickness);
        traces[(size_t)tr * NT + t] =
            (1 - 2 * a * a) * expf(-a * a) - (1 - 2 * b * b) * expf(-b * b);
    }
}

__global__ void gaussian_band(const cufftComplex *spectra, cufftComplex *band, float centre)
{
    size_t base = (size_t)blockIdx.x * NF;
    for (int k = threadIdx.x; k < NF; k += blockDim.x) {
        float off = (k / (NT * DT) - centre) / 4.f;
        float gain = k == 0 || k == NF - 1 ? 0.f : __expf(-0.5f * off * off) / NT;
        cufftComplex z = spectra[base + k];
        band[base + k] = make_float2(z.x * gain, z.y * gain);
    }
}

// One warp per trace keeps the strongest band seen so far.
__global__ void track_peak(const float *traces, int ntraces, int band, float *peak, int *which)
{
    int tr = blockIdx.x * blockDim.y + threadIdx.y;
    if (tr >= ntraces)
        return;
    float energy = 0;
    for (int t = WIN_TOP + threadIdx.x; t < WIN_BASE; t += 32) {
        float a = traces[(size_t)tr * NT + t];
        energy += a * a;
    }
    for (int s = 16; s; s >>= 1)
        energy += __shfl_down_sync(0xffffffffu, energy, s);
    if (threadIdx.x == 0 && (band == 0 || energy > peak[tr])) {
        peak[tr] = energy;
        which[tr] = band;
    }
}

int main(int argc, char **argv)
{
    int ntraces = argc > 1 ? atoi(argv[1]) : 0;
    if (ntraces < 1) {
        fprintf(stderr, "usage: spectral_decomp TRACES\n");
        return 2;
    }
    ok(cudaFree(0));
    auto t0 = std::chrono::steady_clock::now();
    float *traces, *peak;
    cufftComplex *spectra, *band;
    int *which;
    ok(cudaMalloc(&traces, sizeof(float) * NT * ntraces));
    ok(cudaMalloc(&spectra, sizeof(cufftComplex) * NF * ntraces));
    ok(cudaMalloc(&band, sizeof(cufftComplex) * NF * ntraces));
    ok(cudaMalloc(&peak, sizeof(float) * ntraces));
    ok(cudaMalloc(&which, sizeof(int) * ntraces));
    cufftHandle forward, inverse;
    ok(cufftPlan1d(&forward, NT, CUFFT_R2C, ntraces));
    synthesize<<<ntraces, 256>>>(traces);
    ok(cufftExecR2C(forward, traces, spectra));
    ok(cudaDeviceSynchronize());
    ok(cufftDestroy(forward));

    ok(cufftPlan1d(&inverse, NT, CUFFT_C2R, ntraces));
    for (int b = 0; b < NBANDS; b++) {
        gaussian_band<<<ntraces, 256>>>(spectra, band, 8.f + b);
        ok(cufftExecC2R(inverse, band, traces));
        track_peak<<<(ntraces + 7) / 8, dim3(32, 8)>>>(traces, ntraces, b, peak, which);
    }
    ok(cudaGetLastError());
    std::vector<int> tuning(ntraces);
    ok(cudaMemcpy(tuning.data(), which, sizeof(int) * ntraces, cudaMemcpyDeviceToHost));
    double mean_hz = 0;
    for (int b : tuning)
        mean_hz += (8.0 + b) / ntraces;
    ok(cufftDestroy(inverse));
    std::chrono::duration<double> secs = std::chrono::steady_clock::now() - t0;
    printf("checksum %.4f\nloop_s %.6f\n", mean_hz, secs.count());
    return 0;
}
