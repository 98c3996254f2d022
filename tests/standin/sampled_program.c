/* Runs the steps on its command line, each a name and a number, and prints for how long each of its
 * functions took by its own clock: "NAME NANOSECONDS". */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <cuda_profiler_api.h>

#include "tests/gpu/claim.h"
#include "tests/gpu/kernels.h"

enum { NS_PER_US = 1000, US_PER_MS = 1000, MAX_TIMED = 16 };
/* Neither inlined, nor cloned under another name. */
#ifdef __clang__
#define APART __attribute__((noinline)) static
#else
#define APART __attribute__((noipa)) static
#endif

static struct {
    const char *name;
    int64_t ns;
} totals[MAX_TIMED];

static int64_t read_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void add_time(const char *name, int64_t ns)
{
    int index = 0;
    while (totals[index].name && strcmp(totals[index].name, name) != 0)
        index++;
    totals[index].name = name;
    totals[index].ns += ns;
}

#define TIMED(function, argument)                                                                  \
    do {                                                                                           \
        int64_t start_ns = read_clock_ns(CLOCK_MONOTONIC);                                         \
        function(argument);                                                                        \
        add_time(#function, read_clock_ns(CLOCK_MONOTONIC) - start_ns);                            \
    } while (0)

/* By the thread's own clock, so that a busy machine does not shorten the work. */
APART void compute(long us)
{
    int64_t end_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID) + us * NS_PER_US;
    do {
        for (volatile int i = 0; i < 5000; i++)
            continue;
    } while (read_clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns);
}

/* Each has something left to do after its call, so that it stays on the stack. */
APART void long_work(long us)
{
    compute(us);
    EXPECT(us);
}

APART void short_work(long us)
{
    volatile char varying[us % 100 + 1]; /* needs a frame pointer */
    varying[0] = 1;
    compute(us);
    EXPECT(varying[0]);
}

APART void nap(long us)
{
    volatile char locals[300] = {1};
    EXPECT(usleep((useconds_t)us) == 0 && locals[0]);
}

APART void short_nap(long us)
{
    EXPECT(usleep((useconds_t)us) == 0);
}

APART void read_zeros(long bytes)
{
    static char buffer[64 << 20];
    int file = open("/dev/zero", O_RDONLY);
    EXPECT(read(file, buffer, (size_t)bytes) == bytes && close(file) == 0);
}

APART void read_in_pieces(long count)
{
    static char buffer[256 << 10];
    FILE *file = fopen("/dev/zero", "r");
    while (count--)
        EXPECT(fread(buffer, sizeof buffer, 1, file) == 1);
    EXPECT(fclose(file) == 0);
}

APART void touch_pages(long bytes)
{
    char *memory = mmap(NULL, (size_t)bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long at = 0; at < bytes; at += 4096)
        memory[at] = 1;
    EXPECT(munmap(memory, (size_t)bytes) == 0);
}

APART void draw_bytes(long count)
{
    static char buffer[1 << 20];
    while (count--)
        EXPECT(getrandom(buffer, sizeof buffer, 0) == sizeof buffer);
}

static void launch(long count)
{
    while (count--)
        launch_increment(NULL, 1, NULL);
}

static void loop(long steps)
{
    while (steps--) {
        TIMED(long_work, 3000);
        TIMED(nap, 4000);
        TIMED(short_work, 1000);
        TIMED(read_zeros, 48 << 20);
        TIMED(short_nap, 1000);
        TIMED(touch_pages, 1 << 20);
        launch(1);
    }
}

/* A step as long as the time between ticks. */
static void fast_loop(long steps)
{
    while (steps--) {
        TIMED(long_work, 3000);
        TIMED(short_work, 1000);
    }
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int pipe_ends[2];

APART void *take_lock(void *unused)
{
    EXPECT(pthread_mutex_lock(&mutex) == 0 && pthread_mutex_unlock(&mutex) == 0);
    return unused;
}

APART void *read_pipe(void *unused)
{
    char bytes[8192];
    EXPECT(read(pipe_ends[0], bytes, sizeof bytes) == 0);
    return unused;
}

APART void *join_thread(void *thread)
{
    EXPECT(pthread_join(*(pthread_t *)thread, NULL) == 0);
    return NULL;
}

/* Opening a named pipe blocks as a slow disk would. */
APART void *open_file(void *unused)
{
    EXPECT(close(open("fifo", O_RDONLY)) == 0);
    return unused;
}

APART void await_child(long ms)
{
    pid_t child = fork();
    if (!child) {
        usleep((useconds_t)ms * US_PER_MS);
        _exit(0);
    }
    EXPECT(waitpid(child, NULL, 0) == child);
}

static void waits(long ms)
{
    EXPECT(pipe(pipe_ends) == 0 && pthread_mutex_lock(&mutex) == 0 && mkfifo("fifo", 0600) == 0);
    void *(*const starts[])(void *) = {take_lock, read_pipe, open_file, join_thread};
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        EXPECT(pthread_create(&threads[i], NULL, starts[i], threads) == 0);
    TIMED(await_child, ms);
    TIMED(nap, ms * US_PER_MS);
    EXPECT(pthread_mutex_unlock(&mutex) == 0 && close(pipe_ends[1]) == 0);
    EXPECT(close(open("fifo", O_WRONLY)) == 0);
    for (int i = 1; i < 4; i++)
        EXPECT(pthread_join(threads[i], NULL) == 0);
}

static void start_idlers(long count)
{
    EXPECT(pipe(pipe_ends) == 0);
    for (pthread_t thread; count--;)
        EXPECT(pthread_create(&thread, NULL, read_pipe, NULL) == 0);
}

static void *work_in_thread(void *ms)
{
    short_work((long)ms * US_PER_MS);
    return NULL;
}

static void run_thread(long ms)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, work_in_thread, (void *)ms) == 0);
    EXPECT(pthread_join(thread, NULL) == 0);
}

