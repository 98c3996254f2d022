#include "analyzer/predict/counted.h"

/* Launches that do the same work differ by less than this factor in time. */
#define ALIKE_FACTOR 1.3
/* A kernel that L2 bounds keeps it 0.58 busy on an H100, where other units reach about 0.85. */
#define L2_REACH 0.7
/* So much of what DRAM delivers is counted at L2 once more, which is no more work by the kernel. */
#define FILL_TRIPS (1.0 / 3)

static double known(double value)
{
    return isnan(value) ? 0 : value;
}

/* Whether the reading found in DRAM what the traced launch found in L2. Reading adds a little time
 * to any launch. */
static bool was_disturbed(const struct run *run, const struct mean_launch *mean)
{
    const double added_ns = 2000, slower = 1.1;
    return counts_fit_l2(run, &mean->counts) &&
           mean->counts.values[COUNTER_REPLAY_NS] - added_ns > slower * mean->traced_ns;
}

void counted_add_launch(struct counted *counted, read_shapes *shapes, const struct run *run,
                        const struct work *work)
{
    const struct shape *shape = run_shape(run, work);
    if (!run->readings.count || !shape->kernel)
        return;
    EXTEND(*shapes, (size_t)work->shape + 1);
    if (!shapes->items[work->shape]) {
        struct mean_launch found = readings_mean(run, shape);
        shapes->items[work->shape] = duplicate(&found, sizeof found);
    }
    const struct mean_launch *mean = shapes->items[work->shape];
    if (!mean->reading_count)
        return;
    const double *values = mean->counts.values;
    double sm_ns =
        fmax(values[COUNTER_BUSY_SM], values[COUNTER_BUSY_L1]) * values[COUNTER_REPLAY_NS];
    double l2_ns = values[COUNTER_BUSY_L2] / L2_REACH * values[COUNTER_REPLAY_NS];
    double l2_bytes = values[COUNTER_L2_BYTES] - FILL_TRIPS * known(values[COUNTER_DRAM_BYTES]);
    double arithmetic = fmax(fmax(values[COUNTER_BUSY_FP32], values[COUNTER_BUSY_FP64]),
                             values[COUNTER_BUSY_TENSOR]);
    const double each[COUNTED_LIMIT] = {
        [COUNTED_INSTRUCTIONS] = values[COUNTER_WARP_INSTRUCTIONS],
        [COUNTED_L2_BYTES] = l2_bytes,
        [COUNTED_DRAM_BYTES] = was_disturbed(run, mean) ? 0 : values[COUNTER_DRAM_BYTES],
        [COUNTED_SM_NS] = sm_ns,
        [COUNTED_L2_NS] = l2_ns,
        [COUNTED_BUSIEST_NS] = fmax(sm_ns, l2_ns),
        [COUNTED_ARITHMETIC_NS] = arithmetic * values[COUNTER_REPLAY_NS]};
    for (enum counted_kind kind = 0; kind < COUNTED_LIMIT; kind++)
        counted->amounts[kind] +=
            known(each[kind]) * (double)max_i64(shape->blocks, 1) / (double)mean->blocks;
    counted->device_ns += (double)work->duration_ns;
    if (shape->blocks == mean->blocks) {
        counted->alike_ns += (double)work->duration_ns;
        counted->sampled_ns += mean->traced_ns;
    }
}

void read_shapes_destroy(read_shapes *shapes)
{
    FOR_EACH (mean, *shapes)
        free(*mean);
    free((void *)shapes->items);
}

void counted_merge(struct counted *into, const struct counted *from)
{
    for (enum counted_kind kind = 0; kind < COUNTED_LIMIT; kind++)
        into->amounts[kind] += from->amounts[kind];
    into->device_ns += from->device_ns;
    into->alike_ns += from->alike_ns;
    into->sampled_ns += from->sampled_ns;
}

double counted_total(const struct counted *counted, enum counted_kind kind)
{
    double factor = ratio_or(counted->alike_ns, counted->sampled_ns, 1);
    return counted->amounts[kind] * (fabs(log(factor)) > log(ALIKE_FACTOR) ? factor : 1);
}
