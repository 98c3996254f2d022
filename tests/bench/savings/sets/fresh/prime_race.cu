// Chebyshev's race between primes of the forms 4k+1 and 4k+3, by a segmented sieve.
// The lead is sampled once every 32 integers.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

typedef unsigned long long u64;
typedef unsigned char u8;

// Flag i of a segment stands for the odd number lo + 2i + 1.
static const unsigned ODDS = 1u << 25;
static const unsigned BINS = ODDS / 16;
static const u64 SPAN = 2ull * ODDS;
static const int SEGMENTS = 80;

static void ck(cudaError_t e)
{
    if (e != cudaSuccess) {
        fprintf(stderr, "cuda: %s\n", cudaGetErrorString(e));
        exit(1);
    }
}

__global__ void strike(u8 *composite, const unsigned *primes, u64 lo)
{
    u64 p = primes[blockIdx.x];
    u64 q = lo / p + 1;
    if (q < p)
        q = p;
    q |= 1;
    u64 first = (q * p - lo) / 2;
    u64 lane = blockIdx.y * blockDim.x + threadIdx.x, lanes = gridDim.y * blockDim.x;
    for (u64 i = first + lane * p; i < ODDS; i += lanes * p)
        composite[i] = 1;
}

// Even flags are 1 mod 4. Odd flags are 3 mod 4.
__global__ void bin_primes(const uint4 *composite, uchar2 *bins, u64 lo)
{
    unsigned b = blockIdx.x * blockDim.x + threadIdx.x;
    uint4 f = composite[b];
    if (lo == 0 && b == 0)
        f.x |= 1; // One is not prime.
    unsigned s = f.x + f.y + f.z + f.w;
    s += s >> 16;
    bins[b] = make_uchar2(8 - (s & 255), 8 - ((s >> 8) & 255));
}

struct Race {
    long long lead = 0, widest = 0;
    u64 primes = 1, upsets = 0;

    void advance(const uchar2 *bins)
    {
        Race r = *this;
        for (unsigned b = 0; b < BINS; b++) {
            r.lead += bins[b].y - bins[b].x;
            r.primes += bins[b].x + bins[b].y;
            r.upsets += r.lead < 0;
            if (r.lead > r.widest)
                r.widest = r.lead;
        }
        *this = r;
    }
};

static std::vector<unsigned> odd_primes_to_root(u64 n)
{
    std::vector<unsigned> found;
    for (u64 c = 3; c * c <= n; c += 2) {
        bool prime = true;
        for (size_t k = 0; prime && k < found.size() && found[k] * found[k] <= c; k++)
            prime = c % found[k] != 0;
        if (prime)
            found.push_back(c);
    }
    return found;
}

int main(int argc, char **argv)
{
    std::string arg = argc == 2 ? argv[1] : "";
    if (arg != "slow" && arg != "fixed") {
        fprintf(stderr, "usage: prime_race slow|fixed\n");
        return 2;
    }
    const bool slow = arg == "slow";
    ck(cudaFree(0));
    auto t0 = std::chrono::steady_clock::now();

    std::vector<unsigned> small = odd_primes_to_root(SPAN * SEGMENTS);
    unsigned *primes_d;
    u8 *flags_d;
    uchar2 *bins_d, *bins_h = nullptr;
    ck(cudaMalloc(&primes_d, small.size() * sizeof(unsigned)));
    ck(cudaMalloc(&flags_d, ODDS));
    ck(cudaMalloc(&bins_d, BINS * sizeof(uchar2)));
    ck(cudaMemcpy(primes_d, small.data(), small.size() * sizeof(unsigned), cudaMemcpyHostToDevice));
    if (!slow)
        ck(cudaMallocHost(&bins_h, BINS * sizeof(uchar2)));

    Race race;
    for (int seg = 0; seg < SEGMENTS; seg++) {
        u64 lo = seg * SPAN;
        if (slow)
            ck(cudaMallocHost(&bins_h, BINS * sizeof(uchar2)));
        ck(cudaMemset(flags_d, 0, ODDS));
        strike<<<dim3(small.size(), 16), 256>>>(flags_d, primes_d, lo);
        bin_primes<<<BINS / 256, 256>>>((const uint4 *)flags_d, bins_d, lo);
        ck(cudaGetLastError());
        ck(cudaMemcpy(bins_h, bins_d, BINS * sizeof(uchar2), cudaMemcpyDeviceToHost));
        race.advance(bins_h);
        if (slow)
            ck(cudaFreeHost(bins_h));
    }

    if (!slow)
        ck(cudaFreeHost(bins_h));
    ck(cudaFree(bins_d));
    ck(cudaFree(flags_d));
    ck(cudaFree(primes_d));
    double dt = std::chrono::duration<double>(std::chrono::steady_clock::now() - t0).count();
    u64 sum = ((race.primes * 100003 + race.lead) * 100003 + race.widest) * 100003 + race.upsets;
    printf("checksum %llu\n", sum);
    printf("loop_s %.4f\n", dt);
    return 0;
}
