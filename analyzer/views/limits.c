/* The report's part on hardware counters: what limits each large kernel, and the roofline. */
#include "analyzer/views/parts.h"

#include "analyzer/run/kernel_kinds.h"
#include "analyzer/summary/limits.h"
#include "analyzer/views/chart.h"

enum { LIMIT_ROWS = 6, ROOFLINE_HEIGHT = 300, TIP_WIDTH = 60 };

/* The roofline's axes reach this far from its corner, and a kernel beyond sits at the edge. */
#define FARTHEST_RATIO 100.0

static const char *const left_out_texts[LEFT_OUT_COUNT] = {
    [LEFT_NOT_READ] = "not read",
    [LEFT_COLLECTIVE] = "not read: a collective",
    [LEFT_MAY_WAIT] = "not read: may wait for another",
    [LEFT_IN_GRAPH] = "not read: only in graphs",
    [LEFT_COOPERATIVE] = "not read: cooperative"};

static const char *const advice[LIMIT_COUNT] = {
    [LIMIT_DRAM] = "move fewer bytes, with smaller types, fused kernels or neighbouring addresses",
    [LIMIT_L2] = "reuse data in shared memory or registers, and have a warp read neighbours",
    [LIMIT_L1] = "avoid bank conflicts and scattered addresses, and keep more in registers",
    [LIMIT_INTEGER] = "use 32-bit indexes, and avoid division",
    [LIMIT_FP32] = "use tensor cores or half precision, which changes results",
    [LIMIT_FP64] = "use fp32 where it is enough, which changes results",
    [LIMIT_TENSOR] = "use a narrower type, which changes results",
    [LIMIT_SPECIAL] = "take fewer roots, logarithms, sines and conversions",
    [LIMIT_ISSUE] = "run fewer instructions, with wider loads and unrolled loops",
    [LIMIT_LATENCY] = "threads mostly wait, so keep more of them, or more loads, in flight",
    [LIMIT_PARALLELISM] = "launch more blocks, or batch the work",
    [LIMIT_UNKNOWN] =
        "the kernel had too few launches for every unit to be read. Launch it four times"};

static struct cell kernel_cell(struct view *view, const struct run *run,
                               const struct kernel_limit *row)
{
    return site_cell(view, &run->sites.items[row->site]);
}

static void add_limit_table(struct view *section, const struct run *run, const limit_list *limits)
{
    struct view *table =
        ADD_TABLE(section, LIMIT_ROWS, {"kernels, by their counters", COLUMN_TEXT, 36},
                  {"GPU time", COLUMN_NUMBER | COLUMN_SUMMED, 8}, {"bound by", COLUMN_WORD, 22},
                  {"busy", COLUMN_NUMBER, 4}, {"most to gain", COLUMN_NUMBER, 8},
                  {"where", COLUMN_PLACE | COLUMN_IF_ROOM, 0});
    FOR_EACH (row, *limits) {
        bool is_known = row->limit != LIMIT_UNKNOWN;
        ADD_ROW(table, kernel_cell(section, run, row), CELL_NS(row->ns),
                CELL(row->left_out == ABSENT ? limit_terms[row->limit].name
                                             : left_out_texts[row->left_out]),
                is_known ? CELL_OF(UNIT_SHARE, row->busy_share) : CELL(""),
                is_known ? CELL_NS(row->most_gain_ns) : CELL(""),
                CELL(run->sites.items[row->site].where));
    }
}

static double most_gain_ns(const limit_list *limits)
{
    double ns = 0;
    FOR_EACH (row, *limits)
        ns += fmax(row->most_gain_ns, 0);
    return ns;
}

static const char *gain_share_text(struct view *view, const struct report *report)
{
    bool by_step = leads_with_steps(report);
    const struct accounting *accounting = by_step ? &report->turns.steady : &report->accounting;
    AUTO_FREE limit_list limits = kernel_limits(report->run, accounting);
    return say(view, "%s of %s",
               percent_text(ratio_or(most_gain_ns(&limits), (double)accounting->wall_ns, 0)).text,
               by_step ? "a step" : "the run");
}

static void add_conclusion(struct view *section, const struct report *report,
                           const limit_list *limits)
{
    const struct kernel_limit *leader = NULL;
    FOR_EACH (row, *limits)
        leader = leader || row->left_out != ABSENT ? leader : row;
    if (!leader)
        return;
    if (most_gain_ns(limits) > 0)
        add_text(
            section, VIEW_REMARK,
            "Busy: how near its peak the kernel's busiest unit runs. At their peaks, the "
            "kernels that were read would gain %s, or %s. To gain more, they must do less work.",
            duration_text(most_gain_ns(limits)).text, gain_share_text(section, report));
    add_text(section, VIEW_REMARK, "Where the bound is %s: %s.", limit_terms[leader->limit].name,
             advice[leader->limit]);
}

