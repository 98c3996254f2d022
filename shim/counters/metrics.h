/* Which of NVIDIA's metrics stand for each counter, and CUPTI's schedule for reading them. */
#ifndef GPUPROF_COUNTERS_METRICS_H
#define GPUPROF_COUNTERS_METRICS_H

#include "proto/counters.h"
#include "shim/counters/profiler_api.h"

/* A GPU counts only a few things at once. For the rest, CUPTI runs the kernel again. */
enum depth {
    DEPTH_FULL,  /* several passes */
    DEPTH_BRIEF, /* what most chips count in one: for a kernel that is too long to repeat */
    DEPTH_COUNT
};

enum { MOST_METRICS = 40 };

/* Starts zeroed, and owns its memory. */
struct metric_set {
    CUpti_Profiler_Host_Object *host;
    const char *names[MOST_METRICS];
    int counters[MOST_METRICS];
    size_t count, passes;
    uint8_t *config;
    size_t config_bytes;
};

/* Of those metrics that the chip has. False after note_problem. */
bool metrics_schedule(struct metric_set *set, enum depth depth, const char *chip,
                      const uint8_t *availability);
void metrics_destroy(struct metric_set *set);

/* From the first range of a decoded image. NAN for the counters that the set lacks. */
bool metrics_evaluate(struct metric_set *set, const uint8_t *image, size_t image_bytes,
                      double values[COUNTER_COUNT]);

#endif
