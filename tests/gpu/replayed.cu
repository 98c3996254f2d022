/* Kernels that a counter run must leave out or leave unharmed. Each argument names a case, and
 * prints a figure that a careless replay would change. */
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <thread>

#include <cooperative_groups.h>

__device__ void spin(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

/* The number only gives each case a kernel with a name of its own. */
template <int Case> __global__ void count(unsigned *total, long long cycles)
{
    spin(cycles);
    atomicAdd(total, 1);
}

__global__ void count_together(unsigned *total)
{
    spin(2000000);
    cooperative_groups::this_grid().sync();
    atomicAdd(total, 1);
}

__global__ void await_flag(const volatile unsigned *flag)
{
    while (!*flag) {
    }
}

static unsigned *total;
static cudaStream_t streams[2];

static void cooperative()
{
    void *arguments[] = {&total};
    for (int i = 0; i < 20; i++)
        cudaLaunchCooperativeKernel((void *)count_together, 8, 32, arguments);
}

static void graph()
{
    cudaGraph_t nodes;
    cudaGraphExec_t runnable;
    count<1><<<8, 32, 0, streams[0]>>>(total, 2000000);
    cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    count<1><<<8, 32, 0, streams[0]>>>(total, 2000000);
    count<2><<<8, 32, 0, streams[0]>>>(total, 2000000);
    cudaStreamEndCapture(streams[0], &nodes);
    cudaGraphInstantiate(&runnable, nodes);
    for (int i = 0; i < 20; i++)
        cudaGraphLaunch(runnable, streams[0]);
}

static void mutual()
{
    /* Loading a kernel waits for the GPU, so that must not be left to its launch. */
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, count<3>);
    await_flag<<<1, 1, 0, streams[0]>>>(total);
    count<3><<<1, 1, 0, streams[1]>>>(total, 40000000);
}

static void many()
{
    for (int i = 0; i < 50000; i++)
        count<4><<<1, 32>>>(total, 0);
}

static void long_one()
{
    count<5><<<132, 32>>>(total, 2000000000);
}

/* Another thread fills pinned memory meanwhile, as a data loader does. */
static void pinned()
{
    enum { SLOTS = 1 << 20 };
    volatile char *slots;
    cudaMallocHost((void **)&slots, SLOTS);
    memset((void *)slots, 0, SLOTS);
    std::atomic<bool> is_over{false};
    int filled = 0, lost = 0;
    std::thread writer([&] {
        for (; !is_over && filled < SLOTS; slots[filled++] = 1)
            std::this_thread::sleep_for(std::chrono::microseconds(20));
    });
    for (int i = 0; i < 20; i++)
        count<6><<<8, 32>>>(total, 2000000);
    cudaDeviceSynchronize();
    is_over = true;
    writer.join();
    for (int i = 0; i < filled; i++)
        lost += !slots[i];
    printf("%d writes lost\n", lost);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)();
    } cases[] = {{"cooperative", cooperative}, {"graph", graph},
                 {"mutual", mutual},           {"many", many},
                 {"long", long_one},           {"pinned", pinned}};
    cudaMalloc(&total, sizeof *total);
    for (cudaStream_t &stream : streams)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    for (int i = 1; i < argc; i++) {
        unsigned result = 0;
        cudaMemcpy(total, &result, sizeof result, cudaMemcpyHostToDevice);
        cudaDeviceSynchronize();
        for (const auto &known : cases) {
            if (strcmp(known.name, argv[i]) == 0)
                known.run();
        }
        cudaDeviceSynchronize();
        cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
        printf("%s %u\n", argv[i], result);
    }
    return cudaGetLastError() != cudaSuccess;
}
