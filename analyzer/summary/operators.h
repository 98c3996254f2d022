/* Time by a framework's module and operator (run/operator_names.h): in the loop after its warm-up,
 * or in the whole run if there is none. */
#ifndef GPUANALYZE_OPERATORS_H
#define GPUANALYZE_OPERATORS_H

#include "analyzer/run/run.h"

struct operator_time {
    const char *module, *operation; /* the former is NULL outside any */
    uint32_t site;                  /* of its first call */
    int64_t operations, device_ns;  /* kernels, copies and memsets */
    int64_t
        dispatch_ns; /* on the host, hidden or not: in its calls and in short gaps before them */
    int64_t cost_ns; /* whichever of the two is greater in all rows together */
};

/* Empty unless the stacks show a framework. */
struct operators {
    ARRAY(struct operator_time) rows;    /* the costliest first */
    ARRAY(struct operator_time) modules; /* their sums, likewise, with no operation */
    int64_t turns;                       /* that they cover; 0 for the whole run */
    struct interner names;
};

/* NULL if there is nothing to count. Otherwise it must listen to a cursor (cursor.h), and end. */
struct operator_tally *operators_begin(const struct run *run, struct operators *result);
void operators_listen(void *tally, const struct segment *segment);
void operators_end(struct operator_tally *tally);

void operators_destroy(struct operators *operators);

#endif
