/* Decides whether a stream whose creation was not recorded takes turns with the legacy default
 * stream. Per-thread default streams do, and so does any stream made without flags. So each counts
 * as blocking, unless its work overtook the default stream's or was overtaken by it. */
#ifndef GPUANALYZE_STREAMS_H
#define GPUANALYZE_STREAMS_H

#include "analyzer/run/run.h"

/* Device times are converted from the GPU's clock, and can be this far off the host's. */
enum { CLOCK_SLACK_NS = 20000 };

/* Give it each segment in turn. It sets each stream's device, `is_known` and `is_blocking`. */
struct stream_watch *streams_begin(struct run *run);
void streams_add(struct stream_watch *watch, const struct segment *segment);
void streams_end(struct stream_watch *watch);

#endif
