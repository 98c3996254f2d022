/* How much slower one card is than another. */
#ifndef GPUANALYZE_HARDWARE_H
#define GPUANALYZE_HARDWARE_H

#include "analyzer/input/hardware.h"

/* The share of a data sheet's rate that a well-tuned kernel is taken to reach. */
#define REACHED_SHARE 0.92

extern const char *const bound_names[BOUND_COUNT]; /* "fp64" */

/* How many times longer than `from` the card `to` takes for work that is limited in that way and
 * fills both. `footprint_bytes` decides how much of its traffic each one's L2 serves. */
double bound_slowdown(const struct card *from, const struct card *to, enum bound bound,
                      double footprint_bytes);

/* The same for work that waits on latencies. */
double clock_slowdown(const struct card *from, const struct card *to);

/* And for such work that fills both, so that every multiprocessor counts. */
double size_slowdown(const struct card *from, const struct card *to);

/* The bytes a nanosecond that kernels can draw on data of that size; 0 if unknown. */
double card_traffic_rate(const struct card *card, double footprint_bytes);

bool same_architecture(const struct card *left, const struct card *right);

#endif
