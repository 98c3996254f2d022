#include "analyzer/findings/intact.h"

#include <fnmatch.h>

/* The rest reach further than their bytes, or have a name for an address. */
static bool names_one_range(const char *api)
{
    return api && fnmatch("*@(2D|3D|Batch|Rect|Array|Image|Symbol)*", api, FNM_EXTMATCH) != 0;
}

static bool writes_one_range(struct device_writes *writes, const struct run *run,
                             const struct call *call)
{
    if (!writes->reaches)
        writes->reaches = allocate(run->origins.count, sizeof *writes->reaches);
    enum reach *reach = &writes->reaches[call->origin];
    if (*reach == REACH_UNKNOWN)
        *reach =
            names_one_range(run->origins.items[call->origin].api) ? REACH_ONE_RANGE : REACH_ANY;
    return *reach == REACH_ONE_RANGE && call->detail->address != ABSENT &&
           run_call_bytes(run, call) > 0;
}

static void note_unseen(struct device_writes *writes, const struct call *call)
{
    writes->unseen_until = ++writes->count;
    int64_t end_ns = call->flags & CALL_LACKS_WORK ? INT64_MAX : call_end_ns(call);
    for (size_t i = 0; i < call->work_count; i++) {
        const struct work *work = call->work[i];
        end_ns = max_i64(end_ns, work_is_timed(work) ? work_end_ns(work) : INT64_MAX);
    }
    writes->unseen_until_ns = max_i64(writes->unseen_until_ns, end_ns);
}

void writes_interrupt(struct device_writes *writes, const struct seam *seam)
{
    writes->unseen_until = ++writes->count;
    writes->unseen_until_ns = max_i64(writes->unseen_until_ns, seam->end_ns);
}

void writes_follow(struct device_writes *writes, const struct run *run, const struct step *step)
{
    const struct call *call = step->call;
    bool runs_code = call->operation == OP_LAUNCH || call->operation == OP_GRAPH_LAUNCH ||
                     call->operation == OP_TEAR_DOWN;
    bool only_reads = step->engine == ENGINE_DOWNLOADS && call->work_count == 1;
    bool has_place = call->operation == OP_FREE_DEVICE || call->operation == OP_MEMSET ||
                     (call->operation == OP_COPY && !only_reads);
    if (runs_code || (has_place && !writes_one_range(writes, run, call))) {
        note_unseen(writes, call);
    } else if (has_place) {
        int64_t start = call->detail->address;
        writes->latest[writes->count++ % REMEMBERED_WRITES] =
            (struct device_range){start, start + run_call_bytes(run, call)};
    }
}

/* Work that was queued earlier, on another stream, may still be running. */
int64_t writes_moment(const struct device_writes *writes, const struct step *copy)
{
    bool is_after_all =
        copy->work && work_is_timed(copy->work) && copy->work->start_ns >= writes->unseen_until_ns;
    return is_after_all ? writes->count : ABSENT;
}

bool is_intact(const struct device_writes *writes, int64_t moment, int64_t address, int64_t bytes)
{
    if (address == ABSENT || moment < writes->unseen_until ||
        writes->count - moment > REMEMBERED_WRITES)
        return false;
    for (; moment < writes->count; moment++) {
        const struct device_range *write = &writes->latest[moment % REMEMBERED_WRITES];
        if (write->start < address + bytes && address < write->end)
            return false;
    }
    return true;
}
