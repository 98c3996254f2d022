/* Other profilers do not record when the driver starts, a context is made or a library loads its
 * kernels. That time hides in whichever call came first, and is told here by its length. */
#include "analyzer/input/import.h"

#include "analyzer/base/units.h"
#include "analyzer/run/cursor.h"

enum {
    /* Such calls take microseconds, and a thread that loses its core is back within milliseconds.
     * Making a context takes 100 ms or more. */
    SLOW_CALL_NS = 20000000,
    SLOW_MEMORY_CALL_NS = 100000000,
    /* A kernel's first launch loads it. */
    SLOW_FIRST_LAUNCH_NS = 1000000,
};

/* How long an idle device must have waited in this call for that to be start-up. */
static int64_t least_start_up_ns(const struct run *run, const struct call *call, bool is_first_use)
{
    bool has_work = call->work_count > 0;
    if (is_wait(call->operation) || is_setup(call->operation))
        return INT64_MAX;
    if (call->operation == OP_LAUNCH || call->operation == OP_GRAPH_LAUNCH)
        return !has_work ? INT64_MAX : is_first_use ? SLOW_FIRST_LAUNCH_NS : SLOW_MEMORY_CALL_NS;
    if (call->operation == OP_COPY || call->operation == OP_MEMSET)
        return has_work && call->number == 0 ? SLOW_MEMORY_CALL_NS : INT64_MAX;
    if (!is_memory_management(call->operation))
        return SLOW_CALL_NS;
    /* Libraries start with cudaFree(0). Other memory calls can be slow for their size. */
    bool may_free_nothing = call->operation == OP_FREE_DEVICE && !run_call_bytes(run, call);
    bool may_be_large = call->operation == OP_ALLOCATE_PINNED || call->operation == OP_PIN;
    enum { LARGE_BYTES = 64 << 20 };
    int64_t bytes = run_call_bytes(run, call);
    may_be_large &= !bytes || bytes > LARGE_BYTES;
    return may_free_nothing || (is_first_use && !may_be_large) ? SLOW_MEMORY_CALL_NS : INT64_MAX;
}

/* When the work that began before `time_ns` was all done. `done_ns` is that for each piece. */
static int64_t idle_since_ns(const struct segment *segment, const int64_t *done_ns, int64_t time_ns)
{
    size_t begun = COUNT_UP_TO(segment->work, start_ns, time_ns - 1);
    return begun ? done_ns[begun - 1] : 0;
}

/* Whether no earlier call launched this kernel or, for a memory call, touched memory at all. */
static bool is_first_use(const struct run *run, const struct call *call, struct interner *used)
{
    const char *kernel = run->origins.items[call->origin].kernel;
    size_t known = used->entries.count;
    return (kernel || is_memory_management(call->operation)) &&
           intern(used, &kernel, sizeof kernel) == known;
}

void import_infer_start_up(struct run *run)
{
    const struct segment *segment = run_held_segment(run);
    AUTO_FREE int64_t *done_ns = allocate(segment->work.count, sizeof *done_ns);
    for (size_t i = 0; i < segment->work.count; i++)
        done_ns[i] = max_i64(i ? done_ns[i - 1] : 0, work_end_ns(&segment->work.items[i]));

    AUTO(interner_destroy) struct interner used = {0};
    double total_ns = 0, count = 0;
    FOR_EACH (call, segment->calls) {
        int64_t least_ns = least_start_up_ns(run, call, is_first_use(run, call, &used));
        if (call->duration_ns < least_ns)
            continue;
        int64_t end_ns = call_end_ns(call);
        if (call->work_count)
            end_ns = min_i64(end_ns, call->work[0]->start_ns);
        int64_t start_ns = max_i64(call->start_ns, idle_since_ns(segment, done_ns, end_ns));
        if (end_ns - start_ns < least_ns)
            continue;
        APPEND(run->phases) = (struct phase){.start_ns = start_ns,
                                             .duration_ns = end_ns - start_ns,
                                             .thread = call->thread,
                                             .kind = PHASE_MODULE_LOAD};
        total_ns += (double)(end_ns - start_ns);
        count++;
    }
    if (count > 0) {
        run_sort_phases(run);
        notes_add(&run->format_notes,
                  "Start-up is inferred: %s in %s call%s too slow for anything else, with the GPU "
                  "idle.",
                  duration_text(total_ns).text, count_text(count).text, plural(count));
    }
}
