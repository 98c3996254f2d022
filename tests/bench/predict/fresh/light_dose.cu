// Light dose for photodynamic therapy: photon packets from implanted fibres scatter through
// an n^3 tissue volume; reports the share of the energy that the tumour absorbs.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

enum Tissue : uint8_t { FAT, GLAND, TUMOUR, VESSEL };
__constant__ float mean_path[4] = {0.030f, 0.022f, 0.016f, 0.010f};
__constant__ float absorbed[4] = {0.02f, 0.04f, 0.07f, 0.30f};
const int FIBRES = 25, MAX_EVENTS = 96;

#define cuda_ok(x) report((x), __LINE__)
static void report(cudaError_t e, int line)
{
    if (e == cudaSuccess)
        return;
    fprintf(stderr, "light_dose:%d %s\n", line, cudaGetErrorString(e));
    exit(1);
}

__device__ float uniform(uint64_t &state)
{
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    return ((uint32_t)(state >> 41) + 0.5f) / 8388608.f;
}

__global__ void trace_packets(int n, const uint8_t *tissue, float *dose, int packets, int fibre)
{
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= packets)
        return;
    uint64_t rng = ((uint64_t)fibre * packets + id + 1) * 0x9e3779b97f4a7c15ull;
    rng ^= rng >> 29;
    float x = 0.3f + 0.1f * (fibre % 5), y = 0.3f + 0.1f * (fibre / 5);
    float z = 0.25f + 0.5f * uniform(rng), weight = 1.f;
    int here = GLAND;
    for (int event = 0; event < MAX_EVENTS && weight > 0.02f; event++) {
        float mu = 2.f * uniform(rng) - 1.f, side = sqrtf(fmaxf(0.f, 1.f - mu * mu)), s, c;
        __sincosf(6.2831853f * uniform(rng), &s, &c);
        float hop = -__logf(uniform(rng)) * mean_path[here];
        x += hop * side * c;
        y += hop * side * s;
        z += hop * mu;
        int i = floorf(x * n), j = floorf(y * n), k = floorf(z * n);
        if (min(i, min(j, k)) < 0 || max(i, max(j, k)) >= n)
            return;
        int voxel = (k * n + j) * n + i;
        here = tissue[voxel];
        float lost = weight * absorbed[here];
        atomicAdd(dose + voxel, lost);
        weight -= lost;
    }
}

void segment_volume(int n, std::vector<uint8_t> &tissue)
{
    tissue.resize((size_t)n * n * n);
    size_t v = 0;
    float h = 1.f / n;
    for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++)
            for (int i = 0; i < n; i++) {
                float x = i * h - 0.5f, y = j * h - 0.5f, z = k * h - 0.5f;
                float r2 = x * x + y * y + z * z, vx = x - 0.17f - 0.2f * z, vy = y + 0.06f;
                uint8_t label = r2 < 0.04f ? TUMOUR : r2 < 0.16f ? GLAND : FAT;
                tissue[v++] = vx * vx + vy * vy < 0.0006f ? (uint8_t)VESSEL : label;
            }
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 80;
    if (n < 8)
        return 2;
    cuda_ok(cudaFree(0));
    auto t_begin = std::chrono::steady_clock::now();
    std::vector<uint8_t> tissue;
    segment_volume(n, tissue);
    size_t voxels = tissue.size();
    uint8_t *tissue_d;
    float *dose_d;
    cuda_ok(cudaMalloc(&tissue_d, voxels));
    cuda_ok(cudaMalloc(&dose_d, voxels * sizeof(float)));
    cuda_ok(cudaMemcpy(tissue_d, tissue.data(), voxels, cudaMemcpyHostToDevice));
    cuda_ok(cudaMemset(dose_d, 0, voxels * sizeof(float)));

    int packets = voxels / 4;
    for (int fibre = 0; fibre < FIBRES; fibre++) {
        trace_packets<<<(packets + 191) / 192, 192>>>(n, tissue_d, dose_d, packets, fibre);
        cuda_ok(cudaGetLastError());
    }
    std::vector<float> dose(voxels);
    cuda_ok(cudaMemcpy(dose.data(), dose_d, voxels * sizeof(float), cudaMemcpyDeviceToHost));
    double in_tumour = 0;
    for (size_t v = 0; v < voxels; v++)
        if (tissue[v] == TUMOUR)
            in_tumour += dose[v];
    cuda_ok(cudaFree(tissue_d));
    cuda_ok(cudaFree(dose_d));
    std::chrono::duration<double> wall = std::chrono::steady_clock::now() - t_begin;
    printf("checksum %.5f\nloop_s %.6f\n", in_tumour / packets / FIBRES, wall.count());
}
