#include "analyzer/findings/costs.h"

/* The spreads: between repeats on one machine, within a trace, and between machines. */
#define TRACE_SPREAD 1.2
#define NOMINAL_SPREAD 1.5
/* Pageable copies have run at 5 to 20 GB/s on such servers, with their size and the host's caches.
 */
#define PAGEABLE_SPREAD 2.0
#define KNOWN_LINK_SPREAD 1.15
#define UNKNOWN_LINK_SPREAD 2.0

enum { COPY_LATENCY_NS = 7500 };

/* Round figures for a Xeon server with an H100 or H200 and pages of 4 KiB. Pinned copies follow the
 * link instead. */
static const struct {
    const char *name;
    double fixed_ns, unit_ns;
} nominal[PRICE_COUNT] = {
    [PRICE_PAGEABLE_UPLOAD] = {"pageable upload", 6500, 0.1},
    [PRICE_PINNED_UPLOAD] = {"pinned upload", COPY_LATENCY_NS, 0},
    [PRICE_PAGEABLE_DOWNLOAD] = {"pageable download", 8000, 0.12},
    [PRICE_PINNED_DOWNLOAD] = {"pinned download", COPY_LATENCY_NS, 0},
    [PRICE_DEVICE_COPY] = {"copy within the device", 10000, 0.001},
    [PRICE_REGISTER] = {"registering", 150000, 0.06},
    [PRICE_ALLOCATE_PINNED] = {"allocating pinned memory", 900000, 0.5},
    [PRICE_TOUCH] = {"first touch of a page", 0, 0.4},
    [PRICE_UNMAP] = {"unmapping", 0, 0.035},
    [PRICE_HOST_COPY] = {"memcpy", 0, 0.12},
    [PRICE_ASYNC_CALL] = {"asynchronous copy call", 0, 3000},
    [PRICE_LAUNCH_CALL] = {"launch call", 0, 4000},
    [PRICE_GRAPH_NODE] = {"kernel in a graph", 0, 700},
    [PRICE_INSTANTIATE_NODE] = {"building a graph", 0, 2500},
};

/* The newest PCIe that NVIDIA's cards of that compute capability have. The slot may be older. */
static int64_t likely_generation(const struct device *device)
{
    return device->compute_major >= 9                             ? 5
           : device->compute_major == 8 || !device->compute_major ? 4
                                                                  : 3;
}

static double known_link_rate(const struct device *device)
{
    double rate = link_rate(device->link_generation_loaded, device->link_width_loaded);
    return rate > 0 ? rate : link_rate(device->link_generation_max, device->link_width_max);
}

double likely_link_rate(const struct device *device)
{
    double rate = known_link_rate(device);
    return rate > 0 ? rate : link_rate(likely_generation(device), 16);
}

static void price_link(struct costs *costs, const struct device *device)
{
    double rate = likely_link_rate(device);
    double spread = known_link_rate(device) > 0 ? KNOWN_LINK_SPREAD : UNKNOWN_LINK_SPREAD;
    costs->curves[PRICE_PINNED_UPLOAD] = costs->curves[PRICE_PINNED_DOWNLOAD] =
        curve_line(COPY_LATENCY_NS, 1 / rate, SOURCE_NOMINAL, spread);
    for (enum price price = PRICE_PAGEABLE_UPLOAD; price <= PRICE_PAGEABLE_DOWNLOAD; price += 2) {
        costs->curves[price] =
            curve_line(nominal[price].fixed_ns, fmax(nominal[price].unit_ns, 1 / rate),
                       SOURCE_NOMINAL, PAGEABLE_SPREAD);
    }
}

static void learn_copy_rates(struct costs *costs, const struct run *run)
{
    /* A pageable copy is staged before and after the device's part, in pieces of about this size.
     */
    enum { STAGED_BYTES = 1 << 20 };
    for (int kind = 0; kind < 4; kind++) {
        bool is_upload = kind & 1, is_pageable = kind & 2;
        const struct large_copies *copies = &run->census.large_copies[is_upload][is_pageable];
        enum price price = copy_price(is_upload, is_pageable);
        double bytes = copies->bytes - (is_pageable ? copies->count * STAGED_BYTES : 0);
        if (copies->ns > 0)
            costs->curves[price] =
                curve_line(nominal[price].fixed_ns, copies->ns / bytes, SOURCE_TRACE, TRACE_SPREAD);
    }
    /* The link is as fast one way as the other. */
    struct curve *up = &costs->curves[PRICE_PINNED_UPLOAD];
    struct curve *down = &costs->curves[PRICE_PINNED_DOWNLOAD];
    if (up->source < down->source)
        *down = *up;
    else if (down->source < up->source)
        *up = *down;
}

