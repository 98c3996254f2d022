/* CUPTI and the driver, reached through dlopen, so that the recorder loads on any machine and
 * never brings a second CUPTI into a program that has one. Read-only once loaded. */
#ifndef GPUPROF_CUDA_LIBRARIES_H
#define GPUPROF_CUDA_LIBRARIES_H

#include <stdbool.h>

#include <cupti.h>

#include "shim/base/symbols.h"

#define CUPTI_FUNCTIONS(X)                                                                         \
    X(cuptiGetVersion)                                                                             \
    X(cuptiGetResultString)                                                                        \
    X(cuptiSubscribe)                                                                              \
    X(cuptiUnsubscribe)                                                                            \
    X(cuptiEnableCallback)                                                                         \
    X(cuptiGetCallbackName)                                                                        \
    X(cuptiGetStreamIdEx)                                                                          \
    X(cuptiGetDeviceId)                                                                            \
    X(cuptiSetThreadIdType)                                                                        \
    X(cuptiActivityRegisterTimestampCallback)                                                      \
    X(cuptiActivityRegisterCallbacks)                                                              \
    X(cuptiActivitySetAttribute)                                                                   \
    X(cuptiActivityEnable)                                                                         \
    X(cuptiActivityDisable)                                                                        \
    X(cuptiActivityFlushAll)                                                                       \
    X(cuptiActivityGetNextRecord)                                                                  \
    X(cuptiActivityGetNumDroppedRecords)

#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuDriverGetVersion)                                                                          \
    X(cuGetExportTable)                                                                            \
    X(cuPointerGetAttributes)                                                                      \
    X(cuCtxPushCurrent)                                                                            \
    X(cuCtxPopCurrent)                                                                             \
    X(cuCtxGetLimit)

#define DECLARE_MEMBER(name) SYMBOL_MEMBER(name);

extern struct cuda_libraries {
    CUPTI_FUNCTIONS(DECLARE_MEMBER)
    DRIVER_FUNCTIONS(DECLARE_MEMBER)
    CUresult (*cuCtxFromGreenCtx)(CUcontext *context, void *green_context); /* NULL before 12.4 */
    uint32_t cupti_version;
    int driver_version;
} cuda;

/* The driver's handle if the program has loaded it, or NULL. */
void *loaded_driver(void);

/* False after one line that lists the places tried. */
bool libraries_load(void);

/* True for success. Otherwise says that `what` failed, and why. */
bool cupti_succeeded(CUptiResult result, const char *what);

#endif
