/* Does to its process what its arguments say, one step after another, on the stand-in or,
 * but for a few steps, on a GPU. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cudaProfiler.h>
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>

#include "shim/base/clock.h"
#include "tests/gpu/claim.h"
#include "tests/gpu/kernels.h"
#include "tests/standin/standin.h"

#pragma weak activity_deliver
#pragma weak activity_traces_kernels
#pragma weak callbacks_take_count
#pragma weak disk_resize
#pragma weak disk_stall
#pragma weak report_fatal_error

enum { DESCRIPTORS = 1000, LAUNCHES_PER_THREAD = 300, COPY_BYTES = 4 << 20 };

static char **later_steps;

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static void launch(const char *count)
{
    /* A real driver, unlike the stand-in, changes errno itself. */
    bool is_on_gpu = !activity_traces_kernels;
    for (long left = number(count); left > 0; left--) {
        errno = EDOM;
        launch_increment(NULL, 1, NULL);
        EXPECT(cudaGetLastError() == cudaSuccess && (errno == EDOM || is_on_gpu));
    }
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
}

static void spin(const char *milliseconds)
{
    launch_spin((int)number(milliseconds), NULL);
}

static void queue(const char *count)
{
    for (long left = number(count); left > 0; left--)
        launch_increment(NULL, 1, NULL);
}

/* Keeps the queue full of 1 ms kernels, and prints when each launch returned. */
static void flood(const char *milliseconds)
{
    for (int64_t end_ns = now_ns() + number(milliseconds) * NS_PER_MS; now_ns() < end_ns;) {
        launch_spin(1, NULL);
        printf("%lld\n", NUMBER(now_ns()));
        fflush(stdout);
    }
}

/* Launches and waits for that long, and prints when each turn began and ended. */
static void tick(const char *milliseconds)
{
    for (int64_t end_ns = now_ns() + number(milliseconds) * NS_PER_MS; now_ns() < end_ns;) {
        int64_t start_ns = now_ns();
        launch_spin(2, NULL);
        EXPECT(cudaDeviceSynchronize() == cudaSuccess);
        printf("%lld %lld\n", NUMBER(start_ns), NUMBER(now_ns()));
    }
}

static void time_launches(const char *count)
{
    int64_t start_ns = now_ns();
    launch(count);
    printf("%lld ns a launch\n", NUMBER((now_ns() - start_ns) / number(count)));
}

static void switch_profiler(const char *how)
{
    bool is_start = strstr(how, "start");
    if (strstr(how, "driver"))
        EXPECT((is_start ? cuProfilerStart() : cuProfilerStop()) == CUDA_SUCCESS);
    else
        EXPECT((is_start ? cudaProfilerStart() : cudaProfilerStop()) == cudaSuccess);
}

static void *wait_then_launch(void *barrier)
{
    pthread_barrier_wait(barrier);
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    launch("5");
    return NULL;
}

/* Recording stops while another thread is in a call, and resumes once that has returned. */
static void pause_during_wait(const char *milliseconds)
{
    pthread_t thread;
    pthread_barrier_t step;
    pthread_barrier_init(&step, NULL, 2);
    spin(milliseconds);
    EXPECT(pthread_create(&thread, NULL, wait_then_launch, &step) == 0);
    pthread_barrier_wait(&step);
    usleep(number(milliseconds) * 1000 / 3);
    switch_profiler("stop");
    pthread_barrier_wait(&step);
    switch_profiler("start");
    pthread_barrier_wait(&step);
    pthread_join(thread, NULL);
}

static void show_tracing(const char *label)
{
    printf("%s %d %d\n", label, callbacks_take_count(), activity_traces_kernels());
    fflush(stdout);
}

static void capture(const char *what)
{
    static cudaStream_t stream;
    static cudaGraphExec_t runnable;
    cudaGraph_t graph;
    if (strstr(what, "begin"))
        EXPECT(!cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) &&
               !cudaStreamBeginCapture(stream, strstr(what, "global")
                                                   ? cudaStreamCaptureModeGlobal
                                                   : cudaStreamCaptureModeRelaxed));
    else if (strcmp(what, "launch") == 0)
        launch_increment(NULL, 1, stream);
    else if (strcmp(what, "end") == 0)
        EXPECT(!cudaStreamEndCapture(stream, &graph) && !cudaGraphInstantiate(&runnable, graph, 0));
    else
        EXPECT(!cudaGraphLaunch(runnable, stream) && !cudaStreamSynchronize(stream));
}

static void push_range(const char *name)
{
    nvtxRangePushA(name);
}

static void pop_ranges(const char *count)
{
    for (long left = number(count); left > 0; left--)
        nvtxRangePop();
}

static void start_driver(const char *flags)
{
    EXPECT(cuInit((unsigned)number(flags)) == CUDA_SUCCESS);
}

static void set_device(const char *device)
{
    EXPECT(cudaSetDevice((int)number(device)) == cudaSuccess);
}

static void change_disk(const char *how)
{
    /* Device records lag the launches. Those of the stall must arrive while it lasts. */
    if (strcmp(how, "answers") == 0)
        activity_deliver();
    if (number(how))
        disk_resize(number(how));
    else
        disk_stall(strcmp(how, "stalls") == 0);
}

/* Uses this much CPU time, and prints when it began and ended. */
static void compute(const char *milliseconds)
{
    int64_t start_ns = now_ns();
    int64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + number(milliseconds) * NS_PER_MS;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
        continue;
    printf("%lld %lld\n", NUMBER(start_ns), NUMBER(now_ns()));
}

