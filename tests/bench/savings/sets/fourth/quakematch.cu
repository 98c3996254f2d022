// Matched-filter search for repeating earthquakes: correlates a continuous seismogram with a bank
// of template waveforms, window by window, and builds a catalogue of the detections.
#include <cuda_runtime.h>
#include <cufft.h>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define GPU_OK(call)                                                                               \
    do {                                                                                           \
        int status_ = (int)(call);                                                                 \
        if (status_ != 0) {                                                                        \
            fprintf(stderr, "%s:%d: status %d\n", __FILE__, __LINE__, status_);                    \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

static const int NPTS = 65536;
static const int NFREQ = NPTS / 2 + 1;
static const int NTEMPL = 64;
static const int TEMPL_LEN = 1024;
static const int NWIN = 190;
static const int NLAG = NPTS - TEMPL_LEN + 1;
static const float THRESHOLD = 4.0f;

static uint32_t rng_state = 19060418u;

static float noise()
{
    rng_state = rng_state * 1664525u + 1013904223u;
    return (rng_state >> 8) * (2.0f / 16777216.0f) - 1.0f;
}

__global__ void cross_spectrum(const cufftComplex *trace, const cufftComplex *bank,
                               cufftComplex *out)
{
    int f = blockIdx.x * blockDim.x + threadIdx.x;
    if (f >= NFREQ)
        return;
    size_t at = (size_t)blockIdx.y * NFREQ + f;
    cufftComplex a = trace[f], b = bank[at];
    out[at].x = (a.x * b.x + a.y * b.y) / NPTS;
    out[at].y = (a.y * b.x - a.x * b.y) / NPTS;
}

// The amplitude goes in the high word and the lag in the low word, so one maximum finds both.
__global__ void pick_peak(const float *cc, unsigned long long *picks)
{
    __shared__ unsigned long long best[512];
    const float *row = cc + (size_t)blockIdx.x * NPTS;
    unsigned long long mine = 0;
    for (int lag = threadIdx.x; lag < NLAG; lag += blockDim.x) {
        unsigned long long amp = __float_as_uint(fabsf(row[lag]));
        mine = max(mine, (amp << 32) | (unsigned)lag);
    }
    best[threadIdx.x] = mine;
    __syncthreads();
    for (int half = 256; half > 0; half /= 2) {
        if (threadIdx.x < half)
            best[threadIdx.x] = max(best[threadIdx.x], best[threadIdx.x + half]);
        __syncthreads();
    }
    if (threadIdx.x == 0)
        picks[blockIdx.x] = best[0];
}

static std::vector<float> make_templates()
{
    std::vector<float> bank((size_t)NTEMPL * NPTS, 0.0f);
    for (int t = 0; t < NTEMPL; t++) {
        float *w = &bank[(size_t)t * NPTS];
        int s_arrival = 150 + 5 * t;
        float energy = 0.0f;
        for (int i = 0; i < TEMPL_LEN; i++) {
            float envelope = expf(-i / 70.0f);
            if (i >= s_arrival)
                envelope += 2.5f * expf(-(i - s_arrival) / 140.0f);
            w[i] = envelope * noise();
            energy += w[i] * w[i];
        }
        for (int i = 0; i < TEMPL_LEN; i++)
            w[i] /= sqrtf(energy);
    }
    return bank;
}

static void next_window(std::vector<float> &trace, const std::vector<float> &bank, int win)
{
    for (int i = 0; i < NPTS; i++)
        trace[i] = noise();
    for (int e = 0; e < win % 4; e++) {
        const float *w = &bank[(size_t)((win * 7 + e * 19) % NTEMPL) * NPTS];
        int onset = (win * 7919 + e * 20011) % NLAG;
        float size = 8.0f + 3.0f * noise();
        for (int i = 0; i < TEMPL_LEN; i++)
            trace[onset + i] += size * w[i];
    }
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    const bool slow = !strcmp(argv[1], "slow");
    GPU_OK(cudaFree(0));
    auto t0 = std::chrono::steady_clock::now();

    std::vector<float> bank = make_templates(), trace(NPTS);
    const size_t bank_bytes = bank.size() * sizeof(float);
    float *d_bank, *d_trace, *d_cc;
    cufftComplex *d_bank_f, *d_trace_f, *d_cross;
    unsigned long long *d_picks, picks[NTEMPL];
    GPU_OK(cudaMalloc(&d_bank, bank_bytes));
    GPU_OK(cudaMalloc(&d_cc, bank_bytes));
    GPU_OK(cudaMalloc(&d_trace, NPTS * sizeof(float)));
    GPU_OK(cudaMalloc(&d_bank_f, sizeof(cufftComplex) * NTEMPL * NFREQ));
    GPU_OK(cudaMalloc(&d_cross, sizeof(cufftComplex) * NTEMPL * NFREQ));
    GPU_OK(cudaMalloc(&d_trace_f, sizeof(cufftComplex) * NFREQ));
    GPU_OK(cudaMalloc(&d_picks, sizeof(picks)));

    cufftHandle fwd_trace, fwd_bank, inverse;
    GPU_OK(cufftPlan1d(&fwd_trace, NPTS, CUFFT_R2C, 1));
    GPU_OK(cufftPlan1d(&fwd_bank, NPTS, CUFFT_R2C, NTEMPL));
    GPU_OK(cufftPlan1d(&inverse, NPTS, CUFFT_C2R, NTEMPL));

    if (!slow) {
        GPU_OK(cudaMemcpy(d_bank, bank.data(), bank_bytes, cudaMemcpyHostToDevice));
        GPU_OK(cufftExecR2C(fwd_bank, d_bank, d_bank_f));
    }

    uint64_t catalogue = 0;
    for (int win = 0; win < NWIN; win++) {
        next_window(trace, bank, win);
        GPU_OK(cudaMemcpy(d_trace, trace.data(), NPTS * sizeof(float), cudaMemcpyHostToDevice));
        GPU_OK(cufftExecR2C(fwd_trace, d_trace, d_trace_f));
        if (slow) {
            GPU_OK(cudaMemcpy(d_bank, bank.data(), bank_bytes, cudaMemcpyHostToDevice));
            GPU_OK(cufftExecR2C(fwd_bank, d_bank, d_bank_f));
        }
        cross_spectrum<<<dim3((NFREQ + 255) / 256, NTEMPL), 256>>>(d_trace_f, d_bank_f, d_cross);
        GPU_OK(cudaGetLastError());
        GPU_OK(cufftExecC2R(inverse, d_cross, d_cc));
        pick_peak<<<NTEMPL, 512>>>(d_cc, d_picks);
        GPU_OK(cudaGetLastError());
        GPU_OK(cudaMemcpy(picks, d_picks, sizeof(picks), cudaMemcpyDeviceToHost));

        for (int t = 0; t < NTEMPL; t++) {
            uint32_t bits = (uint32_t)(picks[t] >> 32), lag = (uint32_t)picks[t];
            float amplitude;
            memcpy(&amplitude, &bits, sizeof(amplitude));
            if (amplitude < THRESHOLD)
                continue;
            catalogue = catalogue * 1000003u + ((uint64_t)win * NPTS + lag) * NTEMPL + t;
        }
    }

    GPU_OK(cufftDestroy(fwd_trace));
    GPU_OK(cufftDestroy(fwd_bank));
    GPU_OK(cufftDestroy(inverse));
    void *buffers[] = {d_bank, d_cc, d_trace, d_bank_f, d_cross, d_trace_f, d_picks};
    for (void *p : buffers)
        GPU_OK(cudaFree(p));

    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - t0;
    printf("checksum %llu\n", (unsigned long long)catalogue);
    printf("loop_s %.6f\n", elapsed.count());
    return 0;
}
