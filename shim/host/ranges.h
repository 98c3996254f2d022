/* Ranges that the program names, which become RANGE phases. They may open long before the GPU is
 * used, or in a process that never uses it, so until ranges_start they only take bounded memory.
 * Any thread may call; one lock covers it all. */
#ifndef GPUPROF_RANGES_H
#define GPUPROF_RANGES_H

#include <stdbool.h>
#include <stdint.h>

/* Either is set, or neither for a range without a name. The text is copied. */
struct range_name {
    const char *text;
    uint64_t handle; /* from ranges_register_name */
};

/* Returns 0 for NULL. */
uint64_t ranges_register_name(const char *text);

/* Each thread has a stack for each domain. Both return the range's depth from 0, or -1. */
int range_push(uintptr_t domain, struct range_name name);
int range_pop(uintptr_t domain);

/* A range that any thread may close. Its handle is 0 if it is not followed. */
uint64_t range_open(struct range_name name);
void range_close(uint64_t handle);

/* The trace now exists. If recording is on, it gets the ranges that have closed so far. */
void ranges_start(bool is_on);

/* A range that is open when recording stops is cut there, and goes on when that resumes. */
void ranges_stop(int64_t time_ns);
void ranges_resume(int64_t time_ns);

#endif
