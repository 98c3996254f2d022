#include "analyzer/output/html/report_sections.h"

#include <string.h>

#include "analyzer/output/findings_output.h"

static void write_sketch(struct page *page, const char *heading, const char *code)
{
    html(page, "<div><p class=\"faint\">%s</p><pre>", heading);
    char *copy = format_string("%s", code), *rest = copy;
    for (const char *line; (line = strsep(&rest, "\n"));)
        html(page, "%s\n", line);
    free(copy);
    html(page, "</pre></div>\n");
}

static void write_other_lines(struct page *page, const struct finding *finding)
{
    size_t rows = page_rows(finding->other_lines.count, DEFAULT_PAGE_ROWS);
    for (size_t i = 0; i < rows; i++)
        html(page, "<p>Also at <code>%s</code></p>\n", finding->other_lines.items[i]->where);
    page_left_out(page, finding->other_lines.count - rows);
}

static void write_finding(struct page *page, const struct diagnosis *diagnosis, size_t index)
{
    const struct finding *finding = diagnosis->findings.items[index];
    html(page,
         "<div class=\"finding\"><div><p><b>%s</b></p><p class=\"faint\">fix %zu: %s</p></div>\n"
         "<div><p><b>%s</b></p><p><code>%s</code></p>\n<p>%s%s, if %s. %s</p>\n"
         "<details><summary>The change, and the arithmetic</summary><div class=\"pair\">\n",
         saving_text(finding->saving_ns).text, index + 1, finding->id, finding->evidence,
         finding->places, finding->fix, after_text(diagnosis, finding).text, finding->precondition,
         finding->in_python ? finding->in_python : "");
    write_sketch(page, "before", finding->before);
    write_sketch(page, "after", finding->after);
    html(page, "</div>\n");
    write_other_lines(page, finding);
    page_notes(page, NULL, &finding->arithmetic);
    html(page, "</details></div></div>\n");
}

static void write_false_alarm(struct page *page, const struct run *run,
                              const struct false_alarm *alarm)
{
    const struct site *site = &run->sites.items[alarm->site];
    html(page,
         "<p>Not a transfer problem: %s at <code>%s</code> blocks for %s, but %s of that %s.</p>\n",
         site->api ? site->api : "the copy", site->where, duration_text(alarm->call_ns).text,
         percent_text(fmin(alarm->cause_ns / alarm->call_ns, 1)).text,
         alarm->is_start_up ? "is start-up" : "waits for kernels");
}

void write_findings(struct page *page, const struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    if (report->verdict == VERDICT_NO_GPU_WORK)
        return;
    if (diagnosis->withheld) {
        html(page, "<p class=\"warning\">%s</p>\n", diagnosis->withheld);
        return;
    }
    html(page, "<h2>%s</h2>\n",
         diagnosis->advised_count ? "What to fix, by the time it saves"
                                  : "No fix was found that is worth making");
    price_set prices = 0;
    for (size_t i = 0; i < diagnosis->advised_count; i++) {
        write_finding(page, diagnosis, i);
        prices |= diagnosis->findings.items[i]->tally.prices;
    }
    html(page, "<p>");
    if (diagnosis->free_transfers_ns >= 1)
        html(page, "Free %stransfers would save %s.",
             report->footprint.uses_managed ? "explicit " : "",
             duration_text(diagnosis->free_transfers_ns).text);
    if (diagnosis->advised_count)
        html(page, " Fixes are priced from %s, with 90%% ranges.",
             source_name(costs_source(diagnosis->costs, prices)));
    html(page, "</p>\n");
    if (diagnosis->false_alarms.count)
        write_false_alarm(page, report->run, diagnosis->false_alarms.items);
    page_notes(page, NULL, &diagnosis->caveats);
}
