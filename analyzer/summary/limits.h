/* What hardware counters say limits each kernel: docs/counters.md. */
#ifndef GPUANALYZE_LIMITS_H
#define GPUANALYZE_LIMITS_H

#include "analyzer/summary/accounting.h"

enum limit {
    LIMIT_DRAM,
    LIMIT_L2,
    LIMIT_L1,
    LIMIT_INTEGER,
    LIMIT_FP32,
    LIMIT_FP64,
    LIMIT_TENSOR,
    LIMIT_SPECIAL,
    LIMIT_ISSUE,
    LIMIT_LATENCY, /* from here on, no unit is busy enough to be the limit */
    LIMIT_PARALLELISM,
    LIMIT_UNKNOWN, /* it was read in one pass, which leaves some units out */
    LIMIT_COUNT
};

extern const struct limit_terms {
    const char *key, *name; /* "fp32", "fp32 arithmetic" */
    enum counter counter;   /* the unit's busy share, if it is a unit */
} limit_terms[LIMIT_COUNT];

/* The launches of one kernel that have one limit. */
struct kernel_limit {
    const char *kernel;
    uint32_t site; /* the kernel's costliest */
    enum limit limit;
    int64_t left_out; /* enum left_out if it has no counts, and then no limit; otherwise ABSENT */
    double ns, exposed_ns;
    double busy_share;    /* of the busiest unit */
    double most_gain_ns;  /* of exposed_ns, if that unit never paused; NAN if unknown */
    struct counts counts; /* of a mean launch */
    double launch_ns;     /* which takes this long in the run */
    size_t reading_count;
};

typedef ARRAY(struct kernel_limit) limit_list;

/* The longest first; empty without a counter run. The caller frees the items. */
limit_list kernel_limits(const struct run *run, const struct accounting *accounting);

/* Of the multiprocessors' arithmetic units; and of DRAM and the caches. */
double arithmetic_share(const struct counts *counts), memory_share(const struct counts *counts);

#endif
