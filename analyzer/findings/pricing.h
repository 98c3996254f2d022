/* Replays a run with several sets of fixes, all in one pass over its steps. */
#ifndef GPUANALYZE_PRICING_H
#define GPUANALYZE_PRICING_H

#include "analyzer/findings/repair.h"

struct trial {
    finding_set fixes;
    enum optimism optimism;
    struct repairs *repairs;
    struct replay *replay; /* NULL once it has run */
    double wall_ns;
};

/* Starts zeroed but for the diagnosis. */
struct pricing {
    const struct diagnosis *diagnosis;
    ARRAY(struct trial) trials;
};

/* Asks for a replay. Asking again for the same one costs nothing. */
void pricing_request(struct pricing *pricing, finding_set fixes, enum optimism optimism);

/* The first call after a request replays all that were asked for. */
double pricing_wall_ns(struct pricing *pricing, finding_set fixes, enum optimism optimism);

/* How a finding's fix went in its own typical replay. */
struct tally pricing_tally(struct pricing *pricing, const struct finding *finding);

void pricing_destroy(struct pricing *pricing);

#endif
