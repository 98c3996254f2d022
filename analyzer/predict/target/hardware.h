/* A GPU and its link, as a machine profile describes them (docs/machines.md). */
#ifndef GPUANALYZE_HARDWARE_H
#define GPUANALYZE_HARDWARE_H

#include "analyzer/run/run.h"

/* What may limit a kernel. */
enum bound {
    BOUND_MEMORY,
    BOUND_INT32,
    BOUND_INT64,
    BOUND_FP16,
    BOUND_FP32,
    BOUND_FP64,
    BOUND_COUNT
};

enum { HARDWARE_NAME_BYTES = 256 };

/* Figures are 0 where unknown. Rates are for a second. */
struct card {
    char name[HARDWARE_NAME_BYTES]; /* printable */
    bool is_measured;               /* otherwise the rates are a data sheet's */
    double compute_major, compute_minor, multiprocessors, clock_khz;
    double shared_bytes_per_multiprocessor, l2_bytes, memory_bytes;
    double rated_memory_rate, l2_rate, rates[BOUND_COUNT];
};

struct link {
    bool is_measured;
    double generation, width;
    double upload_rate, download_rate; /* that large pinned copies reach, in bytes a nanosecond */
    double peak_rate; /* of a recorded link: what they could reach with nothing beside them */
};

struct hardware {
    struct card card; /* with no multiprocessors if the profile is of a link alone */
    struct link link;
};

const char *bound_name(enum bound bound); /* "fp64" */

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
