/* The trace's one clock. Any thread may call. */
#ifndef GPUPROF_CLOCK_H
#define GPUPROF_CLOCK_H

#include <stdint.h>
#include <time.h>

enum { NS_PER_MS = 1000000, NS_PER_SECOND = 1000000000 };

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline int64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

/* For the timed waits of pthreads, which count on CLOCK_REALTIME. */
static inline struct timespec lock_deadline(int64_t patience_ms)
{
    int64_t ns = clock_ns(CLOCK_REALTIME) + patience_ms * NS_PER_MS;
    return (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
}

#endif
