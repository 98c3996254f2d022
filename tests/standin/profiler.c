/* The range profiler. A kernel's instructions are its number among all launches, from 1, so that a
 * test can tell which launch was read. So are its fp64 instructions, which take a second pass. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/standin/standin.h"

#if __has_include(<cupti_range_profiler.h>)
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

struct CUpti_Profiler_Host_Object {
    uint8_t passes, has_fp64;
};

struct image {
    bool is_initialised;
    size_t ranges;
    double duration_ns, number;
};

static bool is_initialised, is_enabled;
static atomic_bool is_started;
static struct image *image, collected;
static uint8_t counted_set;

void profiler_see_launch(const struct launch *launch, bool is_captured)
{
    static atomic_int launches;
    int number = is_captured ? 0 : ++launches;
    if (!is_started)
        return;
    standin_require(!is_captured, "a launch into a graph was profiled");
    while (standin_has("hanging-reading"))
        pause();
    collected = (struct image){true, collected.ranges + 1, 1000.0 + launch->duration_ns, number};
}

static bool is_known(const char *metric)
{
    return !strstr(metric, "fp16") && !strstr(metric, "realtime");
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *parameters)
{
    (void)parameters;
    is_initialised = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params *parameters)
{
    standin_require(is_initialised, "the profiler was not initialised");
    parameters->pChipName = "GH100";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params *offer)
{
    offer->counterAvailabilityImageSize = 1;
    return standin_has("forbidden-counters") ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params *parameters)
{
    parameters->pHostObject = calloc(1, sizeof *parameters->pHostObject);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostDeinitialize(CUpti_Profiler_Host_Deinitialize_Params *parameters)
{
    free(parameters->pHostObject);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetMetricProperties(CUpti_Profiler_Host_GetMetricProperties_Params *of)
{
    return is_known(of->pMetricName) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_METRIC_NAME;
}

CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params *wanted)
{
    bool has_all_instructions = false, has_fp64 = false;
    for (size_t i = 0; i < wanted->numMetrics; i++) {
        standin_require(is_known(wanted->ppMetricNames[i]), "CUPTI would crash on this metric");
        has_all_instructions |= strstr(wanted->ppMetricNames[i], "sm__inst_executed.") != NULL;
        has_fp64 |= strstr(wanted->ppMetricNames[i], "fp64") != NULL;
    }
    wanted->pHostObject->passes = has_all_instructions && has_fp64 ? 2 : 1;
    wanted->pHostObject->has_fp64 = has_fp64;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params *size)
{
    size->configImageSize = 2;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params *config)
{
    config->pConfigImage[0] = config->pHostObject->passes;
    config->pConfigImage[1] = 1 + config->pHostObject->has_fp64;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params *config)
{
    config->numOfPasses = *config->pConfigImage;
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params *evaluation)
{
    const struct image *read = (const struct image *)evaluation->pCounterDataImage;
    standin_require(evaluation->rangeIndex < read->ranges, "no such range");
    for (size_t i = 0; i < evaluation->numMetrics; i++) {
        const char *name = evaluation->ppMetricNames[i];
        evaluation->pMetricValues[i] =
            strstr(name, "time_duration")                                       ? read->duration_ns
            : strstr(name, "sm__inst_executed.sum") || strstr(name, "fp64.sum") ? read->number
            : strstr(name, "dram_throughput")                                   ? 80
                                                                                : 10;
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params *parameters)
{
    standin_require(is_initialised && !is_enabled && parameters->ctx == CONTEXT, "bad enabling");
    is_enabled = true;
    parameters->pRangeProfilerObject = (CUpti_RangeProfiler_Object *)&is_enabled;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params *parameters)
{
    standin_require(is_enabled && !is_started && parameters->pRangeProfilerObject, "bad disabling");
    is_enabled = false;
    counted_set = 0;
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiRangeProfilerGetCounterDataSize(CUpti_RangeProfiler_GetCounterDataSize_Params *size)
{
    size->counterDataSize = sizeof(struct image);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerCounterDataImageInitialize(
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params *parameters)
{
    *(struct image *)parameters->pCounterData = (struct image){.is_initialised = true};
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params *config)
{
    image = (struct image *)config->pCounterDataImage;
    standin_require(is_enabled && !is_started && image->is_initialised, "bad configuration");
    standin_require(*config->pConfig == 1 && config->replayMode == CUPTI_UserReplay,
                    "CUPTI would repeat the kernel, and roll back the program's memory");
    standin_require(!counted_set || counted_set == config->pConfig[1],
                    "CUPTI would go on counting the metrics that it had");
    counted_set = config->pConfig[1];
    collected = *image;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params *parameters)
{
    standin_require(image && parameters->pRangeProfilerObject && !is_started, "bad start");
    is_started = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params *parameters)
{
    standin_require(is_started, "the profiler was not started");
    is_started = false;
    parameters->isAllPassSubmitted = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params *parameters)
{
    *image = collected;
    parameters->numOfRangeDropped = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerGetCounterDataInfo(CUpti_RangeProfiler_GetCounterDataInfo_Params *of)
{
    of->numTotalRanges = ((const struct image *)of->pCounterDataImage)->ranges;
    return CUPTI_SUCCESS;
}
#else
void profiler_see_launch(const struct launch *launch, bool is_captured)
{
    (void)launch, (void)is_captured;
}
#endif
