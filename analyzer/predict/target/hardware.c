#include "analyzer/predict/target/hardware.h"

/* Where L2 was not measured: what it is taken to deliver to each multiprocessor, and the clock that
 * stands in for an unknown one. */
#define L2_BYTES_PER_CLOCK 24.0
#define TYPICAL_CLOCK_KHZ 1.7e6

const char *const bound_names[BOUND_COUNT] = {"memory", "int32", "int64", "fp16", "fp32", "fp64"};

bool same_architecture(const struct card *left, const struct card *right)
{
    return left->compute_major > 0 && left->compute_major == right->compute_major &&
           left->compute_minor == right->compute_minor;
}

double clock_slowdown(const struct card *from, const struct card *to)
{
    return from->clock_khz > 0 ? ratio_or(from->clock_khz, to->clock_khz, 1) : 1;
}

double size_slowdown(const struct card *from, const struct card *to)
{
    return clock_slowdown(from, to) * from->multiprocessors / to->multiprocessors;
}

static double reached_rate(const struct card *card, enum bound bound)
{
    return card->rates[bound] * (card->is_measured ? 1 : REACHED_SHARE);
}

/* Two cards are compared by measured rates only if both have them, and otherwise by rated ones. */
static double traffic_rate(const struct card *card, const struct card *other,
                           double footprint_bytes)
{
    bool by_measure = card->is_measured && other->is_measured && other->rates[BOUND_MEMORY] > 0;
    double memory = (by_measure || card->rated_memory_rate == 0) && card->rates[BOUND_MEMORY] > 0
                        ? reached_rate(card, BOUND_MEMORY)
                        : card->rated_memory_rate * REACHED_SHARE;
    double clock_khz = card->clock_khz > 0 ? card->clock_khz : other->clock_khz;
    double l2 = card->l2_rate > 0 && other->l2_rate > 0
                    ? card->l2_rate
                    : L2_BYTES_PER_CLOCK * card->multiprocessors * 1e3 *
                          (clock_khz > 0 ? clock_khz : TYPICAL_CLOCK_KHZ);
    /* The step out of L2 is gradual, and starts before the cache is full. */
    double filled = ratio_or(footprint_bytes, card->l2_bytes, 0);
    double missed = filled > 0 ? clamp(log(filled / 0.6) / log(1.6 / 0.6), 0, 1) : 1;
    return memory > 0 ? 1e-9 / (missed / memory + (1 - missed) / fmax(l2, memory)) : 0;
}

double card_traffic_rate(const struct card *card, double footprint_bytes)
{
    return traffic_rate(card, card, footprint_bytes);
}

double bound_slowdown(const struct card *from, const struct card *to, enum bound bound,
                      double footprint_bytes)
{
    double by_size = size_slowdown(from, to);
    if (bound == BOUND_MEMORY) {
        double from_rate = traffic_rate(from, to, footprint_bytes);
        return from_rate > 0 ? ratio_or(from_rate, traffic_rate(to, from, footprint_bytes), by_size)
                             : by_size;
    }
    if (from->rates[bound] == 0 || to->rates[bound] == 0)
        bound = bound == BOUND_INT64 ? BOUND_INT32 : bound == BOUND_FP16 ? BOUND_FP32 : bound;
    /* Between like multiprocessors, the clock says more than a measured rate over a rated one. */
    bool by_clock = from->is_measured != to->is_measured && same_architecture(from, to) &&
                    from->clock_khz > 0 && to->clock_khz > 0;
    return by_clock || from->rates[bound] == 0 || to->rates[bound] == 0
               ? by_size
               : reached_rate(from, bound) / reached_rate(to, bound);
}
