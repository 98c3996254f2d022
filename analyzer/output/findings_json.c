#include "analyzer/output/json.h"

#include "analyzer/findings/fault.h"

static json_t *json_needs(const struct diagnosis *diagnosis, const struct finding *finding)
{
    json_t *array = json_array();
    for (size_t i = 0; i < diagnosis->advised_count; i++) {
        if (finding->needs & diagnosis->findings.items[i]->self)
            json_array_append_new(array, json_integer((json_int_t)i + 1));
    }
    return array;
}

static json_t *json_in_turn(const struct diagnosis *diagnosis, struct estimate ns)
{
    bool is_known = diagnosis->report->turns.figures.steady_count && !diagnosis->withheld;
    return is_known ? json_estimate(ns) : json_null();
}

static json_t *json_finding(const struct diagnosis *diagnosis, const struct finding *finding)
{
    return JSON_JOIN(
        json_pack("{ss}", "id", finding->id), json_position(finding_site(finding)),
        json_pack("{so so so so ss ss ss ss?}", "other_sites",
                  JSON_FOR_EACH(site, finding->other_lines, json_position(*site)), "saving_ns",
                  json_estimate(finding->saving_ns), "saving_alone_ns",
                  finding->alone_ns.value > 0 ? json_estimate(finding->alone_ns) : json_null(),
                  "step_saving_ns", json_in_turn(diagnosis, finding->turn_saving_ns), "evidence",
                  finding->evidence, "fix", finding->fix, "precondition", finding->precondition,
                  "in_python", finding->in_python),
        json_pack("{so so ss so so so* so* so*}", "calls", json_rounded(finding->calls), "bytes",
                  json_rounded(finding->bytes), "cost_source",
                  source_key(costs_source(diagnosis->costs, finding->tally.prices)), "device_bytes",
                  json_rounded(finding->device_bytes), "after", json_needs(diagnosis, finding),
                  "compared", finding->compared > 0 ? json_rounded(finding->compared) : NULL,
                  "chunks", finding->tally.chunks ? json_integer(finding->tally.chunks) : NULL,
                  "workers", finding->workers ? json_integer(finding->workers) : NULL));
}

static json_t *json_false_alarm(const struct run *run, const struct false_alarm *alarm)
{
    const struct site *site = &run->sites.items[alarm->site];
    return json_pack("{ss ss? so ss so}", "site", site->where, "api", site->api, "call_ns",
                     json_rounded(alarm->call_ns), "cause",
                     alarm->is_start_up ? "start-up" : "kernels", "cause_ns",
                     json_rounded(alarm->cause_ns));
}

static json_t *json_top_host_code(const struct diagnosis *diagnosis)
{
    const struct top_host_code *top = &diagnosis->ceilings.top;
    const struct host_function *function =
        top->function ? &diagnosis->report->run->sampled.functions.items[top->function->function]
                      : &(struct host_function){0};
    if (!top->function && !top->site)
        return json_null();
    return json_pack("{ss? ss? so ss? so so}", "function", function->name, "file", function->file,
                     "line", json_if_positive(top->function ? (double)top->function->line : 0),
                     "before_site", top->site ? top->site->where : NULL, "saving_ns",
                     json_rounded(top->saved.wall_ns), "step_saving_ns",
                     diagnosis->ceilings.unchanged.turn_ns > 0 ? json_rounded(top->saved.turn_ns)
                                                               : json_null());
}

json_t *json_findings(const struct diagnosis *diagnosis)
{
    json_t *advised = json_array(), *minor = json_array();
    FOR_EACH (finding, diagnosis->findings)
        json_array_append_new((*finding)->advised ? advised : minor,
                              json_finding(diagnosis, *finding));
    bool withheld = diagnosis->withheld;
    return json_pack(
        "{so ss? so so so so so so so}", "findings", advised, "findings_withheld",
        diagnosis->withheld, "combined_saving_ns",
        withheld ? json_null() : json_estimate(diagnosis->combined_ns), "combined_step_saving_ns",
        json_in_turn(diagnosis, diagnosis->combined_turn_ns), "free_transfers_saving_ns",
        withheld ? json_null() : json_rounded(diagnosis->free_transfers_ns), "free_host_function",
        json_top_host_code(diagnosis), "minor_findings", minor, "not_transfer_problems",
        JSON_FOR_EACH(alarm, diagnosis->false_alarms,
                      json_false_alarm(diagnosis->report->run, alarm)),
        "caveats", json_notes(&diagnosis->caveats));
}

static json_t *json_stack(const struct finding *finding)
{
    json_t *array = json_array();
    for (struct stack_walk walk = finding_stack(finding); stack_next(&walk);) {
        char *level = stack_describe(&walk);
        json_array_append_new(array, json_pack("{ss sb}", "where", level, "user", walk.is_users));
        free(level);
    }
    return array;
}

json_t *json_explanation(const struct diagnosis *diagnosis, size_t index)
{
    const struct finding *finding = diagnosis->findings.items[index];
    const struct tally *tally = &finding->tally;
    json_t *prices = JSON_BY_INDEX(i, PRICE_COUNT, price_name(i),
                                   tally->prices >> i & 1
                                       ? json_string(source_key(diagnosis->costs->curves[i].source))
                                       : NULL);
    return JSON_JOIN(json_pack("{si sI}", "schema", JSON_SCHEMA, "number", (json_int_t)index + 1),
                     json_finding(diagnosis, finding),
                     json_pack("{so so s{so so} s{so so} so s{ss ss} so}", "stack",
                               json_stack(finding), "arithmetic", json_notes(&finding->arithmetic),
                               "calls_ns", "before", json_rounded(tally->old_ns), "after",
                               json_rounded(tally->new_ns), "wall_ns", "before",
                               json_rounded(finding->old_wall_ns), "after",
                               json_rounded(finding->new_wall_ns), "prices", prices, "sketch",
                               "before", finding->before, "after", finding->after, "caveats",
                               json_notes(&diagnosis->caveats)));
}
