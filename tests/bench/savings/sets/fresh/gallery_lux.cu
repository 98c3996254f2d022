// Compares downlight layouts for a box-shaped gallery by radiosity, and scores each on the
// mean illuminance and the uniformity that it gives on the floor.
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#define gpuCheck(x) checkStatus(static_cast<int>(x), #x)
static void checkStatus(int code, const char *expr)
{
    if (code) {
        std::fprintf(stderr, "error %d in %s\n", code, expr);
        std::exit(EXIT_FAILURE);
    }
}

constexpr int side = 24, perFace = side * side, patchCount = 6 * perFace;
constexpr int bounceCount = 32;
constexpr float roomSize[3] = {4.5f, 9.0f, 7.0f}; // height, length, width

struct Patch {
    float pos[3], facing, area;
    int axis;
};

// Face 0 is the floor, face 1 the ceiling, the rest are walls.
static std::vector<Patch> meshRoom()
{
    std::vector<Patch> mesh(patchCount);
    for (int i = 0; i < patchCount; ++i) {
        int face = i / perFace, a = face / 2, u = (a + 1) % 3, v = (a + 2) % 3;
        Patch &p = mesh[i];
        p.axis = a;
        p.facing = face % 2 ? -1.f : 1.f;
        p.pos[a] = face % 2 ? roomSize[a] : 0.f;
        p.pos[u] = (i % side + 0.5f) * roomSize[u] / side;
        p.pos[v] = (i / side % side + 0.5f) * roomSize[v] / side;
        p.area = roomSize[u] * roomSize[v] / perFace;
    }
    return mesh;
}

static std::vector<float> formFactors(const std::vector<Patch> &mesh)
{
    std::vector<float> f(size_t(patchCount) * patchCount);
    for (int i = 0; i < patchCount; ++i) {
        for (int j = (i / perFace + 1) * perFace; j < patchCount; ++j) {
            const Patch &p = mesh[i], &q = mesh[j];
            float d[3] = {q.pos[0] - p.pos[0], q.pos[1] - p.pos[1], q.pos[2] - p.pos[2]};
            float r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
            float g = -d[p.axis] * p.facing * d[q.axis] * q.facing / r2;
            f[size_t(i) * patchCount + j] = g * q.area / (3.14159f * r2 + q.area);
            f[size_t(j) * patchCount + i] = g * p.area / (3.14159f * r2 + p.area);
        }
    }
    return f;
}

__global__ void reflect(const float *emitted, const float *lux, float *exitance)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= patchCount)
        return;
    float reflectance = i < perFace ? 0.25f : i < 2 * perFace ? 0.85f : 0.7f;
    exitance[i] = emitted[i] + reflectance * lux[i];
}

class RadiositySolver
{
  public:
    RadiositySolver()
    {
        gpuCheck(cublasCreate(&blas));
        gpuCheck(cudaMalloc(&factors, sizeof(float) * patchCount * patchCount));
        gpuCheck(cudaMalloc(&emitted, vectorBytes));
        gpuCheck(cudaMalloc(&exitance, vectorBytes));
        gpuCheck(cudaMalloc(&lux, vectorBytes));
    }
    ~RadiositySolver()
    {
        for (float *p : {factors, emitted, exitance, lux})
            gpuCheck(cudaFree(p));
        gpuCheck(cublasDestroy(blas));
    }
    std::vector<float> floorLux(const std::vector<float> &lamps)
    {
        const float one = 1.f, zero = 0.f;
        gpuCheck(cudaMemcpy(emitted, lamps.data(), vectorBytes, cudaMemcpyHostToDevice));
        gpuCheck(cudaMemset(lux, 0, vectorBytes));
        for (int b = 0; b < bounceCount; ++b) {
            reflect<<<(patchCount + 127) / 128, 128>>>(emitted, lux, exitance);
            gpuCheck(cudaGetLastError());
            gpuCheck(cublasSgemv(blas, CUBLAS_OP_T, patchCount, patchCount, &one, factors,
                                 patchCount, exitance, 1, &zero, lux, 1));
        }
        std::vector<float> out(perFace);
        gpuCheck(cudaMemcpy(out.data(), lux, perFace * sizeof(float), cudaMemcpyDeviceToHost));
        return out;
    }
    float *factors = nullptr;

  private:
    static constexpr size_t vectorBytes = patchCount * sizeof(float);
    cublasHandle_t blas;
    float *emitted, *exitance, *lux;
};

static unsigned long long compareLayouts(bool slow)
{
    const std::vector<Patch> mesh = meshRoom();
    const std::vector<float> f = formFactors(mesh);
    const size_t bytes = f.size() * sizeof(float);
    RadiositySolver solver;
    if (!slow) {
        gpuCheck(cudaMemcpy(solver.factors, f.data(), bytes, cudaMemcpyHostToDevice));
    }
    unsigned long long score = 0;
    for (int rows = 2; rows <= 9; ++rows) {
        for (int cols = 2; cols <= 9; ++cols) {
            std::vector<float> lamps(patchCount, 0.f);
            for (int n = 0; n < rows * cols; ++n) {
                int y = (2 * (n / cols) + 1) * side / (2 * rows);
                int x = (2 * (n % cols) + 1) * side / (2 * cols);
                lamps[perFace + y * side + x] = 30000.f / (rows * cols) / mesh[perFace].area;
            }
            if (slow) {
                gpuCheck(cudaMemcpy(solver.factors, f.data(), bytes, cudaMemcpyHostToDevice));
            }
            const std::vector<float> lux = solver.floorLux(lamps);
            double mean = 0;
            for (float e : lux)
                mean += e / perFace;
            double uniformity = *std::min_element(lux.begin(), lux.end()) / mean;
            score = score * 8191 + std::llround(mean * 10) + std::llround(uniformity * 1000);
        }
    }
    return score;
}

int main(int argc, char **argv)
{
    std::string_view mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        std::fputs("usage: gallery_lux slow|fixed\n", stderr);
        return 2;
    }
    gpuCheck(cudaFree(0));
    auto started = std::chrono::steady_clock::now();
    unsigned long long score = compareLayouts(mode == "slow");
    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
    std::printf("checksum %llu\nloop_s %.4f\n", score, elapsed.count());
}
