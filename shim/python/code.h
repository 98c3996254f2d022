/* What a code object says about itself. No state; see memory.h for `whose`. */
#ifndef GPUPROF_PYTHON_CODE_H
#define GPUPROF_PYTHON_CODE_H

#include <stdbool.h>

#include "shim/python/memory.h"

enum { CODE_MAX_BYTES = UINT8_MAX };

/* The code object at that address, as `view` gives it. NULL if there is none. */
const uint8_t *code_view(enum whose whose, uintptr_t code, uint8_t spare[CODE_MAX_BYTES]);

/* Tells the code object from an earlier one at its address. 0 if there is none there. */
uint64_t code_stamp(enum whose whose, uintptr_t code);

/* In UTF-8, cut to fit. */
struct code_names {
    char file[1024], function[256];
};

/* Given this, the next two allocate nothing, and are safe in a signal handler. It may be NULL. */
struct code_room {
    uint8_t bytes[256 << 10]; /* the line table of some 10,000 lines */
};

bool code_names(enum whose whose, const uint8_t *object, struct code_names *names,
                struct code_room *room);

/* The line of the instruction that lies `offset` bytes into the code. 0 if it has no source. */
int code_line(enum whose whose, const uint8_t *object, int64_t offset, struct code_room *room);

#endif
