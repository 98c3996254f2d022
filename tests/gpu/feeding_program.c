/* Loops in which the GPU waits for the host, each as it is and as advised. Prints a step's time in
 * nanoseconds.
 *
 *   feeding_program read|write|prepare|feedback|produce THREADS_OR_BUFFERS
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/gpu/kernels.h"

enum { STEPS = 40, KERNEL_MS = 12, BYTES = 1 << 20, MOST_THREADS = 16 };
enum { PIECES = 64, PREPARING_ROUNDS = 24, PRODUCING_MS = 40 };

static unsigned char *buffers[2], *device;
static FILE *file;
static sem_t filled, emptied;
static int helpers;

static long long now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void require(int condition)
{
    if (!condition)
        exit(1);
}

static __attribute__((noinline)) void read_chunk(unsigned char *buffer)
{
    for (int piece = 0; piece < PIECES; piece++) {
        rewind(file);
        require(fread(buffer, BYTES, 1, file) == 1);
    }
}

static __attribute__((noinline)) void write_chunk(const unsigned char *buffer)
{
    for (int piece = 0; piece < PIECES; piece++) {
        rewind(file);
        require(fwrite(buffer, BYTES, 1, file) == 1);
    }
}

static __attribute__((noinline)) void prepare(unsigned char *buffer, unsigned seed)
{
    for (int i = 0; i < PREPARING_ROUNDS * BYTES / 4; i++)
        buffer[i % BYTES] = (seed = seed * 1664525 + 1013904223) >> 24;
}

static __attribute__((noinline)) void fetch_batch(void)
{
    require(usleep(PRODUCING_MS * 1000) == 0);
}

static void compute(unsigned char *buffer)
{
    cudaMemcpy(device, buffer, BYTES, cudaMemcpyHostToDevice);
    launch_spin(KERNEL_MS, 0);
    cudaMemcpy(buffer, device, BYTES, cudaMemcpyDeviceToHost);
}

static void *read_ahead(void *unused)
{
    for (int step = 0; step < STEPS; step++) {
        sem_wait(&emptied);
        read_chunk(buffers[step % 2]);
        sem_post(&filled);
    }
    return unused;
}

static void read_step(int step)
{
    if (helpers)
        sem_wait(&filled);
    else
        read_chunk(buffers[step % 2]);
    compute(buffers[step % 2]);
    sem_post(&emptied);
}

static void *write_behind(void *unused)
{
    for (int step = 0; step < STEPS; step++) {
        sem_wait(&filled);
        write_chunk(buffers[step % 2]);
        sem_post(&emptied);
    }
    return unused;
}

static void write_step(int step)
{
    if (helpers)
        sem_wait(&emptied);
    launch_spin(KERNEL_MS, 0);
    cudaMemcpy(buffers[step % 2], device, BYTES, cudaMemcpyDeviceToHost);
    if (helpers)
        sem_post(&filled);
    else
        write_chunk(buffers[step % 2]);
}

static void prepare_step(int step)
{
    if (!helpers || step == 0)
        prepare(buffers[step % 2], step);
    cudaMemcpyAsync(device, buffers[step % 2], BYTES, cudaMemcpyHostToDevice, 0);
    launch_spin(KERNEL_MS, 0);
    if (helpers && step + 1 < STEPS)
        prepare(buffers[(step + 1) % 2], step + 1);
    cudaStreamSynchronize(0);
}

static void feedback_step(int step)
{
    prepare(buffers[0], buffers[1][0] + step);
    cudaMemcpy(device, buffers[0], BYTES, cudaMemcpyHostToDevice);
    launch_spin(KERNEL_MS, 0);
    cudaMemcpy(buffers[1], device, BYTES, cudaMemcpyDeviceToHost);
}

static void *produce(void *unused)
{
    static _Atomic int started;
    while (started++ < STEPS) {
        fetch_batch();
        sem_post(&filled);
    }
    return unused;
}

static void consume_step(int step)
{
    sem_wait(&filled);
    buffers[0][0] = step;
    compute(buffers[0]);
}

static const struct form {
    const char *name;
    void (*step)(int step);
    void *(*helper)(void *unused);
} forms[] = {{"read", read_step, read_ahead},    {"write", write_step, write_behind},
             {"prepare", prepare_step, NULL},    {"feedback", feedback_step, NULL},
             {"produce", consume_step, produce}, {NULL, NULL, NULL}};

int main(int count, char **words)
{
    require(count == 3);
    const struct form *form = forms;
    while (form->name && strcmp(form->name, words[1]) != 0)
        form++;
    helpers = (int)strtol(words[2], NULL, 10);
    require(form->name && helpers <= MOST_THREADS && (file = tmpfile()));
    cudaMalloc((void **)&device, BYTES);
    for (int i = 0; i < 2; i++)
        cudaMallocHost((void **)&buffers[i], BYTES);
    write_chunk(buffers[0]);
    sem_init(&filled, 0, 0);
    sem_init(&emptied, 0, 2);

    pthread_t threads[MOST_THREADS];
    int thread_count = form->helper ? helpers : 0;
    long long start_ns = now_ns();
    for (int i = 0; i < thread_count; i++)
        require(pthread_create(&threads[i], NULL, form->helper, NULL) == 0);
    for (int step = 0; step < STEPS; step++)
        form->step(step);
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    printf("%lld\n", (now_ns() - start_ns) / STEPS);
    return cudaGetLastError();
}
