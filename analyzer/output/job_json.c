#include "analyzer/output/job_output.h"

static json_t *json_totals(const struct totals *totals)
{
    return json_pack("{sI sI sI sI sI sI sI sI sI sI sI}", "kernels", totals->kernels, "kernel_ns",
                     totals->kernel_ns, "copies", totals->copies, "copy_bytes", totals->copy_bytes,
                     "copy_ns", totals->copy_ns, "upload_bytes", totals->upload_bytes,
                     "download_bytes", totals->download_bytes, "memsets", totals->memsets,
                     "memset_bytes", totals->memset_bytes, "memset_ns", totals->memset_ns, "calls",
                     totals->calls);
}

static json_t *json_processes(const struct job *job)
{
    json_t *array = json_array();
    FOR_EACH (process, job->processes)
        json_array_append_new(
            array,
            json_pack("{ss so so sb ss sI so so sI}", "trace", process->trace, "pid",
                      json_unless_absent(process->pid), "rank", json_unless_absent(process->rank),
                      "complete", process->complete, "verdict", verdict_key(process->verdict),
                      "wall_ns", process->wall_ns, "classes", json_classes(process->classes),
                      "totals", json_totals(&process->totals), "unfinished_calls",
                      process->unfinished_calls));
    return array;
}

static json_t *json_rank(const struct process_summary *process)
{
    return json_unless_absent(process ? process->rank : ABSENT);
}

static json_t *json_job(const struct job *job)
{
    if (!job->has_ranks)
        return json_null();
    json_t *missing = json_array(), *spreads = json_object();
    FOR_EACH (span, job->missing)
        json_array_append_new(missing,
                              json_pack("{sI sI}", "first", span->first, "last", span->last));
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        const struct spread *spread = &job->spreads[measure];
        json_object_set_new(spreads, measure_name(measure),
                            json_pack("{sI sI sI so so}", "least_ns", spread->least_ns, "median_ns",
                                      spread->median_ns, "most_ns", spread->most_ns, "least_rank",
                                      json_rank(spread->least), "most_rank",
                                      json_rank(spread->most)));
    }
    return json_pack("{ss? so sI so so so so}", "id", job->id, "world_size",
                     json_unless_absent(job->world_size), "ranks", job->rank_count, "missing_ranks",
                     missing, "slowest_rank", json_unless_absent(job->diagnosed->run->rank),
                     "waited_for_rank", json_rank(job->straggler), "spread", spreads);
}

json_t *json_whole_job(const struct job *job)
{
    return json_pack("{sb so so so}", "complete",
                     !job->incomplete_count && (!job_has_several(job) || !job->missing.count),
                     "totals", json_totals(&job->totals), "processes", json_processes(job), "job",
                     json_job(job));
}
