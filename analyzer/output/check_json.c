/* The two commands that pass or fail. */
#include "analyzer/output/json.h"

json_t *json_check(const struct check *check)
{
    static const char *const units[] = {
        [BUDGET_NS] = "ns", [BUDGET_BYTES] = "bytes", [BUDGET_COUNT] = "count"};
    json_t *budgets = json_array(), *findings = json_array();
    FOR_EACH (budget, check->budgets)
        json_array_append_new(budgets,
                              json_pack("{ss ss sb so so so}", "name", budget->name, "unit",
                                        units[budget->unit], "passed", budget->passed, "value",
                                        json_unless_unknown(budget->value), "limit",
                                        json_rounded(floor(budget->limit)), "baseline",
                                        json_unless_unknown(budget->baseline)));
    FOR_EACH (counted, check->counted) {
        const struct finding_summary *finding = (*counted)->finding;
        const struct process_summary *process = (*counted)->process;
        json_array_append_new(
            findings, json_pack("{ss ss so so ss}", "id", finding->id, "site", finding->where,
                                "saving_ns", json_estimate(finding->saving_ns), "rank",
                                json_unless_absent(process->rank), "trace", process->trace));
    }
    return json_pack("{si sb so so so so}", "schema", JSON_SCHEMA, "passed", check->passed,
                     "budgets", budgets, "problems", json_notes(&check->problems), "findings",
                     findings, "notes", json_notes(&check->notes));
}

json_t *json_doctor(const struct readiness *readiness)
{
    json_t *checks = json_array();
    for (enum aspect aspect = 0; aspect < ASPECT_COUNT; aspect++) {
        const struct aspect_state *seen = &readiness->aspects[aspect];
        json_array_append_new(checks, json_pack("{ss ss ss? ss?}", "id", aspect_key(aspect),
                                                "state", health_name(seen->health), "detail",
                                                seen->detail, "remedy", seen->remedy));
    }
    return json_pack("{si sb sb sb so}", "schema", JSON_SCHEMA, "healthy",
                     readiness_is_healthy(readiness), "records_cuda",
                     readiness_records_cuda(readiness), "records_opencl",
                     readiness_records_opencl(readiness), "checks", checks);
}
