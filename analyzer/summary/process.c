#include "analyzer/summary/process.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/run/failures.h"
#include "analyzer/run/footprint.h"
#include "analyzer/run/names.h"

const char *rank_metric_name(enum rank_metric metric)
{
    static const char *const names[RANK_METRIC_COUNT] = {"wall", "kernels", "collectives",
                                                         "transfers", "host"};
    return names[metric];
}

/* Takes `text`, which may be NULL. */
static const char *keep(struct interner *texts, char *text)
{
    const char *kept = text ? intern_string(texts, text) : NULL;
    free(text);
    return kept;
}

static int64_t count_collectives(const struct run *run, const struct accounting *accounting)
{
    int64_t count = 0;
    FOR_EACH (site, run->sites) {
        if (is_communication(site->kernel))
            count += accounting->sites[site - run->sites.items].operations;
    }
    return count;
}

static void count_calls(const struct run *run, struct process_figures *figures)
{
    FOR_EACH (site, run->sites) {
        bool allocates = is_memory_management(site->operation) && !is_release(site->operation);
        figures->waits += is_wait(site->operation) ? (double)site->calls : 0;
        figures->allocations += allocates ? (double)site->calls : 0;
    }
    /* A profiler may be set to leave out the host's side. */
    if (run->census.work && !run->census.calls)
        figures->waits = figures->allocations = NAN;
}

/* A sum that leaves some of the work out would pass for a small one. */
static void forget_partial_sums(const struct run *run, struct process_figures *figures)
{
    for (size_t i = 0; i < run->census.origins.count; i++) {
        if (!run->census.origins.items[i].untimed_work)
            continue;
        int64_t operation = run->origins.items[i].operation;
        if (operation == OP_LAUNCH)
            figures->kernel_ns = NAN;
        else if (operation == OP_COPY)
            figures->copy_ns = figures->transfer_ns = NAN;
    }
    FOR_EACH (shape, run->shapes) {
        if (run->is_foreign && shape->operation == OP_COPY && !shape->bytes)
            figures->copy_bytes = figures->upload_bytes = figures->download_bytes = NAN;
    }
}

static struct process_figures figures_of(const struct run *run, const struct accounting *accounting,
                                         const struct process_outcome *outcome)
{
    const struct totals *totals = &accounting->totals;
    const struct turn_figures *turns = &outcome->turns->figures;
    double fixed_ns =
        (double)(accounting->parts[PART_START_UP] + accounting->parts[PART_TEAR_DOWN]);
    bool knows_memory = footprint_is_known(run, &outcome->footprint);
    struct process_figures figures = {
        .wall_ns = (double)accounting->wall_ns,
        .transfer_ns = (double)accounting->transfer_ns,
        .kernel_ns = (double)totals->kernel_ns,
        .copy_ns = (double)totals->copy_ns,
        .working_ns =
            isnan(outcome->unrecorded_ns) ? NAN : fmax(outcome->unrecorded_ns - fixed_ns, 0),
        .recorded_working_ns = (double)accounting->wall_ns - fixed_ns,
        .loop_share = clamp(1 - ratio_or(outcome->loop_recorder_ns,
                                         (double)(turns->steady_ns + turns->opening_ns), 0),
                            0, 1),
        .copy_bytes = (double)totals->copy_bytes,
        .upload_bytes = (double)totals->upload_bytes,
        .download_bytes = (double)totals->download_bytes,
        .device_bytes = knows_memory ? (double)outcome->footprint.peak_device_bytes : NAN,
        .pinned_bytes = knows_memory ? (double)outcome->footprint.peak_pinned_bytes : NAN,
        .kernels = (double)totals->kernels,
        .copies = (double)totals->copies};
    count_calls(run, &figures);
    forget_partial_sums(run, &figures);
    return figures;
}

static char *failed_program_text(const struct run *run)
{
    if (run->signal != ABSENT)
        return format_string(": signal %" PRId64 " ended it.", run->signal);
    if (run->exit_status != ABSENT && run->exit_status != 0)
        return format_string(", with exit status %" PRId64 ".", run->exit_status);
    return NULL;
}

