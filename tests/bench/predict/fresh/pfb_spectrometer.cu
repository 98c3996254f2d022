/* Polyphase filterbank spectrometer: n frames of 8-bit baseband per dump go into 4096 channels,
 * and channels with interference are dropped by their spectral kurtosis. */
#include <cufft.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { NCHAN = 4096, NTAP = 4, NDUMP = 30, ACC_LEN = 64 };

#define MUST(op)                                                                                   \
    do {                                                                                           \
        int rc_ = (int)(op);                                                                       \
        if (rc_) {                                                                                 \
            fprintf(stderr, "%s -> %d\n", #op, rc_);                                               \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

static double now(void)
{
    struct timespec ts;
    clock_gettime(CLOCK_MONOTONIC, &ts);
    return ts.tv_sec + 1e-9 * ts.tv_nsec;
}

__global__ void adc_sim(char2 *iq, unsigned seed)
{
    unsigned t = blockIdx.x * 256 + threadIdx.x, h = t * 0x9e3779b1u + seed;
    h = (h ^ h >> 15) * 0x2c1b3c6du;
    h = (h ^ h >> 12) * 0x297a2d39u;
    h ^= h >> 15;
    float s, c;
    __sincosf((t * 1187u % NCHAN) * (6.2831853f / NCHAN), &s, &c);
    int re = (int)(h & 63) - (int)(h >> 8 & 63), im = (int)(h >> 16 & 63) - (int)(h >> 24 & 63);
    iq[t] = make_char2(re + __float2int_rn(5 * c), im + __float2int_rn(5 * s));
}

__global__ void pfb_fir(const char2 *iq, const float *coef, cufftComplex *out)
{
    int ch = blockIdx.y * 256 + threadIdx.x;
    size_t at = (size_t)blockIdx.x * NCHAN + ch;
    float re = 0, im = 0;
    for (int tap = 0; tap < NTAP; tap++) {
        char2 v = iq[at + tap * NCHAN];
        float w = coef[tap * NCHAN + ch];
        re += w * v.x;
        im += w * v.y;
    }
    out[at] = make_float2(re, im);
}

__global__ void detect(const cufftComplex *spec, int nframe, double *moments)
{
    int ch = blockIdx.y * 256 + threadIdx.x, first = blockIdx.x * ACC_LEN;
    float s1 = 0, s2 = 0;
    for (int f = first; f < min(first + ACC_LEN, nframe); f++) {
        cufftComplex v = spec[(size_t)f * NCHAN + ch];
        float p = (v.x * v.x + v.y * v.y) * (1.f / NCHAN);
        s1 += p;
        s2 += p * p;
    }
    atomicAdd(moments + ch, (double)s1);
    atomicAdd(moments + NCHAN + ch, (double)s2);
}

int main(int argc, char **argv)
{
    static float coef[NTAP * NCHAN];
    static double mom[2 * NCHAN];
    int n = argc > 1 ? atoi(argv[1]) : 0;
    if (n < 16 || n > 250000)
        return fprintf(stderr, "usage: pfb_spectrometer FRAMES\n"), 2;
    MUST(cudaFree(0));
    double t0 = now(), band = 0;

    for (int i = 0; i < NTAP * NCHAN; i++) {
        double x = M_PI * ((i + 0.5) / NCHAN - NTAP / 2.0);
        coef[i] = sin(x) / x * (0.54 + 0.46 * cos(2 * x / NTAP));
    }
    size_t nsamp = (size_t)(n + NTAP - 1) * NCHAN;
    char2 *d_iq;
    float *d_coef;
    double *d_mom;
    cufftComplex *d_spec;
    cufftHandle plan;
    MUST(cudaMalloc(&d_iq, nsamp * sizeof *d_iq));
    MUST(cudaMalloc(&d_spec, sizeof *d_spec * n * NCHAN));
    MUST(cudaMalloc(&d_coef, sizeof coef));
    MUST(cudaMalloc(&d_mom, sizeof mom));
    MUST(cudaMemcpy(d_coef, coef, sizeof coef, cudaMemcpyHostToDevice));
    MUST(cufftPlan1d(&plan, NCHAN, CUFFT_C2C, n));

    for (int dump = 0; dump < NDUMP; dump++) {
        adc_sim<<<nsamp / 256, 256>>>(d_iq, 1420u + 7919u * dump);
        pfb_fir<<<dim3(n, NCHAN / 256), 256>>>(d_iq, d_coef, d_spec);
        MUST(cudaGetLastError());
        MUST(cufftExecC2C(plan, d_spec, d_spec, CUFFT_FORWARD));
        MUST(cudaMemset(d_mom, 0, sizeof mom));
        detect<<<dim3((n + ACC_LEN - 1) / ACC_LEN, NCHAN / 256), 256>>>(d_spec, n, d_mom);
        MUST(cudaGetLastError());
        MUST(cudaMemcpy(mom, d_mom, sizeof mom, cudaMemcpyDeviceToHost));
        for (int ch = 0; ch < NCHAN; ch++) {
            double sk = (n + 1.0) / (n - 1) * (n * mom[NCHAN + ch] / (mom[ch] * mom[ch]) - 1);
            if (fabs(sk - 1) < 14 / sqrt((double)n))
                band += mom[ch] / n;
        }
    }
    MUST(cufftDestroy(plan));
    MUST(cudaFree(d_iq));
    MUST(cudaFree(d_spec));
    MUST(cudaFree(d_coef));
    MUST(cudaFree(d_mom));
    printf("checksum %.4f\nloop_s %.6f\n", band / NDUMP / NCHAN, now() - t0);
    return 0;
}
