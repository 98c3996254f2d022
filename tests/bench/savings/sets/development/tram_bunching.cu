// Estimates how often trams bunch. Four line controllers tune their headways as demand moves.
// A planner compares timetables for a new line at the same time.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

typedef unsigned long long tally_t;

const int STOPS = 32, TRAMS = 180;
const int LINES = 4, UPDATES = 600, TIMETABLES = 40;

#define GUARD(c) guard(c, __LINE__)
static void guard(cudaError_t c, int at)
{
    if (c) {
        fprintf(stderr, "cuda error at %d: %s\n", at, cudaGetErrorString(c));
        std::_Exit(1);
    }
}

struct Route {
    int headway;
    int run[STOPS];    // Seconds from the stop before.
    int demand[STOPS]; // Dwell per second of gap, in 256ths.
};

// A late tram meets more riders. So it gets later still.
__global__ void simulate(Route route, int days, unsigned seed, tally_t *bunched)
{
    unsigned r = (blockIdx.x * blockDim.x + threadIdx.x + 1) * 2654435761u ^ seed * 40503u;
    unsigned count = 0;
    for (int day = 0; day < days; day++) {
        int last[STOPS], due = -route.headway;
#pragma unroll
        for (int s = 0; s < STOPS; s++)
            last[s] = due += route.run[s] + 30;
#pragma unroll 1
        for (int tram = 0; tram < TRAMS; tram++) {
            int t = tram * route.headway;
#pragma unroll
            for (int s = 0; s < STOPS; s++) {
                r = r * 1664525u + 1013904223u;
                t += route.run[s] + int(r >> 27);
                int gap = max(t - last[s], 0);
                count += gap < 45;
                t = max(t + min(gap * route.demand[s] >> 8, 80), last[s] + 20);
                last[s] = t;
            }
        }
    }
    atomicAdd(bunched, (tally_t)count);
}

struct Desk {
    cudaStream_t stream;
    tally_t *d_tally, *h_tally;
    tally_t digest = 0;

    void open()
    {
        GUARD(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        GUARD(cudaMalloc(&d_tally, sizeof(tally_t)));
        GUARD(cudaMallocHost(&h_tally, sizeof(tally_t)));
    }
    void submit(const Route &route, int blocks, int days, unsigned seed)
    {
        GUARD(cudaMemsetAsync(d_tally, 0, sizeof(tally_t), stream));
        simulate<<<blocks, 128, 0, stream>>>(route, days, seed, d_tally);
        GUARD(cudaGetLastError());
        GUARD(cudaMemcpyAsync(h_tally, d_tally, sizeof(tally_t), cudaMemcpyDeviceToHost, stream));
    }
    void close()
    {
        GUARD(cudaFreeHost(h_tally));
        GUARD(cudaFree(d_tally));
        GUARD(cudaStreamDestroy(stream));
    }
};

static Route survey(std::minstd_rand &rng)
{
    Route route;
    route.headway = 300;
    for (int s = 0; s < STOPS; s++) {
        route.run[s] = 50 + rng() % 70;
        route.demand[s] = 5 + rng() % 20;
    }
    return route;
}

static void control_line(Desk *desk, int line, bool slow)
{
    const int blocks = 4, days = 3;
    const tally_t calls = (tally_t)blocks * 128 * days * TRAMS * STOPS;
    std::minstd_rand rng(17 + line);
    Route route = survey(rng);
    for (int update = 0; update < UPDATES; update++) {
        int stop = rng() % STOPS;
        route.demand[stop] = 5 + rng() % 20;
        desk->submit(route, blocks, days, line * UPDATES + update);
        if (slow) {
            GUARD(cudaDeviceSynchronize());
        } else {
            GUARD(cudaStreamSynchronize(desk->stream));
        }
        // Keep bunching under five percent of calls.
        tally_t bunched = *desk->h_tally;
        route.headway = std::clamp(route.headway + (bunched * 20 > calls ? 5 : -5), 150, 600);
        desk->digest = desk->digest * 101 + bunched + route.headway;
    }
}

static void plan_new_line(Desk *desk)
{
    std::minstd_rand rng(2031);
    Route route = survey(rng);
    for (int option = 0; option < TIMETABLES; option++) {
        route.headway = 180 + 6 * option;
        desk->submit(route, 32, 48, 5);
        GUARD(cudaStreamSynchronize(desk->stream));
        desk->digest = desk->digest * 101 + *desk->h_tally;
    }
}

int main(int argc, char **argv)
{
    bool slow = argc == 2 && strcmp(argv[1], "slow") == 0;
    if (!slow && (argc != 2 || strcmp(argv[1], "fixed") != 0)) {
        fprintf(stderr, "usage: tram_bunching slow|fixed\n");
        return 2;
    }
    GUARD(cudaFree(0));
    auto tic = std::chrono::steady_clock::now();

    std::vector<Desk> desks(LINES + 1);
    for (Desk &d : desks)
        d.open();
    std::vector<std::thread> staff;
    staff.emplace_back(plan_new_line, &desks[LINES]);
    for (int line = 0; line < LINES; line++)
        staff.emplace_back(control_line, &desks[line], line, slow);
    for (std::thread &t : staff)
        t.join();

    tally_t checksum = 0;
    for (Desk &d : desks) {
        checksum = checksum * 7001 + d.digest;
        d.close();
    }
    auto toc = std::chrono::steady_clock::now();
    printf("checksum %llu\n", checksum);
    printf("loop_s %.4f\n", std::chrono::duration<double>(toc - tic).count());
}
