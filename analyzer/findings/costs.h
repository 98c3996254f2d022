/* What operations cost on the machine that ran a program, for pricing those that a fix brings in.
 * Each price comes from a machine profile, or else from the trace, or else from nominal figures. */
#ifndef GPUANALYZE_COSTS_H
#define GPUANALYZE_COSTS_H

#include "analyzer/input/machine_profile.h"
#include "analyzer/run/run.h"

static inline enum price copy_price(bool upload, bool pageable)
{
    return upload ? (pageable ? PRICE_PAGEABLE_UPLOAD : PRICE_PINNED_UPLOAD)
                  : (pageable ? PRICE_PAGEABLE_DOWNLOAD : PRICE_PINNED_DOWNLOAD);
}

typedef uint32_t price_set; /* a bit for each */

/* In a price_set: a figure that neither a profile nor a trace has. */
enum { NOMINAL_FIGURE = 1 << PRICE_COUNT };

struct costs {
    struct curve curves[PRICE_COUNT];
    const struct machine_profile *profile; /* may be NULL */
};

/* Nominal figures for the run's link, replaced by what its own calls show, and those by the
 * profile's, which must outlive the result. The caller frees it. */
struct costs *costs_create(const struct run *run, const struct machine_profile *profile);

double cost_ns(const struct costs *costs, enum price price, double amount);

/* The size at which a copy's latency and its bytes cost the same. */
double break_even_bytes(const struct costs *costs, enum price price);

/* link_rate for a device's link, or for its likeliest one if the trace does not say. */
double likely_link_rate(const struct device *device);

/* The worst source among the prices; the trace if there are none. */
enum cost_source costs_source(const struct costs *costs, price_set prices);

const char *price_name(enum price price);         /* "pinned upload" */
const char *source_key(enum cost_source source);  /* "profile" */
const char *source_name(enum cost_source source); /* "the machine profile" */

/* The machine that a prediction for other hardware starts from. Its rates come from the costs'
 * profile, or else from the bundled profile of the same GPU, best of the kind that `other` is. */
struct hardware hardware_of_run(const struct run *run, const struct costs *costs,
                                const struct card *other);

#endif
