/* How a kernel slows as its data outgrows the L2 cache: docs/model.md. */
#ifndef GPUANALYZE_L2_STEP_H
#define GPUANALYZE_L2_STEP_H

#include "analyzer/predict/study.h"

/* A kernel's mean launch at the largest size. */
struct l2_evidence {
    double working_ns;
    double waves;      /* 0 if the trace does not say */
    double data_bytes; /* of the whole run */
    bool has_fixed_grid;
    bool is_counted; /* or else the rest is 0 */
    double l2_bytes, dram_bytes, instructions, busy_ns;
};

/* The shares are of the time that a launch takes with all its data in L2. */
struct l2_step {
    double cache_bytes;
    double crowding;        /* the part of the run's data that competes with the kernel's for L2 */
    double streaming_share; /* for memory to deliver each of its bytes once */
    double waiting_share;   /* that threads wait longer, where too few run to hide it */
    double rereading_share; /* for memory to deliver what it reads again and again */
    double doubt;           /* of the first two, as a part of their logarithm */
};

struct l2_slowdown {
    double factor, doubt; /* the latter is a logarithm */
};

struct l2_step l2_step_of(const struct study *study, const struct l2_evidence *evidence);

/* Against a launch with all its data in L2. Both figures rise with the data. */
struct l2_slowdown l2_slowdown(const struct l2_step *step, double data_bytes);

#endif
