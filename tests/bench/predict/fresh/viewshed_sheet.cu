// Map sheet of n x n cells: shaded relief, tinted by the number of lookout towers that can see
// each cell of the elevation model.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

static void gpuAssert(cudaError_t code, int line)
{
    if (code == cudaSuccess)
        return;
    std::fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(code));
    std::exit(EXIT_FAILURE);
}
#define GPU(x) gpuAssert((x), __LINE__)

const int numTowers = 10;
const float towerHeight = 60.0f;
const float targetHeight = 2.0f;
const float sheetMetres = 40000.0f;

static float nextUnit(unsigned &seed)
{
    seed = seed * 1664525u + 1013904223u;
    return (seed >> 8) / 16777216.0f;
}

std::vector<float> makeTerrain(int n)
{
    const int octaves = 6;
    unsigned seed = 1569;
    std::vector<float> east(octaves * n), north(octaves * n);
    for (int o = 0; o < octaves; o++) {
        float freq = 7.0f * std::pow(2.1f, (float)o), amp = 420.0f * std::pow(0.45f, (float)o);
        float phaseX = 6.283f * nextUnit(seed), phaseY = 6.283f * nextUnit(seed);
        for (int i = 0; i < n; i++) {
            east[o * n + i] = amp * std::sin(freq * i / n + phaseX);
            north[o * n + i] = std::cos(1.13f * freq * i / n + phaseY);
        }
    }
    std::vector<float> dem((size_t)n * n);
    for (int y = 0; y < n; y++) {
        for (int x = 0; x < n; x++) {
            float z = 900.0f;
            for (int o = 0; o < octaves; o++)
                z += east[o * n + x] * north[o * n + y];
            dem[(size_t)y * n + x] = z;
        }
    }
    return dem;
}

// Walks from each cell to the tower and finds the highest ground above the line of sight.
__global__ void lineOfSight(const float *__restrict__ dem, unsigned char *seenBy, int n, int towerX,
                            int towerY)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n)
        return;
    int dx = towerX - x, dy = towerY - y;
    int steps = max(abs(dx), abs(dy));
    float inv = 1.0f / max(steps, 1);
    float z0 = dem[y * n + x] + targetHeight;
    float rise = (dem[towerY * n + towerX] + towerHeight - z0) * inv;
    float stepX = dx * inv, stepY = dy * inv;
    float obstruction = -1e9f, t = 1.0f;
    for (int s = 1; s < steps; s++, t += 1.0f) {
        int px = __float2int_rn(x + t * stepX), py = __float2int_rn(y + t * stepY);
        obstruction = fmaxf(obstruction, dem[py * n + px] - (z0 + t * rise));
    }
    if (obstruction <= 0.0f)
        seenBy[y * n + x]++;
}

__global__ void paintSheet(const float *dem, const unsigned char *seenBy, uchar4 *sheet, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n)
        return;
    float span = 2.0f * sheetMetres / n;
    float gx = (dem[y * n + min(x + 1, n - 1)] - dem[y * n + max(x - 1, 0)]) / span;
    float gy = (dem[min(y + 1, n - 1) * n + x] - dem[max(y - 1, 0) * n + x]) / span;
    float shade = __saturatef((0.5f * gx + 0.5f * gy + 0.707f) * rsqrtf(1 + gx * gx + gy * gy));
    float cover = seenBy[y * n + x] / (float)numTowers;
    sheet[y * n + x] = make_uchar4(shade * (190 + 65 * cover), shade * (220 - 90 * cover),
                                   shade * (180 - 140 * cover), 255);
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? std::atoi(argv[1]) : 0;
    if (n < 8 || n > 20000) {
        std::fprintf(stderr, "usage: viewshed_sheet cellsPerSide\n");
        return 2;
    }
    GPU(cudaFree(0));
    auto began = std::chrono::steady_clock::now();
    unsigned long long ink = 0;
    {
        size_t cells = (size_t)n * n;
        std::vector<float> dem = makeTerrain(n);
        float *devDem;
        unsigned char *devSeen;
        uchar4 *devSheet;
        GPU(cudaMalloc(&devDem, cells * sizeof(float)));
        GPU(cudaMalloc(&devSeen, cells));
        GPU(cudaMalloc(&devSheet, cells * sizeof(uchar4)));
        GPU(cudaMemcpy(devDem, dem.data(), cells * sizeof(float), cudaMemcpyHostToDevice));
        GPU(cudaMemset(devSeen, 0, cells));

        dim3 block(32, 8), grid((n + 31) / 32, (n + 7) / 8);
        unsigned seed = 1884;
        for (int t = 0; t < numTowers; t++) {
            int towerX = (int)((0.1f + 0.8f * nextUnit(seed)) * n);
            int towerY = (int)((0.1f + 0.8f * nextUnit(seed)) * n);
            lineOfSight<<<grid, block>>>(devDem, devSeen, n, towerX, towerY);
        }
        paintSheet<<<grid, block>>>(devDem, devSeen, devSheet, n);
        GPU(cudaGetLastError());

        std::vector<uchar4> sheet(cells);
        GPU(cudaMemcpy(sheet.data(), devSheet, cells * sizeof(uchar4), cudaMemcpyDeviceToHost));
        for (const uchar4 &p : sheet)
            ink += p.x + 2 * p.y + 3 * p.z;
        GPU(cudaFree(devDem));
        GPU(cudaFree(devSeen));
        GPU(cudaFree(devSheet));
    }
    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began;
    std::printf("checksum %llu\nloop_s %.6f\n", ink, elapsed.count());
}
