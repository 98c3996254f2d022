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

/* Looks at each thread from outside. False if each has either run or slept since the last time. */
bool watch_look(void);

/* Writes the rows that are open, and forgets the threads. */
void watch_end(void);

#endif
