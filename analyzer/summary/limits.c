#include "analyzer/summary/limits.h"

#include "analyzer/run/readings.h"
#include "analyzer/summary/occupancy.h"

/* A unit that is this busy is a limit. Nsight Compute draws the line at the same share. */
#define BUSY_SHARE 0.6

const struct limit_terms limit_terms[LIMIT_COUNT] = {
    [LIMIT_DRAM] = {"dram", "DRAM", COUNTER_BUSY_DRAM},
    [LIMIT_L2] = {"l2", "L2 cache", COUNTER_BUSY_L2},
    [LIMIT_L1] = {"l1", "L1 or shared memory", COUNTER_BUSY_L1},
    [LIMIT_INTEGER] = {"integer", "integer arithmetic", COUNTER_BUSY_INTEGER},
    [LIMIT_FP32] = {"fp32", "fp32 arithmetic", COUNTER_BUSY_FP32},
    [LIMIT_FP64] = {"fp64", "fp64 arithmetic", COUNTER_BUSY_FP64},
    [LIMIT_TENSOR] = {"tensor", "tensor cores", COUNTER_BUSY_TENSOR},
    [LIMIT_SPECIAL] = {"special", "special functions", COUNTER_BUSY_SPECIAL},
    [LIMIT_ISSUE] = {"issue", "instruction issue", COUNTER_BUSY_ISSUE},
    [LIMIT_LATENCY] = {"latency", "latency", COUNTER_COUNT},
    [LIMIT_PARALLELISM] = {"parallelism", "too little parallelism", COUNTER_COUNT},
    [LIMIT_UNKNOWN] = {"unknown", "unknown", COUNTER_COUNT},
};

/* 0 if it was not read. */
static double share_of(const struct counts *counts, enum limit unit)
{
    return fmax(counts->values[limit_terms[unit].counter], 0);
}

static enum limit busiest(const struct counts *counts, enum limit first, enum limit last)
{
    enum limit found = first;
    for (enum limit unit = first; unit <= last; unit++)
        found = share_of(counts, unit) > share_of(counts, found) ? unit : found;
    return found;
}

double arithmetic_share(const struct counts *counts)
{
    return share_of(counts, busiest(counts, LIMIT_INTEGER, LIMIT_ISSUE));
}

double memory_share(const struct counts *counts)
{
    return share_of(counts, busiest(counts, LIMIT_DRAM, LIMIT_L1));
}

static bool leaves_gpu_empty(const struct run *run, const struct counter_reading *reading)
{
    FOR_EACH (shape, run->shapes) {
        if (!is_reading_of(reading, shape))
            continue;
        double waves = launch_waves(&run->devices.items[shape->device], shape);
        if (waves > 0 && waves < BUSY_SHARE)
            return true;
    }
    return reading->counts.values[COUNTER_ACTIVE_SHARE] < BUSY_SHARE;
}

/* Every instruction is issued, so issue is named only where no one unit accounts for it. And all
 * that comes from DRAM passes L2, so L2 is named only for traffic that it mostly serves itself. */
static enum limit limit_of(const struct run *run, const struct counter_reading *reading)
{
    const struct counts *counts = &reading->counts;
    enum limit unit = busiest(counts, LIMIT_DRAM, LIMIT_SPECIAL);
    bool is_streaming = !counts_fit_l2(run, counts) &&
                        counts->values[COUNTER_DRAM_BYTES] >= counts->values[COUNTER_L2_BYTES] / 2;
    if (share_of(counts, unit) >= BUSY_SHARE)
        return unit == LIMIT_L2 && is_streaming ? LIMIT_DRAM : unit;
    if (share_of(counts, LIMIT_ISSUE) >= BUSY_SHARE)
        return LIMIT_ISSUE;
    return leaves_gpu_empty(run, reading) ? LIMIT_PARALLELISM
           : !counts_are_full(counts)     ? LIMIT_UNKNOWN
                                          : LIMIT_LATENCY;
}

