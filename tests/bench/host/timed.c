/* timed_program SCENE STEPS prints how long each of its functions kept the GPU waiting, by its own
 * clock: "NAME NANOSECONDS". */
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#include "tests/gpu/claim.h"
#include "tests/gpu/kernels.h"

#define APART __attribute__((noinline)) static

enum { VALUES = 1 << 16, MOST_FUNCTIONS = 8 };

static int values[VALUES];
static volatile double sink;
static struct {
    const char *name;
    int64_t ns;
} totals[MOST_FUNCTIONS];

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

#define TIMED(slot, function, size)                                                                \
    do {                                                                                           \
        int64_t start_ns = now_ns();                                                               \
        function(size);                                                                            \
        sink = 0;                                                                                  \
        totals[slot].name = #function;                                                             \
        totals[slot].ns += now_ns() - start_ns;                                                    \
    } while (0)

APART void generate(int count)
{
    for (int i = 0; i < count; i++)
        values[i % VALUES] = (int)random();
}

APART void integrate(int count)
{
    for (int i = 0; i < count; i++)
        sink += sin(i * 0.001);
}

APART void format(int count)
{
    char text[32];
    for (int i = 0; i < count; i++)
        sink += snprintf(text, sizeof text, "%g", values[i % VALUES] / 7.0);
}

APART void pack(int bytes)
{
    static unsigned char packed[2 * sizeof values];
    uLongf size = sizeof packed;
    EXPECT(compress(packed, &size, (unsigned char *)values, (uLong)bytes) == Z_OK);
}

APART void pause_for(int us)
{
    EXPECT(usleep((useconds_t)us) == 0);
}

APART void hidden(int us)
{
    for (int64_t end_ns = now_ns() + us * INT64_C(1000); now_ns() < end_ns;)
        sink += 1;
}

APART void touch_pages(int bytes)
{
    char *memory = mmap(NULL, (size_t)bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int at = 0; at < bytes; at += 4096)
        memory[at] = 1;
    EXPECT(munmap(memory, (size_t)bytes) == 0);
}

APART void check_files(int count)
{
    while (count--)
        EXPECT(close(open("/usr/bin/env", O_RDONLY)) == 0);
}

APART void draw_bytes(int bytes)
{
    while ((bytes -= (int)sizeof values) > 0)
        EXPECT(getrandom(values, sizeof values, 0) == sizeof values);
}

static void run_kernel(int ms)
{
    launch_spin(ms, NULL);
    hidden(ms * 700);
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
}

static void phases(int steps)
{
    TIMED(0, generate, steps * 200000);
    run_kernel(50);
    TIMED(1, format, steps * 5000);
    TIMED(2, pause_for, steps * 1000);
    run_kernel(50);
    TIMED(3, integrate, steps * 100000);
    run_kernel(1);
}

static void long_steps(int steps)
{
    while (steps--) {
        TIMED(0, generate, 100000);
        TIMED(1, pack, 100000);
        TIMED(2, pause_for, 1500);
        run_kernel(3);
        TIMED(3, format, 2000);
    }
}

/* No tick comes while a thread is in the kernel, and none of these calls is wrapped. */
static void system_calls(int steps)
{
    while (steps--) {
        TIMED(0, touch_pages, 4 << 20);
        TIMED(1, generate, 100000);
        TIMED(2, check_files, 1500);
        TIMED(3, integrate, 100000);
        TIMED(4, draw_bytes, 2 << 20);
        run_kernel(3);
    }
}

/* Each gap is a few hundredths of the time between samples. */
static void short_gaps(int steps)
{
    for (steps *= 10; steps--;) {
        TIMED(0, integrate, 8000);
        TIMED(1, format, 150);
        run_kernel(1);
    }
}

static sem_t wanted, ready;

static void *produce(void *steps)
{
    for (int left = *(int *)steps; left--;) {
        EXPECT(sem_wait(&wanted) == 0);
        TIMED(0, generate, 200000);
        TIMED(1, pack, 200000);
        EXPECT(sem_post(&ready) == 0);
    }
    return NULL;
}

static void producer(int steps)
{
    pthread_t thread;
    run_kernel(1);
    EXPECT(!sem_init(&wanted, 0, 0) && !sem_init(&ready, 0, 0));
    EXPECT(pthread_create(&thread, NULL, produce, &steps) == 0);
    for (int step = 0; step < steps; step++) {
        EXPECT(sem_post(&wanted) == 0 && sem_wait(&ready) == 0);
        TIMED(2, integrate, 100000);
        run_kernel(3);
    }
    EXPECT(pthread_join(thread, NULL) == 0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(int steps);
    } scenes[] = {{"phases", phases},
                  {"long-steps", long_steps},
                  {"system-calls", system_calls},
                  {"short-gaps", short_gaps},
                  {"producer", producer}};
    EXPECT(argc == 3 && cudaFree(NULL) == cudaSuccess);
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(scenes[i].name, argv[1]) == 0)
            scenes[i].run((int)strtol(argv[2], NULL, 10));
    }
    for (int i = 0; totals[i].name; i++)
        printf("%s %lld\n", totals[i].name, (long long)totals[i].ns);
}
