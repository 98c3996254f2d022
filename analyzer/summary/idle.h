/* Charges the accounting's host time, in which the GPU waits, to what the thread that next gives it
 * work was doing (docs/host.md).
 *
 * The gaps that end at one line of the user's are taken together. Their length is known, and the
 * looks that fell in them (host_samples.h) share it out (strata.h). Gaps that no look fell in stay
 * unnamed. */
#ifndef GPUANALYZE_IDLE_H
#define GPUANALYZE_IDLE_H

#include "analyzer/run/run.h"

/* The steady turns of the loop, and all the rest. */
enum idle_scope { IDLE_ONCE, IDLE_IN_LOOP, IDLE_SCOPE_COUNT };

/* Idle time with the same stacks, before the calls of one site. */
struct idle_charge {
    uint32_t site;                    /* NONE after the last call */
    uint32_t frame;                   /* the one to name: for host_place_of. It may be NONE */
    uint32_t own_frame, own_activity; /* of the thread that feeds the GPU */
    uint32_t activity;                /* of the thread that it waited for, or else its own */
    uint32_t is_followed;             /* it waited for another thread */
    uint32_t scope;                   /* enum idle_scope */
    uint32_t stratum;
    double ns, looks;
};

/* A function's time on one line, in one library function and activity. */
struct idle_part {
    int64_t line;
    const char *within; /* may be NULL */
    uint32_t activity;
    uint32_t awaited_by;     /* the activity of the user's code that waited for it, or NONE */
    uint32_t waiter, unused; /* that code's function, or NONE */
    double ns;
};

struct idle_function {
    uint32_t function; /* into the run's sampled.functions */
    int64_t line;      /* the costliest */
    double ns, looks;
    ARRAY(struct idle_part) parts; /* the largest first */
};

struct idle_ranking {
    ARRAY(struct idle_function) functions; /* the largest first */
    int64_t idle_ns;                       /* all host time in its scope */
    int64_t early_ns; /* what no sample covers of that, before the first call */
    double named_ns;
};

/* Empty if the run has no host samples. */
struct idle {
    ARRAY(struct idle_charge) charges;
    struct idle_ranking scopes[IDLE_SCOPE_COUNT], whole;
};

/* NULL if there are no samples. The accounting gives the watch each segment, with the time up to
 * which it has given the gaps. `result` is complete at the end. */
struct idle_watch *idle_begin(const struct run *run, struct idle *result);
void idle_add_gap(struct idle_watch *watch, int64_t start_ns, int64_t end_ns);
void idle_add_segment(struct idle_watch *watch, const struct segment *segment, int64_t swept_ns);
void idle_end(struct idle_watch *watch);

void idle_destroy(struct idle *idle);

#endif
