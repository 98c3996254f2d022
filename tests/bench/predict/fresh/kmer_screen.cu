// Counts the canonical 31-mers of n sequencing reads in a hash table, then builds the abundance
// spectrum and counts each read's unsupported k-mers, which mark sequencing errors.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

typedef unsigned long long u64;
typedef unsigned int u32;

#define K 31
#define READ_WORDS 4 // 128 bases, two bits each
#define KMERS (READ_WORDS * 32 - K + 1)
#define EMPTY (~0ULL)
#define BINS 64
#define gpu(x)                                                                                     \
    do {                                                                                           \
        cudaError_t e_ = (x);                                                                      \
        if (e_) {                                                                                  \
            fprintf(stderr, "[E::%d] %s\n", __LINE__, cudaGetErrorString(e_));                     \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

struct table_t {
    u64 *key;
    u32 *cnt;
    u64 cap;
};

__host__ __device__ inline u64 mix(u64 x)
{
    x = (x ^ x >> 31) * 0x9e3779b97f4a7c15ULL;
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9ULL;
    return x ^ x >> 32;
}

__device__ u64 canonical(const u64 *read, int pos)
{
    int w = pos >> 5, sh = (pos & 31) * 2;
    u64 fw = read[w] >> sh;
    if (sh > 64 - 2 * K)
        fw |= read[w + 1] << (64 - sh);
    fw &= (1ULL << 2 * K) - 1;
    u64 rc = __brevll(~fw);
    rc = (rc >> 1 & 0x5555555555555555ULL) | (rc & 0x5555555555555555ULL) << 1;
    return min(fw, rc >> (64 - 2 * K));
}

__global__ void count_kmers(const u64 *reads, u64 n_kmers, table_t t)
{
    u64 i = (u64)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n_kmers)
        return;
    u64 km = canonical(reads + i / KMERS * READ_WORDS, i % KMERS);
    u64 s = __umul64hi(mix(km), t.cap);
    for (;;) {
        u64 old = atomicCAS(t.key + s, EMPTY, km);
        if (old == EMPTY || old == km)
            break;
        if (++s == t.cap)
            s = 0;
    }
    atomicAdd(t.cnt + s, 1u);
}

__global__ void spectrum(table_t t, u32 *hist)
{
    __shared__ u32 local[BINS];
    if (threadIdx.x < BINS)
        local[threadIdx.x] = 0;
    __syncthreads();
    for (u64 s = blockIdx.x * blockDim.x + threadIdx.x; s < t.cap; s += gridDim.x * blockDim.x) {
        u32 c = t.cnt[s];
        if (c)
            atomicAdd(local + min(c, BINS - 1u), 1u);
    }
    __syncthreads();
    if (threadIdx.x < BINS)
        atomicAdd(hist + threadIdx.x, local[threadIdx.x]);
}

__global__ void screen_reads(const u64 *reads, u32 n, table_t t, u32 solid, unsigned char *weak)
{
    u32 r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r >= n)
        return;
    int bad = 0;
    for (int p = 0; p < KMERS; ++p) {
        u64 km = canonical(reads + (u64)r * READ_WORDS, p);
        u64 s = __umul64hi(mix(km), t.cap);
        while (t.key[s] != km && t.key[s] != EMPTY)
            if (++s == t.cap)
                s = 0;
        bad += t.cnt[s] < solid;
    }
    weak[r] = bad;
}

// 16-fold coverage of a random genome; every second read carries one substitution.
static std::vector<u64> simulate_reads(u32 n)
{
    u64 bases = 8ULL * n;
    std::vector<u64> genome(bases / 32 + READ_WORDS + 2), reads((u64)n * READ_WORDS);
    for (u64 i = 0; i < genome.size(); ++i)
        genome[i] = mix(i + 0x1234567ULL);
    for (u64 r = 0; r < n; ++r) {
        u64 x = mix(r + (77ULL << 40)), at = (x >> 32) * bases >> 32;
        const u64 *g = &genome[at / 32];
        u64 *out = &reads[r * READ_WORDS];
        int sh = at % 32 * 2;
        for (int w = 0; w < READ_WORDS; ++w)
            out[w] = g[w] >> sh | g[w + 1] << 1 << (63 - sh);
        if (r & 1)
            out[x >> 5 & 3] ^= (1 + (x >> 8 & 0xffff) % 3) << 2 * (x & 31);
    }
    return reads;
}

int main(int argc, char *argv[])
{
    long n = argc > 1 ? atol(argv[1]) : 100000;
    if (n < 1000 || n > 25000000) {
        fprintf(stderr, "Usage: kmer_screen <reads, 1000..25000000>\n");
        return 2;
    }
    gpu(cudaFree(0));
    auto t0 = std::chrono::steady_clock::now();
    u64 sum = 0;
    {
        std::vector<u64> reads = simulate_reads(n);
        std::vector<unsigned char> weak(n);
        // At most 8 genomic and 15.5 erroneous k-mers per read, so the table cannot fill.
        table_t t = {nullptr, nullptr, 40ULL * n};
        u64 *d_reads, n_kmers = (u64)n * KMERS;
        u32 *d_hist, hist[BINS];
        unsigned char *d_weak;
        gpu(cudaMalloc(&t.key, t.cap * 8));
        gpu(cudaMalloc(&t.cnt, t.cap * 4));
        gpu(cudaMalloc(&d_reads, reads.size() * 8));
        gpu(cudaMalloc(&d_hist, sizeof hist));
        gpu(cudaMalloc(&d_weak, n));
        gpu(cudaMemset(t.key, 0xff, t.cap * 8));
        gpu(cudaMemset(t.cnt, 0, t.cap * 4));
        gpu(cudaMemset(d_hist, 0, sizeof hist));
        gpu(cudaMemcpy(d_reads, reads.data(), reads.size() * 8, cudaMemcpyHostToDevice));

        count_kmers<<<(n_kmers + 255) / 256, 256>>>(d_reads, n_kmers, t);
        spectrum<<<1056, 256>>>(t, d_hist);
        gpu(cudaGetLastError());
        gpu(cudaMemcpy(hist, d_hist, sizeof hist, cudaMemcpyDeviceToHost));
        u32 valley = 1;
        while (valley < 8 && hist[valley + 1] < hist[valley])
            ++valley;
        screen_reads<<<(n + 127) / 128, 128>>>(d_reads, n, t, valley, d_weak);
        gpu(cudaGetLastError());
        gpu(cudaMemcpy(weak.data(), d_weak, n, cudaMemcpyDeviceToHost));

        for (int b = 1; b < BINS; ++b)
            sum += (u64)hist[b] * b * b;
        for (unsigned char w : weak)
            sum += w;
        void *owned[] = {t.key, t.cnt, d_reads, d_hist, d_weak};
        for (void *p : owned)
            gpu(cudaFree(p));
    }
    std::chrono::duration<double> dt = std::chrono::steady_clock::now() - t0;
    printf("checksum %llu\nloop_s %.6f\n", sum, dt.count());
    return 0;
}
