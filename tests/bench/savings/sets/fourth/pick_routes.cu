/* Finds a short walking route for every pick list in a shift, wave by wave, in the eight zones
 * of a distribution centre, and totals the distance and the trolleys needed. */
#include <cuda_runtime.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define ZONES 8
#define WAVES 18
#define LISTS_PER_WAVE 500
#define MAX_STOPS 48
#define AISLES 40
#define BAYS 90
#define AISLE_PITCH 3
#define WALKERS 128
#define RESTARTS 10

#define TRY(x) die_on_error((x), __LINE__)

struct pick_list {
    int stops;
    int grams;
    unsigned char aisle[MAX_STOPS];
    unsigned char bay[MAX_STOPS];
};

struct zone {
    pthread_t tid;
    int whole_wave;
    unsigned seed;
    unsigned long long metres;
    unsigned long long trolleys;
};

static void die_on_error(cudaError_t err, int line)
{
    if (err != cudaSuccess) {
        fprintf(stderr, "pick_routes: line %d: %s\n", line, cudaGetErrorString(err));
        _Exit(1);
    }
}

static __host__ __device__ unsigned next_rand(unsigned *state)
{
    *state = *state * 1103515245u + 12345u;
    return *state >> 16;
}

/* Aisles connect only at their two ends. */
static __device__ int walk(int a0, int b0, int a1, int b1)
{
    if (a0 == a1)
        return abs(b0 - b1);
    return AISLE_PITCH * abs(a0 - a1) + min(b0 + b1, 2 * BAYS - b0 - b1);
}

__global__ void route_lists(const pick_list *lists, int *metres)
{
    __shared__ pick_list list;
    __shared__ int shortest;
    if (threadIdx.x == 0) {
        list = lists[blockIdx.x];
        shortest = 1 << 30;
    }
    __syncthreads();

    unsigned rng = 2654435761u * (threadIdx.x + 1);
    for (int attempt = 0; attempt < RESTARTS; attempt++) {
        unsigned long long picked = 0;
        int a = 0, b = 0, length = 0;
        for (int leg = 0; leg < list.stops; leg++) {
            int best = 0, best_cost = 1 << 30;
            for (int s = 0; s < list.stops; s++) {
                int cost = walk(a, b, list.aisle[s], list.bay[s]) + (next_rand(&rng) & 15);
                if (!((picked >> s) & 1) && cost < best_cost) {
                    best_cost = cost;
                    best = s;
                }
            }
            length += walk(a, b, list.aisle[best], list.bay[best]);
            a = list.aisle[best];
            b = list.bay[best];
            picked |= 1ull << best;
        }
        atomicMin(&shortest, length + walk(a, b, 0, 0));
    }
    __syncthreads();
    if (threadIdx.x == 0)
        metres[blockIdx.x] = shortest;
}

static void release_wave(pick_list *wave, unsigned *seed)
{
    memset(wave, 0, LISTS_PER_WAVE * sizeof *wave);
    for (int i = 0; i < LISTS_PER_WAVE; i++) {
        wave[i].stops = 8 + next_rand(seed) % (MAX_STOPS - 7);
        for (int s = 0; s < wave[i].stops; s++) {
            wave[i].aisle[s] = next_rand(seed) % AISLES;
            wave[i].bay[s] = next_rand(seed) % BAYS;
            wave[i].grams += 50 + next_rand(seed) % 6000;
        }
    }
}

static void *run_zone(void *arg)
{
    zone *z = (zone *)arg;
    const size_t wave_size = LISTS_PER_WAVE * sizeof(pick_list);
    const size_t result_size = LISTS_PER_WAVE * sizeof(int);
    unsigned seed = z->seed;
    pick_list *wave, *d_wave;
    int *metres, *d_metres;
    cudaStream_t st;

    TRY(cudaStreamCreateWithFlags(&st, cudaStreamNonBlocking));
    TRY(cudaMallocHost(&wave, wave_size));
    TRY(cudaMallocHost(&metres, result_size));
    TRY(cudaMalloc(&d_wave, wave_size));
    TRY(cudaMalloc(&d_metres, result_size));

    for (int w = 0; w < WAVES; w++) {
        release_wave(wave, &seed);
        if (z->whole_wave) {
            TRY(cudaMemcpyAsync(d_wave, wave, wave_size, cudaMemcpyHostToDevice, st));
        } else {
            for (int i = 0; i < LISTS_PER_WAVE; i++)
                TRY(cudaMemcpyAsync(&d_wave[i], &wave[i], sizeof *wave, cudaMemcpyHostToDevice,
                                    st));
        }
        route_lists<<<LISTS_PER_WAVE, WALKERS, 0, st>>>(d_wave, d_metres);
        TRY(cudaGetLastError());
        TRY(cudaMemcpyAsync(metres, d_metres, result_size, cudaMemcpyDeviceToHost, st));
        TRY(cudaStreamSynchronize(st));
        for (int i = 0; i < LISTS_PER_WAVE; i++) {
            z->metres += metres[i];
            z->trolleys += 1 + wave[i].grams / 80000;
        }
    }

    TRY(cudaFree(d_metres));
    TRY(cudaFree(d_wave));
    TRY(cudaFreeHost(metres));
    TRY(cudaFreeHost(wave));
    TRY(cudaStreamDestroy(st));
    return NULL;
}

static double now(void)
{
    struct timespec ts;
    clock_gettime(CLOCK_MONOTONIC, &ts);
    return ts.tv_sec + ts.tv_nsec * 1e-9;
}

int main(int argc, char **argv)
{
    static zone zones[ZONES];
    unsigned long long sum = 0;

    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: pick_routes slow|fixed\n");
        return 2;
    }
    TRY(cudaFree(0));
    double t0 = now();

    for (int i = 0; i < ZONES; i++) {
        zones[i].whole_wave = !strcmp(argv[1], "fixed");
        zones[i].seed = 7919u * (i + 11);
        if (pthread_create(&zones[i].tid, NULL, run_zone, &zones[i])) {
            fprintf(stderr, "pick_routes: cannot start zone %d\n", i);
            _Exit(1);
        }
    }
    for (int i = 0; i < ZONES; i++) {
        pthread_join(zones[i].tid, NULL);
        sum = sum * 131 + zones[i].metres * 7 + zones[i].trolleys;
    }

    double t1 = now();
    printf("checksum %llu\nloop_s %.4f\n", sum, t1 - t0);
    return 0;
}
