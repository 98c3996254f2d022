/* What a kernel's demangled name gives away about its work. */
#ifndef GPUANALYZE_KERNEL_NAME_H
#define GPUANALYZE_KERNEL_NAME_H

#include <stdbool.h>

/* A matrix product or convolution in tiles so large that arithmetic is its limit. */
bool names_large_tile(const char *name);

bool names_double_precision(const char *name);
bool names_tensor_cores(const char *name);

#endif
