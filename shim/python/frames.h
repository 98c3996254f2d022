/* Reads one thread's Python frames, and gives them ids in the trace. A reader belongs to one
 * thread. */
#ifndef GPUPROF_PYTHON_FRAMES_H
#define GPUPROF_PYTHON_FRAMES_H

#include <stdbool.h>

#include "shim/base/map.h"
#include "shim/python/memory.h"

/* A deeper stack loses its middle. */
enum { INNER_FRAMES = 80, OUTER_FRAMES = 24, PYTHON_MAX_FRAMES = INNER_FRAMES + OUTER_FRAMES };

struct python_frame {
    uintptr_t code;
    int64_t offset; /* of the running instruction, in bytes */
};

/* A copy of some of another thread's frames. */
struct frame_window {
    uintptr_t start, end;
    bool is_older;
    uint8_t bytes[2048];
};

/* Starts zeroed. */
struct frame_reader {
    size_t count;
    struct python_frame frames[PYTHON_MAX_FRAMES]; /* innermost first */
    struct map ids;                                /* a hash of frames and their caller -> id */
    struct frame_window windows[2];
};

/* Reads the frames of a PyThreadState, which may be 0; `limit` bounds the work. Of a function that
 * calls itself, only the innermost frame is kept. False if there are none. Safe in a signal
 * handler. */
bool frames_read(struct frame_reader *reader, enum whose whose, uintptr_t thread, size_t limit);

/* For the thread's own frames: the id of the innermost, with `caller_id` (may be ABSENT) outside
 * the outermost. */
int64_t frames_define(struct frame_reader *reader, int64_t caller_id);

#endif
