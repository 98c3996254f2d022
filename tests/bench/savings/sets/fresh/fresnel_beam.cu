// Traces light from an extended lamp through each ring of a lighthouse's Fresnel lens and
// builds the vertical profile of the beam, ring by ring.
#include <cuda_runtime.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define GPU(expr)                                                                                  \
    do {                                                                                           \
        const cudaError_t code = (expr);                                                           \
        if (code != cudaSuccess) {                                                                 \
            std::fprintf(stderr, "%s: %s\n", #expr, cudaGetErrorName(code));                       \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (false)

static const int NUM_RINGS = 64;
static const int NUM_BANDS = 8; // wavelengths, one block each
static const int NUM_BINS = 512;
static const int NUM_LANES = 8;
static const int RAYS_PER_THREAD = 14000;
static const float FOCAL_MM = 920.0f;

struct Ring {
    float inner, width;
    float nx, ny; // normal of the exit facet
    unsigned seed;
};

__device__ float uniform(unsigned &s)
{
    s ^= s << 13;
    s ^= s >> 17;
    s ^= s << 5;
    return (s >> 8) * (1.0f / 16777216.0f);
}

// Bends d at a surface of normal n, and returns the fraction of light that passes.
__device__ float refract(float2 &d, float2 n, float eta)
{
    const float ci = d.x * n.x + d.y * n.y;
    const float k = 1.0f - eta * eta * (1.0f - ci * ci);
    if (k <= 0.0f || ci <= 0.0f)
        return 0.0f;
    const float ct = sqrtf(k);
    d = make_float2(eta * d.x + (ct - eta * ci) * n.x, eta * d.y + (ct - eta * ci) * n.y);
    const float rs = (eta * ci - ct) / (eta * ci + ct);
    const float rp = (ci - eta * ct) / (ci + eta * ct);
    return 1.0f - 0.5f * (rs * rs + rp * rp);
}

__global__ void trace_ring(Ring ring, unsigned *profile)
{
    __shared__ unsigned bins[NUM_BINS];
    for (int b = threadIdx.x; b < NUM_BINS; b += blockDim.x)
        bins[b] = 0;
    __syncthreads();

    const float micron = 0.42f + 0.035f * blockIdx.x;
    const float index = 1.5046f + 0.0042f / (micron * micron);
    const float inverse = 1.0f / index;
    unsigned s = ((ring.seed + blockIdx.x * blockDim.x + threadIdx.x) * 2246822519u) | 1u;
    for (int i = 0; i < RAYS_PER_THREAD; ++i) {
        const float lampY = 30.0f * (uniform(s) - 0.5f);
        const float run = FOCAL_MM + 12.0f * (uniform(s) - 0.5f);
        const float rise = ring.inner + ring.width * uniform(s) - lampY;
        const float norm = rsqrtf(run * run + rise * rise);
        float2 d = make_float2(run * norm, rise * norm);
        float light = refract(d, make_float2(1.0f, 0.0f), inverse);
        light *= refract(d, make_float2(ring.nx, ring.ny), index);
        const int bin = __float2int_rd(d.y * 6000.0f) + NUM_BINS / 2;
        if (bin >= 0 && bin < NUM_BINS && uniform(s) < light)
            atomicAdd(&bins[bin], 1u);
    }
    __syncthreads();
    for (int b = threadIdx.x; b < NUM_BINS; b += blockDim.x)
        atomicAdd(&profile[b], bins[b]);
}

// Grinds the facet so that a ray from the focus leaves the middle of the ring level.
static Ring grind(int number)
{
    const double index = 1.517, width = 9.0, inner = number * width;
    const double inside = std::asin(std::sin(std::atan2(inner + width / 2, FOCAL_MM)) / index);
    const double tilt = std::atan2(index * std::sin(inside), index * std::cos(inside) - 1.0);
    return {float(inner), float(width), float(std::cos(tilt)), float(std::sin(tilt)),
            1822u + 4096u * number};
}

int main(int argc, char **argv)
{
    const std::string variant = argc == 2 ? argv[1] : "";
    if (variant != "slow" && variant != "fixed") {
        std::fprintf(stderr, "give one argument: slow or fixed\n");
        return 2;
    }
    const bool fixed = variant == "fixed";
    GPU(cudaFree(0));
    const auto lit = std::chrono::steady_clock::now();

    std::vector<unsigned> profiles(NUM_RINGS * NUM_BINS);
    const size_t bytes = profiles.size() * sizeof(unsigned);
    unsigned *d_profiles = nullptr;
    GPU(cudaMalloc(&d_profiles, bytes));
    GPU(cudaMemset(d_profiles, 0, bytes));

    std::vector<cudaStream_t> lanes(fixed ? NUM_LANES : 0);
    for (cudaStream_t &lane : lanes)
        GPU(cudaStreamCreate(&lane));

    for (int r = 0; r < NUM_RINGS; ++r) {
        const Ring ring = grind(r);
        unsigned *out = d_profiles + r * NUM_BINS;
        if (fixed)
            trace_ring<<<NUM_BANDS, 256, 0, lanes[r % NUM_LANES]>>>(ring, out);
        else
            trace_ring<<<NUM_BANDS, 256>>>(ring, out);
        GPU(cudaGetLastError());
    }
    GPU(cudaDeviceSynchronize());
    GPU(cudaMemcpy(profiles.data(), d_profiles, bytes, cudaMemcpyDeviceToHost));

    // Outer rings have more glass, in proportion to their radius.
    unsigned long long signature = 0;
    for (int b = 0; b < NUM_BINS; ++b) {
        unsigned long long intensity = 0;
        for (int r = 0; r < NUM_RINGS; ++r)
            intensity += (2ull * r + 1) * profiles[r * NUM_BINS + b];
        signature = signature * 8191 + intensity;
    }

    for (cudaStream_t lane : lanes)
        GPU(cudaStreamDestroy(lane));
    GPU(cudaFree(d_profiles));
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - lit;
    std::printf("checksum %llu\n", signature);
    std::printf("loop_s %.4f\n", spent.count());
    return 0;
}
