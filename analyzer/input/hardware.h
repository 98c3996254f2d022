/* The terms in which a machine is described: its card, its link, and the times of its operations.
 */
#ifndef GPUANALYZE_INPUT_HARDWARE_H
#define GPUANALYZE_INPUT_HARDWARE_H

#include <stdbool.h>

#include "analyzer/base/numbers.h"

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

enum { HARDWARE_NAME_BYTES = 1024 };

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

/* Each is a function of bytes, unless it says otherwise. */
enum price {
    PRICE_PAGEABLE_UPLOAD, /* a whole blocking copy */
    PRICE_PINNED_UPLOAD,
    PRICE_PAGEABLE_DOWNLOAD,
    PRICE_PINNED_DOWNLOAD,
    PRICE_DEVICE_COPY,
    PRICE_REGISTER, /* with undoing it */
    PRICE_ALLOCATE_PINNED,
    PRICE_TOUCH, /* writing to new pages */
    PRICE_UNMAP,
    PRICE_HOST_COPY,
    PRICE_ASYNC_CALL, /* these four are functions of a count */
    PRICE_LAUNCH_CALL,
    PRICE_GRAPH_NODE,
    PRICE_INSTANTIATE_NODE,
    PRICE_COUNT
};

/* The best first. */
enum cost_source { SOURCE_PROFILE, SOURCE_TRACE, SOURCE_NOMINAL, SOURCE_COUNT };

enum { MAX_CURVE_POINTS = 64 };

/* Straight between its points, flat before the first and proportional after the last. */
struct curve {
    struct point {
        double amount, ns;
    } points[MAX_CURVE_POINTS];
    size_t count;
    enum cost_source source;
    double spread; /* the truth may be this many times more or less */
};

/* A fixed cost and a cost for each unit. */
struct curve curve_line(double fixed_ns, double unit_ns, enum cost_source source, double spread);

double curve_ns(const struct curve *curve, double amount);

/* What a PCIe link carries in one direction, in bytes per nanosecond; 0 if either is unknown. */
double link_rate(int64_t generation, int64_t width);

/* Sets the two rates from the curves of pinned copies. */
void link_take_rates(struct link *link, const struct curve curves[PRICE_COUNT]);

void card_set_name(struct card *card, const char *name);

#endif
