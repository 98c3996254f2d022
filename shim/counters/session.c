#include "shim/counters/session.h"

#include <stdlib.h>
#include <string.h>

static struct session {
    CUcontext context;
    CUpti_RangeProfiler_Object *profiler;
    struct metric_set sets[DEPTH_COUNT], *enabled;
    uint8_t *image;
    size_t image_bytes;
} session;

/* Which counters this card and driver offer. The caller frees it. */
static uint8_t *read_availability(CUcontext context)
{
    PARAMETERS_UP_TO(CUpti_Profiler_GetCounterAvailability_Params, pCounterAvailabilityImage, offer,
                     .ctx = context);
    if (!PROFILER(cuptiProfilerGetCounterAvailability, &offer))
        return NULL;
    uint8_t *image = offer.pCounterAvailabilityImage =
        calloc(offer.counterAvailabilityImageSize, 1);
    if (image ? PROFILER(cuptiProfilerGetCounterAvailability, &offer)
              : note_problem("out of memory"))
        return image;
    free(image);
    return NULL;
}

static bool schedule_sets(CUcontext context)
{
    CUdevice device = 0;
    if (profiler_api.cuCtxGetDevice(&device) != CUDA_SUCCESS)
        return note_problem("the driver did not say which GPU is in use");
    PARAMETERS(CUpti_Device_GetChipName_Params, chip, .deviceIndex = (size_t)device);
    uint8_t *availability =
        PROFILER(cuptiDeviceGetChipName, &chip) ? read_availability(context) : NULL;
    bool is_ready = availability != NULL;
    for (enum depth depth = 0; is_ready && depth < DEPTH_COUNT; depth++)
        is_ready = metrics_schedule(&session.sets[depth], depth, chip.pChipName, availability);
    free(availability);
    return is_ready;
}

bool session_open(CUcontext context)
{
    if (session.context == context)
        return true;
    session_close(NULL);
    PARAMETERS(CUpti_Profiler_Initialize_Params, initial, .pPriv = NULL);
    if (!PROFILER(cuptiProfilerInitialize, &initial) || !schedule_sets(context))
        return false;
    session.context = context;
    return true;
}

static void disable(void)
{
    PARAMETERS(CUpti_RangeProfiler_Disable_Params, disabling,
               .pRangeProfilerObject = session.profiler);
    if (session.profiler)
        profiler_api.cuptiRangeProfilerDisable(&disabling);
    free(session.image);
    session.profiler = NULL;
    session.image = NULL;
    session.enabled = NULL;
}

void session_close(CUcontext context)
{
    if (context && context != session.context)
        return;
    disable();
    for (enum depth depth = 0; depth < DEPTH_COUNT; depth++)
        metrics_destroy(&session.sets[depth]);
    session.context = NULL;
}

size_t session_passes(enum depth depth)
{
    return session.sets[depth].passes;
}

/* A profiler keeps the passes of its first set of metrics. Given a set of one pass after that,
 * CUPTI 13.0 still repeats the kernel, but no longer restores memory: the program's results change.
 * So each set gets a profiler of its own. */
static bool enable(struct metric_set *set)
{
    disable();
    PARAMETERS(CUpti_RangeProfiler_Enable_Params, enabling, .ctx = session.context);
    if (!PROFILER(cuptiRangeProfilerEnable, &enabling))
        return false;
    session.profiler = enabling.pRangeProfilerObject;
    PARAMETERS(CUpti_RangeProfiler_GetCounterDataSize_Params, size,
               .pRangeProfilerObject = session.profiler, .pMetricNames = set->names,
               .numMetrics = set->count, .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1);
    if (!PROFILER(cuptiRangeProfilerGetCounterDataSize, &size))
        return false;
    session.image_bytes = size.counterDataSize;
    if (!(session.image = malloc(session.image_bytes)))
        return note_problem("out of memory");
    session.enabled = set;
    return true;
}

bool session_start(enum depth depth)
{
    struct metric_set *set = &session.sets[depth];
    if (session.enabled != set && !enable(set))
        return false;
    memset(session.image, 0, session.image_bytes);
    PARAMETERS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, image,
               .pRangeProfilerObject = session.profiler, .counterDataSize = session.image_bytes,
               .pCounterData = session.image);
    PARAMETERS(CUpti_RangeProfiler_SetConfig_Params, config,
               .pRangeProfilerObject = session.profiler, .configSize = set->config_bytes,
               .pConfig = set->config, .counterDataImageSize = session.image_bytes,
               .pCounterDataImage = session.image, .range = CUPTI_AutoRange,
               .replayMode = CUPTI_KernelReplay, .maxRangesPerPass = 1, .numNestingLevels = 1,
               .minNestingLevel = 1, .targetNestingLevel = 1);
    PARAMETERS(CUpti_RangeProfiler_Start_Params, start, .pRangeProfilerObject = session.profiler);
    return PROFILER(cuptiRangeProfilerCounterDataImageInitialize, &image) &&
           PROFILER(cuptiRangeProfilerSetConfig, &config) &&
           PROFILER(cuptiRangeProfilerStart, &start);
}

bool session_stop(double *values)
{
    PARAMETERS(CUpti_RangeProfiler_Stop_Params, stop, .pRangeProfilerObject = session.profiler);
    PARAMETERS(CUpti_RangeProfiler_DecodeData_Params, decoding,
               .pRangeProfilerObject = session.profiler);
    PARAMETERS(CUpti_RangeProfiler_GetCounterDataInfo_Params, content,
               .pCounterDataImage = session.image, .counterDataImageSize = session.image_bytes);
    if (!PROFILER(cuptiRangeProfilerStop, &stop) || !values ||
        !PROFILER(cuptiRangeProfilerDecodeData, &decoding) ||
        !PROFILER(cuptiRangeProfilerGetCounterDataInfo, &content))
        return false;
    if (content.numTotalRanges != 1 || decoding.numOfRangeDropped)
        return note_problem("CUPTI read %zu kernels for one launch",
                            content.numTotalRanges + decoding.numOfRangeDropped);
    return metrics_evaluate(session.enabled, session.image, session.image_bytes, values);
}
