#include "analyzer/run/readings.h"

#include "analyzer/run/names.h"

/* A share may pass 1 by a little, since its parts come from different passes. */
static double checked_value(const Gpuprof__Reading *recorded, enum counter counter)
{
    double value = counter < recorded->n_values ? recorded->values[counter] : NAN;
    if (!(value >= 0 && value < 1e18))
        return NAN;
    return counter < COUNTER_FIRST_SHARE ? value : fmin(value, 1);
}

static void add_reading(struct run *run, const Gpuprof__Reading *recorded)
{
    struct counter_reading reading = {
        .kernel = demangled(run, run_text(run, recorded->kernel.data, recorded->kernel.len)),
        .blocks = recorded->blocks,
        .block_threads = recorded->block_threads,
        .traced_ns = recorded->traced_ns,
        .stands_for_ns = max_i64(recorded->stands_for_ns, recorded->traced_ns),
        .left_out = (unsigned)recorded->left_out < LEFT_OUT_COUNT ? (int64_t)recorded->left_out
                                                                  : LEFT_NOT_READ};
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        reading.counts.values[counter] = checked_value(recorded, counter);
    if (reading.counts.values[COUNTER_REPLAY_NS] >= 1 && reading.traced_ns > 0)
        reading.left_out = ABSENT;
    APPEND(run->readings) = reading;
}

bool readings_add(struct run *run, const Gpuprof__Counters *counters)
{
    if (run->readings.count + counters->n_readings > MOST_READINGS)
        return false;
    for (size_t i = 0; i < counters->n_readings; i++) {
        const Gpuprof__Reading *recorded = counters->readings[i];
        if (recorded->kernel.len && recorded->blocks > 0 && recorded->block_threads > 0)
            add_reading(run, recorded);
    }
    if (counters->problem.len)
        run->counter_problem = run_text(run, counters->problem.data, counters->problem.len);
    return true;
}

void readings_adopt(struct run *run, const struct run *repeat)
{
    FOR_EACH (reading, repeat->readings) {
        APPEND(run->readings) = *reading;
        LAST(run->readings).kernel = intern_string(&run->texts, reading->kernel);
    }
}

static const struct counter_reading *nearest_reading(const struct run *run,
                                                     const struct shape *shape)
{
    const struct counter_reading *nearest = NULL;
    double least = INFINITY;
    FOR_EACH (reading, run->readings) {
        if (reading->kernel != shape->kernel || reading->left_out != ABSENT)
            continue;
        double distance = fabs(log((double)reading->blocks * (double)reading->block_threads /
                                   fmax((double)shape->blocks * (double)shape->block_threads, 1)));
        if (is_reading_of(reading, shape))
            return reading;
        nearest = distance < least ? reading : nearest;
        least = fmin(least, distance);
    }
    return nearest;
}

struct mean_launch readings_mean(const struct run *run, const struct shape *shape)
{
    const struct counter_reading *nearest = nearest_reading(run, shape);
    if (!nearest)
        return (struct mean_launch){0};
    struct mean_launch mean = {.blocks = nearest->blocks, .block_threads = nearest->block_threads};
    double weights[COUNTER_COUNT] = {0};
    FOR_EACH (reading, run->readings) {
        if (reading->kernel != nearest->kernel || reading->left_out != ABSENT ||
            reading->blocks != mean.blocks || reading->block_threads != mean.block_threads)
            continue;
        mean.reading_count++;
        mean.traced_ns += (double)reading->traced_ns;
        const double *values = reading->counts.values;
        for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
            double weight = counter < COUNTER_FIRST_SHARE ? 1 : values[COUNTER_REPLAY_NS];
            weights[counter] += isnan(values[counter]) ? 0 : weight;
            mean.counts.values[counter] += isnan(values[counter]) ? 0 : weight * values[counter];
        }
    }
    mean.traced_ns /= (double)mean.reading_count;
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        mean.counts.values[counter] = ratio_or(mean.counts.values[counter], weights[counter], NAN);
    /* A T4 cannot count DRAM's cycles in the same pass as its bytes. */
    double *values = mean.counts.values;
    double peak_bytes =
        (double)run_main_device(run)->memory_bytes_per_second / 1e9 * values[COUNTER_REPLAY_NS];
    if (isnan(values[COUNTER_BUSY_DRAM]) && peak_bytes > 0 && !isnan(values[COUNTER_DRAM_BYTES]))
        values[COUNTER_BUSY_DRAM] = fmin(values[COUNTER_DRAM_BYTES] / peak_bytes, 1);
    return mean;
}

bool counts_fit_l2(const struct run *run, const struct counts *counts)
{
    return counts->values[COUNTER_DRAM_BYTES] <= (double)run_main_device(run)->l2_bytes;
}

struct counts counts_as_traced(const struct run *run, const struct mean_launch *mean)
{
    struct counts counts = mean->counts;
    double slowdown = ratio_or(counts.values[COUNTER_REPLAY_NS], mean->traced_ns, 1);
    if (!(slowdown > 1) || !counts_fit_l2(run, &counts))
        return counts;
    /* DRAM stays as it is: the faster run had less of that traffic. */
    for (enum counter counter = COUNTER_BUSY_L2; counter < COUNTER_COUNT; counter++) {
        if (!isnan(counts.values[counter]))
            counts.values[counter] = fmin(counts.values[counter] * slowdown, 1);
    }
    return counts;
}
