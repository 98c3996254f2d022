#include "analyzer/output/html/pages.h"

#include <string.h>

#include "analyzer/output/html/pictures.h"
#include "analyzer/output/html/report_sections.h"
#include "analyzer/output/report_output.h"
#include "analyzer/output/screen.h"
#include "analyzer/run/names.h"

enum { NAME_WIDTH = 48 };

static void write_verdict(struct page *page, const struct diagnosis *diagnosis)
{
    char *text = verdict_text(diagnosis);
    html(page, "<p class=\"verdict\">%s</p>\n", text);
    free(text);
}

static void write_host_detail(struct page *page, const struct report *report)
{
    const struct accounting *accounting = &report->accounting;
    uint32_t site = report->busiest_host_site;
    if (site != NONE)
        html(page, "%s before %s",
             duration_text((double)accounting->sites[site].host_before_ns).text,
             busiest_host_place(report));
    else if (accounting->host_after_last_ns && accounting->totals.calls)
        html(page, "%s after the last call",
             duration_text((double)accounting->host_after_last_ns).text);
    char *states = host_states_text(accounting);
    if (states)
        html(page, " (%s)", states);
    free(states);
}

static void write_class_detail(struct page *page, const struct report *report,
                               enum cost_class class)
{
    const struct accounting *accounting = &report->accounting;
    if (class == CLASS_HOST) {
        write_host_detail(page, report);
    } else if (class == CLASS_COMPUTATION && report->top_kernel &&
               !accounting->parts[PART_COMMUNICATION]) {
        struct short_name name = site_action(report->top_kernel, NAME_WIDTH);
        bool is_long = strlen(name.text) > NAME_WIDTH;
        name.text[NAME_WIDTH] = '\0';
        html(page, "%s%s %s", name.text, is_long ? "…" : "",
             duration_text((double)report->top_kernel_ns).text);
    } else {
        int shown = 0;
        for (enum part part = 0; part < PART_COUNT; part++) {
            if (part_class(part) == class &&
                accounting->parts[part] > accounting->classes[class] / 50)
                html(page, "%s%s %s", shown++ ? ", " : "", part_name(part),
                     duration_text((double)accounting->parts[part]).text);
        }
    }
}

static void write_classes(struct page *page, const struct report *report)
{
    html(page, "<div class=\"bars\">\n");
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        enum cost_class class = class_display_order[i];
        draw_bar(page, class_name(class), class_style(class),
                 (double)report->accounting.classes[class], (double)report->accounting.wall_ns);
        html(page, "<span class=\"detail faint\">");
        write_class_detail(page, report, class);
        html(page, "</span>\n");
    }
    html(page, "</div>\n");
}

static void write_growth(struct page *page, const struct growth_classes *growth,
                         const struct report *report, size_t top)
{
    char *size = params_text(&growth->size);
    html(page, "<h2>Classes by growth over %zu sizes, at %s</h2>\n", growth->size_count, size);
    free(size);
    double classes[CLASS_COUNT];
    for (size_t i = 0; i < CLASS_COUNT; i++)
        classes[i] = (double)growth->classes[i];
    draw_class_bars(page, classes, (double)report->accounting.wall_ns);
    size_t rows = page_rows(growth->items.count, top);
    table_begin(page, "class|>time|growth|what|where");
    for (size_t i = 0; i < rows; i++) {
        const struct classified *item = &growth->items.items[i];
        html(page, "<tr><td class=\"word\">%s</td>", class_name(item->class));
        cell_duration(page, (double)item->exposed_ns);
        html(page, "<td>%s</td><td>%s</td><td><code>%s</code></td></tr>\n", item->growth,
             item->is_host_code ? "host code, ending at"
             : item->site == NONE
                 ? "tear-down"
                 : site_action(&report->run->sites.items[item->site], NAME_WIDTH).text,
             item->where);
    }
    table_end(page, growth->items.count - rows);
}

static void write_sizes(struct page *page, const struct report_result *result,
                        const struct size_curve *curve, size_t top)
{
    if (curve->points.count > 1) {
        html(page, "<h2>Time against size</h2>\n");
        struct chart chart =
            draw_size_curve(page, curve, "wall time, fastest to slowest repeat", "measured");
        chart_end(&chart);
    }
    if (result->growth)
        write_growth(page, result->growth, result->diagnosis->report, top);
    else if (result->first_guess_ns > 0)
        html(
            page,
            "<h2>With more data</h2>\n<p>With %dx the data: about %s, if GPU threads and host code "
            "grow in proportion. <code>gpuanalyze sweep</code> measures that.</p>\n",
            FIRST_GUESS_SCALE, first_guess_text(result).text);
}

static void write_analysis(struct page *page, const struct report_result *result,
                           const struct size_curve *curve, size_t top)
{
    const struct report *report = result->diagnosis->report;
    const struct run *run = report->run;
    write_classes(page, report);
    write_findings(page, result->diagnosis);
    html(page, "<h2>Timeline</h2>\n");
    draw_timeline(page, run, run_wall_ns(run));
    explain_timeline(page);
    draw_copy_rates(page, &(struct priced_run){"", run, result->diagnosis->costs}, 1);
    write_sizes(page, result, curve, top);
    write_site_tables(page, report, top);
}

bool write_report_page(const char *path, const struct report_result *result,
                       const struct size_curve *curve, size_t top)
{
    const struct report *report = result->diagnosis->report;
    const struct run *run = report->run;
    struct page page;
    if (!page_open(&page, path, "Report", run))
        return false;
    page_run_status(&page, run);
    write_selection(&page, &result->job);
    write_failures(&page, run, top);
    write_verdict(&page, result->diagnosis);
    if (report->verdict != VERDICT_FAILED)
        write_analysis(&page, result, curve, top);
    write_job(&page, &result->job, top);
    page_notes(&page, "Notes", &report->notes);
    return page_close(&page);
}
