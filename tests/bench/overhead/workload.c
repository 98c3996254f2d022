/* The loops that the recorder's overhead is measured on. `workload REQUESTS REPLIES` serves them as
 * runners.py describes. Without arguments it is an almost empty program. */
#include <string.h>
#include <unistd.h>

#include <nvtx3/nvToolsExt.h>

#include "shim/base/clock.h"
#include "tests/gpu/claim.h"
#include "tests/gpu/kernels.h"

enum { WARM_UP_SHARE = 10, BUFFER_BYTES = 128 << 20 };

static int *device;
static char *pageable, *pinned;

static void launch(int turn)
{
    (void)turn;
    launch_increment(device, 1, NULL);
}

/* The statement after each call keeps the compiler from merging them. */
#define SITE(n)                                                                                    \
    case n:                                                                                        \
        launch_increment(device, 1, NULL);                                                         \
        __asm__ volatile("" ::"i"(n));                                                             \
        break;
#define FIVE_SITES(n) SITE(n) SITE((n) + 1) SITE((n) + 2) SITE((n) + 3) SITE((n) + 4)
#define TWENTY_SITES(n) FIVE_SITES(n) FIVE_SITES((n) + 5) FIVE_SITES((n) + 10) FIVE_SITES((n) + 15)

static void launch_from_100_sites(int turn)
{
    switch (turn % 100) {
        TWENTY_SITES(0)
        TWENTY_SITES(20) TWENTY_SITES(40) TWENTY_SITES(60) TWENTY_SITES(80) default : break;
    }
}

static void launch_and_read(int turn)
{
    launch_increment(device, 1, NULL);
    EXPECT(cudaMemcpy(&turn, device, sizeof turn, cudaMemcpyDeviceToHost) == cudaSuccess);
}

static void launch_graph_and_wait(int turn)
{
    enum { KERNELS = 100 };
    static cudaGraphExec_t runnable;
    (void)turn;
    if (!runnable) {
        cudaGraph_t graph;
        EXPECT(!cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
        for (int i = 0; i < KERNELS; i++)
            launch_increment(device, 1, cudaStreamPerThread);
        EXPECT(!cudaStreamEndCapture(cudaStreamPerThread, &graph) &&
               !cudaGraphInstantiate(&runnable, graph, 0));
    }
    EXPECT(!cudaGraphLaunch(runnable, NULL) && !cudaStreamSynchronize(NULL));
}

/* Uploads and downloads in turn, walking through a buffer larger than the CPU's caches. */
static void copy(char **host, size_t bytes, int turn)
{
    if (!*host) {
        if (host == &pinned)
            EXPECT(cudaMallocHost((void **)host, BUFFER_BYTES) == cudaSuccess);
        else
            EXPECT((*host = malloc(BUFFER_BYTES)));
        memset(*host, 1, BUFFER_BYTES);
    }
    char *part = *host + (size_t)turn * bytes % BUFFER_BYTES;
    EXPECT((turn % 2 ? cudaMemcpy(part, device, bytes, cudaMemcpyDeviceToHost)
                     : cudaMemcpy(device, part, bytes, cudaMemcpyHostToDevice)) == cudaSuccess);
}

static const struct loop {
    const char *name;
    int turns;
    void (*step)(int turn);
    char **host; /* for a loop of copies */
    size_t copy_bytes;
} loops[] = {
    {"storm", 1000, launch, NULL, 0},
    {"sites", 2000, launch_from_100_sites, NULL, 0},
    {"read", 200, launch_and_read, NULL, 0},
    {"graph", 40, launch_graph_and_wait, NULL, 0},
    {"pageable-64K", 2000, NULL, &pageable, 64 << 10},
    {"pageable-1M", 400, NULL, &pageable, 1 << 20},
    {"pageable-16M", 20, NULL, &pageable, 16 << 20},
    {"pinned-64K", 4000, NULL, &pinned, 64 << 10},
    {"pinned-1M", 1000, NULL, &pinned, 1 << 20},
    {"pinned-16M", 100, NULL, &pinned, 16 << 20},
};

static void run_turns(const struct loop *loop, int turns)
{
    for (int turn = 0; turn < turns; turn++) {
        if (loop->step)
            loop->step(turn);
        else
            copy(loop->host, loop->copy_bytes, turn);
    }
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
}

static void time_loop(const char *name, FILE *replies)
{
    const struct loop *loop = loops, *end = loops + sizeof loops / sizeof *loops;
    while (loop < end && strcmp(loop->name, name) != 0)
        loop++;
    EXPECT(loop < end);
    run_turns(loop, loop->turns / WARM_UP_SHARE);
    nvtxRangePushA(name);
    int64_t start_ns = now_ns();
    run_turns(loop, loop->turns);
    int64_t spent_ns = now_ns() - start_ns;
    nvtxRangePop();
    fprintf(replies, "%d %lld %lld\n", loop->turns, (long long)spent_ns, (long long)start_ns);
}

int main(int argc, char **argv)
{
    EXPECT(cudaMalloc((void **)&device, 16 << 20) == cudaSuccess);
    launch_and_read(0);
    if (argc < 3)
        return 0;
    FILE *requests = fopen(argv[1], "r"), *replies = fopen(argv[2], "w");
    EXPECT(requests && replies);
    setlinebuf(replies);
    fprintf(replies, "%d\n", getpid());
    for (char name[32]; fscanf(requests, "%31s", name) == 1;)
        time_loop(name, replies);
    return 0;
}
