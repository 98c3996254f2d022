// Converts raw CTD counts from glider missions to density and finds the mixed layer depth.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define SAFE(op) safe_call(op, __func__, __LINE__)

static void safe_call(cudaError_t rc, const char *where, int line)
{
    if (rc) {
        fprintf(stderr, "%s, line %d: %s\n", where, line, cudaGetErrorString(rc));
        exit(1);
    }
}

constexpr int n_missions = 72;
constexpr int n_dives = 1024;
constexpr int n_levels = 1024;
constexpr int n_scans = n_dives * n_levels;

// Temperature is in mK above 0 C. Salinity is in thousandths.
struct scan {
    int32_t temp;
    int32_t salt;
};

constexpr size_t mission_bytes = n_scans * sizeof(scan);

// Each dive has a well mixed top and a steady gradient below it.
static void unpack_mission(int mission, scan *out)
{
    uint32_t noise = 12345u + 977u * mission;
    for (int dive = 0; dive < n_dives; ++dive) {
        int mixed = 25 + (dive * 7 + mission * 13) % 160;
        int surface = 16000 + 90 * mission + dive;
        for (int z = 0; z < n_levels; ++z) {
            noise = noise * 69069u + 1u;
            int under = z > mixed ? z - mixed : 0;
            *out++ = {surface - 13 * under + int(noise >> 27),
                      34600 + under / 2 + int(noise >> 20 & 7)};
        }
    }
}

// A short polynomial for the density anomaly at the surface.
__global__ void sigma_t(const scan *scans, float *sigma)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float t = scans[i].temp * 1e-3f, ds = scans[i].salt * 1e-3f - 35.0f;
    sigma[i] = 28.11f - t * (0.0560f + t * (0.00635f - 3.6e-5f * t)) + ds * (0.805f - 0.0022f * t);
}

// The layer ends where smoothed density exceeds the 10 m value by 0.03.
__global__ void layer_depth(const float *sigma, int *depth)
{
    __shared__ int first;
    const float *cast = sigma + blockIdx.x * n_levels;
    if (threadIdx.x == 0)
        first = n_levels;
    __syncthreads();
    for (int z = 12 + threadIdx.x; z < n_levels - 2; z += blockDim.x) {
        float mean = (cast[z - 2] + cast[z - 1] + cast[z] + cast[z + 1] + cast[z + 2]) / 5.0f;
        if (mean > cast[10] + 0.03f) {
            atomicMin(&first, z);
            break;
        }
    }
    __syncthreads();
    if (threadIdx.x == 0)
        depth[blockIdx.x] = first;
}

struct workspace {
    cudaStream_t stream;
    scan *scans;
    float *sigma;
    int *depth;
};

static uint64_t process(int mission, scan *staging, const workspace &ws)
{
    int depth[n_dives];
    unpack_mission(mission, staging);
    SAFE(cudaMemcpyAsync(ws.scans, staging, mission_bytes, cudaMemcpyHostToDevice, ws.stream));
    sigma_t<<<n_scans / 256, 256, 0, ws.stream>>>(ws.scans, ws.sigma);
    layer_depth<<<n_dives, 128, 0, ws.stream>>>(ws.sigma, ws.depth);
    SAFE(cudaGetLastError());
    SAFE(cudaMemcpyAsync(depth, ws.depth, sizeof depth, cudaMemcpyDeviceToHost, ws.stream));
    SAFE(cudaStreamSynchronize(ws.stream));
    uint64_t summary = 0;
    for (int metres : depth)
        summary = summary * 19 + metres;
    return summary;
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: ctd_mixed_layer slow|fixed\n");
        return 2;
    }
    SAFE(cudaFree(0));
    auto launch_time = std::chrono::steady_clock::now();

    workspace ws;
    SAFE(cudaStreamCreate(&ws.stream));
    SAFE(cudaMalloc(&ws.scans, mission_bytes));
    SAFE(cudaMalloc(&ws.sigma, n_scans * sizeof(float)));
    SAFE(cudaMalloc(&ws.depth, n_dives * sizeof(int)));

    unsigned long long total = 0;
    scan *staging;
    if (strcmp(argv[1], "slow") == 0) {
        for (int mission = 0; mission < n_missions; ++mission) {
            SAFE(cudaMallocHost(&staging, mission_bytes));
            total = total * 3 + process(mission, staging, ws);
            SAFE(cudaFreeHost(staging));
        }
    } else {
        SAFE(cudaMallocHost(&staging, mission_bytes));
        for (int mission = 0; mission < n_missions; ++mission) {
            total = total * 3 + process(mission, staging, ws);
        }
        SAFE(cudaFreeHost(staging));
    }

    SAFE(cudaFree(ws.scans));
    SAFE(cudaFree(ws.sigma));
    SAFE(cudaFree(ws.depth));
    SAFE(cudaStreamDestroy(ws.stream));
    std::chrono::duration<double> run_time = std::chrono::steady_clock::now() - launch_time;
    printf("checksum %llu\nloop_s %.4f\n", total, run_time.count());
    return 0;
}
