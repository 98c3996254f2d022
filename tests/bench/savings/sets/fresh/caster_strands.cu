// Cools the cross-section of each heat on an eight-strand continuous steel caster and adjusts
// the spray water from heat to heat so that the solid shell stays near its target.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

static const int STRANDS = 8;
static const int HEATS = 60;
static const int NX = 2048, NY = 1024;
static const int CELLS = NX * NY;
static const int COOLING_STEPS = 40;
static const float SOLIDUS_C = 1460.0f;
static const unsigned TARGET_SHELL_CELLS = 30000;

static void Verify(cudaError_t code, const char *what)
{
    if (code == cudaSuccess)
        return;
    fprintf(stderr, "%s failed: %s\n", what, cudaGetErrorString(code));
    std::_Exit(EXIT_FAILURE);
}

__global__ void Pour(float *temp, float tundishC)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float fromNozzle = abs(i % NX - NX / 2) / float(NX / 2);
    temp[i] = tundishC - 14.0f * fromNozzle;
}

__global__ void Conduct(const float *in, float *out, float spray)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int i = y * NX + x;
    float t = in[i];
    float wall = t - spray * (t - 30.0f);
    float around = (x > 0 ? in[i - 1] : wall) + (x < NX - 1 ? in[i + 1] : wall) +
                   (y > 0 ? in[i - NX] : wall) + (y < NY - 1 ? in[i + NX] : wall);
    float diffusivity = (t > SOLIDUS_C && t < SOLIDUS_C + 45.0f) ? 0.09f : 0.22f;
    out[i] = t + diffusivity * (around - 4.0f * t);
}

__global__ void CountShell(const float *temp, unsigned *solid)
{
    int frozen = __syncthreads_count(temp[blockIdx.x * blockDim.x + threadIdx.x] < SOLIDUS_C);
    if (threadIdx.x == 0 && frozen)
        atomicAdd(solid, unsigned(frozen));
}

// All strands draw from one tundish, so the next ladle opens only when all are ready for it.
class Tundish
{
  public:
    float WaitForLadle()
    {
        std::unique_lock<std::mutex> lock(m_mutex);
        int ladle = m_ladle;
        if (++m_waiting == STRANDS) {
            m_waiting = 0;
            m_tempC = 1530.0f + 0.1f * (m_rng() % 250);
            ++m_ladle;
            m_opened.notify_all();
        } else {
            m_opened.wait(lock, [&] { return m_ladle != ladle; });
        }
        return m_tempC;
    }

  private:
    std::mutex m_mutex;
    std::condition_variable m_opened;
    std::mt19937 m_rng{1856};
    int m_waiting = 0, m_ladle = 0;
    float m_tempC = 0.0f;
};

class Strand
{
  public:
    Strand(int number, bool fixed) : m_number(number), m_fixed(fixed)
    {
    }
    void Start(Tundish &tundish)
    {
        m_thread = std::thread(&Strand::Cast, this, &tundish);
    }
    unsigned long long Finish()
    {
        m_thread.join();
        return m_record;
    }

  private:
    unsigned CoolSection(float *section, float pourC, float spray)
    {
        float *cur = section, *next = section + CELLS;
        Pour<<<CELLS / 256, 256, 0, m_stream>>>(cur, pourC);
        for (int step = 0; step < COOLING_STEPS; ++step) {
            Conduct<<<dim3(NX / 64, NY / 8), dim3(64, 8), 0, m_stream>>>(cur, next, spray);
            std::swap(cur, next);
        }
        Verify(cudaMemsetAsync(m_solid, 0, sizeof(unsigned), m_stream), "clear count");
        CountShell<<<CELLS / 512, 512, 0, m_stream>>>(cur, m_solid);
        Verify(cudaGetLastError(), "launch");
        unsigned shell = 0;
        Verify(cudaMemcpyAsync(&shell, m_solid, sizeof shell, cudaMemcpyDeviceToHost, m_stream),
               "read count");
        Verify(cudaStreamSynchronize(m_stream), "cooling");
        return shell;
    }

    void Cast(Tundish *tundish)
    {
        const size_t bytes = 2 * sizeof(float) * CELLS;
        float *workspace = nullptr;
        Verify(cudaStreamCreateWithFlags(&m_stream, cudaStreamNonBlocking), "create stream");
        Verify(cudaMalloc(&m_solid, sizeof(unsigned)), "allocate count");
        if (m_fixed)
            Verify(cudaMalloc(&workspace, bytes), "allocate workspace");

        int valve = 120 + 15 * m_number;
        for (int heat = 0; heat < HEATS; ++heat) {
            float pourC = tundish->WaitForLadle() - 1.5f * m_number;
            unsigned shell;
            if (m_fixed) {
                shell = CoolSection(workspace, pourC, valve * 0.001f);
            } else {
                float *section = nullptr;
                Verify(cudaMalloc(&section, bytes), "allocate section");
                shell = CoolSection(section, pourC, valve * 0.001f);
                Verify(cudaFree(section), "free section");
            }
            valve = std::clamp(valve + (shell < TARGET_SHELL_CELLS ? 6 : -6), 20, 600);
            m_record = m_record * 6151 + shell + valve;
        }

        if (m_fixed)
            Verify(cudaFree(workspace), "free workspace");
        Verify(cudaFree(m_solid), "free count");
        Verify(cudaStreamDestroy(m_stream), "destroy stream");
    }

    int m_number;
    bool m_fixed;
    std::thread m_thread;
    cudaStream_t m_stream = nullptr;
    unsigned *m_solid = nullptr;
    unsigned long long m_record = 0;
};

int main(int argc, char **argv)
{
    bool fixed = argc == 2 && strcmp(argv[1], "fixed") == 0;
    if (!fixed && (argc != 2 || strcmp(argv[1], "slow") != 0)) {
        fprintf(stderr, "Usage: caster_strands slow|fixed\n");
        return 2;
    }
    Verify(cudaFree(0), "initialise");
    auto started = std::chrono::steady_clock::now();

    Tundish tundish;
    std::vector<Strand> strands;
    for (int n = 0; n < STRANDS; ++n)
        strands.emplace_back(n, fixed);
    for (Strand &strand : strands)
        strand.Start(tundish);
    unsigned long long total = 0;
    for (Strand &strand : strands)
        total = total * 97 + strand.Finish();

    std::chrono::duration<double> took = std::chrono::steady_clock::now() - started;
    printf("checksum %llu\nloop_s %.4f\n", total, took.count());
    return 0;
}