struct costs *costs_create(const struct run *run, const struct machine_profile *profile)
{
    struct costs *costs = NEW(struct costs, .profile = profile);
    for (enum price price = 0; price < PRICE_COUNT; price++)
        costs->curves[price] = curve_line(nominal[price].fixed_ns, nominal[price].unit_ns,
                                          SOURCE_NOMINAL, NOMINAL_SPREAD);
    price_link(costs, run_main_device(run));
    learn_copy_rates(costs, run);
    for (enum price price = 0; profile && price < PRICE_COUNT; price++) {
        if (profile->curves[price].count)
            costs->curves[price] = profile->curves[price];
    }
    return costs;
}

double cost_ns(const struct costs *costs, enum price price, double amount)
{
    return curve_ns(&costs->curves[price], amount);
}

double break_even_bytes(const struct costs *costs, enum price price)
{
    const double large_bytes = 16 * LARGE_COPY_BYTES;
    return ratio_or(cost_ns(costs, price, 0) * large_bytes, cost_ns(costs, price, large_bytes), 0);
}

enum cost_source costs_source(const struct costs *costs, price_set prices)
{
    enum cost_source worst = prices & NOMINAL_FIGURE ? SOURCE_NOMINAL
                             : prices                ? SOURCE_PROFILE
                                                     : SOURCE_TRACE;
    for (enum price price = 0; price < PRICE_COUNT; price++) {
        if (prices >> price & 1 && costs->curves[price].source > worst)
            worst = costs->curves[price].source;
    }
    return worst;
}

const char *price_name(enum price price)
{
    return nominal[price].name;
}

const char *source_key(enum cost_source source)
{
    static const char *const keys[SOURCE_COUNT] = {"profile", "trace", "nominal"};
    return keys[source];
}

const char *source_name(enum cost_source source)
{
    static const char *const names[SOURCE_COUNT] = {"the machine profile", "this trace",
                                                    "typical hardware figures"};
    return names[source];
}

static void take_known(double *figure, int64_t recorded)
{
    *figure = recorded > 0 ? (double)recorded : *figure;
}

struct hardware hardware_of_run(const struct run *run, const struct costs *costs,
                                const struct card *other)
{
    const struct device *device = run_main_device(run);
    struct hardware hardware = costs->profile ? costs->profile->hardware : (struct hardware){0};
    struct card *card = &hardware.card;
    if (card->rates[BOUND_FP32] == 0 && device->name)
        *card = bundled_card(device->name, other->is_measured);
    card_set_name(card, device->name ? device->name : "an unknown GPU");
    /* The trace may be of a part of the card. */
    double part = device->multiprocessors
                      ? ratio_or((double)device->multiprocessors, card->multiprocessors, 1)
                      : 1;
    for (enum bound bound = BOUND_INT32; bound < BOUND_COUNT; bound++)
        card->rates[bound] *= part;
    take_known(&card->multiprocessors, device->multiprocessors);
    take_known(&card->l2_bytes, device->l2_bytes);
    take_known(&card->rated_memory_rate, device->memory_bytes_per_second);

    bool is_loaded = device->link_generation_loaded && device->link_width_loaded;
    take_known(&hardware.link.generation,
               is_loaded ? device->link_generation_loaded : device->link_generation_max);
    take_known(&hardware.link.width,
               is_loaded ? device->link_width_loaded : device->link_width_max);
    link_take_rates(&hardware.link, costs->curves);
    /* A profile's copies ran alone, so its rates are the peak. */
    hardware.link.peak_rate = hardware.link.is_measured
                                  ? fmin(hardware.link.upload_rate, hardware.link.download_rate)
                                  : likely_link_rate(device);
    return hardware;
}
