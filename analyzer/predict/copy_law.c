#include "analyzer/predict/copy_law.h"

/* A pageable transfer goes through the driver's staging buffers at the speed of the host's memcpy.
 * The device's record leaves out the memcpy of so many bytes, at an upload's start or a download's
 * end: those count as the call's time, and cross the link about ten times as fast. So on the
 * device a small pageable copy looks as fast as a pinned one, and a larger one does not. */
#define UPLOAD_HEAD_BYTES 1048576.0
#define DOWNLOAD_TAIL_BYTES 2097152.0
#define LINK_OVER_MEMCPY 0.1

/* Bytes that the host's caches hold, or whose pages are not fresh, are fast too. Each variant takes
 * twice as many for fast as the one before. */
enum { VARIANTS = 4 };
#define MORE_FAST_BYTES 2.0

static const struct trust copy_trust = {
    .noise = 1, .scatter = 0.02, .drift = 0.06, .step_surprise = 4, .certainty = 3};

static double unrecorded_bytes(const struct usage *usage)
{
    return usage->uploads_pageable     ? UPLOAD_HEAD_BYTES
           : usage->downloads_pageable ? DOWNLOAD_TAIL_BYTES
                                       : 0;
}

/* The bytes of one copy, weighed by what each costs the device. */
static double device_bytes(double bytes, double fast_bytes)
{
    return 1 + fmax(bytes - fast_bytes, 0) + LINK_OVER_MEMCPY * fmin(bytes, fast_bytes);
}

static double each_of(const struct usage *usage, enum quantity quantity)
{
    return ratio_or(usage->amounts[quantity], usage->amounts[QUANTITY_COUNT], 0);
}

/* Copies that are too small to show the memcpy on the device show it in their calls. Returns what
 * that adds to a copy of `bytes`, beyond the device's own rate. */
static double unseen_ns(const struct copy_law *law, double latency_ns, double bytes)
{
    const struct usage *usage = law->usage;
    double unrecorded = unrecorded_bytes(usage), each = each_of(usage, QUANTITY_BYTES);
    double device_ns = each_of(usage, QUANTITY_DEVICE_NS);
    double whole_ns = device_ns + each_of(usage, QUANTITY_CALL_NS) - law->figures->copy_call_ns;
    double added =
        whole_ns / (each + 1) - (device_ns - latency_ns) / device_bytes(each, unrecorded);
    return each < 2 * unrecorded ? fmax(added, 0) * fmax(bytes - fmax(unrecorded, each), 0) : 0;
}

static struct workload device_load(const struct copy_law *law, double count, double bytes,
                                   int variant)
{
    double each = ratio_or(bytes, count, 0);
    double latency_ns =
        fmin(law->figures->least_work_ns, each_of(law->usage, QUANTITY_DEVICE_NS) / 2);
    return (struct workload){
        count * device_bytes(each, ldexp(unrecorded_bytes(law->usage), variant)), count,
        .known = count * (latency_ns + unseen_ns(law, latency_ns, each))};
}

static struct workload call_load(const struct copy_law *law, double count, double bytes)
{
    double latency_ns = fmin(law->figures->copy_call_ns, each_of(law->usage, QUANTITY_CALL_NS));
    return (struct workload){count + fmin(bytes, count * unrecorded_bytes(law->usage)), count,
                             .known = count * latency_ns};
}

static struct rivals fit(const struct copy_law *law, struct sizes sizes, struct reading probe,
                         int variants)
{
    struct rivals rivals = {.loads =
                                allocate(sizes.count * (size_t)variants, sizeof(struct workload)),
                            .variant_count = (size_t)variants};
    struct workload *load = rivals.loads;
    for (size_t i = 0; i < sizes.count; i++) {
        const struct level *level = &sizes.study->levels.items[i];
        APPEND(rivals.points) = level_point(level, probe);
        double count = level_amount(level, probe.index, QUANTITY_COUNT);
        double bytes = level_amount(level, probe.index, QUANTITY_BYTES);
        for (int variant = 0; variant < variants; variant++)
            *load++ = probe.quantity == QUANTITY_CALL_NS ? call_load(law, count, bytes)
                                                         : device_load(law, count, bytes, variant);
    }
    for (int variant = 0; variant < variants; variant++) {
        for (size_t count = 1; count <= 2; count++)
            rivals_offer(&rivals, &(struct proposal){{.count = count},
                                                     &copy_trust,
                                                     MORE_FAST_BYTES * variant,
                                                     .variant = (size_t)variant});
    }
    if (!rivals.laws.count) /* the latency leaves nothing to explain */
        rivals_add(&rivals, &(struct law){0}, 0);
    rivals_settle(&rivals);
    return rivals;
}

struct copy_law copy_law_fit(struct sizes sizes, uint32_t group)
{
    const struct sample *largest = level_typical(&sizes.study->levels.items[sizes.count - 1]);
    struct copy_law law = {.figures = &sizes.study->figures,
                           .usage = usage_at(&largest->usage, group)};
    double unrecorded = unrecorded_bytes(law.usage);
    int variants = 1;
    while (unrecorded > 0 && variants < VARIANTS &&
           ldexp(unrecorded, variants + 1) < each_of(law.usage, QUANTITY_BYTES))
        variants++;
    law.device = fit(&law, sizes, amount_probe(group, QUANTITY_DEVICE_NS), variants);
    if (unrecorded > 0)
        law.call = fit(&law, sizes, amount_probe(group, QUANTITY_CALL_NS), 1);
    return law;
}

void copy_law_destroy(struct copy_law *law)
{
    rivals_destroy(&law->device);
    rivals_destroy(&law->call);
}

void copy_law_at(const struct copy_law *law, struct size size,
                 struct estimate amounts[QUANTITY_LIMIT])
{
    double count = amounts[QUANTITY_COUNT].value, bytes = amounts[QUANTITY_BYTES].value;
    struct workload loads[VARIANTS], call = call_load(law, count, bytes);
    for (int variant = 0; variant < VARIANTS; variant++)
        loads[variant] = device_load(law, count, bytes, variant);
    amounts[QUANTITY_DEVICE_NS] = rivals_at(&law->device, size, loads);
    if (law->call.laws.count)
        amounts[QUANTITY_CALL_NS] = rivals_at(&law->call, size, &call);
}

static struct estimate scaled(double ns, struct workload had, struct workload wanted)
{
    return exactly(wanted.known +
                   fmax(ns - had.known, 0) * ratio_or(wanted.growing, had.growing, 0));
}

void copy_scaled(const struct machine_figures *figures, const struct usage *usage,
                 struct estimate amounts[QUANTITY_LIMIT])
{
    struct copy_law law = {.figures = figures, .usage = usage};
    const double *had = usage->amounts;
    double count = amounts[QUANTITY_COUNT].value, bytes = amounts[QUANTITY_BYTES].value;
    amounts[QUANTITY_DEVICE_NS] = scaled(
        had[QUANTITY_DEVICE_NS], device_load(&law, had[QUANTITY_COUNT], had[QUANTITY_BYTES], 0),
        device_load(&law, count, bytes, 0));
    if (unrecorded_bytes(usage) > 0)
        amounts[QUANTITY_CALL_NS] =
            scaled(had[QUANTITY_CALL_NS], call_load(&law, had[QUANTITY_COUNT], had[QUANTITY_BYTES]),
                   call_load(&law, count, bytes));
}
