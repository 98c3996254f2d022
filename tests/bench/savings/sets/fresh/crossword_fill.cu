// Fills chains of interlocking crossword lights: for each light it finds the best-rated entry
// in the word list that has the right length and agrees with the letters already checked.
#include <cuda_runtime.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

typedef unsigned long long u64;

static void die_on(cudaError_t e, int line)
{
    if (e == cudaSuccess)
        return;
    fprintf(stderr, "cuda error at line %d: %s\n", line, cudaGetErrorString(e));
    _Exit(1);
}
#define CU(x) die_on((x), __LINE__)

enum { N_WORDS = 520000, N_SETTERS = 6, N_PUZZLES = 66, N_LIGHTS = 38, MAX_LEN = 14 };

struct alignas(16) Entry {
    char text[MAX_LEN];
    unsigned char len;
    unsigned char rating;
};

struct Light {
    char checked[MAX_LEN]; // 0 where the square is still empty
    int len;
    unsigned taste;
};

static const size_t LIST_BYTES = sizeof(Entry) * N_WORDS;

static u64 next_random(u64 *s)
{
    *s ^= *s << 13;
    *s ^= *s >> 7;
    *s ^= *s << 17;
    return *s;
}

static void coin_words(Entry *list)
{
    static const char consonants[] = "TNSRHLDCMPGBTNSR", vowels[] = "EAOIEAUE";
    u64 s = 0x5eed0fc105e5ull;
    for (int i = 0; i < N_WORDS; i++) {
        u64 shape = next_random(&s), letters = next_random(&s);
        Entry e = {};
        e.len = 4 + shape % (MAX_LEN - 3);
        e.rating = shape >> 40;
        for (int k = 0; k < e.len; k++, letters >>= 4)
            e.text[k] = (k + (shape >> 20)) & 1 ? vowels[letters & 7] : consonants[letters & 15];
        list[i] = e;
    }
}

__global__ void best_entry(const Entry *list, Light light, u64 *best)
{
    u64 mine = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < N_WORDS; i += gridDim.x * blockDim.x) {
        Entry e = list[i];
        bool fits = e.len == light.len;
#pragma unroll
        for (int k = 0; k < MAX_LEN; k++)
            fits = fits && (!light.checked[k] || light.checked[k] == e.text[k]);
        if (!fits)
            continue;
        u64 score = 1 + e.rating * 4 + (((i ^ light.taste) * 2654435761u) >> 23);
        mine = max(mine, score << 32 | i);
    }
    for (int d = 16; d; d >>= 1)
        mine = max(mine, __shfl_down_sync(~0u, mine, d));
    if (threadIdx.x % 32 == 0 && mine)
        atomicMax(best, mine);
}

static std::atomic<int> next_puzzle{0};
static u64 puzzle_hash[N_PUZZLES];

static void setter(const Entry *list, u64 *answer, bool resident)
{
    cudaStream_t st;
    Entry *d_list;
    u64 *d_best;
    CU(cudaStreamCreate(&st));
    CU(cudaMalloc(&d_list, LIST_BYTES));
    CU(cudaMalloc(&d_best, sizeof(u64)));
    if (resident) {
        CU(cudaMemcpyAsync(d_list, list, LIST_BYTES, cudaMemcpyHostToDevice, st));
    }

    for (int p; (p = next_puzzle++) < N_PUZZLES;) {
        u64 s = 0x9e3779b97f4a7c15ull * (p + 1), hash = 0;
        std::vector<int> placed;
        for (int n = 0; n < N_LIGHTS; n++) {
            Light light = {};
            light.len = 4 + next_random(&s) % (MAX_LEN - 3);
            light.taste = (unsigned)next_random(&s);
            for (size_t back = 1; back <= 3 && back <= placed.size(); back++) {
                const Entry &crossing = list[placed[placed.size() - back]];
                int square = next_random(&s) % light.len;
                light.checked[square] = crossing.text[next_random(&s) % crossing.len];
            }

            if (!resident) {
                CU(cudaMemcpyAsync(d_list, list, LIST_BYTES, cudaMemcpyHostToDevice, st));
            }
            CU(cudaMemsetAsync(d_best, 0, sizeof(u64), st));
            best_entry<<<264, 256, 0, st>>>(d_list, light, d_best);
            CU(cudaGetLastError());
            CU(cudaMemcpyAsync(answer, d_best, sizeof(u64), cudaMemcpyDeviceToHost, st));
            CU(cudaStreamSynchronize(st));

            if (*answer)
                placed.push_back((int)(*answer & 0xffffffffu));
            else if (!placed.empty())
                placed.pop_back();
            hash = hash * 1099511628211ull + *answer;
        }
        puzzle_hash[p] = hash + placed.size();
    }

    CU(cudaStreamSynchronize(st));
    CU(cudaFree(d_best));
    CU(cudaFree(d_list));
    CU(cudaStreamDestroy(st));
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") != 0 && strcmp(argv[1], "fixed") != 0)) {
        fputs("usage: crossword_fill slow|fixed\n", stderr);
        return 2;
    }
    bool resident = strcmp(argv[1], "fixed") == 0;
    CU(cudaFree(0));
    auto t0 = std::chrono::steady_clock::now();

    Entry *list;
    u64 *answers;
    CU(cudaMallocHost(&list, LIST_BYTES));
    CU(cudaMallocHost(&answers, N_SETTERS * 8 * sizeof(u64)));
    coin_words(list);

    std::thread setters[N_SETTERS];
    for (int i = 0; i < N_SETTERS; i++)
        setters[i] = std::thread(setter, list, answers + 8 * i, resident);
    for (int i = 0; i < N_SETTERS; i++)
        setters[i].join();
    CU(cudaFreeHost(answers));
    CU(cudaFreeHost(list));

    u64 sum = 0;
    for (int p = 0; p < N_PUZZLES; p++)
        sum = sum * 33 + puzzle_hash[p];
    double secs = std::chrono::duration<double>(std::chrono::steady_clock::now() - t0).count();
    printf("checksum %llu\n", sum);
    printf("loop_s %.4f\n", secs);
    return 0;
}
