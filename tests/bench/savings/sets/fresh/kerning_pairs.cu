// Builds kerning tables for the eight weights of a type family.
// Each pair is moved until the white between the letters looks even.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <thread>
#include <vector>

const int glyphs = 110;
const int scanlines = 128;
const int shifts = 128;
const int weights = 8;

#define ok(x) okAt(x, __LINE__)
void okAt(cudaError_t e, int line)
{
    if (e) {
        fprintf(stderr, "cuda error on line %d: %s\n", line, cudaGetErrorString(e));
        exit(1);
    }
}

// These are the side bearings on each scanline, in font units.
struct Outline {
    short left[scanlines];
    short right[scanlines];
};

// One block fits one pair. Each thread tries one shift.
__global__ void fitPairs(const Outline *font, short *table, int firstPair, int target)
{
    __shared__ int white[scanlines];
    __shared__ int winner;
    int pair = firstPair + blockIdx.x, t = threadIdx.x;
    white[t] = font[pair / glyphs].right[t] + font[pair % glyphs].left[t];
    if (t == 0)
        winner = 0x7fffffff;
    __syncthreads();

    int area = 0, tightest = 9999, shift = t - 96;
    for (int y = 0; y < scanlines; y++) {
        int gap = white[y] + shift;
        area += min(gap, 260);
        tightest = min(tightest, gap);
    }
    int badness = abs(area - target * scanlines) + 400 * max(0, 24 - tightest);
    atomicMin(&winner, badness * shifts + t);
    __syncthreads();
    if (t == 0)
        table[pair] = winner % shifts - 96;
}

std::vector<Outline> drawFont(int weight)
{
    std::mt19937 pen(1501);
    std::vector<Outline> font(glyphs);
    for (Outline &g : font) {
        for (short *side : {g.left, g.right}) {
            int bowl = pen() % 90, slant = int(pen() % 161) - 80;
            for (int y = 0; y < scanlines; y++) {
                double h = 2.0 * y / (scanlines - 1) - 1;
                double curve = bowl * (1 - std::sqrt(std::max(0.0, 1 - h * h)));
                side[y] = short(50 - 4 * weight + curve + std::abs(slant) + slant * h);
            }
        }
    }
    return font;
}

void kernWeight(int weight, bool slow, std::vector<short> *table)
{
    std::vector<Outline> font = drawFont(weight);
    const int pairs = glyphs * glyphs, target = 170 - 9 * weight;
    table->resize(pairs);

    cudaStream_t desk;
    Outline *fontGpu;
    short *tableGpu;
    ok(cudaStreamCreate(&desk));
    ok(cudaMalloc(&fontGpu, glyphs * sizeof(Outline)));
    ok(cudaMalloc(&tableGpu, pairs * sizeof(short)));
    ok(cudaMemcpyAsync(fontGpu, font.data(), glyphs * sizeof(Outline), cudaMemcpyDefault, desk));

    if (slow) {
        for (int pair = 0; pair < pairs; pair++)
            fitPairs<<<1, shifts, 0, desk>>>(fontGpu, tableGpu, pair, target);
    } else {
        fitPairs<<<pairs, shifts, 0, desk>>>(fontGpu, tableGpu, 0, target);
    }
    ok(cudaGetLastError());

    ok(cudaMemcpyAsync(table->data(), tableGpu, pairs * sizeof(short), cudaMemcpyDefault, desk));
    ok(cudaStreamSynchronize(desk));
    ok(cudaFree(tableGpu));
    ok(cudaFree(fontGpu));
    ok(cudaStreamDestroy(desk));
}

// Glyphs that kern alike share a class. This keeps the font file small.
int countClasses(const std::vector<short> &table)
{
    std::vector<int> heads;
    for (int g = 0; g < glyphs; g++) {
        auto alike = [&](int head) {
            int apart = 0;
            for (int k = 0; k < glyphs; k++)
                apart += std::abs(table[g * glyphs + k] - table[head * glyphs + k]);
            return apart < 3 * glyphs;
        };
        if (std::none_of(heads.begin(), heads.end(), alike))
            heads.push_back(g);
    }
    return int(heads.size());
}

int main(int argc, char **argv)
{
    std::string arg = argc == 2 ? argv[1] : "";
    if (arg != "slow" && arg != "fixed") {
        fprintf(stderr, "say slow or fixed\n");
        return 2;
    }
    ok(cudaFree(0));
    auto tic = std::chrono::steady_clock::now();

    std::vector<short> tables[weights];
    std::vector<std::thread> cutters;
    for (int w = 0; w < weights; w++)
        cutters.emplace_back(kernWeight, w, arg == "slow", &tables[w]);
    for (auto &c : cutters)
        c.join();

    unsigned long long mark = 0;
    for (auto &table : tables) {
        for (short k : table)
            mark = mark * 131 + (k + 96);
        mark += countClasses(table);
    }
    std::chrono::duration<double> toc = std::chrono::steady_clock::now() - tic;
    printf("checksum %llu\nloop_s %.4f\n", mark, toc.count());
}
