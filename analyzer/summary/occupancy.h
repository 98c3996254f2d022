/* How much of a device a launch takes. */
#ifndef GPUANALYZE_OCCUPANCY_H
#define GPUANALYZE_OCCUPANCY_H

#include "analyzer/run/run.h"

enum { WARP_THREADS = 32 };

/* Blocks of this shape that one multiprocessor holds at once, with all of its shared memory
 * on offer; 0 if the trace does not say. */
int64_t resident_blocks(const struct device *device, const struct shape *shape);

/* The share of a multiprocessor's threads that those blocks have; 0 if unknown. */
double occupancy_of(const struct device *device, const struct shape *shape);

/* The launch's blocks over those that the whole device holds at once; 0 if unknown. */
double launch_waves(const struct device *device, const struct shape *shape);

/* Where OpenCL chose the size of the work-groups, each of the shape's blocks is one thread. */
double launch_threads(const struct shape *shape);

/* The data sheet's rate. OpenCL does not give it, so there it is an H100's for each
 * multiprocessor. 0 if those are unknown too. */
double memory_bytes_per_ns(const struct device *device);

#endif
