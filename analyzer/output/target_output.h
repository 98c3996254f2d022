/* Renders what a prediction for other hardware adds. */
#ifndef GPUANALYZE_TARGET_OUTPUT_H
#define GPUANALYZE_TARGET_OUTPUT_H

#include "analyzer/output/json.h"
#include "analyzer/predict/target/target.h"

void print_target(const struct target *target);

/* `wall_ns` is the time on the target. */
void print_move(const struct move *move, double wall_ns);

json_t *json_target(const struct target *target);

/* The keys that it adds to a prediction. */
json_t *json_move(const struct move *move);

#endif
