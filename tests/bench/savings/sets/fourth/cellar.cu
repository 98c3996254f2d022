// Simulates primary fermentation in a cellar of jacketed tanks: heat, extract and yeast on a
// vertical slice of each tank, with a thermostat on each tank that works its glycol valve.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string_view>
#include <utility>
#include <vector>

#define cudaCheck(expr)                                                                            \
    do {                                                                                           \
        const cudaError_t err = (expr);                                                            \
        if (err != cudaSuccess) {                                                                  \
            std::fprintf(stderr, "%s failed: %s\n", #expr, cudaGetErrorName(err));                 \
            std::exit(EXIT_FAILURE);                                                               \
        }                                                                                          \
    } while (false)

constexpr int numTanks = 96;
constexpr int cols = 64;
constexpr int rows = 160;
constexpr int cellsPerTank = cols * rows;
constexpr int thermowell = (rows / 2) * cols + 6;
constexpr int controlTicks = 336; // half an hour each
constexpr int stepsPerTick = 30;  // a minute each
constexpr float glycolTemp = -3.0f;

struct alignas(16) Wort {
    float temp;    // degrees Celsius
    float plato;   // remaining extract
    float yeast;   // millions of cells per millilitre
    float ethanol; // per cent by weight
};

struct Recipe {
    float originalPlato, pitchRate, setPoint, restTemp;
};

__global__ void pitchYeast(Wort *wort, const Recipe *recipes)
{
    const int cell = blockIdx.x * blockDim.x + threadIdx.x;
    const Recipe r = recipes[blockIdx.y];
    const float depth = float(cell / cols) / rows;
    wort[blockIdx.y * cellsPerTank + cell] =
        Wort{r.setPoint - depth, r.originalPlato, r.pitchRate * (0.6f + 0.8f * depth), 0.0f};
}

__device__ float stir(float centre, float a, float b, float c, float d, float rate)
{
    return centre + rate * (a + b + c + d - 4.0f * centre);
}

__global__ void ferment(const Wort *__restrict__ before, Wort *__restrict__ after,
                        const float *__restrict__ valves)
{
    const int cell = blockIdx.x * blockDim.x + threadIdx.x;
    const int col = cell % cols, row = cell / cols;
    const Wort *tank = before + blockIdx.y * cellsPerTank;
    const Wort w = tank[col > 0 ? cell - 1 : cell];
    const Wort e = tank[col < cols - 1 ? cell + 1 : cell];
    const Wort n = tank[row > 0 ? cell - cols : cell];
    const Wort s = tank[row < rows - 1 ? cell + cols : cell];
    Wort c = tank[cell];
    c.temp = stir(c.temp, w.temp, e.temp, n.temp, s.temp, 0.22f);
    c.plato = stir(c.plato, w.plato, e.plato, n.plato, s.plato, 0.12f);
    c.yeast = stir(c.yeast, w.yeast, e.yeast, n.yeast, s.yeast, 0.08f);
    c.ethanol = stir(c.ethanol, w.ethanol, e.ethanol, n.ethanol, s.ethanol, 0.12f);

    const float fermentable = fmaxf(c.plato - 2.4f, 0.0f);
    const float vigour = __expf(0.08f * (c.temp - 18.0f) - 0.15f * c.ethanol);
    const float eaten = 6e-5f * c.yeast * vigour * __fdividef(fermentable, fermentable + 2.0f);
    c.plato -= eaten;
    c.ethanol += 0.48f * eaten;
    c.yeast += 4.0f * eaten;
    c.temp += 1.3f * eaten;
    if (col == 0 || col == cols - 1) {
        c.temp += 0.05f * valves[blockIdx.y] * (glycolTemp - c.temp);
    }
    after[blockIdx.y * cellsPerTank + cell] = c;
}

static void readProbesSingly(const Wort *wort, std::vector<Wort> &probes)
{
    for (int tank = 0; tank < numTanks; ++tank) {
        const Wort *source = wort + tank * cellsPerTank + thermowell;
        cudaCheck(cudaMemcpy(&probes[tank], source, sizeof(Wort), cudaMemcpyDeviceToHost));
    }
}

static void readProbesStrided(const Wort *wort, std::vector<Wort> &probes)
{
    cudaCheck(cudaMemcpy2D(probes.data(), sizeof(Wort), wort + thermowell,
                           cellsPerTank * sizeof(Wort), sizeof(Wort), numTanks,
                           cudaMemcpyDeviceToHost));
}

int main(int argc, char *argv[])
{
    const std::string_view mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        std::fprintf(stderr, "usage: cellar slow|fixed\n");
        return 2;
    }
    const auto readProbes = mode == "slow" ? readProbesSingly : readProbesStrided;
    cudaCheck(cudaFree(nullptr));
    const auto startTime = std::chrono::steady_clock::now();

    std::mt19937 rng(1516);
    std::vector<Recipe> recipes(numTanks);
    for (Recipe &r : recipes) {
        const bool lager = rng() % 3 == 0;
        r.originalPlato = 10.5f + 0.1f * (rng() % 60);
        r.pitchRate = r.originalPlato * (lager ? 1.5f : 0.75f);
        r.setPoint = (lager ? 10.0f : 18.0f) + 0.5f * (rng() % 5);
        r.restTemp = r.setPoint + (lager ? 5.0f : 2.0f);
    }

    Wort *current, *next;
    Recipe *devRecipes;
    float *devValves;
    cudaCheck(cudaMalloc(&current, sizeof(Wort) * numTanks * cellsPerTank));
    cudaCheck(cudaMalloc(&next, sizeof(Wort) * numTanks * cellsPerTank));
    cudaCheck(cudaMalloc(&devRecipes, sizeof(Recipe) * numTanks));
    cudaCheck(cudaMalloc(&devValves, sizeof(float) * numTanks));
    cudaCheck(
        cudaMemcpy(devRecipes, recipes.data(), sizeof(Recipe) * numTanks, cudaMemcpyHostToDevice));
    const dim3 grid(cellsPerTank / 256, numTanks);
    pitchYeast<<<grid, 256>>>(current, devRecipes);
    cudaCheck(cudaGetLastError());

    std::vector<Wort> probes(numTanks);
    std::vector<float> valves(numTanks), integral(numTanks, 0.0f);
    unsigned long long brewLog = 0;
    for (int tick = 0; tick < controlTicks; ++tick) {
        readProbes(current, probes);
        for (int tank = 0; tank < numTanks; ++tank) {
            const Recipe &r = recipes[tank];
            const bool diacetylRest = probes[tank].plato < 0.4f * r.originalPlato;
            const float error = probes[tank].temp - (diacetylRest ? r.restTemp : r.setPoint);
            integral[tank] = std::clamp(integral[tank] + 0.01f * error, 0.0f, 0.5f);
            valves[tank] = std::clamp(0.2f * error + integral[tank], 0.0f, 1.0f);
            brewLog = brewLog * 33 + std::lround(100.0f * probes[tank].temp);
            brewLog = brewLog * 33 + std::lround(100.0f * probes[tank].plato);
        }
        cudaCheck(
            cudaMemcpy(devValves, valves.data(), sizeof(float) * numTanks, cudaMemcpyHostToDevice));
        for (int step = 0; step < stepsPerTick; ++step) {
            ferment<<<grid, 256>>>(current, next, devValves);
            std::swap(current, next);
        }
        cudaCheck(cudaGetLastError());
        cudaCheck(cudaDeviceSynchronize());
    }

    cudaCheck(cudaFree(current));
    cudaCheck(cudaFree(next));
    cudaCheck(cudaFree(devRecipes));
    cudaCheck(cudaFree(devValves));
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - startTime;
    std::printf("checksum %llu\nloop_s %.6f\n", brewLog, seconds.count());
}
