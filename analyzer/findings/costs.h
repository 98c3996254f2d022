/* What operations cost on the machine that ran a program, for pricing those that a fix brings in.
 * Each price comes from a machine profile, or else from the trace, or else from nominal figures. */
#ifndef GPUANALYZE_COSTS_H
#define GPUANALYZE_COSTS_H

#include "analyzer/run/run.h"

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

static inline enum price copy_price(bool upload, bool pageable)
{
    return upload ? (pageable ? PRICE_PAGEABLE_UPLOAD : PRICE_PINNED_UPLOAD)
                  : (pageable ? PRICE_PAGEABLE_DOWNLOAD : PRICE_PINNED_DOWNLOAD);
}

typedef uint32_t price_set; /* a bit for each */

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

struct costs {
    struct curve curves[PRICE_COUNT];
    double page_bytes;
    bool profile_lacks_prices;
    char *profiled_device; /* printable; NULL without a profile */
};

/* Nominal figures for the run's link, replaced by what its own calls show. */
struct costs *costs_create(const struct run *run);
void costs_destroy(struct costs *costs);

/* A fixed cost and a cost for each unit. */
struct curve curve_line(double fixed_ns, double unit_ns, enum cost_source source, double spread);

double cost_ns(const struct costs *costs, enum price price, double amount);

/* The size at which a copy's latency and its bytes cost the same. */
double break_even_bytes(const struct costs *costs, enum price price);

/* What a PCIe link carries in one direction, in bytes per nanosecond; 0 if either is unknown. */
double link_rate(int64_t generation, int64_t width);

/* The same for a device's link, or for its likeliest one if the trace does not say. */
double likely_link_rate(const struct device *device);

/* The worst source among the prices; the trace if there are none. */
enum cost_source costs_source(const struct costs *costs, price_set prices);

const char *price_name(enum price price);         /* "pinned upload" */
const char *source_key(enum cost_source source);  /* "profile" */
const char *source_name(enum cost_source source); /* "the machine profile" */

#endif
