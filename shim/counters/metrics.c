#include "shim/counters/metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define OF_PEAK ".avg.pct_of_peak_sustained_elapsed"

enum { FULL = 1 << DEPTH_FULL, BRIEF = 1 << DEPTH_BRIEF, BOTH = FULL | BRIEF };

/* Read only to tell integer multiplications from floating-point ones. */
enum { LITE_INSTRUCTIONS = COUNTER_COUNT, HEAVY_SHARE, VALUE_COUNT };

/* Amounts of one counter add up, and of its shares the largest counts. None of these patches the
 * kernel's code, as the "sass" metrics do, which makes a pass many times slower. */
static const struct metric {
    int counter;
    unsigned depths;
    const char *name;
} metrics[] = {
    {COUNTER_REPLAY_NS, BOTH, "gpu__time_duration.sum"},
    {COUNTER_WARP_INSTRUCTIONS, BOTH, "sm__inst_executed.sum"},
    {COUNTER_THREAD_INSTRUCTIONS, BOTH, "smsp__thread_inst_executed.sum"},
    {COUNTER_INTEGER_INSTRUCTIONS, BOTH, "sm__inst_executed_pipe_alu.sum"},
    {COUNTER_FP32_INSTRUCTIONS, FULL, "sm__inst_executed_pipe_fma.sum"},
    {COUNTER_FP32_INSTRUCTIONS, FULL, "sm__inst_executed_pipe_fp16.sum"},
    {COUNTER_FP64_INSTRUCTIONS, FULL, "sm__inst_executed_pipe_fp64.sum"},
    {COUNTER_TENSOR_INSTRUCTIONS, FULL, "sm__inst_executed_pipe_tensor.sum"},
    {COUNTER_DRAM_BYTES, BOTH, "dram__bytes.sum"},
    {COUNTER_L2_BYTES, BOTH, "lts__t_bytes.sum"},
    {COUNTER_BUSY_DRAM, BOTH, "gpu__dram_throughput" OF_PEAK},
    {COUNTER_BUSY_L2, FULL, "lts__throughput" OF_PEAK},
    {COUNTER_BUSY_L2, BRIEF, "lts__t_sectors" OF_PEAK},
    {COUNTER_BUSY_L2, BRIEF, "lts__t_tag_requests" OF_PEAK},
    {COUNTER_BUSY_L2, BRIEF, "lts__d_sectors" OF_PEAK},
    {COUNTER_BUSY_L1, FULL, "l1tex__throughput" OF_PEAK},
    {COUNTER_BUSY_L1, BRIEF, "l1tex__data_pipe_lsu_wavefronts" OF_PEAK},
    /* sm__throughput would double the passes. It is the busiest of this, the six below, and some
     * parts that seldom lead. */
    {COUNTER_BUSY_SM, FULL, "sm__inst_executed_pipe_lsu" OF_PEAK},
    {COUNTER_BUSY_ISSUE, BOTH, "sm__issue_active" OF_PEAK},
    {COUNTER_BUSY_INTEGER, BOTH, "sm__pipe_alu_cycles_active" OF_PEAK},
    {COUNTER_BUSY_FP32, FULL, "sm__pipe_fma_cycles_active" OF_PEAK},
    {COUNTER_BUSY_FP64, FULL, "sm__pipe_fp64_cycles_active" OF_PEAK},
    {COUNTER_BUSY_TENSOR, FULL, "sm__pipe_tensor_cycles_active" OF_PEAK},
    {COUNTER_BUSY_SPECIAL, FULL, "sm__inst_executed_pipe_xu" OF_PEAK},
    {COUNTER_ACTIVE_SHARE, BOTH, "sm__cycles_active" OF_PEAK},
    {COUNTER_RESIDENT_SHARE, BOTH, "sm__warps_active" OF_PEAK},
    {LITE_INSTRUCTIONS, FULL, "sm__inst_executed_pipe_fmalite.sum"},
    {HEAVY_SHARE, FULL, "sm__pipe_fmaheavy_cycles_active" OF_PEAK},
};

_Static_assert(sizeof metrics / sizeof *metrics <= MOST_METRICS, "a set has room for all");

/* Adding an unknown name would spoil the host object, so that its next use crashes. */
static void take_known_metrics(struct metric_set *set, enum depth depth)
{
    for (size_t i = 0; i < sizeof metrics / sizeof *metrics; i++) {
        PARAMETERS_UP_TO(CUpti_Profiler_Host_GetMetricProperties_Params, metricType, question,
                         .pHostObject = set->host, .pMetricName = metrics[i].name);
        if (!(metrics[i].depths >> depth & 1) ||
            profiler_api.cuptiProfilerHostGetMetricProperties(&question) != CUPTI_SUCCESS)
            continue;
        set->names[set->count] = metrics[i].name;
        set->counters[set->count++] = metrics[i].counter;
    }
}

