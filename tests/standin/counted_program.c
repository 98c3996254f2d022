/* Launches what its arguments say, for the tests of counter runs. Each is HOW:NAME:BLOCKS:US:COUNT,
 * where HOW is plain, cooperative, graph, or threads for the same from four threads at once. */
#include <pthread.h>
#include <string.h>

#include "tests/gpu/claim.h"
#include "tests/standin/standin.h"

enum { THREADS = 4, BLOCK_THREADS = 256, MOST_BATCHES = 256 };

struct batch {
    const char *how, *name;
    long blocks, microseconds, count;
    CUstream stream;
};

static void *launch_all(void *argument)
{
    const struct batch *batch = argument;
    CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    CUlaunchConfig config = {batch->blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, NULL, &cooperative, 1};
    for (long i = 0; i < batch->count; i++)
        EXPECT((strcmp(batch->how, "cooperative") == 0
                    ? cuLaunchKernelEx(&config, (CUfunction)batch->name, NULL, NULL)
                    : cuLaunchKernel((CUfunction)batch->name, batch->blocks, 1, 1, BLOCK_THREADS, 1,
                                     1, 0, batch->stream, NULL,
                                     (void **)(batch->microseconds * 1000))) == CUDA_SUCCESS);
    return NULL;
}

static void launch_in_graph(struct batch *batch)
{
    cudaGraph_t graph;
    EXPECT(cudaStreamCreateWithFlags(&batch->stream, 0) == cudaSuccess);
    EXPECT(cudaStreamBeginCapture(batch->stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
    launch_all(batch);
    EXPECT(cudaStreamEndCapture(batch->stream, &graph) == cudaSuccess);
    EXPECT(cudaGraphLaunch(NULL, batch->stream) == cudaSuccess);
}

static void launch_in_threads(struct batch *batch)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_create(&threads[i], NULL, launch_all, batch) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static long next_number(char **text)
{
    return strtol(strsep(text, ":"), NULL, 10);
}

int main(int argc, char **argv)
{
    EXPECT(argc <= MOST_BATCHES);
    for (int i = 1; i < argc; i++) {
        static char copies[MOST_BATCHES][128]; /* the device keeps the names */
        char *text = copies[i];
        snprintf(text, sizeof *copies, "%s", argv[i]);
        struct batch batch = {.how = strsep(&text, ":")};
        batch.name = strsep(&text, ":");
        batch.blocks = next_number(&text);
        batch.microseconds = next_number(&text);
        batch.count = next_number(&text);
        if (strcmp(batch.how, "graph") == 0)
            launch_in_graph(&batch);
        else if (strcmp(batch.how, "threads") == 0)
            launch_in_threads(&batch);
        else
            launch_all(&batch);
    }
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    puts("done");
    return 0;
}
