#include "analyzer/run/footprint.h"

#include "analyzer/run/stack.h"

struct footprint footprint_of(const struct run *run)
{
    if (run->narrowing.applied)
        return run->narrowing.footprint;
    struct footprint result = {0};
    int64_t device_bytes = 0, pinned_bytes = 0;
    FOR_EACH (call, run->calls) {
        if (call->flags & CALL_FAILED)
            continue;
        result.uses_managed |= call->operation == OP_ALLOCATE_MANAGED;
        /* cuDNN, for one, maps a few bytes that the program never sees. */
        result.uses_mapped |= (call->operation == OP_MAP || (call->flags & CALL_MAPPED)) &&
                              !stack_is_in_math_library(run, &run->origins.items[call->origin]);
        if (!is_memory_management(call->operation))
            continue;
        int64_t change = run_call_bytes(run, call) * (is_release(call->operation) ? -1 : 1);
        bool on_device = call->operation == OP_ALLOCATE_DEVICE ||
                         call->operation == OP_FREE_DEVICE ||
                         call->operation == OP_ALLOCATE_MANAGED;
        *(on_device ? &device_bytes : &pinned_bytes) += change;
        result.peak_device_bytes = max_i64(result.peak_device_bytes, device_bytes);
        result.peak_pinned_bytes = max_i64(result.peak_pinned_bytes, pinned_bytes);
    }
    return result;
}
