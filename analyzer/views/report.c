/* The report. A section is one function, called from report_view or add_analysis. */
#include "analyzer/views/parts.h"

#include "analyzer/run/failures.h"
#include "analyzer/run/stack.h"

/* Rows on the screen, unless --top says otherwise. */
enum { SITE_ROWS = 3, RANGE_ROWS = 4, TROUBLE_ROWS = 5, GROWTH_ROWS = 6 };

/* A site below this share of the wall time does not get the last of those rows. */
#define NOTABLE_SHARE 0.002

/* Kernels that overlap by less than this share of their time are all as good as fully exposed. */
#define NOTABLE_OVERLAP 0.02

static const char *failures_text(struct view *view, const struct run *run)
{
    const struct failure *first = run->failures.rows.items;
    double later = (double)run->failures.calls_after_fault;
    if (run->lost_context && later > 0)
        return say(view, "%s %s later call%s failed too.", lost_context_reason(run),
                   count_text(later).text, plural(later));
    if (run->lost_context)
        return lost_context_reason(run);
    return say(view, "%s%s. The times below lack what failed calls should have done.",
               keep(view, failure_text(first)),
               first->count > 1 ? say(view, ", %s times", count_text((double)first->count).text)
                                : "");
}

/* The table is not for the calls that a fault made fail, nor for one that the text names. */
static void add_failures(struct view *view, const struct run *run)
{
    const struct failure *first = run->failures.rows.items;
    if (!run->failures.rows.count)
        return;
    add_text(view, VIEW_WARNING, "%s%s", failures_text(view, run),
             run_is_whole(run) ? "" : " Failures are those of the whole run.");
    if (run->failures.rows.count == 1 || first[1].follows_fault)
        return;
    struct view *table = ADD_TABLE(add_section(view, NULL), TROUBLE_ROWS,
                                   {"failed calls", COLUMN_TEXT, 22}, {"error", COLUMN_TEXT, 34},
                                   {"count", COLUMN_NUMBER, 7}, {"where", COLUMN_PLACE, 0});
    FOR_EACH (failure, run->failures.rows) {
        if (!failure->follows_fault)
            ADD_ROW(table, CELL(failure->site.api),
                    CELL(failure->error ? failure->error : "not recorded"),
                    CELL_COUNT(failure->count), CELL(failure->site.where));
    }
}

static void add_unfinished(struct view *view, const struct report *report)
{
    struct view *table =
        ADD_TABLE(add_section(view, "Unfinished work"), TROUBLE_ROWS,
                  {"queued, but never seen to end", COLUMN_TEXT, 36},
                  {"calls", COLUMN_NUMBER | COLUMN_SUMMED, 10},
                  {"oldest, at the end", COLUMN_NUMBER, 17}, {"where", COLUMN_PLACE, 0});
    FOR_EACH (row, report->accounting.unfinished.sites) {
        const struct site *site = &report->run->sites.items[row->site];
        ADD_ROW(table, site_cell(view, site), CELL_COUNT(row->calls),
                CELL_NS(report->run->end_ns - row->first_start_ns), CELL(site->where));
    }
}

static size_t notable_rows(const struct report *report, const site_ranking *ranking, size_t most)
{
    if (most < SITE_ROWS || ranking->count < most)
        return most;
    const struct site_time *last = &report->accounting.sites[ranking->items[most - 1]];
    return most - ((double)site_cost_ns(last) < NOTABLE_SHARE * (double)report->accounting.wall_ns);
}

static bool kernels_overlap(const struct report *report)
{
    const int64_t *parts = report->accounting.parts;
    return (double)(parts[PART_KERNELS] + parts[PART_COMMUNICATION]) <
           (1 - NOTABLE_OVERLAP) * (double)report->accounting.totals.kernel_ns;
}

