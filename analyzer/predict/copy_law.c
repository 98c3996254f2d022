#include "analyzer/predict/copy_law.h"

/* The host's time for the call of the smallest copy, on an H200. */
#define CALL_LATENCY_NS 10000.0

/* A pageable transfer goes through the driver's staging buffers at the speed of the host's memcpy.
 * The device's record leaves out the memcpy of so many bytes, at an upload's start or a download's
 * end: those count as the call's time, and cross the link about ten times as fast. So on the
 * device a small pageable copy looks as fast as a pinned one, and a larger one does not. */
#define UPLOAD_HEAD_BYTES 1048576.0
#define DOWNLOAD_TAIL_BYTES 2097152.0
#define LINK_OVER_MEMCPY 0.1

/* Sizes up to this factor further from the target than the nearest one are averaged with it. */
#define NEARBY_FACTOR 2.2

/* Unless every run of the nearest size is this much slower per byte than every run of the others.
 */
#define CLEAR_TREND 1.08

static double unrecorded_bytes(const struct usage *usage)
{
    return usage->uploads_pageable     ? UPLOAD_HEAD_BYTES
           : usage->downloads_pageable ? DOWNLOAD_TAIL_BYTES
                                       : 0;
}

/* The bytes of one copy, weighed by what each costs the device. */
static double device_bytes(double bytes, double unrecorded)
{
    return 1 + fmax(bytes - unrecorded, 0) + LINK_OVER_MEMCPY * fmin(bytes, unrecorded);
}

static double bytes_each(const struct usage *usage)
{
    return usage->amounts[QUANTITY_BYTES] / usage->amounts[QUANTITY_COUNT];
}

static double distance(const struct usage *usage, double bytes)
{
    return fabs(log((usage->amounts[QUANTITY_BYTES] + 1) / (bytes + 1)));
}

static double per_byte_ns(const struct usage *usage, double latency_ns, double target_each)
{
    const double *amounts = usage->amounts;
    double unrecorded = unrecorded_bytes(usage), each = bytes_each(usage);
    double own_ns = fmax(amounts[QUANTITY_DEVICE_NS] / amounts[QUANTITY_COUNT] - latency_ns, 0) /
                    device_bytes(each, unrecorded);
    double shown = fmax(unrecorded, 2 * each);
    if (each >= 2 * unrecorded || target_each <= shown)
        return own_ns;
    /* The recorded copies were too small to show the memcpy on the device, but the call shows it.
     * A copy still takes no less than the largest for which their own rate stands. */
    double call_ns =
        (amounts[QUANTITY_DEVICE_NS] + amounts[QUANTITY_CALL_NS]) / amounts[QUANTITY_COUNT];
    return fmax((call_ns - CALL_LATENCY_NS) / (each + 1),
                own_ns * device_bytes(shown, unrecorded) / device_bytes(target_each, unrecorded));
}

static double call_each_ns(const struct usage *usage, double target_each)
{
    double unrecorded = unrecorded_bytes(usage);
    double call_ns = usage->amounts[QUANTITY_CALL_NS] / usage->amounts[QUANTITY_COUNT];
    double fixed_ns = fmin(call_ns, CALL_LATENCY_NS);
    return fixed_ns + (call_ns - fixed_ns) * (fmin(target_each, unrecorded) + 1) /
                          (fmin(bytes_each(usage), unrecorded) + 1);
}

static struct estimate spread_of(double *values, size_t count, double factor, double added)
{
    return (struct estimate){added + factor * median(values, count),
                             added + factor * quantile(values, count, 0.1),
                             added + factor * quantile(values, count, 0.9)};
}

/* Where the cost per byte clearly still rises, as when only part of a buffer is fresh memory,
 * further bytes cost what the last ones did. Returns the rate that results over the median of
 * `rates`, or 1. */
static double trend_factor(const double *rates, const double *bytes, size_t count,
                           double target_bytes)
{
    double largest = bytes[count - 1], near_rate = 0, near_least = INFINITY, near_count = 0;
    double far_ns = 0, far_bytes = 0, far_most = 0, far_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (bytes[i] == largest) {
            near_rate += rates[i];
            near_least = fmin(near_least, rates[i]);
            near_count++;
        } else {
            far_ns += rates[i] * bytes[i];
            far_bytes += bytes[i];
            far_most = fmax(far_most, rates[i]);
            far_count++;
        }
    }
    if (near_count < 2 || far_count < 2 || near_least < CLEAR_TREND * far_most ||
        target_bytes <= largest || far_bytes / far_count > largest / 1.5)
        return 1;
    near_rate /= near_count;
    double marginal =
        fmin((near_rate * largest - far_ns / far_count) / (largest - far_bytes / far_count),
             1.4 * near_rate);
    double rate = (near_rate * largest + marginal * (target_bytes - largest)) / target_bytes;
    return ratio_or(rate, (near_least + far_most) / 2, 1);
}

/* Without repeats, two sizes cannot be told from two runs' luck. But what disturbs a copy only
 * slows it, and fixed costs fade with size, so a largest size that is also the fastest is to be
 * believed. */
static bool largest_is_best_guide(const double *rates, const double *bytes, size_t count,
                                  double target_bytes)
{
    for (size_t i = 0; i + 1 < count; i++) {
        if (bytes[i] >= bytes[i + 1] || rates[i] < rates[count - 1])
            return false;
    }
    return count > 1 && target_bytes > bytes[count - 1];
}

void copy_forecast(const struct usage *const *history, size_t count,
                   struct estimate amounts[QUANTITY_LIMIT])
{
    double copies = amounts[QUANTITY_COUNT].value, bytes = amounts[QUANTITY_BYTES].value;
    double each = ratio_or(bytes, copies, 0), nearest = INFINITY, latency_ns = COPY_LATENCY_NS,
           unrecorded = 0;
    for (size_t i = 0; i < count; i++) {
        nearest = fmin(nearest, distance(history[i], bytes));
        latency_ns = fmin(latency_ns, 0.9 * history[i]->amounts[QUANTITY_DEVICE_NS] /
                                          history[i]->amounts[QUANTITY_COUNT]);
        unrecorded = fmax(unrecorded, unrecorded_bytes(history[i]));
    }
    AUTO_FREE double *rates = allocate(count, sizeof *rates),
                     *calls = allocate(count, sizeof *calls);
    AUTO_FREE double *sizes = allocate(count, sizeof *sizes);
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        if (distance(history[i], bytes) > nearest + log(NEARBY_FACTOR))
            continue;
        rates[used] = per_byte_ns(history[i], latency_ns, each);
        sizes[used] = history[i]->amounts[QUANTITY_BYTES];
        calls[used++] = call_each_ns(history[i], each);
    }
    double trend = trend_factor(rates, sizes, used, bytes);
    double largest_rate = largest_is_best_guide(rates, sizes, used, bytes) ? rates[used - 1] : NAN;
    double factor = trend * copies * device_bytes(each, unrecorded);
    struct estimate *device_ns = &amounts[QUANTITY_DEVICE_NS];
    *device_ns = spread_of(rates, used, factor, copies * latency_ns);
    if (!isnan(largest_rate))
        device_ns->value = device_ns->low = copies * latency_ns + factor * largest_rate;
    if (unrecorded > 0)
        amounts[QUANTITY_CALL_NS] = spread_of(calls, used, copies, 0);
}
