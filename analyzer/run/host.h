/* What a run's threads were seen doing (docs/host.md). It is part of the run, which owns it.
 * host_samples.h fills and reads the samples, and host_places.h names their stacks. */
#ifndef GPUANALYZE_HOST_H
#define GPUANALYZE_HOST_H

#include "analyzer/base/memory.h"
#include "analyzer/base/numbers.h"

/* Its times are those of the whole run, whatever the filter. */
struct host_sample {
    int64_t start_ns, end_ns;
    int64_t first_ns, last_ns; /* of its looks, which are evenly spaced */
    int64_t weight_ns;         /* the time that it stands for */
    uint32_t thread, awaited;  /* numbered as in calls, then those that make none; or NONE */
    uint32_t frame;            /* may be NONE */
    uint32_t look_count : 24;  /* 0 if it is known to hold throughout */
    uint32_t activity : 7;     /* enum thread_activity */
    uint32_t is_watched : 1;   /* the time since the thread's sample before was sampled too */
};

/* The last is Python's own start and exit. */
enum host_kind { HOST_CODE, HOST_IMPORT, HOST_COMPILATION, HOST_INTERPRETER };

/* Name, file and kind identify it, in other runs of the program too. */
struct host_function {
    const char *name; /* "parse", "import torch", "compilation (XLA)", "(inside libfoo.so)" */
    const char *file; /* the user's; NULL if unknown */
    enum host_kind kind;
    bool is_users; /* the stack has a frame of the user's */
};

/* A public function of a Python package, beneath a line of the user's. */
struct host_callee {
    const char *name; /* "ImageFile.load (PIL)"; none of its callers has the same */
    uint32_t caller;  /* or NONE */
};

/* A stack, as it is told to the user. */
struct host_place {
    uint32_t function;
    uint32_t callee;    /* the innermost, or NONE */
    int64_t line;       /* 0 if unknown */
    const char *within; /* the library's function that the line was in, or NULL */
    const char *root;   /* the outermost of the user's functions, or NULL */
};

struct host {
    ARRAY(struct host_sample) samples; /* by thread, then by time; empty in older traces */
    ARRAY(size_t) first_samples;       /* by thread, and one more for the end */
    uint32_t main_thread;              /* NONE if unknown */

    ARRAY(struct host_function) functions;
    ARRAY(struct host_callee) callees;
    ARRAY(struct host_place) places; /* the first is that of no stack */
    ARRAY(uint32_t) frame_places;    /* by frame; 0 unless a sample has it */
};

static inline const struct host_place *host_place_of(const struct host *host, uint32_t frame)
{
    return &host->places.items[frame == NONE ? 0 : host->frame_places.items[frame]];
}

static inline const struct host_function *host_function_of(const struct host *host, uint32_t frame)
{
    return &host->functions.items[host_place_of(host, frame)->function];
}

#endif
