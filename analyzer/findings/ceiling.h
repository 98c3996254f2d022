/* What a run would gain if one of its costs were nothing. That is no advice, but it says where to
 * look, and where not to. Each is a replay. */
#ifndef GPUANALYZE_CEILING_H
#define GPUANALYZE_CEILING_H

#include "analyzer/findings/host_gaps.h"
#include "analyzer/findings/stopwatch.h"

/* The host function that the GPU waits for most: in the loop or, if none is large there, anywhere.
 * Without host samples, the host code before one site's calls in the loop stands in for it. */
struct top_host_code {
    const struct idle_function *function; /* NULL without samples */
    const struct site *site;              /* NULL with them; both are if nothing is large */
    struct timing saved;
};

struct ceilings {
    struct timing unchanged, free_transfers; /* the latter is what is saved */
    struct top_host_code top;
};

struct ceilings ceilings_of(const struct report *report, const struct host_gaps *gaps);

#endif
