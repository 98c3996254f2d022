/* What a job's processes say together: job_settle of job.h. */
#include "analyzer/model/job.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/base/units.h"

/* A rank holds the others up if they spend this share of the wall time longer in collectives. */
#define STRAGGLER_SHARE 0.1

enum { LISTED_JOBS = 8 };

struct launch {
    const char *id;
    int64_t world_size;
};

static struct launch launch_of(const struct process_summary *process)
{
    return (struct launch){process->job_id, process->world_size};
}

/* Such as torchrun itself, which starts CUDA only to count the devices. */
static bool is_bystander(const struct process_summary *process)
{
    return process->rank == ABSENT && !process->job_id && process->verdict == VERDICT_NO_GPU_WORK;
}

static void describe_launch(const struct job *job, const struct launch *launch, FILE *text)
{
    const struct process_summary *first = NULL;
    double count = 0;
    FOR_EACH (process, job->processes) {
        if (process->job_id == launch->id && process->world_size == launch->world_size && !count++)
            first = process;
    }
    fprintf(text, launch->id ? "job '%.100s'" : "no job id", launch->id);
    if (launch->world_size != ABSENT)
        fprintf(text, " of %" PRId64 " rank%s", launch->world_size,
                plural((double)launch->world_size));
    fprintf(text, " (%.0f trace%s, such as %s)", count, plural(count),
            first ? file_name_of(first->trace) : "");
}

static bool refuse_mixture(const struct job *job, const struct interner *launches)
{
    char *list = NULL;
    size_t size = 0, count = launches->entries.count;
    FILE *text = open_memstream(&list, &size);
    if (!text)
        out_of_memory();
    for (uint32_t i = 0; i < count && i < LISTED_JOBS; i++) {
        fputs(i ? "; " : "", text);
        describe_launch(job, interner_key(launches, i), text);
    }
    fclose(text);
    complain("these traces are of %zu jobs: %s%s. Choose one with --job ID, or name its files",
             count, list, count > LISTED_JOBS ? "; and more" : "");
    free(list);
    return false;
}

/* Runs without ranks, such as those of a sweep, may well come from several batch jobs. */
static bool check_one_job(struct job *job)
{
    struct interner launches = {0};
    struct launch launch = {NULL, ABSENT};
    FOR_EACH (process, job->processes) {
        if (is_bystander(process) || process->lacks_header)
            continue;
        launch = launch_of(process);
        intern(&launches, &launch, sizeof launch);
        job->has_ranks |= process->world_size > 1 || process->rank > 0;
    }
    bool is_one = launches.entries.count <= 1;
    job->id = is_one ? launch.id : NULL;
    job->world_size = is_one ? launch.world_size : ABSENT;
    if (!is_one && !job->has_ranks)
        notes_add(&job->notes, "The traces are of %zu different jobs.", launches.entries.count);
    bool ok = is_one || !job->has_ranks || refuse_mixture(job, &launches);
    interner_destroy(&launches);
    return ok;
}

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static void note_missing(struct job *job, int64_t first, int64_t last)
{
    if (first <= last)
        APPEND(job->missing) = (struct rank_span){first, last};
}

static void count_ranks(struct job *job)
{
    ARRAY(int64_t) ranks = {0};
    FOR_EACH (process, job->processes) {
        if (process->rank >= 0)
            APPEND(ranks) = process->rank;
    }
    SORT(ranks, ascending);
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
                  ": ranks started GPU processes of their own, or several runs are mixed here. All "
                  "are counted.",
                  ranks.count, job->rank_count, repeated);
    free(ranks.items);
}

static struct spread spread_of(const struct job *job, enum measure measure)
{
    double *values = allocate(job->processes.count, sizeof *values);
    size_t count = 0;
    struct spread spread = {0};
    FOR_EACH (process, job->processes) {
        int64_t ns = process->measures_ns[measure];
        if (process->lacks_selection || is_bystander(process))
            continue;
        if (!count || ns < spread.least_ns)
            spread.least = process, spread.least_ns = ns;
        if (!count || ns > spread.most_ns)
            spread.most = process, spread.most_ns = ns;
        values[count++] = (double)ns;
    }
    spread.median_ns = round_i64(median(values, count));
    free(values);
    return spread;
}

/* Collectives end together, so all ranks take the same time. The late one waits least in them. A
 * rank whose trace was cut short only seems to. */
static void find_straggler(struct job *job)
{
    const struct spread *waiting = &job->spreads[MEASURE_COLLECTIVES];
    if (job->has_ranks && waiting->least && waiting->least->complete && waiting->least_ns > 0 &&
        (double)(waiting->median_ns - waiting->least_ns) >
            STRAGGLER_SHARE * (double)job->spreads[MEASURE_WALL].median_ns)
        job->straggler = waiting->least;
}

typedef bool process_test(const struct job *job, const struct process_summary *process);

/* Also gives the file of the first, if there is one. */
static size_t count_traces(const struct job *job, process_test *passes, const char **first)
{
    size_t count = 0;
    FOR_EACH (process, job->processes) {
        if (passes(job, process) && !count++)
            *first = file_name_of(process->trace);
    }
    return count;
}

static bool is_lacking(const struct job *job, const struct process_summary *process)
{
    return process->lacks_selection && !(job->has_ranks && is_bystander(process));
}

static void note_lacking(struct job *job)
{
    const char *first = NULL;
    size_t count = count_traces(job, is_lacking, &first);
    if (count)
        notes_add(&job->notes, "%zu of the traces, such as %s, lack%s the selected part.", count,
                  first, count == 1 ? "s" : "");
}

static bool is_unplaced(const struct job *job, const struct process_summary *process)
{
    return job->has_ranks && process->lacks_header;
}

static void note_unplaced(struct job *job)
{
    const char *first = NULL;
    size_t count = count_traces(job, is_unplaced, &first);
    if (count)
        notes_add(&job->notes,
                  "%zu of the traces, such as %s, lost the header with the rank. That rank is "
                  "listed as missing, but its work is counted.",
                  count, first);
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

bool job_settle(struct job *job)
{
    if (!job->processes.count)
        return !job->unreadable_count &&
               complain("none of the traces is of the job '%s'", job->wanted_id);
    const struct run *slowest = job->diagnosed->run;
    if (slowest->narrowing.problem)
        return complain("%s: %s", slowest->path, slowest->narrowing.problem);
    if (!check_one_job(job))
        return false;
    if (job->has_ranks)
        count_ranks(job);
    note_unplaced(job);
    if (!excuse_unreadable(job))
        return false;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        job->spreads[measure] = spread_of(job, measure);
    find_straggler(job);
    note_lacking(job);
    return true;
}
