/* The hardware counts of a group's launches in one run. A few launches were read, and stand for the
 * rest. */
#ifndef GPUANALYZE_COUNTED_H
#define GPUANALYZE_COUNTED_H

#include "analyzer/run/readings.h"

/* A unit's time is how long it would take at its peak rate. */
enum counted_kind {
    COUNTED_INSTRUCTIONS,
    COUNTED_L2_BYTES,
    COUNTED_ARITHMETIC_NS, /* the busiest of the fp32, fp64 and tensor units */
    COUNTED_SM_NS,         /* the multiprocessors, with their own caches */
    COUNTED_L2_NS,
    COUNTED_BUSIEST_NS, /* of those two */
    COUNTED_DRAM_BYTES,
    COUNTED_LIMIT
};

/* Sums. Starts zeroed. */
struct counted {
    double amounts[COUNTED_LIMIT];
    double device_ns; /* of the launches whose kernel was read */
    double alike_ns,
        sampled_ns; /* of those whose shape was, and as the launches read foretell it */
};

/* What was looked up for each of a run's shapes. Starts zeroed. */
typedef ARRAY(struct mean_launch *) read_shapes;

void counted_add_launch(struct counted *counted, read_shapes *shapes, const struct run *run,
                        const struct work *work);
void read_shapes_destroy(read_shapes *shapes);

void counted_merge(struct counted *into, const struct counted *from);

/* Where launches of one shape clearly differ in their work, those read count by their time. */
double counted_total(const struct counted *counted, enum counted_kind kind);

#endif
