/* Launches from stacks that never repeat. `recursive_program DEPTH CHILDREN` forks that many
 * children meanwhile, each of which loads a library, as a Python worker does on its first import.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "tests/gpu/claim.h"
#include "tests/gpu/kernels.h"
#include "tests/standin/standin.h"

enum { PATIENCE_SECONDS = 20, LAUNCHES_PER_DELIVERY = 4096 };

static atomic_bool is_over;
static volatile int halves;
static long launches;

__attribute__((noinline)) static void split(long depth)
{
    if (is_over)
        return;
    if (!depth) {
        launch_increment(NULL, 1, NULL);
        /* The stand-in's buffers hold so few records that a backlog can outlast the exit. */
        if (++launches % LAUNCHES_PER_DELIVERY == 0)
            activity_deliver();
        return;
    }
    split(depth - 1);
    halves += 1;
    split(depth - 1);
    halves += 2;
}

static void *launch_all(void *depth)
{
    split(strtol(depth, NULL, 10));
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    return NULL;
}

static void fork_a_loader(void)
{
    pid_t child = fork();
    if (!child) {
        alarm(PATIENCE_SECONDS);
        _exit(!dlopen("libm.so.6", RTLD_NOW));
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 3);
    launch_increment(NULL, 1, NULL);
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, launch_all, argv[1]) == 0);
    long children = strtol(argv[2], NULL, 10);
    for (long i = 0; i < children; i++)
        fork_a_loader();
    is_over = children > 0;
    pthread_join(thread, NULL);
}
