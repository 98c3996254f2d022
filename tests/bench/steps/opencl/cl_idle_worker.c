// A worker thread drives the device, on jobs from the main thread. It times what holds it up: the
// next job, a lock that the main thread holds, and its own encoding. A third thread is busy now
// and then with work that nobody waits for.
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "device.h"

enum { JOBS = 70, SAMPLES = 16384 };

static const char SOURCE[] = "kernel void filter(global const float *in, global float *out) {\n"
                             "    int i = get_global_id(0); float sum = 0;\n"
                             "    for (int j = 0; j < 64; j++) sum += in[(i + j) & 16383];\n"
                             "    out[i] = sum / 64; }\n"
                             "kernel void limit(global const float *in, global float *out) {\n"
                             "    int i = get_global_id(0); out[i] = clamp(in[i], 0.1f, 0.9f); }\n";

static float samples[SAMPLES];
static unsigned code, catalogued;
static sem_t submitted, completed, catalogue_taken;
static pthread_mutex_t catalogue = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool finished;

static NOINLINE void take_job(sem_t *jobs)
{
    require(sem_wait(jobs) == 0, "job");
}

static NOINLINE void encode_result(const float *values)
{
    unsigned state = code;
    for (int i = 0; i < 220 * SAMPLES; i++)
        state = (state ^ (unsigned)(255 * values[i % SAMPLES])) * 16777619;
    code = state;
}

static NOINLINE void file_result(unsigned result)
{
    sem_post(&completed);
    sem_wait(&catalogue_taken);
    pthread_mutex_lock(&catalogue);
    catalogued += result;
    require(pthread_mutex_unlock(&catalogue) == 0, "unlock");
}

static void *worker(void *unused)
{
    cl_kernel filter = find_kernel("filter"), limit = find_kernel("limit");
    cl_mem signal = new_floats(SAMPLES), filtered = new_floats(SAMPLES);
    for (int job = 0; job < JOBS; job++) {
        WHILE_IDLE(take_job, &submitted);
        begin_step();
        upload(signal, samples, SAMPLES);
        launch(filter, signal, filtered, SAMPLES, NULL);
        launch(limit, filtered, signal, SAMPLES, NULL);
        download(signal, samples, SAMPLES);
        WHILE_IDLE(encode_result, samples);
        WHILE_IDLE(file_result, code);
    }
    return unused;
}

static void *housekeeper(void *unused)
{
    while (!finished) {
        for (volatile int i = 0; i < 1000000; i++)
            continue;
        usleep(9000);
    }
    return unused;
}

int main(void)
{
    open_device(SOURCE, 0);
    sem_init(&submitted, 0, 0);
    sem_init(&completed, 0, 0);
    sem_init(&catalogue_taken, 0, 0);
    pthread_t threads[2];
    require(pthread_create(&threads[0], NULL, worker, NULL) == 0, "thread");
    require(pthread_create(&threads[1], NULL, housekeeper, NULL) == 0, "thread");
    for (int job = 0; job < JOBS; job++) {
        usleep(7000); // The network.
        sem_post(&submitted);
        sem_wait(&completed);
        pthread_mutex_lock(&catalogue);
        sem_post(&catalogue_taken);
        usleep(2500); // A slow disk.
        pthread_mutex_unlock(&catalogue);
    }
    finished = 1;
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    printf("catalogue %08x\n", catalogued);
    // The device is idle for about 14 ms of each step, and works for under 1 ms.
    report_truth("job", "host");
    return 0;
}
