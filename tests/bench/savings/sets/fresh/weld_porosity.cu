// Grades pipeline girth welds from their radiographs.
// A pore is a spot that is much darker than the metal around it.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        cudaError_t e_ = (call);                                                                   \
        if (e_ != cudaSuccess) {                                                                   \
            fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(e_));                    \
            std::_Exit(1);                                                                         \
        }                                                                                          \
    } while (0)

constexpr int FILM_W = 4096, FILM_H = 512;
constexpr size_t FILM_BYTES = sizeof(uint16_t) * FILM_W * FILM_H;
constexpr int SECTORS = 32, RADIUS = 7;
constexpr int CREWS = 8, WELDS_PER_CREW = 22;

__global__ void count_pores(const uint16_t *film, unsigned *per_sector)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= FILM_W || y < RADIUS || y >= FILM_H - RADIUS)
        return;
    int sum = 0;
    for (int dy = -RADIUS; dy <= RADIUS; dy++) {
        // The film wraps around the pipe.
        for (int dx = -RADIUS; dx <= RADIUS; dx++)
            sum += film[(y + dy) * FILM_W + ((x + dx) & (FILM_W - 1))];
    }
    int mean = sum / ((2 * RADIUS + 1) * (2 * RADIUS + 1));
    if (film[y * FILM_W + x] + 1500 < mean)
        atomicAdd(&per_sector[x / (FILM_W / SECTORS)], 1u);
}

static void scan_film(int weld, uint16_t *film)
{
    uint32_t s = 7919u * weld + 11u;
    auto next = [&s] { return (s = s * 1664525u + 1013904223u) >> 8; };
    for (int y = 0; y < FILM_H; y++) {
        int bead = 30000 - 40 * abs(y - FILM_H / 2);
        for (int x = 0; x < FILM_W; x++)
            film[y * FILM_W + x] = bead + (next() >> 15);
    }
    int pores = 10 + next() % 120;
    for (int p = 0; p < pores; p++) {
        int x0 = next() % (FILM_W - 4), y0 = 180 + next() % 150, size = 2 + next() % 3;
        for (int y = y0; y < y0 + size; y++)
            for (int x = x0; x < x0 + size; x++)
                film[y * FILM_W + x] = 19000;
    }
}

// The worst stretch of three sectors sets the grade.
static uint64_t grade(const unsigned *per_sector)
{
    unsigned worst = 0, total = 0;
    for (int i = 0; i < SECTORS; i++) {
        unsigned run = 0;
        for (int k = 0; k < 3; k++)
            run += per_sector[(i + k) % SECTORS];
        if (run > worst)
            worst = run;
        total += per_sector[i];
    }
    return uint64_t(worst) * 10000 + total;
}

static void inspect_crew(int crew, bool slow, uint64_t *grades)
{
    cudaStream_t stream;
    uint16_t *d_film, *film = nullptr;
    unsigned *d_counts, counts[SECTORS];
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaMalloc(&d_film, FILM_BYTES));
    CHECK(cudaMalloc(&d_counts, sizeof counts));
    if (!slow) {
        CHECK(cudaMallocHost(&film, FILM_BYTES));
    }
    for (int i = 0; i < WELDS_PER_CREW; i++) {
        int weld = crew * WELDS_PER_CREW + i;
        if (slow) {
            CHECK(cudaMallocHost(&film, FILM_BYTES));
        }
        scan_film(weld, film);
        CHECK(cudaMemcpyAsync(d_film, film, FILM_BYTES, cudaMemcpyHostToDevice, stream));
        CHECK(cudaMemsetAsync(d_counts, 0, sizeof counts, stream));
        count_pores<<<dim3(FILM_W / 32, FILM_H / 8), dim3(32, 8), 0, stream>>>(d_film, d_counts);
        CHECK(cudaGetLastError());
        CHECK(cudaMemcpyAsync(counts, d_counts, sizeof counts, cudaMemcpyDeviceToHost, stream));
        CHECK(cudaStreamSynchronize(stream));
        grades[weld] = grade(counts);
        if (slow) {
            CHECK(cudaFreeHost(film));
        }
    }
    if (!slow) {
        CHECK(cudaFreeHost(film));
    }
    CHECK(cudaFree(d_counts));
    CHECK(cudaFree(d_film));
    CHECK(cudaStreamDestroy(stream));
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    bool slow = !strcmp(argv[1], "slow");
    CHECK(cudaFree(0));
    auto start = std::chrono::steady_clock::now();

    std::vector<uint64_t> grades(CREWS * WELDS_PER_CREW);
    std::vector<std::thread> crews;
    for (int c = 0; c < CREWS; c++)
        crews.emplace_back(inspect_crew, c, slow, grades.data());
    for (auto &t : crews)
        t.join();

    uint64_t sum = 0;
    for (uint64_t g : grades)
        sum = sum * 1000003 + g;
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printf("checksum %llu\nloop_s %.4f\n", (unsigned long long)sum, took.count());
    return 0;
}
