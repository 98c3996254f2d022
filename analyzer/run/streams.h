/* Decides whether a stream whose creation was not recorded takes turns with the legacy default
 * stream. Per-thread default streams do, and so does any stream made without flags. So each counts
 * as blocking, unless its work overtook the default stream's or was overtaken by it. */
#ifndef GPUANALYZE_STREAMS_H
#define GPUANALYZE_STREAMS_H

#include "analyzer/run/run.h"

/* Device times are converted from the GPU's clock, and can be this far off the host's. */
enum { CLOCK_SLACK_NS = 20000 };

/* Sets `is_blocking` where `is_known` is false. The run's calls and work must be joined. */
void streams_settle(struct run *run);

#endif
