#include "analyzer/views/parts.h"

static struct label amount_text(enum budget_unit unit, double amount)
{
    if (isnan(amount))
        return (struct label){"unknown"};
    return unit == BUDGET_NS      ? duration_text(amount)
           : unit == BUDGET_BYTES ? bytes_text(amount)
                                  : count_text(floor(amount));
}

static void add_budget(struct view *view, const struct budget *budget)
{
    const char *baseline = "", *holder = "";
    if (!isnan(budget->baseline))
        baseline = say(view, " (baseline %s)", amount_text(budget->unit, budget->baseline).text);
    if (budget->largest && !isnan(budget->value))
        holder = say(view, ", in %.40s", budget->largest->name);
    add_labelled(view, budget->passed ? "ok    " : "FAIL  ", "%-16s%14s, at most %s%s%s",
                 budget->name, amount_text(budget->unit, budget->value).text,
                 amount_text(budget->unit, budget->limit).text, baseline, holder);
}

struct view *check_view(const struct check *check)
{
    struct view *view = view_create("Check", (struct view_options){0});
    FOR_EACH (budget, check->budgets)
        add_budget(view, budget);
    add_list(view, "FAIL  ", &check->problems);
    FOR_EACH (counted, check->counted) {
        const struct finding_summary *finding = (*counted)->finding;
        add_labelled(view, "      ", "%s at %s would save %s%s.", finding->id, finding->places,
                     saving_text(finding->saving_ns).text,
                     check->has_several ? say(view, ", in %s", holders_text(view, *counted)) : "");
    }
    if (check->shows_paces)
        add_pace_changes(view, &check->paces);
    add_list(view, "Note: ", &check->notes);
    add_part(view, VIEW_VERDICT, check->passed ? "Passed." : "Failed.");
    return view;
}
