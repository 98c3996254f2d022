/* CUPTI's range profiler and its host API, reached through dlopen like the rest of CUPTI, and the
 * first thing that went wrong with them. Callers take turns. */
#ifndef GPUPROF_COUNTERS_PROFILER_API_H
#define GPUPROF_COUNTERS_PROFILER_API_H

#include <stdbool.h> /* CUPTI 13.1's headers use it without including it */

#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include "shim/cuda/libraries.h"

#define PROFILER_FUNCTIONS(X)                                                                      \
    X(cuptiProfilerInitialize)                                                                     \
    X(cuptiDeviceGetChipName)                                                                      \
    X(cuptiProfilerGetCounterAvailability)                                                         \
    X(cuptiProfilerHostInitialize)                                                                 \
    X(cuptiProfilerHostDeinitialize)                                                               \
    X(cuptiProfilerHostGetMetricProperties)                                                        \
    X(cuptiProfilerHostConfigAddMetrics)                                                           \
    X(cuptiProfilerHostGetConfigImageSize)                                                         \
    X(cuptiProfilerHostGetConfigImage)                                                             \
    X(cuptiProfilerHostGetNumOfPasses)                                                             \
    X(cuptiProfilerHostEvaluateToGpuValues)                                                        \
    X(cuptiRangeProfilerEnable)                                                                    \
    X(cuptiRangeProfilerDisable)                                                                   \
    X(cuptiRangeProfilerGetCounterDataSize)                                                        \
    X(cuptiRangeProfilerCounterDataImageInitialize)                                                \
    X(cuptiRangeProfilerSetConfig)                                                                 \
    X(cuptiRangeProfilerStart)                                                                     \
    X(cuptiRangeProfilerStop)                                                                      \
    X(cuptiRangeProfilerDecodeData)                                                                \
    X(cuptiRangeProfilerGetCounterDataInfo)

#define CONTEXT_FUNCTIONS(X) X(cuCtxGetDevice) X(cuCtxSynchronize)

extern struct profiler_api {
    PROFILER_FUNCTIONS(DECLARE_MEMBER)
    CONTEXT_FUNCTIONS(DECLARE_MEMBER)
} profiler_api;

extern struct problem {
    char text[256]; /* empty if there is none */
    bool is_forbidden;
} problem;

/* Keeps the first. Returns false. */
bool note_problem(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* After libraries_load. */
bool profiler_api_load(void);

bool profiler_succeeded(CUptiResult result, const char *function);

/* Declares the parameters of one call. A newer CUPTI tells by their size which fields we know. */
#define PARAMETERS(type, name, ...) type name = {.structSize = type##_STRUCT_SIZE, __VA_ARGS__}

/* For those that have grown since CUPTI 12.6, so that it need not accept a size from newer headers.
 */
#define PARAMETERS_UP_TO(type, last_field, name, ...)                                              \
    type name = {.structSize = CUPTI_PROFILER_STRUCT_SIZE(type, last_field), __VA_ARGS__}

/* True for success. Otherwise notes the problem. */
#define PROFILER(function, parameters)                                                             \
    profiler_succeeded(profiler_api.function(parameters), #function)

#endif
