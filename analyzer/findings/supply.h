/* How fast a loader's workers, or a program's producer threads, can supply batches, and how many of
 * them that is worth. */
#ifndef GPUANALYZE_SUPPLY_H
#define GPUANALYZE_SUPPLY_H

#include "analyzer/findings/host_claims.h"

struct supply {
    int workers;      /* now; 0 if the loop makes its own batches */
    int cores;        /* that this process can count on; 0 if unknown */
    double cpu_share; /* of a worker's time; the rest it waits, as for storage */
    double batch_ns;  /* of one worker, for one batch */
    double rest_ns;   /* of the loop, between two batches, when it need not wait */
};

/* Of a loop that makes the claim's batches itself. */
struct supply own_supply(const struct run *run, const struct claim *claim, struct rhythm rhythm);

/* Of one that waits for child processes, or for the threads that run what the claim's looks waited
 * for. `workers` is 0 if the trace does not show that they work ahead of it. */
struct supply childrens_supply(const struct run *run, const struct finding *finding,
                               struct rhythm rhythm);
struct supply threads_supply(const struct search *search, const struct claim *claim,
                             uint32_t cause_frame, struct rhythm rhythm);

/* From one batch to the next, if the loop took each at once. */
double supply_interval_ns(const struct supply *supply, int workers, enum optimism optimism);

/* The fewest that keep up with the loop, or else that do best; at least one more than there are, or
 * else as many. Never more than the cores. */
int workers_to_advise(const struct supply *supply);

#endif
