/* Charges the time that ranks wait in collectives to the rank that came last, and to the line that
 * made it late. The last to come has the shortest kernel, and the rest of each other's is waiting.
 */
#ifndef GPUANALYZE_WAITING_H
#define GPUANALYZE_WAITING_H

#include "analyzer/summary/process.h"

struct rank_waiting {
    int64_t waited_ns; /* for others */
    int64_t caused_ns; /* by all the others together, for it */
    int64_t late_ns;   /* by the median rank of each collective, for it */
    /* The parts of late_ns, the largest first, less what it only passed on after waiting itself. */
    ARRAY(struct culprit) culprits;
};

/* A line that makes one or more ranks late. */
struct late_line {
    struct culprit culprit;                /* with its time over all of them */
    const struct process_summary *process; /* the one with most of that time */
    int64_t process_ns;
    size_t process_count;
};

struct waiting {
    struct rank_waiting *ranks; /* one for each process */
    size_t rank_count;
    double matched_count; /* collectives; 0 if none was matched, and an estimate if sampled */
    double matched_share; /* of all time in NCCL kernels */
    bool is_sampled;
    int64_t waited_ns; /* by all ranks together */
    ARRAY(struct late_line)
    lines; /* from a hundredth of the mean wall time on, the largest first */
};

/* `sum` is the merge of the processes' summaries. The result points into `processes`. */
struct waiting waiting_of(const process_list *processes, const struct summary *sum);
void waiting_destroy(struct waiting *waiting);

#endif