/* Probes and calls that were retried are not among the failures. */
static char *failed_call_text(const struct run *run)
{
    const struct failure *first = run->failures.rows.items;
    return run->failures.rows.count
               ? format_string(": %s failed at %s%s%s.", first->site.api, first->site.where,
                               first->error ? ", with " : "", first->error ? first->error : "")
               : NULL;
}

static char *failed_command_text(const struct run *run)
{
    if (run->recording_failed)
        return format_string(" could not be recorded in full.");
    return run->command_status && run->exit_status <= 0
               ? format_string(" failed, with exit status %" PRId64 ".", run->command_status)
               : NULL;
}

/* After a lost context, the rest only follow from it. */
static void find_troubles(const struct run *run, struct process_summary *process,
                          struct interner *texts)
{
    char *found[TROUBLE_COUNT] = {0};
    if (run->lost_context) {
        found[TROUBLE_LOST_CONTEXT] = format_string(". %s", lost_context_reason(run));
    } else {
        found[TROUBLE_PROGRAM_FAILED] = failed_program_text(run);
        found[TROUBLE_CALL_FAILED] = failed_call_text(run);
        found[TROUBLE_COMMAND_FAILED] = failed_command_text(run);
        if (!process->complete)
            found[TROUBLE_INCOMPLETE] = format_string(" is incomplete.");
        if (process->verdict == VERDICT_NO_GPU_WORK)
            found[TROUBLE_NO_WORK] = format_string(
                " has no GPU work%s.", run_is_whole(run) ? "" : " in the selected part");
    }
    for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++)
        process->troubles[trouble] = keep(texts, found[trouble]);
}

char *trouble_text(const struct process_summary *process, enum trouble trouble)
{
    static const char *const starts[TROUBLE_COUNT] = {"The run failed in ",
                                                      "The program failed in ",
                                                      "A call went wrong in ",
                                                      "The command behind ",
                                                      "",
                                                      ""};
    return format_string("%s%s%s", starts[trouble], process->trace, process->troubles[trouble]);
}

struct process_summary process_summarise(const struct run *run, const struct accounting *accounting,
                                         const struct process_outcome *outcome,
                                         struct interner *texts)
{
    const char *problem = run->narrowing.problem;
    struct process_summary process = {
        .identity = process_identity_of(run, texts),
        .summary = summary_of(run, accounting, texts),
        .collectives = collectives_of(outcome->collectives, texts),
        .pid = run->pid,
        .rank = run->rank,
        .metrics_ns = {accounting->wall_ns, accounting->parts[PART_KERNELS],
                       accounting->parts[PART_COMMUNICATION], accounting->transfer_ns,
                       accounting->parts[PART_HOST]},
        .sleeping_ns = host_idle_ns(accounting),
        .collective_count = count_collectives(run, accounting),
        .unfinished_calls = accounting->unfinished.calls,
        .exit_status = run->exit_status,
        .figures = figures_of(run, accounting, outcome),
        .turns = outcome->turns->figures,
        .pace = pace_of(outcome->turns),
        .verdict = outcome->verdict,
        .complete = run_is_complete(run),
        .is_narrowed = run->narrowing.applied,
        .has_pauses = run->narrowing.paused_ns > 0,
        .is_foreign = run->is_foreign,
        .is_window = run->is_capture || run->narrowing.by_time || run->narrowing.paused_ns > 0,
        .selection_problem = problem ? intern_string(texts, problem) : NULL};
    process.summary.peak_device_bytes = outcome->footprint.peak_device_bytes;
    process.summary.peak_pinned_bytes = outcome->footprint.peak_pinned_bytes;
    FOR_EACH (failure, run->failures.rows)
        process.failed_calls += failure->count;
    find_troubles(run, &process, texts);
    return process;
}

void process_summary_destroy(struct process_summary *process)
{
    summary_destroy(&process->summary);
    collectives_destroy(&process->collectives);
}

/* A launcher or parent that started CUDA but queued nothing outlives the processes that work. */
bool process_is_slower(const struct process_summary *process, const struct process_summary *other)
{
    if (!other)
        return true;
    int order = COMPARE(!process->selection_problem, !other->selection_problem);
    if (!order)
        order =
            COMPARE(process->verdict != VERDICT_NO_GPU_WORK, other->verdict != VERDICT_NO_GPU_WORK);
    return order ? order > 0 : process->summary.wall_ns > other->summary.wall_ns;
}
