/* Simulates daily dispensing in the branches of a pharmacy chain, region by region, and
 * books the wholesale orders that keep each regional depot supplied. */
#include <cuda_runtime.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define N_REGIONS 4
#define N_DRUGS 400
#define N_BRANCHES 1024
#define N_DAYS 64
#define VISITS_PER_DAY 384
#define BLOCK 256

#define CK(x) check_cuda((x), __LINE__)

struct region {
    pthread_t tid;
    int id;
    int fixed;
    int depot[N_DRUGS];
    int carton[N_DRUGS];
    int price_cents[N_DRUGS];
    uint64_t spend_cents;
    uint64_t order_lines;
};

static void check_cuda(cudaError_t rc, int line)
{
    if (rc != cudaSuccess) {
        fprintf(stderr, "drug_restock: line %d: %s\n", line, cudaGetErrorString(rc));
        _Exit(1);
    }
}

__host__ __device__ static uint32_t scramble(uint32_t x)
{
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}

/* One block per drug. A branch below its minimum calls off enough to fill the shelf. */
__global__ void dispense_day(int *shelf, int *call_off, uint32_t day_seed)
{
    __shared__ int total;
    int drug = blockIdx.x;
    uint32_t popularity = 4 + scramble(drug) % 60;
    int minimum = popularity, full = 3 * popularity;
    int wanted = 0;

    if (threadIdx.x == 0)
        total = 0;
    __syncthreads();
    for (int b = threadIdx.x; b < N_BRANCHES; b += BLOCK) {
        int slot = drug * N_BRANCHES + b;
        int packs = shelf[slot];
        uint32_t seed = scramble(day_seed ^ scramble(slot));
        for (int v = 0; v < VISITS_PER_DAY; v++)
            if (scramble(seed + v) % 1024 < popularity && packs > 0)
                packs--;
        if (packs < minimum) {
            wanted += full - packs;
            packs = full;
        }
        shelf[slot] = packs;
    }
    atomicAdd(&total, wanted);
    __syncthreads();
    if (threadIdx.x == 0)
        call_off[drug] = total;
}

static void book_order(struct region *rg, int drug, int packs)
{
    rg->depot[drug] -= packs;
    if (rg->depot[drug] >= 0)
        return;
    int cartons = (rg->carton[drug] - 1 - rg->depot[drug]) / rg->carton[drug];
    uint64_t cost = (uint64_t)cartons * rg->carton[drug] * rg->price_cents[drug];
    if (cartons >= 100)
        cost -= cost / 25;
    rg->depot[drug] += cartons * rg->carton[drug];
    rg->spend_cents += cost;
    rg->order_lines++;
}

static void *run_region(void *arg)
{
    struct region *rg = (struct region *)arg;
    size_t shelf_bytes = sizeof(int) * N_DRUGS * N_BRANCHES;
    int *d_shelf, *d_call_off;
    cudaStream_t st;

    for (int drug = 0; drug < N_DRUGS; drug++) {
        rg->depot[drug] = 20000 + scramble(drug * 7 + rg->id) % 40000;
        rg->carton[drug] = 24 * (1 + scramble(drug + 9000) % 8);
        rg->price_cents[drug] = 80 + scramble(drug + 5000) % 4200;
    }
    CK(cudaStreamCreateWithFlags(&st, cudaStreamNonBlocking));
    CK(cudaMalloc(&d_shelf, shelf_bytes));
    CK(cudaMalloc(&d_call_off, sizeof(int) * N_DRUGS));
    CK(cudaMemsetAsync(d_shelf, 0, shelf_bytes, st));

    for (int day = 0; day < N_DAYS; day++) {
        dispense_day<<<N_DRUGS, BLOCK, 0, st>>>(d_shelf, d_call_off, scramble(rg->id * 366 + day));
        CK(cudaGetLastError());
        if (rg->fixed) {
            int packs[N_DRUGS];
            CK(cudaMemcpyAsync(packs, d_call_off, sizeof packs, cudaMemcpyDeviceToHost, st));
            CK(cudaStreamSynchronize(st));
            for (int drug = 0; drug < N_DRUGS; drug++)
                book_order(rg, drug, packs[drug]);
        } else {
            for (int drug = 0; drug < N_DRUGS; drug++) {
                int n;
                CK(cudaMemcpyAsync(&n, d_call_off + drug, sizeof n, cudaMemcpyDeviceToHost, st));
                CK(cudaStreamSynchronize(st));
                book_order(rg, drug, n);
            }
        }
    }

    CK(cudaFree(d_call_off));
    CK(cudaFree(d_shelf));
    CK(cudaStreamDestroy(st));
    return NULL;
}

static double now(void)
{
    struct timespec ts;
    clock_gettime(CLOCK_MONOTONIC, &ts);
    return ts.tv_sec + 1e-9 * ts.tv_nsec;
}

int main(int argc, char **argv)
{
    static struct region regions[N_REGIONS];
    uint64_t sum = 0;

    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: drug_restock slow|fixed\n");
        return 2;
    }
    CK(cudaFree(0));
    double t0 = now();

    for (int i = 0; i < N_REGIONS; i++) {
        regions[i].id = i;
        regions[i].fixed = !strcmp(argv[1], "fixed");
        if (pthread_create(&regions[i].tid, NULL, run_region, &regions[i])) {
            fprintf(stderr, "drug_restock: cannot start region %d\n", i);
            _Exit(1);
        }
    }
    for (int i = 0; i < N_REGIONS; i++) {
        pthread_join(regions[i].tid, NULL);
        sum = sum * 8191 + regions[i].spend_cents * 3 + regions[i].order_lines;
    }

    double t1 = now();
    printf("checksum %llu\n", (unsigned long long)sum);
    printf("loop_s %.4f\n", t1 - t0);
    return 0;
}
