/* What glibc gained after 2.28. `make WITH=conda` includes this in every file. */
#ifndef GPUPROF_OLD_GLIBC_LATER_FUNCTIONS_H
#define GPUPROF_OLD_GLIBC_LATER_FUNCTIONS_H

#include <semaphore.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static inline pid_t gettid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

static inline int getcpu(unsigned *cpu, unsigned *node)
{
    return (int)syscall(SYS_getcpu, cpu, node, NULL);
}

static inline void closefrom(int first)
{
    for (int descriptor = getdtablesize() - 1; descriptor >= first; descriptor--)
        close(descriptor);
}

/* Only the wall clock can be waited for, so setting it back lengthens a wait that is under way. */
static inline int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline)
{
    const long second_ns = 1000000000;
    struct timespec now, wall;
    clock_gettime(clock, &now);
    clock_gettime(CLOCK_REALTIME, &wall);
    long end_ns = (wall.tv_sec + deadline->tv_sec - now.tv_sec) * second_ns + wall.tv_nsec +
                  deadline->tv_nsec - now.tv_nsec;
    return sem_timedwait(semaphore, &(struct timespec){end_ns / second_ns, end_ns % second_ns});
}

#endif
