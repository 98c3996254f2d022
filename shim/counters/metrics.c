#include "shim/counters/metrics.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OF_PEAK ".avg.pct_of_peak_sustained_elapsed"

/* The compiler loads some constants through the tensor cores. That is not worth another pass. */
#define STRAY_TENSOR_SHARE 0.01

enum { UNUSED = -1 };

/* In order of need. Amounts of one counter add up, and of its shares the largest counts. None of
 * these patches the kernel's code, as the "sass" metrics do. */
static const struct metric {
    const char *name;
    int amount, share;
    bool has_twin; /* on some chips, in counters of their own, which leaves room in the pass */
} metrics[] = {
    {"sm__inst_executed", COUNTER_WARP_INSTRUCTIONS, COUNTER_BUSY_ISSUE, false},
    {"dram__bytes", COUNTER_DRAM_BYTES, UNUSED, false},
    {"gpu__dram_throughput", UNUSED, COUNTER_BUSY_DRAM, false},
    {"lts__t_bytes", COUNTER_L2_BYTES, UNUSED, false},
    {"lts__t_sectors", UNUSED, COUNTER_BUSY_L2, false},
    {"l1tex__data_pipe_lsu_wavefronts", UNUSED, COUNTER_BUSY_L1, false},
    {"l1tex__m_l1tex2xbar_req_cycles_active", UNUSED, COUNTER_BUSY_L1, false},
    {"sm__cycles_active", UNUSED, COUNTER_ACTIVE_SHARE, false},
    {"sm__warps_active", UNUSED, COUNTER_RESIDENT_SHARE, false},
    {"sm__inst_executed_pipe_fp64", COUNTER_FP64_INSTRUCTIONS, COUNTER_BUSY_FP64, false},
    {"sm__pipe_tensor_cycles_active", UNUSED, COUNTER_BUSY_TENSOR, true},
    {"sm__inst_executed_pipe_fma", COUNTER_FP32_INSTRUCTIONS, COUNTER_BUSY_FP32, true},
    {"sm__inst_executed_pipe_alu", COUNTER_INTEGER_INSTRUCTIONS, COUNTER_BUSY_INTEGER, true},
    {"sm__inst_executed_pipe_fmalite", LITE_INSTRUCTIONS, UNUSED, true},
    {"sm__inst_executed_pipe_fmaheavy", UNUSED, HEAVY_SHARE, true},
    {"sm__inst_executed_pipe_xu", UNUSED, COUNTER_BUSY_SPECIAL, true},
    {"smsp__thread_inst_executed", COUNTER_THREAD_INSTRUCTIONS, UNUSED, false},
    {"sm__inst_executed_pipe_lsu", UNUSED, COUNTER_BUSY_SM, false},
    {"sm__inst_executed_pipe_fp16", COUNTER_FP32_INSTRUCTIONS, COUNTER_BUSY_FP32, false},
    {"sm__inst_executed_pipe_tensor", COUNTER_TENSOR_INSTRUCTIONS, UNUSED, false},
    /* The parts of lts__throughput and l1tex__throughput that lead. Those take four passes. */
    {"lts__lts2xbar_cycles_active", UNUSED, COUNTER_BUSY_L2, true},
    {"lts__ltcfabric2ltc_cycles_active", UNUSED, COUNTER_BUSY_L2, false},
    {"lts__d_sectors", UNUSED, COUNTER_BUSY_L2, false},
    {"lts__xbar2lts_cycles_active", UNUSED, COUNTER_BUSY_L2, false},
    {"lts__t_tag_requests", UNUSED, COUNTER_BUSY_L2, false},
    {"lts__d_atomic_input_cycles_active", UNUSED, COUNTER_BUSY_L2, false},
    {"l1tex__data_pipe_tex_wavefronts", UNUSED, COUNTER_BUSY_L1, false},
};

enum { METRIC_COUNT = sizeof metrics / sizeof *metrics };

struct chip {
    const char *name;
    const uint8_t *availability;
};

static void add_name(struct pass *pass, const char *const parts[3], const char *unit, int value)
{
    if (value == UNUSED)
        return;
    snprintf(pass->names[pass->count], sizeof *pass->names, "%s%s%s%s", parts[0], parts[1],
             parts[2], unit);
    pass->name_list[pass->count] = pass->names[pass->count];
    pass->values[pass->count++] = value;
}

static void clear_config(struct pass *pass)
{
    PARAMETERS(CUpti_Profiler_Host_Deinitialize_Params, host, .pHostObject = pass->host);
    if (pass->host)
        profiler_api.cuptiProfilerHostDeinitialize(&host);
    free(pass->config);
    pass->host = NULL;
    pass->config = NULL;
}

/* Adding an unknown name would spoil the host object, so that its next use crashes. */
static bool are_known(const struct pass *pass, size_t first)
{
    for (size_t i = first; i < pass->count; i++) {
        PARAMETERS_UP_TO(CUpti_Profiler_Host_GetMetricProperties_Params, metricType, question,
                         .pHostObject = pass->host, .pMetricName = pass->names[i]);
        if (profiler_api.cuptiProfilerHostGetMetricProperties(&question) != CUPTI_SUCCESS)
            return false;
    }
    return true;
}

