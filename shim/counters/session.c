#include "shim/counters/session.h"

#include <stdlib.h>
#include <string.h>

static struct session {
    CUcontext context;
    CUpti_RangeProfiler_Object *profiler;
    struct schedule schedule;
    struct pass *pass; /* that the profiler was enabled for */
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

static bool make_schedule(CUcontext context)
{
    CUdevice device = 0;
    if (profiler_api.cuCtxGetDevice(&device) != CUDA_SUCCESS)
        return note_problem("the driver did not say which GPU is in use");
    PARAMETERS(CUpti_Device_GetChipName_Params, chip, .deviceIndex = (size_t)device);
    uint8_t *availability =
        PROFILER(cuptiDeviceGetChipName, &chip) ? read_availability(context) : NULL;
    bool is_ready =
        availability && metrics_schedule(&session.schedule, chip.pChipName, availability);
    free(availability);
    return is_ready;
}

bool session_open(CUcontext context)
{
    if (session.context == context)
        return true;
    session_close(NULL);
    PARAMETERS(CUpti_Profiler_Initialize_Params, initial, .pPriv = NULL);
    if (!PROFILER(cuptiProfilerInitialize, &initial) || !make_schedule(context))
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
    session.pass = NULL;
}

void session_close(CUcontext context)
{
    if (context && context != session.context)
        return;
    disable();
    metrics_destroy(&session.schedule);
    session.context = NULL;
}

size_t session_passes(void)
{
    return session.schedule.count;
}

/* A profiler keeps counting its first set of metrics, whatever it is given later (CUPTI 13.0). So
 * each pass gets one of its own. */
static bool enable(struct pass *pass)
{
    disable();
    PARAMETERS(CUpti_RangeProfiler_Enable_Params, enabling, .ctx = session.context);
    if (!PROFILER(cuptiRangeProfilerEnable, &enabling))
        return false;
    session.profiler = enabling.pRangeProfilerObject;
    PARAMETERS(CUpti_RangeProfiler_GetCounterDataSize_Params, size,
               .pRangeProfilerObject = session.profiler, .pMetricNames = pass->name_list,
               .numMetrics = pass->count, .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1);
    if (!PROFILER(cuptiRangeProfilerGetCounterDataSize, &size))
        return false;
    session.image_bytes = size.counterDataSize;
    if (!(session.image = malloc(session.image_bytes)))
        return note_problem("out of memory");
    session.pass = pass;
    return true;
}

/* CUPTI_UserReplay leaves any repeating to us, so CUPTI neither saves nor restores memory. */
bool session_start(size_t pass_number)
{
    struct pass *pass = &session.schedule.passes[pass_number];
    if (session.pass != pass && !enable(pass))
        return false;
    memset(session.image, 0, session.image_bytes);
    PARAMETERS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, image,
               .pRangeProfilerObject = session.profiler, .counterDataSize = session.image_bytes,
               .pCounterData = session.image);
    PARAMETERS(CUpti_RangeProfiler_SetConfig_Params, config,
               .pRangeProfilerObject = session.profiler, .configSize = pass->config_bytes,
               .pConfig = pass->config, .counterDataImageSize = session.image_bytes,
               .pCounterDataImage = session.image, .range = CUPTI_AutoRange,
               .replayMode = CUPTI_UserReplay, .maxRangesPerPass = 1, .numNestingLevels = 1,
               .minNestingLevel = 1, .targetNestingLevel = 1);
    PARAMETERS(CUpti_RangeProfiler_Start_Params, start, .pRangeProfilerObject = session.profiler);
    return PROFILER(cuptiRangeProfilerCounterDataImageInitialize, &image) &&
           PROFILER(cuptiRangeProfilerSetConfig, &config) &&
           PROFILER(cuptiRangeProfilerStart, &start);
}

bool session_stop(struct tally *tally)
{
    PARAMETERS(CUpti_RangeProfiler_Stop_Params, stop, .pRangeProfilerObject = session.profiler);
    PARAMETERS(CUpti_RangeProfiler_DecodeData_Params, decoding,
               .pRangeProfilerObject = session.profiler);
    PARAMETERS(CUpti_RangeProfiler_GetCounterDataInfo_Params, content,
               .pCounterDataImage = session.image, .counterDataImageSize = session.image_bytes);
    if (!PROFILER(cuptiRangeProfilerStop, &stop) || !tally ||
        !PROFILER(cuptiRangeProfilerDecodeData, &decoding) ||
        !PROFILER(cuptiRangeProfilerGetCounterDataInfo, &content))
        return false;
    if (content.numTotalRanges != 1 || decoding.numOfRangeDropped)
        return note_problem("CUPTI read %zu kernels for one launch",
                            content.numTotalRanges + decoding.numOfRangeDropped);
    return metrics_add(tally, session.pass, session.image, session.image_bytes);
}
