#include "analyzer/findings/python.h"

#include <string.h>

#include "analyzer/findings/fault.h"
#include "analyzer/run/stack.h"

/* The first row counts that has the finding's fault, and a part of its fix. */
static const struct {
    const struct fault *fault;
    const char *part_of_fix, *text;
} hints[] = {
    {&pageable_transfer_fault, "",
     "PyTorch: pin_memory=True or .pin_memory(), once. CuPy: cupyx.empty_pinned()."},
    {&pinning_overhead_fault, "before the loop",
     "Call .pin_memory() or cupyx.empty_pinned() once, and copy into that."},
    {&pinning_overhead_fault, "", "Leave out .pin_memory() or cupyx.empty_pinned()."},
    {&first_touch_fault, "that is kept", "PyTorch: kept.copy_(tensor). CuPy: array.get(out=kept)."},
    {&first_touch_fault, "",
     "Fill an array early. PyTorch: ready.copy_(tensor). CuPy: array.get(out=ready)."},
    {&sync_in_loop_fault, "Wait once", "Look for synchronize(), .item() or .get() in the loop."},
    {&sync_in_loop_fault, "", "Each .item(), .get(), float() or `if tensor:` is such a read."},
    {&small_transfers_fault, "",
     "Stack the pieces, then call .to(), cupy.asarray() or .get() once."},
    {&repeated_upload_fault, "", "Move .to(device) or cupy.asarray() out of the loop."},
    {&round_trip_fault, "", "Use the device's array, not its copy from .cpu() or .get()."},
    {&alloc_in_loop_fault, "", "Avoid empty_cache() and free_all_blocks() in the loop."},
    {&launch_bound_fault, "", "PyTorch: torch.compile() or torch.cuda.graph(). CuPy: cupy.fuse()."},
    {&missed_overlap_fault, "",
     "PyTorch: torch.cuda.stream() with non_blocking=True. CuPy: cupy.cuda.Stream."},
};

static bool is_in_python(const struct run *run, uint32_t origin)
{
    for (struct stack_walk walk = stack_walk(run, &run->origins.items[origin]);
         stack_next(&walk);) {
        if (walk.is_users)
            return !walk.module && walk.position.file;
    }
    return false;
}

const char *fix_in_python(const struct finding *finding)
{
    const struct search *search = finding->search;
    if (is_opencl(search) || !is_in_python(search->run, finding->origin))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        if (hints[i].fault == search->fault && strstr(finding->fix, hints[i].part_of_fix))
            return hints[i].text;
    }
    return NULL;
}
