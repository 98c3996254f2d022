/* Takes host samples into a run, and keeps their number bounded. Beyond MOST_HOST_SAMPLES, a
 * thread's neighbouring samples become one, which is drawn from them by weight: the result is that
 * of a slower sampler, and no more biased. */
#ifndef GPUANALYZE_HOST_INTAKE_H
#define GPUANALYZE_HOST_INTAKE_H

#include "analyzer/run/ids.h"

enum { MOST_HOST_SAMPLES = 1 << 19 };

/* Starts zeroed, but for `ids`. */
struct host_intake {
    struct ids *ids;
    ARRAY(uint32_t) latest; /* by sampled thread: its last sample, counted from 1 */
    int64_t grain_ns;       /* 0 until there are too many */
};

/* A row that makes no sense, or is not after its thread's last, is dropped. */
void host_intake_add(struct host_intake *intake, const struct host_sample_row *row);

/* Once the run's calls have given their threads numbers. */
void host_intake_finish(const struct ids *ids);

#endif
