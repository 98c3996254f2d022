/* Replays a run with several sets of fixes, all in one pass over its steps. */
#ifndef GPUANALYZE_PRICING_H
#define GPUANALYZE_PRICING_H

#include "analyzer/findings/repair.h"
#include "analyzer/findings/stopwatch.h"

struct trial {
    finding_set fixes;
    enum optimism optimism;
    struct repairs *repairs;
    struct stopwatch *stopwatch; /* NULL once it has run */
    struct timing timing;
};

/* Starts zeroed but for the diagnosis. */
struct pricing {
    const struct diagnosis *diagnosis;
    ARRAY(struct trial) trials;
};

/* Asks for a replay. Asking again for the same one costs nothing. */
void pricing_request(struct pricing *pricing, finding_set fixes, enum optimism optimism);

/* The first call after a request replays all that were asked for. */
struct timing pricing_timing(struct pricing *pricing, finding_set fixes, enum optimism optimism);

/* How a finding's fix went in its own typical replay. */
struct tally pricing_tally(struct pricing *pricing, const struct finding *finding);

void pricing_destroy(struct pricing *pricing);

/* Sends the run's steps, without the recorder's cost and with the fixes of a set of findings at
 * typical costs. A finding's saving is the replay of `needs` less that of `needs | self`; `needs`
 * is empty except where overlap needs pinned memory first, or better fixes take part of the saving.
 *
 * Every step keeps its `call` and `origin`. A dropped one still comes, with its gap and nothing
 * else. One that a fix brings in has `added` set, and the call and origin of the one it serves. */
void diagnosis_send_steps(const struct diagnosis *diagnosis, finding_set fixes, step_sink *sink,
                          void *context);

#endif
