/* The program's threads as the sampler knows them. For the sampler's thread. */
#ifndef GPUPROF_WATCH_H
#define GPUPROF_WATCH_H

#include <stdbool.h>
#include <stdint.h>

/* Call once, first. */
void watch_prepare(void);

/* Rows will say nothing of the time before `first_ns`. */
void watch_begin(int64_t first_ns);

void watch_take_ticks(void);

/* The time that a round of looks stands for, and how long after the end of that it comes. */
struct slot {
    int64_t length_ns, late_ns;
};

struct bustle {
    int running_count;
    bool has_kernel_time; /* a thread is often in the kernel */
    bool has_changed;     /* a thread that does more than poll has spent time that no tick shows */
};

/* Looks at each thread from outside. */
struct bustle watch_look(struct slot slot);

/* Looks at the threads that are often in the kernel, if a tick has just found them there. */
void watch_look_into_kernel(void);

/* Writes the rows that are open, and forgets the threads. */
void watch_end(void);

#endif
