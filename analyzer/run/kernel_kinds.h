/* What kernels' names and stacks say about them. Names are demangled. */
#ifndef GPUANALYZE_KERNEL_KINDS_H
#define GPUANALYZE_KERNEL_KINDS_H

#include "analyzer/run/names.h"

enum kernel_family {
    FAMILY_COLLECTIVES,
    FAMILY_ATTENTION,
    FAMILY_CONVOLUTION,
    FAMILY_PRODUCTS,
    FAMILY_REDUCTION,
    FAMILY_ELEMENTWISE,
    FAMILY_OTHER,
    FAMILY_COUNT
};

enum kernel_family kernel_family(const char *kernel);
const char *family_name(enum kernel_family family); /* "matrix products" */

/* How a product of two matrices of 32-bit floats is computed. */
enum float_product { NO_FLOAT_PRODUCT, PRODUCT_IN_FP32, PRODUCT_IN_TF32 };

enum float_product float_product_of(const char *kernel);

/* The shorter side of the tiles in a product's name, as in "sgemm_128x64_nn"; or 0. */
uint32_t product_tile_side(const char *kernel);

/* What a generic kernel is instantiated to do, or else its bare name. */
struct short_name kernel_operation(const char *kernel);

/* The name shortened to `width`, if that leaves what it does; otherwise its operation. */
struct short_name kernel_label(const char *kernel, size_t width);

/* Whether the stack shows that the user's code chose the kernel and its shape, and no library. */
bool is_own_kernel(const struct run *run, const struct origin *origin);

#endif
