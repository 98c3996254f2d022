// Moves particles, shares a journal and a mesher with other threads, and times what keeps the GPU
// waiting.
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "device.cuh"

enum { STEPS = 100, PARTICLES = 1 << 18 };

static float positions[PARTICLES];
static double energy;
static int entries;
static sem_t mesh_wanted, mesh_ready, flush_wanted, flush_begun;
static pthread_mutex_t journal = PTHREAD_MUTEX_INITIALIZER;

// About 10 ms on an H100.
__global__ void advance(float *position)
{
    float x = position[thread_index()], v = 0.1f;
    for (int i = 0; i < 500000; i++) {
        v -= 0.001f * x;
        x += 0.001f * v;
    }
    position[thread_index()] = x;
}

static void *mesher(void *)
{
    for (int step = 0; step < STEPS; step++) {
        sem_wait(&mesh_wanted);
        unsigned cell = step;
        for (int i = 0; i < 12000000; i++)
            cell = (cell ^ i) * 16777619;
        positions[cell % PARTICLES] = 1;
        sem_post(&mesh_ready);
    }
    return NULL;
}

static void *journal_flusher(void *)
{
    for (int step = 0; step < STEPS; step++) {
        sem_wait(&flush_wanted);
        pthread_mutex_lock(&journal);
        sem_post(&flush_begun);
        usleep(10000); // A slow disk.
        pthread_mutex_unlock(&journal);
    }
    return NULL;
}

static NOINLINE void wait_for_mesh(sem_t *ready)
{
    require(sem_post(&mesh_wanted) == 0 && sem_wait(ready) == 0, "mesh");
}

static NOINLINE void append_to_journal(int count)
{
    sem_post(&flush_wanted);
    sem_wait(&flush_begun);
    pthread_mutex_lock(&journal);
    entries += count;
    require(pthread_mutex_unlock(&journal) == 0, "unlock");
}

// Spends its time in the maths library.
static NOINLINE void measure_energy(const float *position)
{
    for (int i = 0; i < PARTICLES; i++)
        energy += pow(2.0 + sin(position[i] + i), 1.7);
}

static NOINLINE void plan_output(int step)
{
    unsigned choice = step;
    for (int i = 0; i < 3000000; i++)
        choice = (choice ^ i) * 40503;
    entries += choice >> 31;
}

int main()
{
    sem_init(&mesh_wanted, 0, 0);
    sem_init(&mesh_ready, 0, 0);
    sem_init(&flush_wanted, 0, 0);
    sem_init(&flush_begun, 0, 0);
    pthread_t threads[2];
    require(pthread_create(&threads[0], NULL, mesher, NULL) == 0, "thread");
    require(pthread_create(&threads[1], NULL, journal_flusher, NULL) == 0, "thread");
    float *position = device_zeros<float>(PARTICLES);
    CHECK(cudaDeviceSynchronize());
    add_idle("plan_output", 0);
    for (int step = 0; step < STEPS; step++) {
        begin_step();
        WHILE_IDLE(wait_for_mesh, &mesh_ready);
        CHECK(cudaMemcpy(position, positions, sizeof positions, cudaMemcpyHostToDevice));
        advance<<<PARTICLES / 256, 256>>>(position);
        CHECK(cudaGetLastError());
        plan_output(step);
        count_overrun();
        CHECK(cudaMemcpy(positions, position, sizeof positions, cudaMemcpyDeviceToHost));
        WHILE_IDLE(measure_energy, positions);
        WHILE_IDLE(append_to_journal, 1);
    }
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    printf("energy %g, %d entries\n", energy, entries);
    // The GPU is idle for about 30 ms of each step, and works for 10 ms.
    report_truth("time step", "host");
}
