/* The device memory that fixes take, and how much there is for them. */
#ifndef GPUANALYZE_ROOM_H
#define GPUANALYZE_ROOM_H

#include "analyzer/findings/diagnosis.h"

/* The run's share of what was free at its fullest. Infinite if the device's size is unknown. */
double room_bytes(const struct report *report);

/* By how much these fixes together raise the run's peak. */
double fixes_device_bytes(const struct diagnosis *diagnosis, finding_set fixes);

#endif
