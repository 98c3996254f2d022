// Solves a small P1 crystal structure from diffraction amplitudes by charge flipping,
// restarting from many random phase sets and ranking the starts by R factor.
#include <cuda_runtime.h>
#include <cufft.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#define CK(call)                                                                                   \
    do {                                                                                           \
        int status_ = (int)(call);                                                                 \
        if (status_ != 0) {                                                                        \
            fprintf(stderr, "%s failed with %d at line %d\n", #call, status_, __LINE__);           \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

constexpr int NA = 128, NB = 64, NC = 64, NVOX = NA * NB * NC;
constexpr int NATOMS = 96, NSTARTS = 220, NCYCLES = 18;
constexpr int TPB = 256, NBLK = NVOX / TPB;

__device__ int miller(int i, int n)
{
    return i < n / 2 ? i : i - n;
}

__global__ void calc_amplitudes(const float4 *atoms, float *fobs)
{
    int i = blockIdx.x * TPB + threadIdx.x;
    int h = miller(i / (NB * NC), NA), k = miller(i / NC % NB, NB), l = miller(i % NC, NC);
    float re = 0.f, im = 0.f;
    for (int a = 0; a < NATOMS; a++) {
        float4 at = atoms[a];
        float s, c;
        sincospif(2.f * (h * at.x + k * at.y + l * at.z), &s, &c);
        re += at.w * c;
        im += at.w * s;
    }
    float stol2 = 0.25f * (h * h / 1600.f + k * k / 400.f + l * l / 400.f);
    fobs[i] = hypotf(re, im) * expf(-4.f * stol2);
}

__global__ void random_phases(const float *fobs, cufftComplex *f, unsigned seed)
{
    int i = blockIdx.x * TPB + threadIdx.x;
    unsigned x = i * 2654435761u + seed * 0x85ebca6bu;
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    float s, c;
    sincospif((x >> 8) / 8388608.f, &s, &c);
    f[i] = make_float2(fobs[i] * c, fobs[i] * s);
}

__global__ void flip_density(cufftComplex *rho, float delta)
{
    int i = blockIdx.x * TPB + threadIdx.x;
    float r = rho[i].x / NVOX;
    rho[i] = make_float2(r < delta ? -r : r, 0.f);
}

// F(000) is not measured and is left free.
__global__ void impose_amplitudes(const float *fobs, cufftComplex *f)
{
    int i = blockIdx.x * TPB + threadIdx.x;
    if (i == 0)
        return;
    cufftComplex g = f[i];
    float scale = fobs[i] / fmaxf(hypotf(g.x, g.y), 1e-12f);
    f[i] = make_float2(g.x * scale, g.y * scale);
}

__global__ void residual(const float *fobs, const cufftComplex *f, unsigned long long *sum)
{
    int i = blockIdx.x * TPB + threadIdx.x;
    float diff = i ? fabsf(fobs[i] - hypotf(f[i].x, f[i].y)) : 0.f;
    unsigned total = __reduce_add_sync(0xffffffffu, (unsigned)(fminf(diff, 1e4f) * 256.f));
    if (threadIdx.x % 32 == 0)
        atomicAdd(sum, (unsigned long long)total);
}

static void run_start(cufftHandle plan, int start, const float *fobs, cufftComplex *map,
                      unsigned long long *misfit)
{
    random_phases<<<NBLK, TPB>>>(fobs, map, start + 1);
    for (int cycle = 0; cycle < NCYCLES; cycle++) {
        if (cycle > 0)
            impose_amplitudes<<<NBLK, TPB>>>(fobs, map);
        CK(cufftExecC2C(plan, map, map, CUFFT_INVERSE));
        flip_density<<<NBLK, TPB>>>(map, 0.025f);
        CK(cufftExecC2C(plan, map, map, CUFFT_FORWARD));
    }
    residual<<<NBLK, TPB>>>(fobs, map, misfit);
    CK(cudaGetLastError());
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    const bool slow = !strcmp(argv[1], "slow");
    CK(cudaFree(0));
    auto t0 = std::chrono::steady_clock::now();

    std::mt19937 rng(1912);
    auto frac = [&] { return (rng() >> 8) / 16777216.f; };
    std::vector<float4> atoms(NATOMS);
    for (int a = 0; a < NATOMS; a++)
        atoms[a] = {frac(), frac(), frac(), a % 16 ? 6.f : 16.f};

    float4 *d_atoms;
    float *d_fobs;
    cufftComplex *d_map;
    unsigned long long *d_misfit;
    CK(cudaMalloc(&d_atoms, NATOMS * sizeof(float4)));
    CK(cudaMalloc(&d_fobs, NVOX * sizeof(float)));
    CK(cudaMalloc(&d_map, NVOX * sizeof(cufftComplex)));
    CK(cudaMalloc(&d_misfit, sizeof *d_misfit));
    CK(cudaMemcpy(d_atoms, atoms.data(), NATOMS * sizeof(float4), cudaMemcpyHostToDevice));
    calc_amplitudes<<<NBLK, TPB>>>(d_atoms, d_fobs);
    CK(cudaGetLastError());

    cufftHandle plan = 0;
    if (!slow)
        CK(cufftPlan3d(&plan, NA, NB, NC, CUFFT_C2C));

    unsigned long long digest = 0, best = ~0ull;
    int best_start = -1;
    for (int start = 0; start < NSTARTS; start++) {
        if (slow)
            CK(cufftPlan3d(&plan, NA, NB, NC, CUFFT_C2C));
        CK(cudaMemset(d_misfit, 0, sizeof *d_misfit));
        run_start(plan, start, d_fobs, d_map, d_misfit);
        unsigned long long misfit;
        CK(cudaMemcpy(&misfit, d_misfit, sizeof misfit, cudaMemcpyDeviceToHost));
        if (slow)
            CK(cufftDestroy(plan));
        if (misfit < best) {
            best = misfit;
            best_start = start;
        }
        digest = digest * 1000003 + misfit;
    }

    if (!slow)
        CK(cufftDestroy(plan));
    CK(cudaFree(d_misfit));
    CK(cudaFree(d_map));
    CK(cudaFree(d_fobs));
    CK(cudaFree(d_atoms));
    std::chrono::duration<double> dt = std::chrono::steady_clock::now() - t0;
    printf("checksum %llu\nloop_s %.4f\n", digest + best_start, dt.count());
    return 0;
}
