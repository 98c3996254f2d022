// Finds the best skiing effort for each biathlete in a field.
// A harder effort saves time on the track but costs hits on the range.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

constexpr int ATHLETES = 336;
constexpr int COACHES = 12;
constexpr int EFFORTS = 16;
constexpr int RACES = 128;
constexpr int LAPS = 5;
constexpr int LAP_METRES = 3000;

static void guard(cudaError_t e, const char *step)
{
    if (e != cudaSuccess) {
        std::fprintf(stderr, "%s: %s\n", step, cudaGetErrorString(e));
        std::exit(1);
    }
}

struct Athlete {
    float engine, aim;
    unsigned seed;
};

__device__ float uniform(unsigned &s)
{
    s ^= s << 13;
    s ^= s >> 17;
    s ^= s << 5;
    return (s >> 8) * (1.0f / 16777216.0f);
}

// One block is one effort level. One thread is one race.
__global__ void race(Athlete who, unsigned *tenths)
{
    unsigned s = (who.seed + threadIdx.x * 747796405u) | 1u;
    const float effort = 0.78f + 0.02f * blockIdx.x;
    float speed = 5.0f, strain = 0.0f, clock = 0.0f;
    for (int lap = 0; lap < LAPS; ++lap) {
        for (int m = 0; m < LAP_METRES; ++m) {
            float climb = 0.04f * __sinf(m * 0.0105f);
            float push = who.engine * effort * (1.0f - 0.3f * strain) / speed;
            float brake = 0.005f * speed * speed + 9.81f * (climb + 0.03f + 0.01f * uniform(s));
            speed = sqrtf(fmaxf(speed * speed + 2.0f * (push - brake), 2.0f));
            clock += __fdividef(1.0f, speed);
            strain += 0.0004f * (effort * effort * effort - strain);
        }
        if (lap == LAPS - 1)
            break;
        clock += 28.0f;
        for (int shot = 0; shot < 5; ++shot)
            if (uniform(s) > who.aim - 0.35f * strain * strain)
                clock += 60.0f;
    }
    atomicAdd(&tenths[blockIdx.x], (unsigned)(clock * 10.0f));
}

struct Advice {
    int effort;
    unsigned tenths;
};

static std::mutex board_lock;
static std::map<int, Advice> board;

static Advice pick(const unsigned *tenths)
{
    int best = 0;
    for (int e = 1; e < EFFORTS; ++e)
        if (tenths[e] < tenths[best])
            best = e;
    return {best, tenths[best] / RACES};
}

static void coach(int id, bool slow)
{
    constexpr size_t bytes = EFFORTS * sizeof(unsigned);
    cudaStream_t track;
    unsigned *sums, *tenths;
    guard(cudaStreamCreateWithFlags(&track, cudaStreamNonBlocking), "stream");
    guard(cudaMalloc(&sums, bytes), "malloc");
    guard(cudaMallocHost(&tenths, bytes), "host malloc");

    for (int bib = id; bib < ATHLETES; bib += COACHES) {
        Athlete who{4.2f + 0.02f * (bib * 7 % 50), 0.95f + 0.002f * (bib % 40), bib * 9781u + 5};
        guard(cudaMemsetAsync(sums, 0, bytes, track), "clear");
        if (slow) {
            std::lock_guard<std::mutex> hold(board_lock);
            race<<<EFFORTS, RACES, 0, track>>>(who, sums);
            guard(cudaMemcpyAsync(tenths, sums, bytes, cudaMemcpyDeviceToHost, track), "copy");
            guard(cudaStreamSynchronize(track), "wait");
            board[bib] = pick(tenths);
        } else {
            race<<<EFFORTS, RACES, 0, track>>>(who, sums);
            guard(cudaMemcpyAsync(tenths, sums, bytes, cudaMemcpyDeviceToHost, track), "copy");
            guard(cudaStreamSynchronize(track), "wait");
            std::lock_guard<std::mutex> hold(board_lock);
            board[bib] = pick(tenths);
        }
        guard(cudaGetLastError(), "race");
    }

    guard(cudaFreeHost(tenths), "host free");
    guard(cudaFree(sums), "free");
    guard(cudaStreamDestroy(track), "stream");
}

int main(int argc, char **argv)
{
    const std::string style = argc == 2 ? argv[1] : "";
    if (style != "slow" && style != "fixed") {
        std::fprintf(stderr, "usage: biathlon_pace slow|fixed\n");
        return 2;
    }
    guard(cudaFree(0), "context");
    const auto go = std::chrono::steady_clock::now();

    std::vector<std::thread> staff;
    for (int c = 0; c < COACHES; ++c)
        staff.emplace_back(coach, c, style == "slow");
    for (auto &c : staff)
        c.join();
    unsigned long long sheet = 0;
    for (const auto &[bib, advice] : board)
        sheet = sheet * 8191 + advice.tenths * EFFORTS + advice.effort + bib;

    const std::chrono::duration<double> lapse = std::chrono::steady_clock::now() - go;
    std::printf("checksum %llu\nloop_s %.4f\n", sheet, lapse.count());
}
