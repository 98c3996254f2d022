/* The typical delays before queued work starts (step.h), for each origin of a run. Where an origin
 * was never seen on an idle or on a busy device, the run's other origins stand in for it. */
#ifndef GPUANALYZE_DELAYS_H
#define GPUANALYZE_DELAYS_H

#include "analyzer/replay/step.h"

/* What a launch or an asynchronous copy costs the host on an H100, without the recorder. */
#define TYPICAL_SUBMIT_NS 4000.0

struct delays *delays_create(const struct run *run);
void delays_destroy(struct delays *delays);

/* Takes in a step's recorded work, which was queued at `queued_ns` and free to start at `ready_ns`.
 */
void delays_learn(struct delays *delays, const struct step *step, int64_t queued_ns,
                  int64_t ready_ns);
void delays_settle(struct delays *delays);

/* Sets the step's two delays. They are 0 until the delays are settled. */
void delays_apply(const struct delays *delays, struct step *step);

#endif
