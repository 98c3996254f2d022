/* Reads the interpreter's memory without the GIL.
 *
 * What the calling thread's own frames refer to cannot change or be freed while it is in a call,
 * so that is read in place. Another thread may free its frames at any moment: those are copied by
 * the kernel, which fails where a plain read would crash, and what comes back may be nonsense.
 * A signal handler reads its own thread's in that way too, since they may be half written. */
#ifndef GPUPROF_PYTHON_MEMORY_H
#define GPUPROF_PYTHON_MEMORY_H

#include <stdint.h>
#include <string.h>

#include "shim/base/kernel.h"

enum whose { OWN_THREAD, OTHER_THREAD };

/* The bytes at `address`, possibly copied to `spare`. NULL if they cannot be read. */
static inline const uint8_t *view(enum whose whose, uintptr_t address, size_t bytes, void *spare)
{
    if (whose == OWN_THREAD || !address)
        return (const uint8_t *)address;
    return copy_memory(spare, address, bytes) == bytes ? spare : NULL;
}

static inline uintptr_t word_at(const uint8_t *object, size_t offset)
{
    uintptr_t word;
    memcpy(&word, object + offset, sizeof word);
    return word;
}

static inline int32_t int_at(const uint8_t *object, size_t offset)
{
    int32_t number;
    memcpy(&number, object + offset, sizeof number);
    return number;
}

/* A pointer in a structure. 0 if the structure is at 0 or cannot be read. */
static inline uintptr_t follow(enum whose whose, uintptr_t address, size_t offset)
{
    uintptr_t spare;
    const uint8_t *word = address ? view(whose, address + offset, sizeof spare, &spare) : NULL;
    return word ? word_at(word, 0) : 0;
}

#endif