static void *launch_in_thread(void *barrier)
{
    launch_increment(NULL, 1, NULL);
    pthread_barrier_wait(barrier);
    for (int i = 1; i < LAUNCHES_PER_THREAD; i++)
        launch_increment(NULL, 1, NULL);
    return NULL;
}

static void launch_in_threads(const char *count)
{
    long total = number(count);
    pthread_t threads[total];
    pthread_barrier_t all_alive;
    pthread_barrier_init(&all_alive, NULL, total);
    for (long i = 0; i < total; i++)
        EXPECT(pthread_create(&threads[i], NULL, launch_in_thread, &all_alive) == 0);
    for (long i = 0; i < total; i++)
        pthread_join(threads[i], NULL);
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
}

/* Uploads zeros, but for a 1 at this offset unless it is negative. */
static void upload(const char *offset)
{
    static char host[COPY_BYTES];
    static void *device;
    EXPECT(device || cudaMalloc(&device, COPY_BYTES) == cudaSuccess);
    memset(host, 0, COPY_BYTES);
    if (number(offset) >= 0)
        host[number(offset)] = 1;
    EXPECT(cudaMemcpy(device, host, COPY_BYTES, cudaMemcpyHostToDevice) == cudaSuccess);
}

static void copy_to_peer(const char *device)
{
    EXPECT(cudaMemcpyPeer(NULL, (int)number(device), NULL, 1 - (int)number(device), 1000) ==
           cudaSuccess);
}

static void sleep_ms(const char *milliseconds)
{
    usleep(number(milliseconds) * 1000);
}

/* Says the word, and goes on when a line or the end of its input comes. */
static void pause_for_input(const char *word)
{
    puts(word);
    fflush(stdout);
    getchar();
}

static void *launch_for_ever(void *unused)
{
    for (;;) {
        push_range("turn");
        launch_increment(NULL, 1, NULL);
        EXPECT(cudaDeviceSynchronize() == cudaSuccess);
        pop_ranges("1");
        /* Any signal to the process would cut this short. */
        EXPECT(nanosleep(&(struct timespec){0, 200000}, NULL) == 0);
    }
    return unused;
}

static void launch_in_background(const char *count)
{
    nvtxInitialize(NULL); /* on first use, NVTX would race with itself */
    pthread_t thread;
    for (long left = number(count); left > 0; left--)
        EXPECT(pthread_create(&thread, NULL, launch_for_ever, NULL) == 0);
}

static void count_threads(const char *label)
{
    struct dirent **entries;
    printf("%s %d\n", label, scandir("/proc/self/task", &entries, NULL, NULL) - 2);
}

/* The descriptors must still be open, and unused. */
static void check_own_file(void)
{
    struct stat file;
    for (int descriptor = 3; descriptor < DESCRIPTORS; descriptor++) {
        if (fstat(descriptor, &file) != 0 || file.st_size || lseek(descriptor, 0, SEEK_CUR))
            _exit(3);
    }
}

static void reuse_descriptors(const char *path)
{
    closefrom(0);
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++)
        EXPECT(open(path, O_RDWR | O_CREAT, 0666) == descriptor);
    atexit(check_own_file);
}

/* The child takes the later steps. The parent waits for it, or leaves it behind. */
static void fork_child(const char *parent)
{
    fflush(stdout);
    pid_t child = fork();
    int status = 0;
    if (child && strcmp(parent, "waits") == 0)
        EXPECT(waitpid(child, &status, 0) == child);
    if (child)
        exit(status != 0);
}

static void execute(const char *path)
{
    later_steps[-1] = (char *)path;
    execv(path, later_steps - 1);
}

static void run_plugin(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    EXPECT(plugin);
    ((void (*)(void))dlsym(plugin, "run_plugin"))();
    dlclose(plugin);
}

static void limit_file_size(const char *bytes)
{
    EXPECT(setrlimit(RLIMIT_FSIZE, &(struct rlimit){number(bytes), RLIM_INFINITY}) == 0);
}

static void break_cupti(const char *unused)
{
    (void)unused;
    report_fatal_error();
}

static void change_folder(const char *path)
{
    EXPECT(chdir(path) == 0);
}

static void end(const char *how)
{
    if (strcmp(how, "_exit") == 0)
        _exit(0);
    if (number(how) < 0)
        kill(getpid(), (int)-number(how));
    exit((int)number(how));
}

static const struct step {
    const char *name;
    void (*take)(const char *argument);
} steps[] = {
    {"launch", launch},
    {"spin", spin},
    {"queue", queue},
    {"flood", flood},
    {"tick", tick},
    {"time", time_launches},
    {"profiler", switch_profiler},
    {"pause-during-wait", pause_during_wait},
    {"tracing", show_tracing},
    {"capture", capture},
    {"push", push_range},
    {"pop", pop_ranges},
    {"init", start_driver},
    {"device", set_device},
    {"disk", change_disk},
    {"compute", compute},
    {"threads", launch_in_threads},
    {"background", launch_in_background},
    {"upload", upload},
    {"peer", copy_to_peer},
    {"sleep", sleep_ms},
    {"pause", pause_for_input},
    {"count-threads", count_threads},
    {"reuse-descriptors", reuse_descriptors},
    {"fork", fork_child},
    {"exec", execute},
    {"plugin", run_plugin},
    {"limit-file-size", limit_file_size},
    {"break-cupti", break_cupti},
    {"chdir", change_folder},
    {"end", end},
};

int main(int argc, char **argv)
{
    for (int i = 1; i + 1 < argc; i += 2) {
        const struct step *step = steps, *last = steps + sizeof steps / sizeof *steps - 1;
        while (strcmp(step->name, argv[i]) != 0)
            EXPECT(step++ < last);
        later_steps = argv + i + 2;
        step->take(argv[i + 1]);
    }
    return 0;
}
