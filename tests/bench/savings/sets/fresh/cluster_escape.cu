// Evolves eight open star clusters in the tidal field of the Galaxy.
// Counts the stars that each cluster loses and finds its half-mass radius.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string_view>
#include <vector>

#define gpuTry(expr)                                                                               \
    if (cudaError_t code = (expr); code != cudaSuccess) {                                          \
        std::fprintf(stderr, "%s: %s\n", #expr, cudaGetErrorString(code));                         \
        std::exit(EXIT_FAILURE);                                                                   \
    }

constexpr int numClusters = 8;
constexpr int numStars = 2048;
constexpr int tileSize = 128;
constexpr int numEpochs = 5;
constexpr int stepsPerEpoch = 300;
constexpr float timeStep = 0.004f;
constexpr size_t starBytes = numStars * sizeof(float4);

struct Cluster {
    float4 *pos, *newPos, *vel; // The mass is in pos.w.
    float tide;
};

__global__ void kickDrift(Cluster c)
{
    __shared__ float4 tile[tileSize];
    const int i = blockIdx.x * tileSize + threadIdx.x;
    const float4 p = c.pos[i];
    float ax = 2.0f * c.tide * p.x, ay = -c.tide * p.y, az = -c.tide * p.z;
    for (int base = 0; base < numStars; base += tileSize) {
        tile[threadIdx.x] = c.pos[base + threadIdx.x];
        __syncthreads();
#pragma unroll 16
        for (int j = 0; j < tileSize; ++j) {
            const float4 q = tile[j];
            const float dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z;
            const float inv = rsqrtf(0.0025f + dx * dx + dy * dy + dz * dz);
            const float pull = q.w * inv * inv * inv;
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        __syncthreads();
    }
    float4 v = c.vel[i];
    v.x += timeStep * ax;
    v.y += timeStep * ay;
    v.z += timeStep * az;
    c.vel[i] = v;
    c.newPos[i] = {p.x + timeStep * v.x, p.y + timeStep * v.y, p.z + timeStep * v.z, p.w};
}

Cluster makeCluster(int index)
{
    std::mt19937 gen(4100 + index);
    std::normal_distribution<float> place(0.0f, 0.6f), speed(0.0f, 0.4f);
    std::vector<float4> pos(numStars), vel(numStars);
    for (int i = 0; i < numStars; ++i) {
        pos[i] = {place(gen), place(gen), place(gen), 1.0f / numStars};
        vel[i] = {speed(gen), speed(gen), speed(gen), 0.0f};
    }
    Cluster c{};
    c.tide = 0.01f * (index + 1);
    gpuTry(cudaMalloc(&c.pos, starBytes));
    gpuTry(cudaMalloc(&c.newPos, starBytes));
    gpuTry(cudaMalloc(&c.vel, starBytes));
    gpuTry(cudaMemcpy(c.pos, pos.data(), starBytes, cudaMemcpyHostToDevice));
    gpuTry(cudaMemcpy(c.vel, vel.data(), starBytes, cudaMemcpyHostToDevice));
    return c;
}

// Packs the escape count and the half-mass radius into one number.
unsigned long long census(const Cluster &c)
{
    std::vector<float4> pos(numStars);
    gpuTry(cudaMemcpy(pos.data(), c.pos, starBytes, cudaMemcpyDeviceToHost));
    const float tidalRadius = std::cbrt(0.5f / c.tide);
    std::vector<float> radii;
    unsigned long long escaped = 0;
    for (const float4 &p : pos) {
        radii.push_back(std::sqrt(p.x * p.x + p.y * p.y + p.z * p.z));
        escaped += radii.back() > tidalRadius;
    }
    std::nth_element(radii.begin(), radii.begin() + numStars / 2, radii.end());
    return escaped * 1000000 + std::llround(1e4 * radii[numStars / 2]);
}

int main(int argc, char **argv)
{
    const std::string_view form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed") {
        std::fputs("give slow or fixed\n", stderr);
        return 2;
    }
    gpuTry(cudaFree(0));
    const auto tic = std::chrono::steady_clock::now();

    std::vector<Cluster> clusters;
    for (int k = 0; k < numClusters; ++k)
        clusters.push_back(makeCluster(k));
    std::vector<cudaStream_t> lanes(form == "fixed" ? numClusters : 0);
    for (auto &lane : lanes) {
        gpuTry(cudaStreamCreate(&lane));
    }

    unsigned long long history = 0;
    for (int epoch = 0; epoch < numEpochs; ++epoch) {
        for (int step = 0; step < stepsPerEpoch; ++step) {
            for (int k = 0; k < numClusters; ++k) {
                if (lanes.empty()) {
                    kickDrift<<<numStars / tileSize, tileSize>>>(clusters[k]);
                } else {
                    kickDrift<<<numStars / tileSize, tileSize, 0, lanes[k]>>>(clusters[k]);
                }
                std::swap(clusters[k].pos, clusters[k].newPos);
            }
        }
        gpuTry(cudaGetLastError());
        gpuTry(cudaDeviceSynchronize());
        for (const Cluster &c : clusters)
            history = history * 8191 + census(c);
    }

    for (auto lane : lanes) {
        gpuTry(cudaStreamDestroy(lane));
    }
    for (Cluster &c : clusters) {
        gpuTry(cudaFree(c.pos));
        gpuTry(cudaFree(c.newPos));
        gpuTry(cudaFree(c.vel));
    }
    const auto toc = std::chrono::steady_clock::now();
    std::printf("checksum %llu\n", history);
    std::printf("loop_s %.4f\n", std::chrono::duration<double>(toc - tic).count());
}
