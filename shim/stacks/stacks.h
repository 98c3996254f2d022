/* The id of the calling thread's stack, with its Python frames. A stack that keeps coming back is
 * recognised by comparing the few words that decide it, which is several times faster than
 * unwinding. Any thread may call. */
#ifndef GPUPROF_STACKS_H
#define GPUPROF_STACKS_H

#include <stdint.h>

/* Loads the unwinder. Stacks will leave out their innermost frames that are in the recorder, or in
 * the library that holds `tracer_function`. */
void stacks_start(const void *tracer_function);

/* ABSENT, and counted as a loss, if there is no stack. */
int64_t stack_capture(void);

#endif
