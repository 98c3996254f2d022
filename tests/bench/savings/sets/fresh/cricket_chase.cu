// Ball-by-ball win probability for the run chases of twelve T20 leagues, by playing out the rest
// of each innings many times, and the delivery on which each match turned.
#include <cuda_runtime.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <thread>
#include <vector>

#define GPU_TRY(expr) GpuTry((expr), #expr)

inline void GpuTry(cudaError_t code, const char *text)
{
    if (code != cudaSuccess) {
        std::fprintf(stderr, "%s -> %s\n", text, cudaGetErrorName(code));
        std::_Exit(EXIT_FAILURE);
    }
}

constexpr int Leagues = 12;
constexpr int MatchesPerLeague = 28;
constexpr int Balls = 120;
constexpr int PlayoutsPerThread = 24;

struct Situation {
    int Needed;
    int WicketsLeft;
};

// Runs off one delivery for a roll of 0 to 255, or -1 for a wicket.
__host__ __device__ inline int Delivery(int roll, int intent)
{
    if (roll < 10 + intent)
        return -1;
    if (roll < 100 - 2 * intent)
        return 0;
    if (roll < 196 - 3 * intent)
        return 1;
    if (roll < 214 - 3 * intent)
        return 2;
    return roll < 244 - intent ? 4 : 6;
}

__global__ void PlayOut(const Situation *card, uint32_t seed, int *wins)
{
    const int ball = blockIdx.x;
    const Situation start = card[ball];
    uint32_t state = (seed + ball * blockDim.x + threadIdx.x) * 2654435761u | 1u;
    int won = 0;
    for (int run = 0; run < PlayoutsPerThread; ++run) {
        int needed = start.Needed, wickets = start.WicketsLeft;
        for (int left = Balls - ball; left > 0 && needed > 0 && wickets > 0; --left) {
            state ^= state << 13;
            state ^= state >> 17;
            state ^= state << 5;
            const int intent = needed > 2 * left ? 10 : (2 * needed > 3 * left ? 5 : 0);
            const int runs = Delivery(state >> 24, intent);
            wickets -= runs < 0;
            needed -= max(runs, 0);
        }
        won += needed <= 0;
    }
    won = __reduce_add_sync(0xffffffffu, won);
    if ((threadIdx.x & 31) == 0)
        atomicAdd(&wins[ball], won);
}

class LeagueAnalyst
{
  public:
    LeagueAnalyst(int league, bool wholeInnings) : m_Dice(1877 + league), m_Whole(wholeInnings)
    {
        GPU_TRY(cudaMalloc(&m_Card, Balls * sizeof(Situation)));
        GPU_TRY(cudaMalloc(&m_Wins, Balls * sizeof(int)));
    }
    LeagueAnalyst(const LeagueAnalyst &) = delete;
    ~LeagueAnalyst()
    {
        GPU_TRY(cudaFree(m_Card));
        GPU_TRY(cudaFree(m_Wins));
    }

    uint64_t Season()
    {
        uint64_t digest = 0;
        for (int match = 0; match < MatchesPerLeague; ++match) {
            const auto worm = WinCurve(Scorecard());
            int turningBall = 0, biggestSwing = 0;
            for (int ball = 1; ball < Balls; ++ball) {
                const int swing = std::abs(worm[ball] - worm[ball - 1]);
                if (swing > biggestSwing) {
                    biggestSwing = swing;
                    turningBall = ball;
                }
                digest += worm[ball];
            }
            digest = digest * 257 + turningBall;
        }
        return digest;
    }

  private:
    std::array<Situation, Balls> Scorecard()
    {
        std::array<Situation, Balls> card;
        Situation now{140 + static_cast<int>(m_Dice() % 60), 10};
        for (Situation &entry : card) {
            entry = now;
            if (now.Needed <= 0 || now.WicketsLeft == 0)
                continue;
            const int runs = Delivery(m_Dice() & 255, 2);
            if (runs < 0)
                --now.WicketsLeft;
            else
                now.Needed -= runs;
        }
        return card;
    }

    std::array<int, Balls> WinCurve(const std::array<Situation, Balls> &card)
    {
        const uint32_t seed = m_Dice();
        GPU_TRY(cudaMemcpy(m_Card, card.data(), sizeof(card), cudaMemcpyHostToDevice));
        GPU_TRY(cudaMemset(m_Wins, 0, Balls * sizeof(int)));
        PlayOut<<<Balls, 256>>>(m_Card, seed, m_Wins);
        GPU_TRY(cudaGetLastError());

        std::array<int, Balls> worm;
        if (m_Whole) {
            GPU_TRY(cudaMemcpy(worm.data(), m_Wins, sizeof(worm), cudaMemcpyDeviceToHost));
        } else {
            for (int ball = 0; ball < Balls; ++ball) {
                GPU_TRY(
                    cudaMemcpy(&worm[ball], m_Wins + ball, sizeof(int), cudaMemcpyDeviceToHost));
            }
        }
        return worm;
    }

    std::mt19937 m_Dice;
    bool m_Whole;
    Situation *m_Card = nullptr;
    int *m_Wins = nullptr;
};

int main(int argc, char *argv[])
{
    const std::string mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        std::fprintf(stderr, "Usage: cricket_chase slow|fixed\n");
        return 2;
    }
    GPU_TRY(cudaFree(0));
    using Clock = std::chrono::steady_clock;
    const auto firstBall = Clock::now();

    std::array<uint64_t, Leagues> digests{};
    std::vector<std::thread> analysts;
    for (int league = 0; league < Leagues; ++league) {
        analysts.emplace_back([&, league] {
            LeagueAnalyst analyst(league, mode == "fixed");
            digests[league] = analyst.Season();
        });
    }
    for (std::thread &analyst : analysts)
        analyst.join();

    unsigned long long total = 0;
    for (uint64_t digest : digests)
        total = total * 65599 + digest;
    const double seconds = std::chrono::duration<double>(Clock::now() - firstBall).count();
    std::printf("checksum %llu\nloop_s %.4f\n", total, seconds);
}