/* Whether the chip counts all of them at once. Those before `first_new` are known to exist. */
static bool make_config(struct pass *pass, const struct chip *chip, size_t first_new)
{
    clear_config(pass);
    PARAMETERS(CUpti_Profiler_Host_Initialize_Params, host,
               .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER, .pChipName = chip->name,
               .pCounterAvailabilityImage = chip->availability);
    if (!PROFILER(cuptiProfilerHostInitialize, &host))
        return false;
    pass->host = host.pHostObject;
    PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics_Params, wanted, .pHostObject = pass->host,
               .ppMetricNames = pass->name_list, .numMetrics = pass->count);
    PARAMETERS(CUpti_Profiler_Host_GetConfigImageSize_Params, size, .pHostObject = pass->host);
    if (!are_known(pass, first_new) ||
        profiler_api.cuptiProfilerHostConfigAddMetrics(&wanted) != CUPTI_SUCCESS ||
        !PROFILER(cuptiProfilerHostGetConfigImageSize, &size))
        return false;
    pass->config_bytes = size.configImageSize;
    if (!(pass->config = calloc(pass->config_bytes, 1)))
        return note_problem("out of memory");
    PARAMETERS(CUpti_Profiler_Host_GetConfigImage_Params, config, .pHostObject = pass->host,
               .configImageSize = pass->config_bytes, .pConfigImage = pass->config);
    PARAMETERS(CUpti_Profiler_Host_GetNumOfPasses_Params, passes,
               .configImageSize = pass->config_bytes, .pConfigImage = pass->config);
    return PROFILER(cuptiProfilerHostGetConfigImage, &config) &&
           PROFILER(cuptiProfilerHostGetNumOfPasses, &passes) && passes.numOfPasses == 1;
}

static bool add_if_room(struct pass *pass, const struct chip *chip, const struct metric *metric)
{
    const char *const forms[][3] = {{"TPC.TriageCompute.", metric->name, "_realtime"},
                                    {"", metric->name, "_realtime"},
                                    {"", metric->name, ""}};
    size_t before = pass->count;
    for (size_t form = metric->has_twin ? 0 : 2; form < 3 && before + 2 <= MOST_METRICS; form++) {
        add_name(pass, forms[form], ".sum", metric->amount);
        add_name(pass, forms[form], OF_PEAK, metric->share);
        if (make_config(pass, chip, before))
            return true;
        pass->count = before;
    }
    return false;
}

bool metrics_schedule(struct schedule *schedule, const char *chip_name, const uint8_t *availability)
{
    const struct chip chip = {chip_name, availability};
    bool is_placed[METRIC_COUNT] = {0};
    for (; schedule->count < MOST_PASSES; schedule->count++) {
        struct pass *pass = &schedule->passes[schedule->count];
        add_name(pass, (const char *[]){"", "gpu__time_duration", ""}, ".sum", COUNTER_REPLAY_NS);
        for (size_t i = 0; i < METRIC_COUNT && !*problem.text; i++)
            is_placed[i] = is_placed[i] || add_if_room(pass, &chip, &metrics[i]);
        if (pass->count == 1 || !make_config(pass, &chip, pass->count))
            break;
    }
    return !*problem.text &&
           (schedule->count || note_problem("CUPTI has none of the metrics for a %s", chip_name));
}

void metrics_destroy(struct schedule *schedule)
{
    for (size_t i = 0; i < MOST_PASSES; i++)
        clear_config(&schedule->passes[i]);
    memset(schedule, 0, sizeof *schedule);
}

/* As fmax, which would bring libm into the program. */
static double larger(double left, double right)
{
    return isnan(left) || right > left ? right : left;
}

bool metrics_add(struct tally *tally, struct pass *pass, const uint8_t *image, size_t image_bytes)
{
    double read[MOST_METRICS];
    PARAMETERS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, evaluation,
               .pHostObject = pass->host, .pCounterDataImage = image,
               .counterDataImageSize = image_bytes, .ppMetricNames = pass->name_list,
               .numMetrics = pass->count, .pMetricValues = read);
    if (!PROFILER(cuptiProfilerHostEvaluateToGpuValues, &evaluation))
        return false;
    for (int value = 0; !tally->passes && value < VALUE_COUNT; value++)
        tally->values[value] = NAN;
    /* Every pass begins with the duration, and the first one's stands for all. */
    for (size_t i = tally->passes > 0; i < pass->count; i++) {
        double *value = &tally->values[pass->values[i]];
        *value = strstr(pass->names[i], OF_PEAK) ? larger(*value, read[i] / 100)
                                                 : larger(*value, 0) + read[i];
    }
    tally->passes++;
    return true;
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

bool metrics_conclude(const struct tally *tally, double values[COUNTER_COUNT])
{
    double all[VALUE_COUNT];
    memcpy(all, tally->values, sizeof all);
    /* sm__throughput is the busiest of these, and of some parts that seldom lead. */
    for (enum counter part = COUNTER_BUSY_ISSUE; part <= COUNTER_BUSY_SPECIAL; part++)
        all[COUNTER_BUSY_SM] = larger(all[COUNTER_BUSY_SM], all[part]);
    all[COUNTER_BUSY_SM] = larger(all[COUNTER_BUSY_SM], all[HEAVY_SHARE]);
    if (all[COUNTER_BUSY_TENSOR] < STRAY_TENSOR_SHARE)
        all[COUNTER_TENSOR_INSTRUCTIONS] = larger(all[COUNTER_TENSOR_INSTRUCTIONS], 0);
    move_integer_products(all);
    memcpy(values, all, COUNTER_COUNT * sizeof *values);
    bool is_whole = true;
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        is_whole &= !isnan(values[counter]);
    return is_whole;
}