static void add_unit_table(struct view *section, const struct run *run, const limit_list *limits)
{
    struct column columns[MOST_COLUMNS] = {{"how busy each unit is", COLUMN_TEXT, 36}};
    for (enum limit unit = 0; unit <= LIMIT_ISSUE; unit++)
        columns[unit + 1] = (struct column){limit_terms[unit].key, COLUMN_NUMBER, 7};
    struct view *table = only(ON_PAGE, add_table(section, LIMIT_ROWS, columns, LIMIT_ISSUE + 2));
    FOR_EACH (limit, *limits) {
        struct row row = {{kernel_cell(section, run, limit)}};
        for (enum limit unit = 0; unit <= LIMIT_ISSUE; unit++)
            row.cells[unit + 1] =
                CELL_OF(UNIT_SHARE, limit->counts.values[limit_terms[unit].counter]);
        if (limit->left_out == ABSENT)
            add_row(table, row);
    }
}

static void add_dots(struct view *section, struct chart *chart, const limit_list *limits,
                     enum limit first, enum limit last)
{
    FOR_EACH (row, *limits) {
        if (row->limit < first || row->limit > last)
            continue;
        double arithmetic = fmax(arithmetic_share(&row->counts), 1 / FARTHEST_RATIO);
        double intensity = fmin(
            ratio_or(arithmetic, row->counts.values[COUNTER_BUSY_DRAM], INFINITY), FARTHEST_RATIO);
        add_dot(&LAST(chart->series), intensity, exactly(arithmetic), row->ns / limits->items[0].ns,
                say(section, "%s: %s, bound by %s, %s busy",
                    kernel_label(row->kernel, TIP_WIDTH).text, duration_text(row->ns).text,
                    limit_terms[row->limit].name, percent_text(row->busy_share).text));
    }
}

/* Both axes are in units of the card's own peaks, so that one roof serves all kinds of arithmetic.
 */
static void add_roofline(struct view *section, const limit_list *limits)
{
    double least = 1 / FARTHEST_RATIO;
    struct chart *chart = add_chart(
        section, "Roofline",
        (struct chart){.x = {"arithmetic for each byte of DRAM (1: both at their peaks)",
                             UNIT_COUNT, false, least, FARTHEST_RATIO},
                       .y = {"arithmetic, as a share of its peak", UNIT_SHARE, false, least, 1},
                       .height = ROOFLINE_HEIGHT});
    struct chart_series *roof = add_series(chart, INK_WALL, SHAPE_LINE, "the GPU's limit");
    add_point(roof, least, exactly(least));
    add_point(roof, 1, exactly(1));
    add_point(roof, FARTHEST_RATIO, exactly(1));
    add_series(chart, INK_LINEAR, SHAPE_DOTS, "bound by DRAM or a cache");
    add_dots(section, chart, limits, LIMIT_DRAM, LIMIT_L1);
    add_series(chart, INK_COMPUTATION, SHAPE_DOTS, "by arithmetic");
    add_dots(section, chart, limits, LIMIT_INTEGER, LIMIT_ISSUE);
    add_series(chart, INK_HOST, SHAPE_DOTS, "by latency or too little parallelism");
    add_dots(section, chart, limits, LIMIT_LATENCY, LIMIT_PARALLELISM);
    add_part(section, VIEW_CAPTION,
             "Each dot is a kernel: the larger, the longer it runs. Tuning moves it up towards the "
             "roof, "
             "unless a cache bounds it first. Reusing data moves it right. Dots beyond the axes "
             "sit at their ends.");
}

const char *counters_hint(const struct report *report)
{
    const struct run *run = report->run;
    int64_t verdict = leads_with_steps(report) ? report->turns.figures.verdict : report->verdict;
    return verdict == VERDICT_COMPUTE && !run->readings.count && !run_main_device(run)->is_opencl
               ? " To see what bounds the kernels, use gpuanalyze record --counters."
               : "";
}

void add_kernel_limits(struct view *view, const struct report *report)
{
    AUTO_FREE limit_list limits = kernel_limits(report->run, &report->accounting);
    struct view *section = add_section(view, "What bounds the kernels");
    add_limit_table(section, report->run, &limits);
    add_conclusion(section, report, &limits);
    if (report->run->counter_problem)
        add_text(section, VIEW_REMARK, "Counters are missing: %s", report->run->counter_problem);
    bool has_dots = false;
    FOR_EACH (row, limits)
        has_dots |= row->limit != LIMIT_UNKNOWN;
    if (has_dots)
        add_roofline(section, &limits);
    add_unit_table(section, report->run, &limits);
}
