#include "analyzer/model/job.h"

#include <string.h>

static void add_totals(struct totals *sum, const struct totals *more)
{
    sum->calls += more->calls;
    sum->kernels += more->kernels;
    sum->kernel_ns += more->kernel_ns;
    sum->copies += more->copies;
    sum->copy_bytes += more->copy_bytes;
    sum->copy_ns += more->copy_ns;
    sum->memsets += more->memsets;
    sum->memset_bytes += more->memset_bytes;
    sum->memset_ns += more->memset_ns;
    sum->upload_bytes += more->upload_bytes;
    sum->download_bytes += more->download_bytes;
}

const char *measure_name(enum measure measure)
{
    static const char *const names[MEASURE_COUNT] = {"wall", "kernels", "collectives", "transfers",
                                                     "host"};
    return names[measure];
}

static struct process_summary summary_of(struct job *job, const struct report *report)
{
    const struct run *run = report->run;
    const struct accounting *accounting = &report->accounting;
    struct process_summary summary = {
        .trace = printable(run->path, strlen(run->path)),
        .job_id = run->job_id ? intern_string(&job->texts, run->job_id) : NULL,
        .pid = run->pid,
        .rank = run->rank,
        .world_size = run->world_size,
        .wall_ns = accounting->wall_ns,
        .measures_ns = {accounting->wall_ns, accounting->parts[PART_KERNELS],
                        accounting->parts[PART_COMMUNICATION], accounting->transfer_ns,
                        accounting->parts[PART_HOST]},
        .unfinished_calls = accounting->unfinished.calls,
        .totals = accounting->totals,
        .verdict = report->verdict,
        .complete = run_is_complete(run),
        .lacks_header = run->gaps.no_header,
        .lacks_selection = run->narrowing.problem != NULL};
    memcpy(summary.classes, accounting->classes, sizeof summary.classes);
    return summary;
}

/* A launcher or parent that started CUDA but queued nothing outlives the processes that work. */
static bool is_slower(const struct report *report, const struct report *other)
{
    int order = COMPARE(!report->run->narrowing.problem, !other->run->narrowing.problem);
    if (!order)
        order =
            COMPARE(report->verdict != VERDICT_NO_GPU_WORK, other->verdict != VERDICT_NO_GPU_WORK);
    return order ? order > 0 : report->accounting.wall_ns > other->accounting.wall_ns;
}

void job_add(struct job *job, struct report *report)
{
    struct process_summary summary = summary_of(job, report);
    APPEND(job->processes) = summary;
    add_totals(&job->totals, &summary.totals);
    job->incomplete_count += !summary.complete;

    bool is_slowest = !job->diagnosed || is_slower(report, job->diagnosed);
    report_destroy(is_slowest ? job->diagnosed : report);
    if (is_slowest)
        job->diagnosed = report;
}

void job_destroy(struct job *job)
{
    FOR_EACH (process, job->processes)
        free(process->trace);
    free(job->processes.items);
    free(job->missing.items);
    notes_destroy(&job->notes);
    interner_destroy(&job->texts);
    report_destroy(job->diagnosed);
}
