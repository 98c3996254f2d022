/* Fires three pottery kilns along their ramp-and-soak schedules under thermostat control, while
   a soak study works out how evenly other ways of stacking the shelves would heat. */
#include <cuda_runtime.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SIDE 64
#define CELLS (SIDE * SIDE)
#define KILNS 3
#define TICKS 1200
#define SWEEPS_PER_TICK 300
#define STACKINGS 12
#define SOAK_ROUNDS 28
#define SWEEPS_PER_SOAK 15000
#define DEGREE 1024 /* temperatures are fixed point */

#define MUST(call) must((call), __LINE__)

static void must(cudaError_t err, int line)
{
    if (err != cudaSuccess) {
        fprintf(stderr, "kiln_firing.cu:%d: %s\n", line, cudaGetErrorString(err));
        _Exit(1);
    }
}

struct job {
    int number;
    int own_stream_only;
    cudaStream_t stream;
    int *chambers;  /* device */
    int *d_reading; /* device, one thermocouple for each chamber */
    int *reading;   /* page-locked */
    uint64_t record;
};

/* One block for each chamber. The walls are held at the temperature of the elements. */
__global__ void __launch_bounds__(1024)
    conduct(int *chambers, int stacking, int element, int sweeps, int *reading)
{
    __shared__ int heat[2][CELLS];
    int *chamber = chambers + blockIdx.x * CELLS;
    int rate[4];

    for (int k = 0; k < 4; k++) {
        int i = threadIdx.x + 1024 * k, x = i % SIDE, y = i / SIDE;
        int wall = x == 0 || y == 0 || x == SIDE - 1 || y == SIDE - 1;
        unsigned pot = (x / 6 + 11 * (y / 8) + 131 * (stacking + blockIdx.x)) * 2654435761u;
        rate[k] = wall ? 0 : (pot >> 31) ? 5 : 15;
        heat[0][i] = heat[1][i] = wall ? element : chamber[i];
    }
    __syncthreads();
    for (int s = 0; s < sweeps; s++) {
        const int *t = heat[s & 1];
        for (int k = 0; k < 4; k++) {
            int i = threadIdx.x + 1024 * k;
            if (rate[k]) {
                int flow = t[i - 1] + t[i + 1] + t[i - SIDE] + t[i + SIDE] - 4 * t[i];
                heat[~s & 1][i] = t[i] + flow * rate[k] / 64;
            }
        }
        __syncthreads();
    }
    for (int i = threadIdx.x; i < CELLS; i += 1024)
        chamber[i] = heat[sweeps & 1][i];
    if (threadIdx.x == 0)
        reading[blockIdx.x] = heat[sweeps & 1][20 * SIDE + 24];
}

static int setpoint(int kiln, int tick)
{
    static const int peak[KILNS] = {1000, 1222, 1285}; /* bisque, cone 6, cone 10 */
    int ramp = TICKS * 2 / 3, soak_end = TICKS * 5 / 6;

    if (tick < ramp)
        return peak[kiln] * tick / ramp * DEGREE;
    return (peak[kiln] - (tick > soak_end ? 2 * (tick - soak_end) : 0)) * DEGREE;
}

static void *fire_kiln(void *arg)
{
    struct job *j = (struct job *)arg;
    int measured = 0;

    for (int tick = 0; tick < TICKS; tick++) {
        int wanted = setpoint(j->number, tick);
        int element = wanted + (wanted - measured) / 2;

        conduct<<<1, 1024, 0, j->stream>>>(j->chambers, j->number, element, SWEEPS_PER_TICK,
                                           j->d_reading);
        MUST(cudaGetLastError());
        MUST(cudaMemcpyAsync(j->reading, j->d_reading, sizeof(int), cudaMemcpyDeviceToHost,
                             j->stream));
        if (j->own_stream_only)
            MUST(cudaStreamSynchronize(j->stream));
        else
            MUST(cudaDeviceSynchronize());
        measured = j->reading[0];
        j->record = j->record * 17 + measured;
    }
    return NULL;
}

static void *study_soaks(void *arg)
{
    struct job *j = (struct job *)arg;

    for (int round = 0; round < SOAK_ROUNDS; round++) {
        int element = (600 + 25 * round) * DEGREE;

        conduct<<<STACKINGS, 1024, 0, j->stream>>>(j->chambers, 10 + round * STACKINGS, element,
                                                   SWEEPS_PER_SOAK, j->d_reading);
        MUST(cudaGetLastError());
        MUST(cudaMemcpyAsync(j->reading, j->d_reading, STACKINGS * sizeof(int),
                             cudaMemcpyDeviceToHost, j->stream));
        MUST(cudaStreamSynchronize(j->stream));
        for (int s = 0; s < STACKINGS; s++)
            j->record = j->record * 17 + abs(element - j->reading[s]);
    }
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
    struct job jobs[KILNS + 1] = {};
    pthread_t tid[KILNS + 1];
    unsigned long long sum = 0;

    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: kiln_firing slow|fixed\n");
        return 2;
    }
    MUST(cudaFree(0));
    double lit = now();

    for (int i = 0; i <= KILNS; i++) {
        struct job *j = &jobs[i];
        size_t n = i < KILNS ? 1 : STACKINGS;

        j->number = i;
        j->own_stream_only = !strcmp(argv[1], "fixed");
        MUST(cudaStreamCreateWithFlags(&j->stream, cudaStreamNonBlocking));
        MUST(cudaMalloc(&j->chambers, n * CELLS * sizeof(int)));
        MUST(cudaMalloc(&j->d_reading, n * sizeof(int)));
        MUST(cudaMallocHost(&j->reading, n * sizeof(int)));
        MUST(cudaMemsetAsync(j->chambers, 0, n * CELLS * sizeof(int), j->stream));
    }
    for (int i = 0; i <= KILNS; i++) {
        if (pthread_create(&tid[i], NULL, i < KILNS ? fire_kiln : study_soaks, &jobs[i])) {
            fprintf(stderr, "cannot start thread %d\n", i);
            _Exit(1);
        }
    }
    for (int i = 0; i <= KILNS; i++)
        pthread_join(tid[i], NULL);
    for (int i = 0; i <= KILNS; i++) {
        sum = sum * 1009 + jobs[i].record;
        MUST(cudaFree(jobs[i].chambers));
        MUST(cudaFree(jobs[i].d_reading));
        MUST(cudaFreeHost(jobs[i].reading));
        MUST(cudaStreamDestroy(jobs[i].stream));
    }
    printf("checksum %llu\nloop_s %.4f\n", sum, now() - lit);
    return 0;
}
