// Builds hourly charts of tidal height over an ocean basin from eight harmonic constituents.
// Each chart is summed on the host into the control word for its archive record.
#include <cuda_runtime.h>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CALL(f)                                                                                    \
    {                                                                                              \
        cudaError_t ierr = f;                                                                      \
        if (ierr != cudaSuccess) {                                                                 \
            printf("stop, line %d: %s\n", __LINE__, cudaGetErrorString(ierr));                     \
            exit(1);                                                                               \
        }                                                                                          \
    }

const int nlon = 4096, nlat = 2048, ncon = 8, nhour = 144;
const size_t npts = (size_t)nlon * nlat;

// M2, S2, N2, K2, K1, O1, P1 and Q1, in degrees per hour.
const double speed[ncon] = {28.984104, 30.0,      28.439730, 30.082137,
                            15.041069, 13.943036, 14.958931, 13.398661};

struct phases {
    float c[ncon], s[ncon];
};

// Each constituent turns about its own amphidromic point. Amplitudes are in mm.
__global__ void harmonics(short2 *coef)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y;
    for (int k = 0; k < ncon; k++) {
        float dx = (i - 900.0f - 310.0f * k) / 1000.0f;
        float dy = (j - 500.0f - 140.0f * k) / 1000.0f;
        float amp = 1400.0f / (k + 1) * tanhf(sqrtf(dx * dx + dy * dy));
        float lag = atan2f(dy, dx);
        coef[k * npts + (size_t)j * nlon + i] =
            make_short2((short)(amp * cosf(lag)), (short)(amp * sinf(lag)));
    }
}

// Heights are stored above a datum 5 m below mean sea level.
__global__ void predict(const short2 *coef, phases ph, uint16_t *zeta)
{
    size_t p = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    float z = 5000.0f;
    for (int k = 0; k < ncon; k++) {
        short2 a = coef[k * npts + p];
        z += a.x * ph.c[k] + a.y * ph.s[k];
    }
    zeta[p] = (uint16_t)z;
}

uint64_t control_word(const uint64_t *words, size_t n)
{
    uint64_t a = 0, b = 0, c = 0, d = 0;
    for (size_t i = 0; i < n; i += 4) {
        a += words[i];
        b += words[i + 1];
        c += words[i + 2];
        d += words[i + 3];
    }
    return a + 3 * b + 5 * c + 7 * d;
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        printf("usage: tide_atlas slow|fixed\n");
        return 2;
    }
    const bool slow = strcmp(argv[1], "slow") == 0;
    CALL(cudaFree(0));
    auto tbeg = std::chrono::steady_clock::now();

    const size_t nbyte = npts * sizeof(uint16_t);
    short2 *coef;
    uint16_t *zeta;
    uint64_t *chart;
    CALL(cudaMalloc(&coef, ncon * npts * sizeof(short2)));
    CALL(cudaMalloc(&zeta, nbyte));
    if (slow) {
        chart = (uint64_t *)malloc(nbyte);
        if (!chart)
            return 1;
    } else {
        CALL(cudaMallocHost(&chart, nbyte));
    }
    harmonics<<<dim3(nlon / 256, nlat), 256>>>(coef);
    CALL(cudaGetLastError());

    unsigned long long isum = 0;
    for (int ihour = 0; ihour < nhour; ihour++) {
        phases ph;
        for (int k = 0; k < ncon; k++) {
            double arg = speed[k] * ihour * M_PI / 180.0;
            ph.c[k] = (float)cos(arg);
            ph.s[k] = (float)sin(arg);
        }
        predict<<<npts / 256, 256>>>(coef, ph, zeta);
        CALL(cudaGetLastError());
        if (slow) {
            CALL(cudaMemcpy(chart, zeta, nbyte, cudaMemcpyDeviceToHost));
        } else {
            CALL(cudaMemcpy(chart, zeta, nbyte, cudaMemcpyDeviceToHost));
        }
        isum = isum * 37 + control_word(chart, nbyte / 8);
    }

    if (slow) {
        free(chart);
    } else {
        CALL(cudaFreeHost(chart));
    }
    CALL(cudaFree(coef));
    CALL(cudaFree(zeta));
    std::chrono::duration<double> tsec = std::chrono::steady_clock::now() - tbeg;
    printf("checksum %llu\nloop_s %.4f\n", isum, tsec.count());
    return 0;
}
