// Leapfrog dynamics of a molten salt droplet of N ions: all-pairs Coulomb plus soft repulsion.
#include <chrono>
#include <cmath>
#include <cuda_runtime.h>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace md
{
constexpr int TILE = 128;

void require(cudaError_t status)
{
    if (status != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(status));
}

__global__ void kick(const float4 *ions, float3 *vel, int n, float dt)
{
    __shared__ float4 others[TILE];
    int i = blockIdx.x * TILE + threadIdx.x;
    float4 me = ions[min(i, n - 1)];
    float fx = 0, fy = 0, fz = 0;
    for (int base = 0; base < n; base += TILE) {
        if (base + threadIdx.x < n)
            others[threadIdx.x] = ions[base + threadIdx.x];
        __syncthreads();
        int count = min(TILE, n - base);
#pragma unroll 4
        for (int k = 0; k < count; k++) {
            float4 o = others[k];
            float dx = me.x - o.x, dy = me.y - o.y, dz = me.z - o.z;
            float inv = rsqrtf(dx * dx + dy * dy + dz * dz + 0.05f);
            float inv2 = inv * inv, inv4 = inv2 * inv2;
            float s = me.w * o.w * inv * inv2 + 0.3f * inv4 * inv4 * inv2;
            fx += s * dx;
            fy += s * dy;
            fz += s * dz;
        }
        __syncthreads();
    }
    if (i < n) {
        vel[i].x += dt * fx;
        vel[i].y += dt * fy;
        vel[i].z += dt * fz;
    }
}

__global__ void drift(float4 *ions, const float3 *vel, int n, float dt)
{
    int i = blockIdx.x * TILE + threadIdx.x;
    if (i >= n)
        return;
    ions[i].x += dt * vel[i].x;
    ions[i].y += dt * vel[i].y;
    ions[i].z += dt * vel[i].z;
}

class Droplet
{
  public:
    explicit Droplet(int n) : n_(n), hostVel_(n)
    {
        std::mt19937 rng(11);
        std::uniform_real_distribution<float> thermal(-0.3f, 0.3f);
        int side = (int)std::ceil(std::cbrt((double)n));
        std::vector<float4> ions(n);
        for (int i = 0; i < n; i++) {
            int a = i % side, b = i / side % side, c = i / side / side;
            ions[i] = make_float4(a, b, c, (a + b + c) % 2 ? 1.f : -1.f);
            hostVel_[i] = float3{thermal(rng), thermal(rng), thermal(rng)};
        }
        require(cudaMalloc(&ions_, n * sizeof(float4)));
        require(cudaMalloc(&vel_, n * sizeof(float3)));
        require(cudaMemcpy(ions_, ions.data(), n * sizeof(float4), cudaMemcpyHostToDevice));
        require(cudaMemcpy(vel_, hostVel_.data(), n * sizeof(float3), cudaMemcpyHostToDevice));
    }
    ~Droplet()
    {
        cudaFree(ions_);
        cudaFree(vel_);
    }

    void step(float dt)
    {
        int blocks = (n_ + TILE - 1) / TILE;
        kick<<<blocks, TILE>>>(ions_, vel_, n_, dt);
        drift<<<blocks, TILE>>>(ions_, vel_, n_, dt);
        require(cudaGetLastError());
    }

    double temperature()
    {
        require(cudaMemcpy(hostVel_.data(), vel_, n_ * sizeof(float3), cudaMemcpyDeviceToHost));
        double sum = 0;
        for (const auto &v : hostVel_)
            sum += v.x * v.x + v.y * v.y + v.z * v.z;
        return sum / (3.0 * n_);
    }

  private:
    int n_;
    std::vector<float3> hostVel_;
    float4 *ions_ = nullptr;
    float3 *vel_ = nullptr;
};
} // namespace md

int main(int argc, char **argv)
{
    if (argc != 2) {
        std::cerr << "usage: molten_salt IONS\n";
        return 2;
    }
    md::require(cudaFree(nullptr));
    auto t0 = std::chrono::steady_clock::now();
    md::Droplet droplet(std::stoi(argv[1]));
    double mean = 0;
    for (int step = 1; step <= 70; step++) {
        droplet.step(0.005f);
        if (step % 10 == 0)
            mean += droplet.temperature() / 7;
    }
    std::chrono::duration<double> dt = std::chrono::steady_clock::now() - t0;
    std::cout << "checksum " << mean << "\nloop_s " << dt.count() << "\n";
}
