#include "analyzer/summary/unfinished.h"

#include "analyzer/run/cursor.h"

static bool was_cut_short(const struct run *run)
{
    return run->gaps.no_end || run->gaps.flush_timeout || run->gaps.size_limit;
}

static bool is_unfinished(const struct run *run, const struct call *call)
{
    return call->flags & CALL_LACKS_WORK ||
           (was_cut_short(run) && call->work_count && !call_has_timed_work(call));
}

/* Where records were lost on the way, only what follows the last timed call is surely unfinished.
 */
static int64_t first_candidate(const struct run *run)
{
    const struct gaps *gaps = &run->gaps;
    bool lost_none = was_cut_short(run) && !gaps->damaged_places && !gaps->lost_work &&
                     !gaps->unwritten_rows && !gaps->untimed_work;
    return lost_none ? 0 : run->census.last_timed_call + 1;
}

struct unfinished unfinished_of(const struct run *run)
{
    struct unfinished result = {.blind_from_ns = run->end_ns};
    if (!run->gaps.calls_missing_work && !(was_cut_short(run) && run->gaps.untimed_work))
        return result;
    AUTO(interner_destroy) struct interner rows = {0};
    int64_t first = first_candidate(run);
    FOR_EACH_CALL (call, run) {
        if (call->number < first || !is_unfinished(run, call))
            continue;
        uint32_t site = run_site_of(run, call->origin), row = intern(&rows, &site, sizeof site);
        if (row >= result.sites.count)
            APPEND(result.sites) = (struct unfinished_site){site, 0, call->start_ns};
        result.sites.items[row].calls++;
        result.calls++;
    }
    if (result.sites.count)
        result.blind_from_ns =
            max_i64(result.sites.items[0].first_start_ns, run->census.last_work_end_ns);
    return result;
}
