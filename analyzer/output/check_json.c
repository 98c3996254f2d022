/* The two commands that pass or fail. */
#include "analyzer/output/json.h"

static json_t *json_budget(const struct budget *budget)
{
    static const char *const units[] = {
        [BUDGET_NS] = "ns", [BUDGET_BYTES] = "bytes", [BUDGET_COUNT] = "count"};
    return json_pack("{ss ss sb so so so}", "name", budget->name, "unit", units[budget->unit],
                     "passed", budget->passed, "value", json_unless_unknown(budget->value), "limit",
                     json_rounded(floor(budget->limit)), "baseline",
                     json_unless_unknown(budget->baseline));
}

static json_t *json_counted(const struct job_finding *counted)
{
    return json_pack("{ss ss so so ss}", "id", counted->finding->id, "site",
                     counted->finding->where, "saving_ns",
                     json_estimate(counted->finding->saving_ns), "rank",
                     json_unless_absent(counted->process->rank), "trace", counted->process->trace);
}

json_t *json_check(const struct check *check)
{
    return json_pack("{si sb so so so so}", "schema", JSON_SCHEMA, "passed", check->passed,
                     "budgets", JSON_FOR_EACH(budget, check->budgets, json_budget(budget)),
                     "problems", json_notes(&check->problems), "findings",
                     JSON_FOR_EACH(counted, check->counted, json_counted(*counted)), "notes",
                     json_notes(&check->notes));
}

json_t *json_doctor(const struct readiness *readiness)
{
    json_t *checks = json_array();
    for (enum aspect aspect = 0; aspect < ASPECT_COUNT; aspect++) {
        const struct aspect_state *seen = &readiness->aspects[aspect];
        json_array_append_new(checks, json_pack("{ss ss ss? ss?}", "id", aspect_key(aspect),
                                                "state", health_names[seen->health], "detail",
                                                seen->detail, "remedy", seen->remedy));
    }
    return json_pack("{si sb sb sb so}", "schema", JSON_SCHEMA, "healthy",
                     readiness_is_healthy(readiness), "records_cuda",
                     readiness_records_cuda(readiness), "records_opencl",
                     readiness_records_opencl(readiness), "checks", checks);
}
