#include "analyzer/output/json.h"

#include "analyzer/findings/fault.h"
#include "analyzer/run/stack.h"

static json_t *json_needs(const struct diagnosis *diagnosis, const struct finding *finding)
{
    json_t *array = json_array();
    for (size_t i = 0; i < diagnosis->advised_count; i++) {
        if (finding->needs & diagnosis->findings.items[i]->self)
            json_array_append_new(array, json_integer((json_int_t)i + 1));
    }
    return array;
}

static json_t *json_site(const struct site *site)
{
    const struct position *position = &site->position;
    return json_pack("{ss ss? so ss?}", "site", site->where, "file", position->file, "line",
                     json_unless_absent(position->file ? position->line : ABSENT), "function",
                     position->function);
}

static json_t *json_finding(const struct diagnosis *diagnosis, const struct finding *finding)
{
    json_t *object = json_pack("{ss}", "id", finding->id), *others = json_array();
    json_object_update_new(object, json_site(site_of(diagnosis->report->run, finding->origin)));
    FOR_EACH (site, finding->other_lines)
        json_array_append_new(others, json_site(*site));
    json_object_update_new(
        object, json_pack("{so so ss ss ss ss? so so ss}", "other_sites", others, "saving_ns",
                          json_estimate(finding->saving_ns), "evidence", finding->evidence, "fix",
                          finding->fix, "precondition", finding->precondition, "in_python",
                          finding->in_python, "calls", json_rounded(finding->calls), "bytes",
                          json_rounded(finding->bytes), "cost_source",
                          source_key(costs_source(diagnosis->costs, finding->tally.prices))));
    json_object_set_new(object, "device_bytes", json_rounded(finding->device_bytes));
    json_object_set_new(object, "after", json_needs(diagnosis, finding));
    if (finding->compared > 0)
        json_object_set_new(object, "compared", json_rounded(finding->compared));
    if (finding->tally.chunks)
        json_object_set_new(object, "chunks", json_integer(finding->tally.chunks));
    return object;
}

static json_t *json_false_alarms(const struct diagnosis *diagnosis)
{
    json_t *array = json_array();
    FOR_EACH (alarm, diagnosis->false_alarms) {
        const struct site *site = &diagnosis->report->run->sites.items[alarm->site];
        json_array_append_new(array, json_pack("{ss ss? so ss so}", "site", site->where, "api",
                                               site->api, "call_ns", json_rounded(alarm->call_ns),
                                               "cause", alarm->is_start_up ? "start-up" : "kernels",
                                               "cause_ns", json_rounded(alarm->cause_ns)));
    }
    return array;
}

json_t *json_findings(const struct diagnosis *diagnosis)
{
    json_t *advised = json_array(), *minor = json_array();
    FOR_EACH (finding, diagnosis->findings)
        json_array_append_new((*finding)->advised ? advised : minor,
                              json_finding(diagnosis, *finding));
    bool withheld = diagnosis->withheld;
    return json_pack("{so ss? so so so so so}", "findings", advised, "findings_withheld",
                     diagnosis->withheld, "combined_saving_ns",
                     withheld ? json_null() : json_estimate(diagnosis->combined_ns),
                     "free_transfers_saving_ns",
                     withheld ? json_null() : json_rounded(diagnosis->free_transfers_ns),
                     "minor_findings", minor, "not_transfer_problems", json_false_alarms(diagnosis),
                     "caveats", json_notes(&diagnosis->caveats));
}

static json_t *json_stack(const struct run *run, uint32_t origin)
{
    json_t *array = json_array();
    for (struct stack_walk walk = stack_walk(run, &run->origins.items[origin]);
         stack_next(&walk);) {
        char *level = stack_describe(&walk);
        json_array_append_new(array, json_pack("{ss sb}", "where", level, "user", walk.is_users));
        free(level);
    }
    return array;
}

static json_t *json_prices(const struct costs *costs, price_set prices)
{
    json_t *object = json_object();
    for (enum price price = 0; price < PRICE_COUNT; price++) {
        if (prices >> price & 1)
            json_object_set_new(object, price_name(price),
                                json_string(source_key(costs->curves[price].source)));
    }
    return object;
}

json_t *json_explanation(const struct diagnosis *diagnosis, size_t index)
{
    const struct finding *finding = diagnosis->findings.items[index];
    json_t *object = json_pack("{si sI}", "schema", JSON_SCHEMA, "number", (json_int_t)index + 1);
    json_object_update_new(object, json_finding(diagnosis, finding));
    json_object_update_new(object,
                           json_pack("{so so s{so so} s{so so} so s{ss ss} so}", "stack",
                                     json_stack(diagnosis->report->run, finding->origin),
                                     "arithmetic", json_notes(&finding->arithmetic), "calls_ns",
                                     "before", json_rounded(finding->tally.old_ns), "after",
                                     json_rounded(finding->tally.new_ns), "wall_ns", "before",
                                     json_rounded(finding->old_wall_ns), "after",
                                     json_rounded(finding->new_wall_ns), "prices",
                                     json_prices(diagnosis->costs, finding->tally.prices), "sketch",
                                     "before", finding->before, "after", finding->after, "caveats",
                                     json_notes(&diagnosis->caveats)));
    return object;
}
