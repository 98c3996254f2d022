// Runs random vectors through a levelised gate netlist, 32 vectors to a word.
// It counts the toggles on every net to estimate switching power.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#define CK(stmt) die_on_error(stmt, #stmt)

static void die_on_error(cudaError_t e, const char *text)
{
    if (e == cudaSuccess)
        return;
    fprintf(stderr, "%s -> %s\n", text, cudaGetErrorName(e));
    exit(1);
}

enum cell_t : int { NAND2, NOR2, XOR2, MUX2 };

struct gate_t {
    cell_t cell;
    int a, b, sel;
};

constexpr int WIDTH = 96;
constexpr int LEVELS = 60;
constexpr int NETS = WIDTH * (LEVELS + 1);
constexpr int WORDS = 16384;
constexpr int ROUNDS = 20;

// The first WIDTH nets are the primary inputs.
__global__ void drive_inputs(uint32_t *wave, uint32_t round)
{
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    uint64_t z = ((uint64_t)round << 32 | i) * 0x9e3779b97f4a7c15ull;
    z = (z ^ z >> 31) * 0xbf58476d1ce4e5b9ull;
    wave[i] = (uint32_t)(z >> 29);
}

// Gate g drives net WIDTH + g.
__global__ void eval_gates(const gate_t *gates, int first, uint32_t *wave)
{
    int g = first + blockIdx.y;
    int w = blockIdx.x * blockDim.x + threadIdx.x;
    gate_t gate = gates[g];
    uint32_t a = wave[gate.a * WORDS + w], b = wave[gate.b * WORDS + w], y;
    switch (gate.cell) {
    case NAND2:
        y = ~(a & b);
        break;
    case NOR2:
        y = ~(a | b);
        break;
    case XOR2:
        y = a ^ b;
        break;
    default: {
        uint32_t s = wave[gate.sel * WORDS + w];
        y = (a & s) | (b & ~s);
    }
    }
    wave[(WIDTH + g) * WORDS + w] = y;
}

__global__ void count_toggles(const uint32_t *wave, unsigned *toggles)
{
    unsigned n = 0;
    for (int w = threadIdx.x; w < WORDS; w += blockDim.x) {
        uint32_t bits = wave[blockIdx.x * WORDS + w];
        n += __popc((bits ^ bits >> 1) & 0x7fffffffu);
    }
    n = __reduce_add_sync(0xffffffffu, n);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&toggles[blockIdx.x], n);
}

// A gate reads only from the three levels before its own.
static std::vector<gate_t> synthesise(std::vector<int> &fanout)
{
    std::mt19937 rng(7400);
    std::vector<gate_t> gates;
    for (int level = 0; level < LEVELS; level++) {
        int hi = (level + 1) * WIDTH, lo = level < 2 ? 0 : hi - 3 * WIDTH;
        auto pick = [&] {
            int net = lo + (int)(rng() % (hi - lo));
            fanout[net]++;
            return net;
        };
        for (int k = 0; k < WIDTH; k++) {
            cell_t cell = (cell_t)(rng() % 4);
            gates.push_back({cell, pick(), pick(), cell == MUX2 ? pick() : 0});
        }
    }
    return gates;
}

int main(int argc, char **argv)
{
    std::string mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        fprintf(stderr, "usage: netlist_toggles slow|fixed\n");
        return 2;
    }
    const bool slow = mode == "slow";
    CK(cudaFree(0));
    auto t_start = std::chrono::steady_clock::now();

    std::vector<int> fanout(NETS, 1);
    std::vector<gate_t> gates = synthesise(fanout);
    gate_t *d_gates;
    uint32_t *d_wave;
    unsigned *d_toggles;
    CK(cudaMalloc(&d_gates, gates.size() * sizeof(gate_t)));
    CK(cudaMalloc(&d_wave, sizeof(uint32_t) * NETS * WORDS));
    CK(cudaMalloc(&d_toggles, NETS * sizeof(unsigned)));
    CK(cudaMemcpy(d_gates, gates.data(), gates.size() * sizeof(gate_t), cudaMemcpyHostToDevice));
    CK(cudaMemset(d_toggles, 0, NETS * sizeof(unsigned)));

    for (int round = 0; round < ROUNDS; round++) {
        drive_inputs<<<WIDTH * WORDS / 256, 256>>>(d_wave, round);
        for (int level = 0; level < LEVELS; level++) {
            if (slow) {
                for (int k = 0; k < WIDTH; k++)
                    eval_gates<<<WORDS / 256, 256>>>(d_gates, level * WIDTH + k, d_wave);
            } else {
                eval_gates<<<dim3(WORDS / 256, WIDTH), 256>>>(d_gates, level * WIDTH, d_wave);
            }
        }
        count_toggles<<<NETS, 256>>>(d_wave, d_toggles);
        CK(cudaGetLastError());
    }

    std::vector<unsigned> toggles(NETS);
    CK(cudaMemcpy(toggles.data(), d_toggles, NETS * sizeof(unsigned), cudaMemcpyDeviceToHost));
    unsigned long long charge = 0;
    for (int net = 0; net < NETS; net++)
        charge += 1ull * toggles[net] * fanout[net];

    CK(cudaFree(d_gates));
    CK(cudaFree(d_wave));
    CK(cudaFree(d_toggles));
    std::chrono::duration<double> t_run = std::chrono::steady_clock::now() - t_start;
    printf("checksum %llu\nloop_s %.4f\n", charge, t_run.count());
    return 0;
}
