/* Unwinds a copy of the top of a stack, which may be cut short, stale or nonsense. For the thread
 * that uses code_map.h. */
#ifndef GPUPROF_STACK_COPIES_H
#define GPUPROF_STACK_COPIES_H

#include <stddef.h>
#include <stdint.h>

enum { STACK_COPY_BYTES = 24 << 10 };

struct stack_copy {
    uintptr_t pc, sp;
    uintptr_t bp; /* 0 if it is not known */
    size_t bytes;
    uintptr_t words[STACK_COPY_BYTES / sizeof(uintptr_t)]; /* from sp on */
};

/* The instruction's address plus 1, then the return addresses. Each of those lies in a module's
 * code, so no data of the program's gets out. It ends early at one in [stop_start, stop_end).
 * Of a function that calls itself only the innermost frame is kept, or each sample of a sort would
 * have a stack of its own. Returns how many. */
size_t stack_copy_unwind(const struct stack_copy *copy, uintptr_t stop_start, uintptr_t stop_end,
                         void **addresses, size_t capacity);

#endif