static void add_kernels(struct view *view, const struct report *report, size_t most)
{
    bool overlap = kernels_overlap(report);
    struct view *section = add_section(view, "Kernels");
    struct view *table = ADD_TABLE(
        section, notable_rows(report, &report->kernels, most), {"kernels", COLUMN_TEXT, 36},
        {"launches", COLUMN_NUMBER, 10}, {"GPU time", COLUMN_NUMBER | COLUMN_SUMMED, 8},
        {"exposed", COLUMN_NUMBER | (overlap ? 0 : COLUMN_ON_PAGE), 8}, {"where", COLUMN_PLACE, 0});
    FOR_EACH (index, report->kernels) {
        const struct site *site = &report->run->sites.items[*index];
        const struct site_time *time = &report->accounting.sites[*index];
        ADD_ROW(table, site_cell(view, site), CELL_COUNT(time->operations),
                CELL_NS(time->device_ns), CELL_NS(time->exposed_ns), CELL(site->where));
    }
    if (report->kernels.count)
        add_part(
            section, overlap ? VIEW_REMARK : VIEW_CAPTION,
            "Exposed: its part of the run's time. Where kernels overlap, only one is charged.");
    add_families(section, report);
    add_launch_shapes(view, report, most);
    add_kernel_limits(view, report);
}

static void add_copies(struct view *view, const struct report *report, size_t most)
{
    struct view *section = add_section(view, "Copies");
    struct view *table =
        ADD_TABLE(section, notable_rows(report, &report->copies, most), {"copies", COLUMN_WORD, 17},
                  {"bytes", COLUMN_NUMBER, 8}, {"rate", COLUMN_NUMBER | COLUMN_IF_ROOM, 10},
                  {"count", COLUMN_NUMBER, 9}, {"GPU time", COLUMN_NUMBER | COLUMN_SUMMED, 8},
                  {"holds up", COLUMN_NUMBER, 8}, {"where", COLUMN_PLACE, 0});
    FOR_EACH (index, report->copies) {
        const struct site *site = &report->run->sites.items[*index];
        const struct site_time *time = &report->accounting.sites[*index];
        ADD_ROW(table, site_cell(view, site), CELL_OF(UNIT_BYTES, time->bytes),
                time->rated_ns ? CELL_OF(UNIT_RATE, site_copy_rate(time)) : CELL("unknown"),
                CELL_COUNT(time->operations), CELL_NS(time->device_ns),
                CELL_NS(time->exposed_ns + time->call_exposed_ns), CELL(site->where));
    }
    if (report->copies.count)
        add_part(section, VIEW_REMARK,
                 "Holds up: the time in these copies and their calls during which no kernel runs.");
}

static void add_ranges(struct view *view, const struct run *run)
{
    if (!run_is_whole(run))
        return;
    struct view *table = ADD_TABLE(add_section(view, "Ranges"), RANGE_ROWS,
                                   {"NVTX ranges (for --range)", COLUMN_TEXT, 36},
                                   {"count", COLUMN_NUMBER, 10}, {"open for", COLUMN_NUMBER, 8},
                                   {"kernels", COLUMN_NUMBER, 8}, {"copies", COLUMN_NUMBER, 8});
    FOR_EACH (range, run->ranges) {
        bool is_known = range->kernel_ns != ABSENT;
        ADD_ROW(table, CELL(range->name), CELL_COUNT(range->instances), CELL_NS(range->open_ns),
                is_known ? CELL_NS(range->kernel_ns) : CELL(""),
                is_known ? CELL_NS(range->copy_ns) : CELL(""));
    }
}

static void add_growth(struct view *view, const struct growth_classes *growth,
                       const struct report *report)
{
    add_text(
        view, VIEW_PARAGRAPH,
        "By growth over %zu sizes, the time at %s is classed as below. The size is %s. Here "
        "data-constant is what does not grow, data-linear grows up to as fast as the data, and "
        "computation-dependent is kernels and all that grows faster.",
        growth->size_count, keep(view, params_text(&growth->size)),
        size_source_text(growth->source));
    struct view *bars = add_bars(add_section(view, NULL));
    for (const enum cost_class *class = class_display_order; *class != CLASS_HOST; class ++) {
        double ns = (double)growth->classes[*class];
        double share = clamp(ratio_or(ns, (double)report->accounting.wall_ns, 0), 0, 1);
        ADD_ROW(bars, CELL(class_name(*class)), CELL_NS(ns), CELL_OF(UNIT_SHARE, share),
                {.value = share, .ink = (enum ink) * class});
    }
    struct view *table =
        ADD_TABLE(add_section(view, NULL), GROWTH_ROWS, {"class", COLUMN_WORD, 21},
                  {"time", COLUMN_NUMBER | COLUMN_SUMMED, 9}, {"growth", COLUMN_TEXT, 13},
                  {"what", COLUMN_TEXT, 22}, {"where", COLUMN_PLACE, 0});
    FOR_EACH (item, growth->items)
        ADD_ROW(table, CELL(class_name(item->class)), CELL_NS(item->exposed_ns), CELL(item->growth),
                item->function       ? CELL("host function")
                : item->is_host_code ? CELL("host code leading up to")
                : item->site == NONE ? CELL("tear-down")
                                     : site_cell(view, &report->run->sites.items[item->site]),
                CELL(item->function ? item->function : item->where));
}

