/* What the recorder does with each function of the runtime and driver APIs. Functions are known by
 * name, so one build serves every CUPTI version and every variant of a function. No state. */
#ifndef GPUPROF_CUDA_API_H
#define GPUPROF_CUDA_API_H

#include <stdbool.h>
#include <stdint.h>

#include "proto/rows.h"

enum api_trait {
    API_ASYNC = 1 << 0,
    API_PER_THREAD_STREAM = 1 << 1, /* the null stream is the thread's own */
    API_ONLY_IF_SLOW = 1 << 2,      /* usually trivial, but may create a context or load code */
    API_UPLOAD = 1 << 3,
    API_DOWNLOAD = 1 << 4,
    API_NO_HOST_SIDE = 1 << 5,
    API_BEGINS_CAPTURE = 1 << 6,
    API_ENDS_CAPTURE = 1 << 7,
    API_2_BYTE_ELEMENTS = 1 << 8,
    API_4_BYTE_ELEMENTS = 1 << 9,
    API_DEVICE_SOURCE = 1 << 10, /* a symbol or an array, whose address is only a name */
    API_DEVICE_DESTINATION = 1 << 11,
    API_STARTS_PROFILER = 1 << 12,
    API_STOPS_PROFILER = 1 << 13,
    API_QUEUES_HOST_CODE = 1 << 14,
    API_ONLY_IF_FAILED = 1 << 15, /* the calls inside it count as outermost */
    API_OPAQUE_CONTEXT =
        1 << 16, /* only the driver's call inside it shows which context it names */
};

enum { API_NAME_MAX_BYTES = 96 };

struct api {
    const char *layout; /* of its parameters: see arguments.h */
    uint32_t operation, traits;
};

/* `callback_name` is CUPTI's, such as "cudaMemcpy_ptds_v7000". False if it is not recorded. */
bool api_describe(const char *callback_name, struct api *api);

/* A stream or a capture may outlast a pause, and later calls cannot be read without it. */
static inline bool api_is_watched_in_pause(const struct api *api)
{
    return api->operation == OP_STREAM_CREATE ||
           api->traits &
               (API_STARTS_PROFILER | API_STOPS_PROFILER | API_BEGINS_CAPTURE | API_ENDS_CAPTURE);
}

/* The name as programs write it, such as "cudaMemcpy". */
void api_plain_name(const char *callback_name, char name[API_NAME_MAX_BYTES]);

#endif
