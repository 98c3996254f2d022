/* Which of NVIDIA's metrics stand for each counter, and which of them are read together.
 *
 * A GPU counts only a few things at once: a pass. CUPTI could run a kernel again for each further
 * pass, but it then rolls back all memory that the kernel can reach, with whatever the host or
 * another GPU wrote there meanwhile. So no kernel is repeated, and each pass takes another launch.
 */
#ifndef GPUPROF_COUNTERS_METRICS_H
#define GPUPROF_COUNTERS_METRICS_H

#include "proto/counters.h"
#include "shim/counters/profiler_api.h"

enum { MOST_METRICS = 40, MOST_METRIC_NAME_BYTES = 128 };

/* The last two are read only to tell integer multiplications from floating-point ones. */
enum { LITE_INSTRUCTIONS = COUNTER_COUNT, HEAVY_SHARE, VALUE_COUNT };

struct pass {
    char names[MOST_METRICS][MOST_METRIC_NAME_BYTES];
    const char *name_list[MOST_METRICS];
    int values[MOST_METRICS];
    size_t count;
    CUpti_Profiler_Host_Object *host;
    uint8_t *config;
    size_t config_bytes;
};

/* Starts zeroed, owns its memory, and must not be moved. The first pass has what matters most. */
struct schedule {
    struct pass passes[MOST_PASSES];
    size_t count;
};

/* What the passes of one reading have found so far. Starts zeroed. */
struct tally {
    size_t passes;
    double values[VALUE_COUNT];
};

/* Of those metrics that the chip has. False after note_problem. */
bool metrics_schedule(struct schedule *schedule, const char *chip, const uint8_t *availability);
void metrics_destroy(struct schedule *schedule);

/* From the first range of a decoded image. */
bool metrics_add(struct tally *tally, struct pass *pass, const uint8_t *image, size_t image_bytes);

/* NAN for the counters that no pass has had. Returns whether there is none. */
bool metrics_conclude(const struct tally *tally, double values[COUNTER_COUNT]);

#endif
