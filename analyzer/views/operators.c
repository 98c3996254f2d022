/* Time by a framework's module and operator. */
#include "analyzer/views/parts.h"

enum { NAMED_OPERATORS = 3 };

static const char *module_text(const struct operator_time *row)
{
    return row->module ? row->module : "(in no module)";
}

/* "Conv2d 52%, BatchNorm 31%" */
static struct cell largest_operators(struct view *view, const struct operators *operators,
                                     const struct operator_time *module)
{
    struct cell cell = CELL("");
    size_t count = 0;
    FOR_EACH (row, operators->rows) {
        double share = ratio_or((double)row->cost_ns, (double)module->cost_ns, 1);
        if (row->module != module->module || (count && share < 0.05) || count == NAMED_OPERATORS)
            continue;
        count++;
        cell.text = say(view, "%s%s%s%s%s", cell.text, *cell.text ? ", " : "", row->operation,
                        share < 0.95 ? " " : "", share < 0.95 ? percent_text(share).text : "");
    }
    return cell;
}

static void add_each_operator(struct view *view, const struct report *report, double turns)
{
    struct view *table =
        ADD_TABLE(view, USUAL_PAGE_ROWS, {"operator", COLUMN_TEXT, 30}, {"module", COLUMN_TEXT, 24},
                  {"GPU time", COLUMN_NUMBER | COLUMN_SUMMED, 8}, {"host time", COLUMN_NUMBER, 8},
                  {"operations", COLUMN_NUMBER, 8}, {"first from", COLUMN_PLACE, 0});
    FOR_EACH (row, report->operators.rows)
        ADD_ROW(table, CELL(row->operation), CELL(module_text(row)),
                CELL_NS((double)row->device_ns / turns), CELL_NS((double)row->dispatch_ns / turns),
                CELL_COUNT(ceil((double)row->operations / turns)),
                CELL(report->run->sites.items[row->site].where));
    only(ON_PAGE, table);
}

void add_operators(struct view *view, const struct report *report, size_t rows)
{
    const struct operators *operators = &report->operators;
    double turns = (double)max_i64(operators->turns, 1);
    if (!operators->rows.count)
        return;
    struct view *section = add_section(view, operators->turns ? "Modules and operators, in a step"
                                                              : "Modules and operators");
    /* Without modules, each of the user's lines is one operator, and the sites say as much. */
    if (operators->modules.count > 1 || operators->modules.items[0].module) {
        struct view *table = ADD_TABLE(
            section, rows, {operators->turns ? "modules, per step" : "modules", COLUMN_TEXT, 24},
            {"GPU time", COLUMN_NUMBER | COLUMN_SUMMED, 8}, {"host time", COLUMN_NUMBER, 8},
            {"operations", COLUMN_NUMBER, 8}, {"operators", COLUMN_TEXT, 0});
        FOR_EACH (module, operators->modules)
            ADD_ROW(table, CELL(module_text(module)), CELL_NS((double)module->device_ns / turns),
                    CELL_NS((double)module->dispatch_ns / turns),
                    CELL_COUNT(ceil((double)module->operations / turns)),
                    largest_operators(view, operators, module));
    }
    add_each_operator(section, report, turns);
    add_part(
        section, VIEW_CAPTION,
        "Host time is spent in an operator's calls and just before them, whether or "
        "not the GPU's work hides it. A module's time leaves out the modules inside it, except "
        "those of torch.nn, which count as its operators.");
}
