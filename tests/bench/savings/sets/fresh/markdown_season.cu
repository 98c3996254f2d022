// Plays out an end-of-season sale for four departments of a clothing chain.
// Each day, every store cuts the price of lines that sell too slowly.
#include <chrono>
#include <cuda_runtime.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <thread>
#include <vector>

#define N_DEPTS 4
#define N_LINES 360
#define N_STORES 512
#define N_DAYS 56
#define N_SHELVES (N_LINES * N_STORES)
#define TRY(x) cuda_try((x), __LINE__)

typedef struct {
    int stock;
    int list_price;
    int percent_off;
    int appeal;
} shelf_t;

static void cuda_try(cudaError_t e, int line)
{
    if (e != cudaSuccess) {
        fprintf(stderr, "markdown_season, line %d: %s\n", line, cudaGetErrorString(e));
        _Exit(1);
    }
}

__host__ __device__ static uint32_t scramble(uint32_t x)
{
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}

/* One block is one product line. One thread is one store. */
__global__ void trade_day(shelf_t *shelves, int *takings, int first_line, int day, int dept)
{
    int line = first_line + blockIdx.x;
    int at = line * N_STORES + threadIdx.x;
    shelf_t s = shelves[at];
    int shoppers = day % 7 >= 5 ? 20 : 12;
    uint32_t key = scramble((dept * N_DAYS + day) * N_SHELVES + at);
    uint32_t chance = s.appeal * (100 + 3 * s.percent_off) / 100;
    int sold = 0;

    for (int i = 0; i < shoppers; i++)
        sold += (scramble(key + i) & 1023) < chance;
    sold = min(sold, s.stock);
    s.stock -= sold;
    int cash = sold * (s.list_price * (100 - s.percent_off) / 100);

    /* Prices change once a week. */
    if (day % 7 == 6 && s.percent_off < 70 && s.stock > sold * (N_DAYS - day))
        s.percent_off += 10;
    shelves[at] = s;

    cash = __reduce_add_sync(0xffffffffu, cash);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&takings[line], cash);
}

static void run_dept(int dept, int whole_range, uint64_t *result)
{
    std::vector<shelf_t> shelves(N_SHELVES);
    const size_t shelf_bytes = N_SHELVES * sizeof(shelf_t);
    int takings[N_LINES];
    shelf_t *d_shelves;
    int *d_takings;
    cudaStream_t q;
    uint64_t ledger = 0;

    for (int i = 0; i < N_SHELVES; i++) {
        uint32_t r = scramble(dept * N_SHELVES + i + 17);
        shelves[i].stock = 30 + r % 90;
        shelves[i].list_price = 999 + 500 * (scramble(dept * N_LINES + i / N_STORES) % 18);
        shelves[i].percent_off = 0;
        shelves[i].appeal = 20 + (r >> 12) % 110;
    }

    TRY(cudaStreamCreateWithFlags(&q, cudaStreamNonBlocking));
    TRY(cudaMalloc(&d_shelves, shelf_bytes));
    TRY(cudaMalloc(&d_takings, sizeof takings));
    TRY(cudaMemcpyAsync(d_shelves, shelves.data(), shelf_bytes, cudaMemcpyHostToDevice, q));

    for (int day = 0; day < N_DAYS; day++) {
        TRY(cudaMemsetAsync(d_takings, 0, sizeof takings, q));
        if (whole_range) {
            trade_day<<<N_LINES, N_STORES, 0, q>>>(d_shelves, d_takings, 0, day, dept);
        } else {
            for (int line = 0; line < N_LINES; line++)
                trade_day<<<1, N_STORES, 0, q>>>(d_shelves, d_takings, line, day, dept);
        }
        TRY(cudaGetLastError());
        TRY(cudaMemcpyAsync(takings, d_takings, sizeof takings, cudaMemcpyDeviceToHost, q));
        TRY(cudaStreamSynchronize(q));
        for (int line = 0; line < N_LINES; line++)
            ledger += (uint64_t)takings[line] * (day + 1);
    }

    /* What is left goes to an outlet at a tenth of its price. */
    TRY(cudaMemcpyAsync(shelves.data(), d_shelves, shelf_bytes, cudaMemcpyDeviceToHost, q));
    TRY(cudaStreamSynchronize(q));
    for (const shelf_t &s : shelves)
        ledger += s.stock * s.list_price / 10;

    TRY(cudaFree(d_takings));
    TRY(cudaFree(d_shelves));
    TRY(cudaStreamDestroy(q));
    *result = ledger;
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") != 0 && strcmp(argv[1], "fixed") != 0)) {
        fputs("usage: markdown_season slow|fixed\n", stderr);
        return 2;
    }
    int fixed = strcmp(argv[1], "fixed") == 0;
    std::thread crew[N_DEPTS];
    uint64_t ledgers[N_DEPTS], sum = 0;

    TRY(cudaFree(0));
    auto opened = std::chrono::steady_clock::now();
    for (int d = 0; d < N_DEPTS; d++)
        crew[d] = std::thread(run_dept, d, fixed, &ledgers[d]);
    for (int d = 0; d < N_DEPTS; d++) {
        crew[d].join();
        sum = sum * 131 + ledgers[d];
    }
    std::chrono::duration<double> secs = std::chrono::steady_clock::now() - opened;

    printf("checksum %llu\n", (unsigned long long)sum);
    printf("loop_s %.4f\n", secs.count());
    return 0;
}