/* The readings of one shape as one, so that a kernel near the line gets one answer. */
static struct counter_reading merged(const struct run *run, const struct counter_reading *first,
                                     size_t *count)
{
    struct shape shape = {first->kernel, .blocks = first->blocks,
                          .block_threads = first->block_threads};
    struct counter_reading all = *first;
    FOR_EACH (other, run->readings) {
        if (other < first && is_reading_of(other, &shape))
            return (struct counter_reading){0};
        if (other->left_out != LEFT_NOT_READ && all.left_out != ABSENT &&
            is_reading_of(other, &shape))
            all.left_out = other->left_out;
    }
    struct mean_launch mean = readings_mean(run, &shape);
    /* A shape that was not read goes by the nearest that was. */
    if (mean.reading_count) {
        *count = all.left_out == ABSENT ? mean.reading_count : 0;
        all.left_out = ABSENT;
        all.counts = counts_as_traced(run, &mean);
        all.traced_ns = round_i64(mean.traced_ns);
    }
    return all;
}

static struct kernel_limit *row_for(limit_list *rows, const struct kernel_limit *wanted)
{
    FOR_EACH (row, *rows) {
        if (row->kernel == wanted->kernel && row->limit == wanted->limit &&
            row->left_out == wanted->left_out)
            return row;
    }
    APPEND(*rows) = *wanted;
    return &LAST(*rows);
}

/* Shares are means over time, and amounts over launches. */
static void add_to_row(struct kernel_limit *row, const struct counter_reading *reading)
{
    double ns = (double)reading->stands_for_ns,
           launches = ratio_or(ns, (double)reading->traced_ns, 0);
    double earlier_launches = ratio_or(row->ns, row->launch_ns, 0);
    row->ns += ns;
    row->launch_ns = ratio_or(row->ns, earlier_launches + launches, 0);
    double time_part = ratio_or(ns, row->ns, 1);
    double launch_part = ratio_or(launches, earlier_launches + launches, 1);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        double *mean = &row->counts.values[counter];
        *mean += (counter < COUNTER_FIRST_SHARE ? launch_part : time_part) *
                 (reading->counts.values[counter] - *mean);
    }
    double busy = fmax(arithmetic_share(&reading->counts), memory_share(&reading->counts));
    row->busy_share += time_part * (busy - row->busy_share);
}

/* The kernel's time in this accounting is shared out as the whole run's was. */
static void take_times(struct kernel_limit *row, const struct run *run,
                       const struct accounting *accounting, double part)
{
    row->ns = 0;
    for (uint32_t site = 0; site < run->sites.count; site++) {
        const struct site_time *time = &accounting->sites[site];
        if (run->sites.items[site].kernel != row->kernel)
            continue;
        row->ns += part * (double)time->device_ns;
        row->exposed_ns += part * (double)time->exposed_ns;
        if (row->site == NONE || time->device_ns > accounting->sites[row->site].device_ns)
            row->site = site;
    }
    row->most_gain_ns = row->limit == LIMIT_UNKNOWN ? NAN : row->exposed_ns * (1 - row->busy_share);
}

limit_list kernel_limits(const struct run *run, const struct accounting *accounting)
{
    AUTO_FREE limit_list rows = {0};
    FOR_EACH (first, run->readings) {
        size_t count = 0;
        struct counter_reading reading = merged(run, first, &count);
        if (!reading.kernel)
            continue;
        struct kernel_limit *row =
            row_for(&rows, &(struct kernel_limit){
                               reading.kernel, NONE,
                               reading.left_out == ABSENT ? limit_of(run, &reading) : LIMIT_UNKNOWN,
                               .left_out = reading.left_out});
        add_to_row(row, &reading);
        row->reading_count += count;
    }
    limit_list timed = {0};
    FOR_EACH (row, rows) {
        double kernel_ns = 0;
        FOR_EACH (other, rows)
            kernel_ns += other->kernel == row->kernel ? other->ns : 0;
        struct kernel_limit limit = *row;
        take_times(&limit, run, accounting, ratio_or(row->ns, kernel_ns, 0));
        if (limit.ns > 0 || limit.exposed_ns > 0)
            APPEND(timed) = limit;
    }
    SORT_BY(timed, ns, FALLING);
    return timed;
}
