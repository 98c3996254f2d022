#include "analyzer/summary/unfinished.h"

static bool was_cut_short(const struct run *run)
{
    return run->gaps.no_end || run->gaps.flush_timeout || run->gaps.size_limit;
}

static bool is_unfinished(const struct run *run, const struct call *call)
{
    return call->flags & CALL_LACKS_WORK ||
           (was_cut_short(run) && run_work_count(run, call) && !run_has_timed_work(run, call));
}

/* Where records were lost on the way, only what follows the last timed call is surely unfinished.
 */
static size_t first_candidate(const struct run *run)
{
    const struct gaps *gaps = &run->gaps;
    if (!was_cut_short(run) && !gaps->calls_missing_work)
        return run->calls.count;
    if (was_cut_short(run) && !gaps->damaged_places && !gaps->lost_work && !gaps->unwritten_rows &&
        !gaps->untimed_work)
        return 0;
    size_t first = run->calls.count;
    while (first && !run_has_timed_work(run, &run->calls.items[first - 1]))
        first--;
    return first;
}

static int64_t last_work_end_ns(const struct run *run)
{
    int64_t end_ns = 0;
    FOR_EACH (work, run->work)
        end_ns = max_i64(end_ns, work_end_ns(work));
    return end_ns;
}

struct unfinished unfinished_of(const struct run *run)
{
    struct unfinished result = {.blind_from_ns = run->end_ns};
    struct interner rows = {0};
    for (size_t i = first_candidate(run); i < run->calls.count; i++) {
        const struct call *call = &run->calls.items[i];
        if (!is_unfinished(run, call))
            continue;
        uint32_t site = run_site_of(run, call->origin), row = intern(&rows, &site, sizeof site);
        if (row >= result.sites.count)
            APPEND(result.sites) = (struct unfinished_site){site, 0, call->start_ns};
        result.sites.items[row].calls++;
        result.calls++;
    }
    interner_destroy(&rows);
    if (result.sites.count)
        result.blind_from_ns = max_i64(result.sites.items[0].first_start_ns, last_work_end_ns(run));
    return result;
}
