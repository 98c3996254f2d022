/* The sizes at which a form of the GPU program beats the CPU. */
#ifndef GPUANALYZE_BREAK_EVEN_H
#define GPUANALYZE_BREAK_EVEN_H

#include "analyzer/findings/offload/contest.h"

/* Each holds as far as the curve goes. */
enum outcome {
    OUTCOME_NEVER,
    OUTCOME_FROM,  /* `size`; and only up to `until`, if that is finite */
    OUTCOME_BELOW, /* `until` */
    OUTCOME_ALWAYS
};

struct break_even {
    enum outcome outcome;

    /* Along the first axis. 0 is below the curve and infinity above it, so even "never" has a
     * finite low end if the ranges leave room for a win. */
    struct estimate size;
    double until;
};

/* Where the GPU wins in several stretches, the one nearest the size `measured` counts. */
struct break_even break_even_of(const contest_curve *curve, enum form form, enum start_up start_up,
                                double measured);

const char *outcome_key(enum outcome outcome); /* "never" */

#endif
