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

/* 0 outside the copy. */
static inline uintptr_t stack_copy_word(const struct stack_copy *copy, uintptr_t address)
{
    uintptr_t index = (address - copy->sp) / sizeof address;
    return address % sizeof address == 0 && index < copy->bytes / sizeof address
               ? copy->words[index]
               : 0;
}

/* Where on a stack its innermost calls have left their return addresses: for trails.h. */
enum { TRAIL_CALLS = 32 };

struct trail {
    size_t count;
    struct trail_call {
        uintptr_t place, return_address;
    } calls[TRAIL_CALLS];
};

/* The instruction's address plus 1, then the return addresses. Each of those lies in a module's
 * code, so no data of the program's gets out. It ends early at one in [stop_start, stop_end).
 * Of a function that calls itself only the innermost frame is kept, or each sample of a sort would
 * have a stack of its own. Returns how many, and adds to `trail` unless that is NULL. */
size_t stack_copy_unwind(const struct stack_copy *copy, uintptr_t stop_start, uintptr_t stop_end,
                         void **addresses, size_t capacity, struct trail *trail);

#endif
