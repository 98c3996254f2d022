// Bins the stars of each survey field on a fine sky grid.
// Counts the stars that are clear enough of neighbours to get a fibre.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <thread>
#include <vector>

#define CHK(f) chk((f), #f)
static void chk(cudaError_t s, const char *f)
{
    if (s != cudaSuccess) {
        fprintf(stderr, "%s -> %s\n", f, cudaGetErrorName(s));
        exit(1);
    }
}

const int NRA = 32768; // Cells in right ascension.
const int NDEC = 8192; // Cells in declination.
const int SPAN = 256;  // Width of one field in cells.
const int NSTAR = 20480;
const int NFIELD = 1100;
const int NTHR = 5;
const size_t ROWBYTES = NRA * sizeof(unsigned);

struct star {
    unsigned short ra, dec;
    unsigned flux;
};

__global__ void deposit(const star *cat, unsigned *sky)
{
    star s = cat[blockIdx.x * blockDim.x + threadIdx.x];
    atomicAdd(&sky[(size_t)s.dec * NRA + s.ra], s.flux);
}

// A star is clean when it gives most of the light around it.
__global__ void isolate(const star *cat, const unsigned *sky, int *nclean)
{
    star s = cat[blockIdx.x * blockDim.x + threadIdx.x];
    unsigned around = 0;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++)
            around += sky[(size_t)(s.dec + j) * NRA + ((s.ra + i) & (NRA - 1))];
    int n = __syncthreads_count(s.flux * 10 >= around * 8);
    if (threadIdx.x == 0)
        atomicAdd(nclean, n);
}

// Fill the catalogue and return the first grid row of the field.
// The first and last rows of the field hold no stars.
static int getfield(int field, star *cat)
{
    int ra0 = field * 7919 % NRA, dec0 = field * 613 % (NDEC - SPAN);
    unsigned long long r = 88172645463325252ull + field;
    for (int k = 0; k < NSTAR; k++) {
        r = r * 2862933555777941757ull + 3037000493ull;
        cat[k].ra = (ra0 + (r >> 56)) % NRA;
        cat[k].dec = dec0 + 1 + (r >> 36 & 0xffff) % (SPAN - 2);
        cat[k].flux = 1000000 / (20 + (unsigned)(r >> 24 & 0xfff));
    }
    return dec0;
}

static void reduce_fields(int rank, bool slow, int *clean)
{
    cudaStream_t q;
    star *hcat, *dcat;
    unsigned *sky;
    int *nclean;
    CHK(cudaStreamCreate(&q));
    CHK(cudaMallocHost(&hcat, NSTAR * sizeof(star)));
    CHK(cudaMalloc(&dcat, NSTAR * sizeof(star)));
    CHK(cudaMalloc(&sky, NDEC * ROWBYTES));
    CHK(cudaMalloc(&nclean, sizeof(int)));

    for (int f = rank; f < NFIELD; f += NTHR) {
        int dec0 = getfield(f, hcat);
        CHK(cudaMemcpyAsync(dcat, hcat, NSTAR * sizeof(star), cudaMemcpyHostToDevice, q));
        if (slow)
            CHK(cudaMemsetAsync(sky, 0, NDEC * ROWBYTES, q));
        else
            CHK(cudaMemsetAsync(sky + (size_t)dec0 * NRA, 0, SPAN * ROWBYTES, q));
        CHK(cudaMemsetAsync(nclean, 0, sizeof(int), q));
        deposit<<<NSTAR / 256, 256, 0, q>>>(dcat, sky);
        isolate<<<NSTAR / 256, 256, 0, q>>>(dcat, sky, nclean);
        CHK(cudaGetLastError());
        CHK(cudaMemcpyAsync(&clean[f], nclean, sizeof(int), cudaMemcpyDeviceToHost, q));
        CHK(cudaStreamSynchronize(q));
    }

    CHK(cudaFree(nclean));
    CHK(cudaFree(sky));
    CHK(cudaFree(dcat));
    CHK(cudaFreeHost(hcat));
    CHK(cudaStreamDestroy(q));
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "star_crowding {slow,fixed}\n");
        return 2;
    }
    CHK(cudaFree(0));
    auto t0 = std::chrono::steady_clock::now();

    std::vector<int> clean(NFIELD);
    std::vector<std::thread> thr;
    for (int r = 0; r < NTHR; r++)
        thr.emplace_back(reduce_fields, r, strcmp(argv[1], "slow") == 0, clean.data());
    for (auto &t : thr)
        t.join();
    unsigned long long sum = std::accumulate(
        clean.begin(), clean.end(), 0ull, [](unsigned long long a, int n) { return a * 4099 + n; });

    auto t1 = std::chrono::steady_clock::now();
    printf("checksum %llu\n", sum);
    printf("loop_s %.4f\n", std::chrono::duration<double>(t1 - t0).count());
    return 0;
}
