/* Replays a wide graph of empty kernels, and prints its own memory after each tenth of them.
 * Usage: workload KERNELS WIDTH DEPTH */
#include <sys/resource.h>

#include "shim/base/clock.h"
#include "tests/gpu/claim.h"
#include "tests/gpu/kernels.h"

enum { CHECKPOINTS = 10 };

/* `width` independent chains of `depth` kernels. */
static cudaGraphExec_t make_graph(long width, long depth)
{
    int *no_values = NULL;
    struct cudaKernelNodeParams kernel = {(void *)increment_kernel(), {1, 1, 1}, {1, 1, 1}, 0,
                                          (void *[]){&no_values},     NULL};
    cudaGraph_t graph;
    EXPECT(cudaGraphCreate(&graph, 0) == cudaSuccess);
    for (long chain = 0; chain < width; chain++) {
        cudaGraphNode_t node = NULL;
        for (long step = 0; step < depth; step++) {
            cudaGraphNode_t before = node;
            EXPECT(cudaGraphAddKernelNode(&node, graph, &before, step > 0, &kernel) == cudaSuccess);
        }
    }
    cudaGraphExec_t runnable;
    EXPECT(cudaGraphInstantiate(&runnable, graph, 0) == cudaSuccess);
    return runnable;
}

static void print_checkpoint(long kernels, int64_t start_ns)
{
    char line[256];
    FILE *file = fopen("/proc/self/statm", "re");
    EXPECT(file && fgets(line, sizeof line, file));
    fclose(file);
    char *resident_pages;
    strtol(line, &resident_pages, 10);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("checkpoint %ld %ld %ld %ld\n", kernels, (long)(now_ns() - start_ns),
           strtol(resident_pages, NULL, 10) * sysconf(_SC_PAGESIZE), usage.ru_maxrss * 1024);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 4);
    long total = strtol(argv[1], NULL, 10), width = strtol(argv[2], NULL, 10);
    long depth = strtol(argv[3], NULL, 10), kernels = 0;
    EXPECT(width > 0 && depth > 0);
    cudaGraphExec_t graph = make_graph(width, depth);
    int64_t start_ns = now_ns();
    for (int checkpoint = 1; checkpoint <= CHECKPOINTS; checkpoint++) {
        for (; kernels < total * checkpoint / CHECKPOINTS; kernels += width * depth)
            EXPECT(cudaGraphLaunch(graph, NULL) == cudaSuccess);
        EXPECT(cudaDeviceSynchronize() == cudaSuccess);
        print_checkpoint(kernels, start_ns);
    }
    return 0;
}
