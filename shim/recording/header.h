/* The first packet of a trace: what was recorded, where, and with which settings. */
#ifndef GPUPROF_HEADER_H
#define GPUPROF_HEADER_H

#include <stdint.h>

#include "trace.pb-c.h"

/* For one thread at a time. The result is static, and the next call changes it. */
Gpuprof__Header *header_make(int64_t start_ns);

#endif
