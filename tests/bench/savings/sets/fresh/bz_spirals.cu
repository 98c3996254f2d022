// Simulates spiral waves of the Belousov-Zhabotinsky reaction in a dish.
// It uses the two-variable Oregonator and tracks the oxidised area.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define cudaOk(ans) report((ans), __FILE__, __LINE__)
inline void report(cudaError_t code, const char *file, int line)
{
    if (code != cudaSuccess) {
        fprintf(stderr, "%s:%d %s\n", file, line, cudaGetErrorString(code));
        exit(EXIT_FAILURE);
    }
}

const int W = 256;
const int STEPS = 26000;
const int PHOTO_EVERY = 250;

struct Recipe {
    float eps, f, q;
    float dt, dx;
};

// u is bromous acid and v is the oxidised catalyst. No flux crosses the rim.
__global__ void diffuse(const float *u, float *mixed, Recipe rc)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    float here = u[y * W + x];
    float around = u[y * W + max(x - 1, 0)] + u[y * W + min(x + 1, W - 1)] +
                   u[max(y - 1, 0) * W + x] + u[min(y + 1, W - 1) * W + x];
    mixed[y * W + x] = here + rc.dt / (rc.dx * rc.dx) * (around - 4.0f * here);
}

__global__ void react(const float *mixed, float *u, float *v, Recipe rc)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float a = mixed[i], c = v[i];
    float rate = (a - a * a - rc.f * c * (a - rc.q) / (a + rc.q)) / rc.eps;
    u[i] = fminf(1.0f, fmaxf(rc.q, a + rc.dt * rate));
    v[i] = c + rc.dt * (a - c);
}

// A broken wave front curls up into a spiral.
void seedDish(std::vector<float> &u, std::vector<float> &v, float rest)
{
    for (int y = 0; y < W; y++) {
        for (int x = 0; x < W; x++) {
            bool upper = y < W / 2;
            u[y * W + x] = upper && x >= 120 && x < 128 ? 0.8f : rest;
            v[y * W + x] = upper && x >= 104 && x < 120 ? 0.2f : rest;
        }
    }
}

int main(int argc, char *argv[])
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "expected slow or fixed\n");
        return 2;
    }
    const bool slow = argv[1][0] == 's';
    cudaOk(cudaFree(0));
    auto tic = std::chrono::steady_clock::now();

    const Recipe recipe = {0.05f, 1.6f, 0.002f, 0.0005f, 0.15f};
    const size_t bytes = W * W * sizeof(float);
    std::vector<float> u(W * W), v(W * W);
    seedDish(u, v, 0.008f);
    float *uDev, *vDev, *mixedDev;
    cudaOk(cudaMalloc(&uDev, bytes));
    cudaOk(cudaMalloc(&vDev, bytes));
    cudaOk(cudaMalloc(&mixedDev, bytes));
    cudaOk(cudaMemcpy(uDev, u.data(), bytes, cudaMemcpyHostToDevice));
    cudaOk(cudaMemcpy(vDev, v.data(), bytes, cudaMemcpyHostToDevice));

    const dim3 tile(32, 8), tiles(W / 32, W / 8);
    unsigned long long trace = 0;
    for (int step = 1; step <= STEPS; step++) {
        diffuse<<<tiles, tile>>>(uDev, mixedDev, recipe);
        cudaOk(cudaGetLastError());
        if (slow) {
            cudaOk(cudaDeviceSynchronize());
        }
        react<<<W, W>>>(mixedDev, uDev, vDev, recipe);
        cudaOk(cudaGetLastError());
        if (slow) {
            cudaOk(cudaDeviceSynchronize());
        }
        if (step % PHOTO_EVERY == 0) {
            cudaOk(cudaMemcpy(v.data(), vDev, bytes, cudaMemcpyDeviceToHost));
            int blue = 0;
            for (float c : v)
                blue += c > 0.1f;
            trace = trace * 65599 + blue;
        }
    }

    cudaOk(cudaFree(uDev));
    cudaOk(cudaFree(vDev));
    cudaOk(cudaFree(mixedDev));
    auto toc = std::chrono::steady_clock::now();
    printf("checksum %llu\n", trace);
    printf("loop_s %.4f\n", std::chrono::duration<double>(toc - tic).count());
    return 0;
}
