#include "analyzer/output/check_output.h"

#include <stdio.h>

#include "analyzer/output/findings_output.h"
#include "analyzer/output/job_words.h"
#include "analyzer/output/screen.h"

static struct label amount_text(enum budget_unit unit, double amount)
{
    if (isnan(amount))
        return (struct label){"unknown"};
    return unit == BUDGET_NS      ? duration_text(amount)
           : unit == BUDGET_BYTES ? bytes_text(amount)
                                  : count_text(floor(amount));
}

void print_check(const struct check *check)
{
    FOR_EACH (budget, check->budgets) {
        printf("%-6s%-16s%14s, at most %s", budget->passed ? "ok" : "FAIL", budget->name,
               amount_text(budget->unit, budget->value).text,
               amount_text(budget->unit, budget->limit).text);
        if (!isnan(budget->baseline))
            printf(" (baseline %s)", amount_text(budget->unit, budget->baseline).text);
        if (budget->largest && !isnan(budget->value))
            printf(", in %.40s", budget->largest->name);
        putchar('\n');
    }
    FOR_EACH (problem, check->problems)
        print_paragraph("FAIL  ", "%s", *problem);
    FOR_EACH (counted, check->counted) {
        const struct finding_summary *finding = (*counted)->finding;
        char *holders = holders_text(*counted);
        print_paragraph("      ", "%s at %s would save %s%s%s.", finding->id, finding->places,
                        saving_text(finding->saving_ns).text, check->has_several ? ", in " : "",
                        check->has_several ? holders : "");
        free(holders);
    }
    FOR_EACH (note, check->notes)
        print_paragraph("Note: ", "%s", *note);
    puts(check->passed ? "Passed." : "Failed.");
}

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
