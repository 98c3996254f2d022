/* Sorts random numbers, and serves that as tests/bench/overhead/runners.py describes. It replies
 * with its thread's CPU time, which includes the signal handler's. */
#include <time.h>
#include <unistd.h>

#include "tests/gpu/claim.h"
#include "tests/gpu/kernels.h"

enum { COUNT = 500000 };

static long long cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000000LL + used.tv_nsec;
}

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

int main(int argc, char **argv)
{
    static int values[COUNT];
    EXPECT(argc == 3);
    launch_increment(NULL, 1, NULL);
    FILE *requests = fopen(argv[1], "r"), *replies = fopen(argv[2], "w");
    EXPECT(requests && replies);
    setlinebuf(replies);
    fprintf(replies, "%d\n", getpid());
    for (char name[32]; fgets(name, sizeof name, requests);) {
        long long start_ns = cpu_ns();
        for (int i = 0; i < COUNT; i++)
            values[i] = (int)random();
        qsort(values, COUNT, sizeof *values, compare);
        fprintf(replies, "1 %lld 0\n", cpu_ns() - start_ns);
    }
    return 0;
}
