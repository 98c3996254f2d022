/* libunwind, loaded so that it cannot disturb the program. After unwinder_load, any thread may
 * call. */
#ifndef GPUPROF_UNWINDER_H
#define GPUPROF_UNWINDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proto/packet.h"

/* False, after one line that says so, if there will be no stacks. */
bool unwinder_load(void);

/* The return addresses, innermost first. Returns how many, 0 without libunwind. */
size_t unwinder_backtrace(void **addresses, size_t capacity);

/* A word of the stack that an unwind read, and what it held. */
struct stack_word {
    const uintptr_t *slot;
    uintptr_t value;
};

/* A return address and a frame pointer for each frame, and some spare for realigned frames. */
enum { STACK_MAX_WORDS = 2 * STACK_MAX_DEPTH + 64 };

/* Unwinds slowly, and lists the words that decide the result, innermost first. `anchor` is the
 * frame address of a live function, and `addresses` the backtrace from its return address on.
 * Whenever that function is at `anchor` and all the words are unchanged, so is the backtrace.
 * Returns how many, or 0 if this stack cannot be described so. */
size_t unwinder_deciding_words(const uintptr_t *anchor, void *const *addresses, size_t depth,
                               struct stack_word words[STACK_MAX_WORDS]);

#endif