/* The guess leaves out the recorder, and says so where it is below the recorded time. */
static void add_first_guess(struct view *view, const struct report *report, double guess_ns)
{
    add_text(view, VIEW_PARAGRAPH,
             "With %dx the data: about %s%s, if kernels and host code%s grow in proportion. "
             "To measure that, record a few sizes:",
             FIRST_GUESS_SCALE, duration_text(guess_ns).text,
             guess_ns < (double)report->accounting.wall_ns ? " without the recorder" : "",
             run_is_interpreted(report->run) ? " other than imports" : "");
    const struct run *run = report->run;
    const char *program = run->command.count ? file_name_of(run->command.items[0]) : "COMMAND";
    const char *command = keep(view, shell_quoted(program));
    struct script script = run_script(run);
    if (script.text && script.option != 'c')
        command = say(view, "%s %s%s", command, script.option ? "-m " : "",
                      keep(view, shell_quoted(script.text)));
    add_text(view, VIEW_REMARK, "gpuanalyze sweep n=A,B,C -- %s ... {n}", command);
}

static void add_rest_of_run(struct view *view, const struct report *report)
{
    add_classes(only(ON_PAGE, add_section(view, "The whole run, by class")), report);
    /* The line on what happens once has named the largest, which is enough unless that dominates.
     */
    bool is_named = 2 * turns_once_ns(&report->turns.figures) < report->accounting.wall_ns;
    add_host_functions(view, report, IDLE_ONCE, is_named ? 0 : SITE_ROWS);
}

static void add_analysis(struct view *view, const struct report_result *result)
{
    const struct report *report = result->diagnosis->report;
    const struct diagnosis *diagnosis = result->diagnosis;
    add_timelines(view, &diagnosis, 1);
    (leads_with_steps(report) ? add_steps : add_classes)(view, report);
    add_unfinished(view, report);
    add_host_functions(view, report, IDLE_IN_LOOP, SITE_ROWS);
    if (!leads_with_steps(report))
        add_host_functions(view, report, IDLE_ONCE, SITE_ROWS);
    /* Findings take the room of the lesser sites. */
    size_t site_rows = add_findings(view, diagnosis) ? 1 : SITE_ROWS;
    add_flame_graph(view, report);
    add_step_times(view, report);
    if (leads_with_steps(report))
        add_rest_of_run(view, report);
    add_copy_rates(view, &diagnosis, 1);
    add_operators(view, report, SITE_ROWS);
    add_kernels(view, report, site_rows);
    add_copies(view, report, site_rows);
    add_ranges(view, report->run);
    if (result->curve.points.count > 1)
        add_size_chart(add_section(view, "Time against size"), &result->curve,
                       "wall time, fastest to slowest repeat", "measured");
    if (result->growth)
        add_growth(add_section(view, NULL), result->growth, report);
    else if (result->first_guess_ns > 0)
        add_first_guess(add_section(view, "With more data"), report, result->first_guess_ns);
}

struct view *report_view(const struct report_result *result, struct view_options options)
{
    const struct report *report = result->diagnosis->report;
    struct view *view = view_create("Report", options);
    add_job(view, &result->job);
    add_title(view, report->run, run_status_text(report->run));
    struct view *head = add_section(view, NULL);
    add_failures(head, report->run);
    add_verdict(head, result->diagnosis);
    if (report->verdict != VERDICT_FAILED)
        add_analysis(view, result);
    add_notes(view, "Notes", &report->notes);
    return view;
}
