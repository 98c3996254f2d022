/* Monte Carlo simulation of knock-on delays on eight railway corridors: for each one, searches
   for the spread of recovery time over the stops that gives the least lateness. */
#include <cuda_runtime.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define N_CORRIDORS 8
#define N_STOPS 24
#define N_TRAINS 1000
#define N_RUNS 1024
#define N_TRIALS 80

#define TRY(x) check((x), __LINE__)

static void check(cudaError_t rc, int line)
{
    if (rc != cudaSuccess) {
        fprintf(stderr, "cuda error at line %d: %s\n", line, cudaGetErrorString(rc));
        _Exit(1);
    }
}

struct timetable {
    int recovery[N_STOPS]; /* seconds of slack before each stop */
    int buffer;            /* seconds of headway above the signalling minimum */
    uint32_t seed;
};

struct corridor {
    pthread_t tid;
    int id;
    int own_stream;
    struct timetable best;
    uint64_t best_lateness;
};

__global__ void run_week(struct timetable tt, uint32_t *lateness)
{
    int run = blockIdx.x * blockDim.x + threadIdx.x;
    uint32_t r = (tt.seed + run * 2654435761u) | 1u;
    uint32_t total = 0;
    int ahead[N_STOPS] = {0};

    for (int train = 0; train < N_TRAINS; train++) {
        int delay = 0;
#pragma unroll
        for (int s = 0; s < N_STOPS; s++) {
            r ^= r << 13;
            r ^= r >> 17;
            r ^= r << 5;
            int dwell = ((r & 255) * ((r >> 8) & 255)) >> 10;
            int incident = (r >> 24) == 0 ? 120 + ((r >> 16) & 255) : 0;
            delay = max(delay + dwell + incident - tt.recovery[s], 0);
            delay = max(delay, ahead[s] - tt.buffer);
            ahead[s] = delay;
            total += min(delay, 3600);
        }
    }
    lateness[run] = total;
}

static void shift_recovery(struct timetable *tt, unsigned *state)
{
    int from = rand_r(state) % N_STOPS;
    int to = rand_r(state) % N_STOPS;
    int secs = 1 + rand_r(state) % 6;

    if (tt->recovery[from] >= secs) {
        tt->recovery[from] -= secs;
        tt->recovery[to] += secs;
    }
}

static void *plan_corridor(void *arg)
{
    struct corridor *c = (struct corridor *)arg;
    const size_t bytes = N_RUNS * sizeof(uint32_t);
    unsigned state = 41 + c->id;
    uint32_t *d_late, *h_late;
    cudaStream_t st = 0;

    TRY(cudaMalloc(&d_late, bytes));
    TRY(cudaMallocHost(&h_late, bytes));
    if (c->own_stream)
        TRY(cudaStreamCreateWithFlags(&st, cudaStreamNonBlocking));

    for (int s = 0; s < N_STOPS; s++)
        c->best.recovery[s] = 12 + rand_r(&state) % 20;
    c->best.buffer = 45 + 10 * c->id;
    c->best.seed = 90210u * (c->id + 1);
    c->best_lateness = UINT64_MAX;

    for (int trial = 0; trial < N_TRIALS; trial++) {
        struct timetable tt = c->best;
        uint64_t sum = 0;

        if (trial > 0)
            shift_recovery(&tt, &state);
        if (c->own_stream) {
            run_week<<<N_RUNS / 128, 128, 0, st>>>(tt, d_late);
            TRY(cudaMemcpyAsync(h_late, d_late, bytes, cudaMemcpyDeviceToHost, st));
            TRY(cudaStreamSynchronize(st));
        } else {
            run_week<<<N_RUNS / 128, 128>>>(tt, d_late);
            TRY(cudaMemcpy(h_late, d_late, bytes, cudaMemcpyDeviceToHost));
        }
        TRY(cudaGetLastError());
        for (int i = 0; i < N_RUNS; i++)
            sum += h_late[i];
        if (sum < c->best_lateness) {
            c->best_lateness = sum;
            c->best = tt;
        }
    }

    if (c->own_stream)
        TRY(cudaStreamDestroy(st));
    TRY(cudaFreeHost(h_late));
    TRY(cudaFree(d_late));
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
    static struct corridor net[N_CORRIDORS];
    uint64_t sum = 0;

    if (argc != 2 || (strcmp(argv[1], "slow") != 0 && strcmp(argv[1], "fixed") != 0)) {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    TRY(cudaFree(0));
    double t0 = now();

    for (int i = 0; i < N_CORRIDORS; i++) {
        net[i].id = i;
        net[i].own_stream = strcmp(argv[1], "fixed") == 0;
        if (pthread_create(&net[i].tid, NULL, plan_corridor, &net[i]) != 0) {
            fprintf(stderr, "cannot start thread %d\n", i);
            _Exit(1);
        }
    }
    for (int i = 0; i < N_CORRIDORS; i++) {
        pthread_join(net[i].tid, NULL);
        sum = sum * 131 + net[i].best_lateness;
        for (int s = 0; s < N_STOPS; s++)
            sum = sum * 131 + net[i].best.recovery[s];
    }

    double t1 = now();
    printf("checksum %llu\n", (unsigned long long)sum);
    printf("loop_s %.4f\n", t1 - t0);
    return 0;
}
