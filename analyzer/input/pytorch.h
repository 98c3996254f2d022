/* Reads a trace of PyTorch's profiler (Kineto): Chrome's JSON format, plain or gzipped. */
#ifndef GPUANALYZE_PYTORCH_H
#define GPUANALYZE_PYTORCH_H

#include "analyzer/run/run.h"

/* False, with a message, if the file is no such trace or cannot be read whole. */
bool pytorch_read(struct run *run);

#endif
