/* The order in which the driver took a segment's calls. It does not serve threads in the order in
 * which they came, and the device shows where it did not: a call was overtaken if work that takes
 * turns with its own was called later, and ran first. Each thread's calls keep their order. */
#ifndef GPUANALYZE_CALL_ORDER_H
#define GPUANALYZE_CALL_ORDER_H

#include "analyzer/run/run.h"

/* Indexes into the segment's calls. */
struct served_call {
    uint32_t call;
    uint32_t overtaker; /* the last that got in first; or NONE */
};

/* One for each call, or NULL if none was overtaken. The caller frees them. */
struct served_call *call_order_of(const struct run *run, const struct segment *segment);

#endif