static void work_beside_rival(long ms)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, work_in_thread, (void *)ms) == 0);
    long_work(ms * US_PER_MS);
    EXPECT(pthread_join(thread, NULL) == 0);
}

/* Two work, one of them a grandchild, and they stay for long enough to be read once more. */
static void run_workers(long ms)
{
    pid_t child = fork();
    if (!child) {
        pid_t grandchild = fork();
        compute(ms * US_PER_MS);
        usleep(300 * US_PER_MS);
        _exit(grandchild && waitpid(grandchild, NULL, 0) < 0);
    }
    EXPECT(waitpid(child, NULL, 0) == child);
}

/* The parent waits, and the child takes the remaining steps. */
static void go_on_in_child(long unused)
{
    (void)unused;
    int status = 0;
    pid_t child = fork();
    if (child)
        _exit(waitpid(child, &status, 0) != child || status);
}

static void work(long ms)
{
    TIMED(long_work, ms * US_PER_MS);
}

static void other_work(long ms)
{
    TIMED(short_work, ms * US_PER_MS);
}

static void sleep_for(long ms)
{
    TIMED(nap, ms * US_PER_MS);
}

static void use_kernel(long count)
{
    for (long i = 0; i < count; i++)
        TIMED(read_zeros, 64 << 20);
    TIMED(read_in_pieces, 256 * count);
    for (long i = 0; i < count; i++)
        TIMED(touch_pages, 16 << 20);
}

/* No tick finds it, and its calls are not wrapped. */
static void alternate_with_kernel(long count)
{
    while (count--) {
        TIMED(touch_pages, 8 << 20);
        TIMED(draw_bytes, 4);
        TIMED(short_work, 2000);
    }
}

static void switch_profiler(long is_on)
{
    EXPECT((is_on ? cudaProfilerStart() : cudaProfilerStop()) == cudaSuccess);
}

static void count_timers(long unused)
{
    (void)unused;
    FILE *file = fopen("/proc/self/timers", "r");
    add_time("timers", 0);
    for (char line[100]; fgets(line, sizeof line, file);)
        add_time("timers", strncmp(line, "ID:", 3) == 0);
    fclose(file);
}

/* The next so many of ./0.so, ./1.so and so on. */
static void load_libraries(long count)
{
    static int next;
    for (char path[32]; count--;) {
        snprintf(path, sizeof path, "./%d.so", next++);
        EXPECT(dlopen(path, RTLD_NOW));
    }
}

static const struct {
    const char *name;
    void (*run)(long number);
} steps[] = {
    {"launch", launch},
    {"loop", loop},
    {"fast-loop", fast_loop},
    {"waits", waits},
    {"idlers", start_idlers},
    {"thread", run_thread},
    {"workers", run_workers},
    {"fork", go_on_in_child},
    {"work", work},
    {"other-work", other_work},
    {"sleep", sleep_for},
    {"profile", switch_profiler},
    {"alternate", alternate_with_kernel},
    {"timers", count_timers},
    {"kernel", use_kernel},
    {"rival", work_beside_rival},
    {"load", load_libraries},
};

int main(int argc, char **argv)
{
    for (int word = 1; word + 1 < argc; word += 2) {
        size_t step = 0;
        while (strcmp(steps[step].name, argv[word]) != 0)
            EXPECT(++step < sizeof steps / sizeof *steps);
        steps[step].run(strtol(argv[word + 1], NULL, 10));
    }
    for (int i = 0; totals[i].name; i++)
        printf("%s %lld\n", totals[i].name, (long long)totals[i].ns);
}
