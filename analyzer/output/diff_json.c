#include "analyzer/output/json.h"
#include "analyzer/run/names.h"

static json_t *json_side(const struct job *job, const struct job_pace *pace)
{
    return json_pack("{so so so sb so so ss so so so}", "wall_ns",
                     json_rounded(JOB_FIGURE(job, wall_ns, COMBINE_ELAPSED).value), "working_ns",
                     json_unless_unknown(JOB_FIGURE(job, working_ns, COMBINE_ELAPSED).value),
                     "classes", json_classes(job->focus->summary.classes), "complete",
                     job_is_complete(job), "peak_device_bytes",
                     json_unless_unknown(JOB_FIGURE(job, device_bytes, COMBINE_LARGEST).value),
                     "rank", json_unless_absent(job->focus->rank), "trace", job->focus->trace,
                     "steps", pace->has_loop ? json_steps(&pace->process->turns) : json_null(),
                     "step_time_ns", json_unless_unknown(pace->step_ns), "once_time_ns",
                     json_unless_unknown(pace->once_ns));
}

static const char *const verdicts[] = {
    [CHANGE_NONE] = "same", [CHANGE_FASTER] = "faster", [CHANGE_SLOWER] = "slower"};

static json_t *json_paces(const struct run_diff *diff)
{
    const struct pace_diff *paces = &diff->paces;
    if (!paces->are_alike || diff->change == CHANGE_UNKNOWN)
        return json_null();
    return json_pack("{ss ss so so}", "step_time", verdicts[paces->step_change], "once_time",
                     verdicts[paces->once_change], "steps", json_rounded(paces->turns),
                     "break_even_steps", json_unless_unknown(paces->even_turns));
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

static json_t *json_fate(const struct finding_fate *row)
{
    const struct finding_summary *finding = row->finding->finding;
    return json_pack("{ss ss ss so so}", "id", finding->id, "site", finding->where, "status",
                     fate_name(row->fate), "saving_ns", json_estimate(finding->saving_ns), "rank",
                     json_unless_absent(row->finding->process->rank));
}

json_t *json_run_diff(const struct run_diff *diff)
{
    return json_pack("{si ss? so so so so so so so so}", "schema", JSON_SCHEMA, "verdict",
                     verdicts[diff->change], "by_step", json_paces(diff), "old",
                     json_side(diff->old_job, &diff->paces.old), "new",
                     json_side(diff->new_job, &diff->paces.new), "promised_ns",
                     isnan(diff->promised_ns.value) ? json_null()
                                                    : json_estimate(diff->promised_ns),
                     "achieved_ns", json_unless_unknown(diff->achieved_ns), "findings",
                     JSON_FOR_EACH(row, diff->fates, json_fate(row)), "sites",
                     JSON_FOR_EACH(change, diff->sites, json_site_change(change)), "notes",
                     JSON_JOIN(json_notes(&diff->problems), json_notes(&diff->notes)));
}
