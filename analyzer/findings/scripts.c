#include "analyzer/findings/scripts.h"

#include <string.h>

#include "analyzer/run/stack.h"

/* From one thread giving another its work, or being called back, until that one acts. */
enum { HANDOVER_NS = 150000 };

/* A framework's copy to pinned memory has taken 0.1 to 0.25 ns a byte. More is other code. */
#define SLOWEST_STAGING_NS 0.3

struct scripts *scripts_create(const struct run *run)
{
    struct scripts *scripts =
        NEW(struct scripts, run, allocate(run->origins.count, sizeof(uint8_t)), .xla_module = NONE,
            .script_thread = NONE, .upload_origin = NONE);
    FOR_EACH (module, run->modules) {
        if (module->name && strstr(module->name, "xla_cuda_plugin"))
            scripts->xla_module = (uint32_t)(module - run->modules.items);
    }
    if (scripts->xla_module != NONE)
        scripts->consumers = allocate(run->origins.count, sizeof *scripts->consumers);
    return scripts;
}

void scripts_destroy(struct scripts *scripts)
{
    if (!scripts)
        return;
    free(scripts->callers);
    free(scripts->consumers);
    free(scripts->pools.items);
    free(scripts);
}

static enum caller find_caller(const struct scripts *scripts, const struct origin *origin)
{
    const struct run *run = scripts->run;
    for (uint32_t at = origin->frame; scripts->xla_module != NONE && at != NONE;
         at = run->frames.items[at].caller) {
        if (run->frames.items[at].module == scripts->xla_module)
            return CALLER_XLA;
    }
    return !run_main_device(run)->is_opencl && stack_is_in_python(run, origin) ? CALLER_SCRIPT
                                                                               : CALLER_NATIVE;
}

static void follow_launch(struct scripts *scripts, const struct step *step)
{
    if (scripts->upload_origin != NONE)
        scripts->consumers[scripts->upload_origin] = step->origin + 1;
    scripts->upload_origin = NONE;
    scripts->script_thread = step->thread;
    scripts->kernels_end_ns = work_end_ns(step->call->work[step->call->work_count - 1]);
    scripts->handing_ns = scripts->waiting_ns = scripts->beyond_ns = scripts->uncollected_ns = 0;
}

/* A gap that ends soon after the kernels do was a wait for them. Of any other, all but the handover
 * may be the script's own code. After a download, the script has yet to be woken. */
static void follow_helper(struct scripts *scripts, const struct step *step)
{
    double late_ns = (double)(step->call->start_ns - scripts->kernels_end_ns);
    double ns = min_ns(step->gap_ns, HANDOVER_NS);
    scripts->handing_ns += ns + (step->engine == ENGINE_NONE ? step->cost_ns : 0);
    scripts->beyond_ns += step->gap_ns - ns;
    if (late_ns >= 0 && late_ns < 3 * HANDOVER_NS)
        scripts->waiting_ns += step->gap_ns - ns;
    if (step->engine == ENGINE_NONE)
        return;
    /* A few bytes take no staging: the time before them is that of the arrays that go up with them.
     */
    if (step->engine == ENGINE_UPLOADS && SLOWEST_STAGING_NS * step->bytes < HANDOVER_NS / 10.0)
        return;
    scripts->span_ns = scripts->handing_ns + scripts->beyond_ns;
    /* A download's array is made before it, and filled from the pinned buffer after it. */
    double array_ns = SLOWEST_ARRAY_NS * step->bytes;
    scripts->transfer_ns =
        scripts->handing_ns +
        (step->engine == ENGINE_DOWNLOADS
             ? min_ns(scripts->beyond_ns, scripts->waiting_ns + array_ns) + HANDOVER_NS
             : min_ns(scripts->beyond_ns, SLOWEST_STAGING_NS * step->bytes));
    scripts->uncollected_ns = step->engine == ENGINE_DOWNLOADS ? array_ns : 0;
    scripts->waiting_ns = scripts->beyond_ns = 0;
    scripts->handing_ns = step->engine == ENGINE_DOWNLOADS ? -HANDOVER_NS : 0;
}

/* CuPy's pool serves every asarray(), and only that fills its blocks. */
static bool is_staged(const struct scripts *scripts, const struct step *upload)
{
    const struct range *block = ranges_find(&scripts->pools, upload->call->detail->source_address);
    if (!block || upload->pageable)
        return false;
    return !block->value || share_a_line(scripts->run,
                                         (uint32_t)((const struct origin *)block->value -
                                                    scripts->run->origins.items),
                                         upload->origin);
}

static void follow_script(struct scripts *scripts, const struct step *step)
{
    static const char *const asarray[] = {"*/cupy/_creation/from_data.py", NULL};
    int64_t address = step->call->detail->address;
    if (step->call->operation == OP_ALLOCATE_PINNED) {
        struct origin *origin = &scripts->run->origins.items[step->origin];
        ranges_add(
            &scripts->pools,
            (struct range){address, address + round_i64(step->bytes),
                           stack_passes_through(scripts->run, origin, asarray) ? NULL : origin});
    } else if (step->engine == ENGINE_UPLOADS && is_staged(scripts, step)) {
        scripts->transfer_ns = min_ns(step->gap_ns, SLOWEST_STAGING_NS * step->bytes);
    }
}

void scripts_follow(struct scripts *scripts, const struct step *step)
{
    uint8_t *caller = &scripts->callers[step->origin];
    if (!*caller)
        *caller = find_caller(scripts, &scripts->run->origins.items[step->origin]);
    scripts->transfer_ns = 0;
    scripts->collecting_ns = min_ns(step->gap_ns, scripts->uncollected_ns);
    scripts->uncollected_ns -= scripts->collecting_ns;
    if (*caller == CALLER_SCRIPT)
        follow_script(scripts, step);
    if (*caller != CALLER_XLA)
        return;
    if (step->engine == ENGINE_KERNELS || (step->work && step->call->operation == OP_GRAPH_LAUNCH))
        follow_launch(scripts, step);
    else if (step->thread != scripts->script_thread || step->engine == ENGINE_UPLOADS ||
             step->engine == ENGINE_DOWNLOADS)
        follow_helper(scripts, step);
    if (step->engine == ENGINE_UPLOADS)
        scripts->upload_origin = step->origin;
}

static const struct position *line_of(const struct run *run, uint32_t origin)
{
    return &run->sites.items[run_site_of(run, origin)].position;
}

uint32_t scripts_line_origin(const struct scripts *scripts, uint32_t origin)
{
    uint32_t consumer = scripts->consumers ? scripts->consumers[origin] : 0;
    return consumer && !stack_is_in_python(scripts->run, &scripts->run->origins.items[origin])
               ? consumer - 1
               : origin;
}

bool share_a_line(const struct run *run, uint32_t origin, uint32_t other_origin)
{
    const struct position *own = line_of(run, origin), *other = line_of(run, other_origin);
    return own->file && own->file == other->file && own->line == other->line;
}
