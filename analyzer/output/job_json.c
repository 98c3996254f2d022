#include "analyzer/output/json.h"

static json_t *json_totals(const struct totals *totals)
{
    return json_pack("{sI sI sI sI sI sI sI sI sI sI sI}", "kernels", totals->kernels, "kernel_ns",
                     totals->kernel_ns, "copies", totals->copies, "copy_bytes", totals->copy_bytes,
                     "copy_ns", totals->copy_ns, "upload_bytes", totals->upload_bytes,
                     "download_bytes", totals->download_bytes, "memsets", totals->memsets,
                     "memset_bytes", totals->memset_bytes, "memset_ns", totals->memset_ns, "calls",
                     totals->calls);
}

static json_t *json_process_findings(const struct job *job, const struct process_summary *process)
{
    if (process->withheld || job->choice.reason == CHOSEN_FAULTED)
        return json_null();
    return JSON_FOR_EACH(finding, process->summary.findings,
                         json_pack("{sI ss ss so}", "number",
                                   (json_int_t)job_finding_number(job, finding), "id", finding->id,
                                   "site", finding->where, "saving_ns",
                                   json_estimate(finding->saving_ns)));
}

static json_t *json_process(const struct job *job, const struct process_summary *process)
{
    json_t *object = json_pack(
        "{ss so so sb ss sI so so sI}", "trace", process->trace, "pid",
        json_unless_absent(process->pid), "rank", json_unless_absent(process->rank), "complete",
        process->complete, "verdict", verdict_key(process->verdict), "wall_ns",
        process->summary.wall_ns, "classes", json_classes(process->summary.classes), "totals",
        json_totals(&process->summary.totals), "unfinished_calls", process->unfinished_calls);
    json_object_update_new(
        object, json_pack("{so sI so so}", "exit_status", json_unless_absent(process->exit_status),
                          "failed_call_count", process->failed_calls, "peak_device_bytes",
                          json_unless_unknown(process->figures.device_bytes), "findings",
                          json_process_findings(job, process)));
    const struct rank_waiting *rank = job_waiting_of(job, process);
    if (job->waiting.matched_count)
        json_object_update_new(object, json_pack("{sI sI sI}", "waited_ns", rank->waited_ns,
                                                 "caused_wait_ns", rank->caused_ns, "late_ns",
                                                 rank->late_ns));
    return object;
}

static json_t *json_runs(const struct job *job)
{
    json_t *array =
        JSON_FOR_EACH(run, job->runs,
                      json_pack("{s[] sI sb}", "traces", "wall_ns", run->slowest->summary.wall_ns,
                                "reported", run == job->run));
    FOR_EACH (process, job->all) {
        json_t *run = json_array_get(array, process->identity.run);
        json_array_append_new(json_object_get(run, "traces"), json_string(process->trace));
    }
    return array;
}

static json_t *json_rank(const struct process_summary *process)
{
    return json_unless_absent(process ? process->rank : ABSENT);
}

static json_t *json_culprit(const struct culprit *culprit)
{
    return culprit ? json_pack("{ss? sb sI}", "site", culprit->where, "in_host_code",
                               culprit->is_host, "late_ns", culprit->ns)
                   : json_null();
}

/* NULL if no collectives were matched. */
static json_t *json_collectives(const struct job *job)
{
    const struct waiting *waiting = &job->waiting;
    if (!waiting->matched_count)
        return NULL;
    json_t *lines =
        JSON_FOR_EACH(line, waiting->lines,
                      JSON_JOIN(json_culprit(&line->culprit),
                                json_pack("{so sI}", "rank", json_rank(line->process),
                                          "process_count", (json_int_t)line->process_count)));
    return json_pack("{so sf sb sI so so}", "matched", json_rounded(waiting->matched_count),
                     "matched_share", waiting->matched_share, "sampled", waiting->is_sampled,
                     "waited_ns", waiting->waited_ns, "waited_for",
                     json_culprit(job_stragglers_line(job)), "late_lines", lines);
}

static json_t *json_spread(const struct spread *spread)
{
    return json_pack("{sI sI sI so so}", "least_ns", spread->least_ns, "median_ns",
                     spread->median_ns, "most_ns", spread->most_ns, "least_rank",
                     json_rank(spread->least), "most_rank", json_rank(spread->most));
}

static json_t *json_job(const struct job *job)
{
    static const char *const reasons[CHOICE_REASON_COUNT] = {
        "slowest",  "slowest-not-waiting", "fault", "collectives", "late-start", "gpu-time",
        "host-time"};
    if (!job->has_ranks)
        return json_null();
    json_t *missing = JSON_FOR_EACH(span, job->missing,
                                    json_pack("{sI sI}", "first", span->first, "last", span->last));
    json_t *spreads =
        JSON_BY_INDEX(i, RANK_METRIC_COUNT, rank_metric_name(i), json_spread(&job->spreads[i]));
    return json_pack(
        "{ss? so sI so so so so ss so so}", "id", job->id, "world_size",
        json_unless_absent(job->world_size), "ranks", job->rank_count, "missing_ranks", missing,
        "slowest_rank", json_rank(job->slowest), "waited_for_rank", json_rank(job_straggler(job)),
        "diagnosed_rank", json_rank(job->choice.process), "reason", reasons[job->choice.reason],
        "wait_ns", json_unless_absent(job_straggler(job) ? job->choice.wait_ns : ABSENT), "spread",
        spreads);
}

json_t *json_whole_job(const struct job *job)
{
    json_t *processes = JSON_FOR_EACH(process, job->processes, json_process(job, process));
    return json_pack("{sb so so so so so so so*}", "complete", job_is_complete(job), "totals",
                     json_totals(&job->sum.totals), "peak_device_bytes",
                     json_unless_unknown(JOB_FIGURE(job, device_bytes, COMBINE_LARGEST).value),
                     "peak_pinned_bytes",
                     json_unless_unknown(JOB_FIGURE(job, pinned_bytes, COMBINE_LARGEST).value),
                     "processes", processes, "job", json_job(job), "runs", json_runs(job),
                     "collectives", json_collectives(job));
}

void json_place_in_job(json_t *object, const struct job *job, const struct job_finding *finding)
{
    const struct process_summary *process = finding->process;
    json_t *after = json_object_get(object, "after");
    for (size_t i = 0; i < json_array_size(after); i++) {
        json_t *number = json_array_get(after, i);
        const struct finding_summary *needed =
            &process->summary.findings.items[json_integer_value(number) - 1];
        json_integer_set(number, (json_int_t)job_finding_number(job, needed));
    }
    if (job_has_several(job))
        json_object_update_new(object, json_pack("{so ss sI}", "rank", json_rank(process), "trace",
                                                 process->trace, "process_count",
                                                 (json_int_t)finding->process_count));
}