static bool make_config(struct metric_set *set)
{
    PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics_Params, wanted, .pHostObject = set->host,
               .ppMetricNames = set->names, .numMetrics = set->count);
    PARAMETERS(CUpti_Profiler_Host_GetConfigImageSize_Params, size, .pHostObject = set->host);
    if (!PROFILER(cuptiProfilerHostConfigAddMetrics, &wanted) ||
        !PROFILER(cuptiProfilerHostGetConfigImageSize, &size))
        return false;
    set->config_bytes = size.configImageSize;
    if (!(set->config = calloc(set->config_bytes, 1)))
        return note_problem("out of memory");
    PARAMETERS(CUpti_Profiler_Host_GetConfigImage_Params, config, .pHostObject = set->host,
               .configImageSize = set->config_bytes, .pConfigImage = set->config);
    PARAMETERS(CUpti_Profiler_Host_GetNumOfPasses_Params, passes,
               .configImageSize = set->config_bytes, .pConfigImage = set->config);
    bool is_made = PROFILER(cuptiProfilerHostGetConfigImage, &config) &&
                   PROFILER(cuptiProfilerHostGetNumOfPasses, &passes);
    set->passes = passes.numOfPasses;
    return is_made;
}

bool metrics_schedule(struct metric_set *set, enum depth depth, const char *chip,
                      const uint8_t *availability)
{
    PARAMETERS(CUpti_Profiler_Host_Initialize_Params, host,
               .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER, .pChipName = chip,
               .pCounterAvailabilityImage = availability);
    if (!PROFILER(cuptiProfilerHostInitialize, &host))
        return false;
    set->host = host.pHostObject;
    take_known_metrics(set, depth);
    return make_config(set);
}

void metrics_destroy(struct metric_set *set)
{
    PARAMETERS(CUpti_Profiler_Host_Deinitialize_Params, host, .pHostObject = set->host);
    if (set->host)
        profiler_api.cuptiProfilerHostDeinitialize(&host);
    free(set->config);
    *set = (struct metric_set){0};
}

/* As fmax, which would bring libm into the program. */
static double larger(double left, double right)
{
    return isnan(left) || right > left ? right : left;
}

/* Where a chip's multiply-add unit has two halves, integers can use only the heavy one, and floats
 * go there only when the lite one is taken. So there are at most twice as many floats as that ran.
 * The rest are integers. */
static void move_integer_products(double values[VALUE_COUNT])
{
    double both = values[COUNTER_FP32_INSTRUCTIONS], lite = values[LITE_INSTRUCTIONS];
    double integers = both - 2 * lite;
    if (!(integers > 0))
        return;
    values[COUNTER_INTEGER_INSTRUCTIONS] += integers;
    values[COUNTER_FP32_INSTRUCTIONS] -= integers;
    values[COUNTER_BUSY_FP32] *= 1 - integers / both;
    values[COUNTER_BUSY_INTEGER] =
        larger(values[COUNTER_BUSY_INTEGER], values[HEAVY_SHARE] * integers / (both - lite));
}

bool metrics_evaluate(struct metric_set *set, const uint8_t *image, size_t image_bytes,
                      double values[COUNTER_COUNT])
{
    double read[MOST_METRICS];
    PARAMETERS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, evaluation, .pHostObject = set->host,
               .pCounterDataImage = image, .counterDataImageSize = image_bytes,
               .ppMetricNames = set->names, .numMetrics = set->count, .pMetricValues = read);
    if (!PROFILER(cuptiProfilerHostEvaluateToGpuValues, &evaluation))
        return false;
    double all[VALUE_COUNT];
    for (int counter = 0; counter < VALUE_COUNT; counter++)
        all[counter] = NAN;
    for (size_t i = 0; i < set->count; i++) {
        double *value = &all[set->counters[i]];
        *value = strstr(set->names[i], OF_PEAK) ? larger(*value, read[i] / 100)
                                                : larger(*value, 0) + read[i];
    }
    for (enum counter part = COUNTER_BUSY_ISSUE; part <= COUNTER_BUSY_SPECIAL; part++)
        all[COUNTER_BUSY_SM] = larger(all[COUNTER_BUSY_SM], all[part]);
    all[COUNTER_BUSY_SM] = larger(all[COUNTER_BUSY_SM], all[HEAVY_SHARE]);
    move_integer_products(all);
    memcpy(values, all, COUNTER_COUNT * sizeof *values);
    return true;
}
