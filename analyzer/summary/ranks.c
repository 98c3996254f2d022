#include "analyzer/summary/job_settling.h"

#include <inttypes.h>

#include "analyzer/base/units.h"

static void find_launch(struct job *job)
{
    job->world_size = ABSENT;
    FOR_EACH (process, job->processes) {
        const struct process_identity *identity = &process->identity;
        if (identity->world_size <= 1 && identity->rank <= 0)
            continue;
        job->has_ranks = true;
        job->id = identity->job_id;
        job->world_size = max_i64(job->world_size, identity->world_size);
    }
}

static void note_missing(struct job *job, int64_t first, int64_t last)
{
    if (first <= last)
        APPEND(job->missing) = (struct rank_span){first, last};
}

static void count_ranks(struct job *job)
{
    AUTO_FREE ARRAY(int64_t) ranks = {0};
    FOR_EACH (process, job->processes) {
        if (process->rank >= 0)
            APPEND(ranks) = process->rank;
    }
    SORT(ranks, ascending_i64);
    int64_t previous = -1, repeated = ABSENT;
    FOR_EACH (rank, ranks) {
        repeated = *rank == previous && repeated == ABSENT ? previous : repeated;
        job->rank_count += *rank != previous;
        if (*rank > previous)
            note_missing(job, previous + 1, *rank - 1);
        previous = *rank;
    }
    if (previous < job->world_size)
        note_missing(job, previous + 1, job->world_size - 1);
    if (repeated != ABSENT)
        notes_add(&job->notes,
                  "%zu traces are of only %" PRId64
                  " ranks, the first with several being rank %" PRId64
                  ": ranks started GPU processes of their own. All are counted.",
                  ranks.count, job->rank_count, repeated);
}

static struct spread spread_of(const struct job *job, enum rank_metric metric)
{
    AUTO_FREE double *values = allocate(job->processes.count, sizeof *values);
    size_t count = 0;
    struct spread spread = {0};
    FOR_EACH (process, job->processes) {
        int64_t ns = process->metrics_ns[metric];
        if (process->selection_problem || is_bystander(process))
            continue;
        if (!count || ns < spread.least_ns)
            spread.least = process, spread.least_ns = ns;
        if (!count || ns > spread.most_ns)
            spread.most = process, spread.most_ns = ns;
        values[count++] = (double)ns;
    }
    spread.median_ns = round_i64(median(values, count));
    return spread;
}

static void note_unplaced(struct job *job)
{
    const char *first = NULL;
    size_t count = 0;
    FOR_EACH (process, job->processes) {
        if (job->has_ranks && process->identity.lacks_header && !count++)
            first = file_name_of(process->trace);
    }
    if (count)
        notes_add(&job->notes,
                  "%zu of the traces, such as %s, lost the header with the rank. That rank is "
                  "listed as missing, but its work is counted.",
                  count, first);
}

static void note_lacking(struct job *job)
{
    const char *first = NULL;
    size_t count = 0;
    FOR_EACH (process, job->processes) {
        if (process->selection_problem && !(job->has_ranks && is_bystander(process)) && !count++)
            first = file_name_of(process->trace);
    }
    if (count)
        notes_add(&job->notes, "%zu of the traces, such as %s, lack%s the selected part.", count,
                  first, count == 1 ? "s" : "");
}

/* One rank's full disk must not hide the others. Any other unreadable file is bad input. */
static bool excuse_unreadable(struct job *job)
{
    double missing = 0;
    FOR_EACH (span, job->missing)
        missing += (double)(span->last - span->first) + 1;
    if (job->unreadable_count)
        notes_add(&job->notes, "Left out: %zu file%s that cannot be read, such as %s.",
                  job->unreadable_count, plural((double)job->unreadable_count),
                  job->first_unreadable);
    return (double)job->unreadable_count <= missing;
}

bool ranks_settle(struct job *job)
{
    find_launch(job);
    if (job->has_ranks)
        count_ranks(job);
    note_unplaced(job);
    if (!excuse_unreadable(job))
        return false;
    for (enum rank_metric metric = 0; metric < RANK_METRIC_COUNT; metric++)
        job->spreads[metric] = spread_of(job, metric);
    note_lacking(job);
    return true;
}
