/* What a code object says about itself. No state. */
#ifndef GPUPROF_PYTHON_CODE_H
#define GPUPROF_PYTHON_CODE_H

#include <stdbool.h>

#include "shim/python/memory.h"

/* For the calling thread's own frames. NULL if there is no code object at that address. */
const uint8_t *code_object(uintptr_t code);

/* Tells such an object from an earlier one at its address. 0 if there is none there. */
uint64_t code_stamp(uintptr_t code);

/* In UTF-8, cut to fit. */
struct code_names {
    char file[1024], function[256];
};

/* With this, the next two take the copy of another thread's object, let the kernel read what it
 * refers to, and are safe in a signal handler. Without it, they read in place. */
struct code_room {
    uint8_t bytes[256 << 10]; /* the line table of some 10,000 lines */
};

bool code_names(const uint8_t *object, struct code_names *names, struct code_room *room);

/* The line of the instruction that lies `offset` bytes into the code. 0 if it has no source. */
int code_line(const uint8_t *object, int64_t offset, struct code_room *room);

#endif
