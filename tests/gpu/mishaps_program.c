/* Runs that go wrong, or only seem to. `mishaps_program NAME` runs one, on a GPU or on the
 * stand-in. traces/mishaps holds recordings of several. */
#include <sched.h>
#include <signal.h>
#include <string.h>

#include <cuda.h>

#include "shim/base/clock.h"
#include "tests/gpu/claim.h"
#include "tests/gpu/kernels.h"

enum { BYTES = 16 << 20, BLOCKS = 64, ROUNDS = 8, NO_SUCH_DEVICE = 99 };

static int *device;
static char host[BYTES];

static void compute_rounds(void)
{
    EXPECT(cudaMalloc((void **)&device, BYTES) == cudaSuccess);
    for (int i = 0; i < ROUNDS; i++)
        launch_increment(device, BLOCKS, NULL);
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
}

/* Prints each code that the program is given. */
static void refusals(void)
{
    int value;
    cudaLaunchConfig_t shape = {.gridDim = {1, 1, 1}, .blockDim = {1, 1, 1}};
    compute_rounds();
    printf("%d\n", cudaSetDevice(NO_SUCH_DEVICE));
    printf("%d\n", cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, NO_SUCH_DEVICE));
    printf("%d\n", cuFuncSetAttribute(NULL, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1));
    printf("%d\n", cudaMemcpy(device, NULL, BYTES, cudaMemcpyHostToDevice));
    printf("%d\n", cudaLaunchKernelExC(&shape, NULL, NULL));
    launch_increment(device, 0, NULL);
    EXPECT(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 0) == cudaSuccess);
    launch_spin(50, NULL);
    EXPECT(cudaStreamQuery(NULL) == cudaErrorNotReady && cudaDeviceSynchronize() == cudaSuccess);
}

static void checked_fault(void)
{
    compute_rounds();
    launch_stray_write(NULL);
    cudaError_t error = cudaDeviceSynchronize();
    printf("%d\n", error);
    exit(error != cudaSuccess);
}

static void ignored_fault(void)
{
    compute_rounds();
    launch_stray_write(NULL);
    for (int i = 0; i < ROUNDS; i++) {
        cudaMemcpy(host, device, BYTES, cudaMemcpyDeviceToHost);
        launch_increment(device, BLOCKS, NULL);
    }
    cudaFree(device);
}

/* The sleep stands for host work, during which the driver learns of the fault. */
static void unchecked_fault(void)
{
    compute_rounds();
    launch_stray_write(NULL);
    usleep(1000000);
}

static void fault_then_reset(void)
{
    unchecked_fault();
    EXPECT(cudaDeviceReset() == cudaSuccess);
}

static void waits_for_contexts(void)
{
#if CUDA_VERSION >= 13000
    CUcontext first;
    cudaEvent_t event;
    compute_rounds();
    EXPECT(!cuCtxGetCurrent(&first) && !cudaEventCreate(&event) && !cudaEventRecord(event, NULL));
    if (cudaSetDevice(1) == cudaSuccess)
        EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    EXPECT(!cuCtxRecordEvent(first, event) && !cuCtxWaitEvent(first, event));
    EXPECT(!cuCtxSynchronize_v2(first));
#endif
}

/* Never sleeps, but shares its one core with other processes. */
static void busy(void)
{
    enum { RIVALS = 3, TURNS = 20, TURN_NS = 15 * NS_PER_MS };
    cpu_set_t one_core = {0};
    CPU_SET(sched_getcpu(), &one_core);
    compute_rounds();
    EXPECT(sched_setaffinity(0, sizeof one_core, &one_core) == 0);
    pid_t parent = getpid(), rivals[RIVALS];
    for (int i = 0; i < RIVALS; i++) {
        EXPECT((rivals[i] = fork()) >= 0);
        while (!rivals[i] && getppid() == parent)
            continue;
        if (!rivals[i])
            _exit(0);
    }
    for (int i = 0; i < TURNS; i++) {
        int64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + TURN_NS;
        while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
            continue;
        launch_increment(device, BLOCKS, NULL);
    }
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    for (int i = 0; i < RIVALS; i++)
        kill(rivals[i], SIGKILL);
}

/* Holds a block for several of the recorder's turns, and has freed it by the end. */
static void memory_peak(void)
{
    void *block;
    compute_rounds();
    EXPECT(cudaMalloc(&block, 512 << 20) == cudaSuccess);
    usleep(1000000);
    EXPECT(cudaFree(block) == cudaSuccess);
}

static const struct mishap {
    const char *name;
    void (*run)(void);
} mishaps[] = {
    {"refusals", refusals},
    {"checked-fault", checked_fault},
    {"ignored-fault", ignored_fault},
    {"unchecked-fault", unchecked_fault},
    {"fault-then-reset", fault_then_reset},
    {"context-waits", waits_for_contexts},
    {"busy", busy},
    {"memory-peak", memory_peak},
};

int main(int argc, char **argv)
{
    const struct mishap *mishap = mishaps, *last = mishaps + sizeof mishaps / sizeof *mishaps - 1;
    EXPECT(argc == 2);
    while (strcmp(mishap->name, argv[1]) != 0)
        EXPECT(mishap++ < last);
    mishap->run();
    return 0;
}
