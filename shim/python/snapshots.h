/* A thread's Python frames at any instant, in a form that outlasts their code objects: an imported
 * module's is freed long before the trace is opened. */
#ifndef GPUPROF_PYTHON_SNAPSHOTS_H
#define GPUPROF_PYTHON_SNAPSHOTS_H

#include "shim/python/code.h"
#include "shim/python/frames.h"

/* The names are offsets into a store that only grows. */
union python_place {
    struct {
        uint64_t file : 22, function : 22, line : 20;
    };
    uint64_t bits; /* 0 for a frame without source */
};

struct python_snapshot {
    size_t count;
    union python_place places[PYTHON_MAX_FRAMES]; /* innermost first */
};

/* What one thread needs to take snapshots. Starts zeroed. */
struct snapshot_room {
    struct frame_reader reader;
    struct iovec pieces[PYTHON_MAX_FRAMES];
    struct code_names names;
    uint8_t objects[PYTHON_MAX_FRAMES * UINT8_MAX];
    struct code_room code;
};

/* `thread` is a PyThreadState, 0 or nonsense. Any thread may call, also in a signal handler: this
 * takes no lock, allocates nothing, and lets the kernel do all reading. */
void snapshot_take(struct python_snapshot *snapshot, uintptr_t thread, struct snapshot_room *room);

const char *snapshot_name(uint64_t offset);

/* As frames_define. `ids` is the calling thread's, and remembers frames for one trace. */
int64_t snapshot_define(const struct python_snapshot *snapshot, int64_t caller_id, struct map *ids);

#endif
