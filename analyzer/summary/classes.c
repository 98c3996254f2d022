#include "analyzer/summary/classes.h"

const char *class_name(enum cost_class class)
{
    static const char *const names[CLASS_COUNT] = {"data-constant", "data-linear",
                                                   "computation-dependent", "host"};
    return names[class];
}

const char *class_key(enum cost_class class)
{
    static const char *const keys[CLASS_COUNT] = {"data_constant_ns", "data_linear_ns",
                                                  "computation_ns", "host_ns"};
    return keys[class];
}

/* The size at which the fixed and the per-byte cost are equal: the cost at 16 bytes times the rate
 * at 256 MiB, on an H100 with PCIe 5. An operation far from this size is almost all one or the
 * other, so the split changes little on a machine where the figure is off by a factor of two. */
static double break_even_bytes(const struct origin *origin)
{
    switch (origin->operation) {
    case OP_COPY:
        if (is_transfer(origin->direction))
            return origin->memory == MEMORY_PAGEABLE ? 64e3 : 360e3;
        return 4e6;
    case OP_MEMSET:
        return 4e6;
    case OP_ALLOCATE_PINNED:
    case OP_FREE_PINNED:
    case OP_PIN:
    case OP_UNPIN:
        return 2e6;
    case OP_ALLOCATE_DEVICE:
    case OP_ALLOCATE_MANAGED:
    case OP_FREE_DEVICE:
        return 128e6;
    default:
        return INFINITY;
    }
}

double per_byte_share(const struct origin *origin, double bytes)
{
    return bytes / (bytes + break_even_bytes(origin));
}
