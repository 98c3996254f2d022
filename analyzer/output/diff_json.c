#include "analyzer/output/json.h"
#include "analyzer/run/names.h"

static json_t *json_side(const struct job *job)
{
    return json_pack("{so so so sb so so ss}", "wall_ns",
                     json_rounded(JOB_FIGURE(job, wall_ns, COMBINE_ELAPSED).value), "working_ns",
                     json_unless_unknown(JOB_FIGURE(job, working_ns, COMBINE_ELAPSED).value),
                     "classes", json_classes(job->focus->summary.classes), "complete",
                     job_is_complete(job), "peak_device_bytes",
                     json_unless_unknown(JOB_FIGURE(job, device_bytes, COMBINE_LARGEST).value),
                     "rank", json_unless_absent(job->focus->rank), "trace", job->focus->trace);
}

static json_t *json_state(const struct site_state *state)
{
    const struct site_time *time = &state->time;
    if (!state->site)
        return json_null();
    return json_pack("{ss sI sI sI sI sI}", "site", state->site->where, "calls", time->calls,
                     "bytes", time->bytes, "total_ns", time->device_ns, "host_before_ns",
                     time->host_before_ns, "share_ns", site_share_ns(time));
}

static json_t *json_site_change(const struct site_change *change)
{
    const struct site *site = change->after.site ? change->after.site : change->before.site;
    return json_pack("{ss ss? sI so so}", "operation", operation_name(site->operation), "name",
                     site->kernel, "change_ns", site_change_ns(change), "old",
                     json_state(&change->before), "new", json_state(&change->after));
}

static json_t *json_fate(enum fate fate, const char *id, const char *where,
                         struct estimate saving_ns, const struct process_summary *process)
{
    return json_pack("{ss ss ss so so}", "id", id, "site", where, "status", fate_name(fate),
                     "saving_ns", json_estimate(saving_ns), "rank",
                     json_unless_absent(process->rank));
}

static json_t *json_own_fate(const struct run_diff *diff, enum fate fate,
                             const struct finding *finding)
{
    const struct job *job = fate == FATE_GONE ? diff->old_job : diff->new_job;
    return json_fate(fate, finding->id, finding->where, finding->saving_ns, job->focus);
}

static json_t *json_fates(const struct run_diff *diff)
{
    json_t *array = json_array();
    FOR_EACH (promise, diff->promises)
        json_array_append_new(array, promise->remaining
                                         ? json_own_fate(diff, FATE_REMAINS, promise->remaining)
                                         : json_own_fate(diff, FATE_GONE, promise->finding));
    FOR_EACH (finding, diff->new_findings)
        json_array_append_new(array, json_own_fate(diff, FATE_NEW, *finding));
    FOR_EACH (other, diff->other_fates) {
        const struct finding_summary *finding = other->finding->finding;
        json_array_append_new(array, json_fate(other->fate, finding->id, finding->where,
                                               finding->saving_ns, other->finding->process));
    }
    return array;
}

json_t *json_run_diff(const struct run_diff *diff)
{
    static const char *const verdicts[] = {
        [CHANGE_NONE] = "same", [CHANGE_FASTER] = "faster", [CHANGE_SLOWER] = "slower"};
    return json_pack(
        "{si ss? so so so so so so so}", "schema", JSON_SCHEMA, "verdict", verdicts[diff->change],
        "old", json_side(diff->old_job), "new", json_side(diff->new_job), "promised_ns",
        isnan(diff->promised_ns.value) ? json_null() : json_estimate(diff->promised_ns),
        "achieved_ns", json_unless_unknown(diff->achieved_ns), "findings", json_fates(diff),
        "sites", JSON_FOR_EACH(change, diff->sites, json_site_change(change)), "notes",
        JSON_JOIN(json_notes(&diff->problems), json_notes(&diff->notes)));
}
