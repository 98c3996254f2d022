/* A guess at how much of the recorded card's bandwidth a launch took. A trace has no counters, so
 * it goes by the run's memory, the launch's grid and the kernel's name. */
#ifndef GPUANALYZE_MEMORY_USE_H
#define GPUANALYZE_MEMORY_USE_H

#include "analyzer/predict/target/hardware.h"

/* Transfers count one copy of each site, since a loop sends the same buffer again. */
struct run_memory {
    double footprint_bytes, upload_bytes, download_bytes;
};

/* From 0 to 1, for a kernel whose mean launch is busy for `launch_ns`. */
double likely_memory_use(const struct card *card, const struct run_memory *memory, const char *name,
                         double launch_ns);

/* How much of a launch can be spent waiting for memory, if it has so many blocks to start. */
double share_beside_dispatch(const struct card *card, double blocks, double launch_ns);

#endif
