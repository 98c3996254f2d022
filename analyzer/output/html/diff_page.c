#include "analyzer/output/html/pages.h"

#include "analyzer/output/diff_words.h"
#include "analyzer/output/findings_output.h"
#include "analyzer/output/html/pictures.h"
#include "analyzer/output/job_words.h"
#include "analyzer/output/screen.h"
#include "analyzer/run/names.h"

enum { NAME_WIDTH = 80 };

static void write_runs(struct page *page, const struct priced_run runs[2])
{
    html(page, "<div class=\"pair\">\n");
    for (int i = 0; i < 2; i++) {
        char *command = command_text(runs[i].run);
        html(page, "<div><p>%s: <code>%s</code></p>\n", i ? "New" : "Old", command);
        free(command);
        page_run_status(page, runs[i].run);
        html(page, "</div>\n");
    }
    html(page, "</div>\n");
}

static void write_verdict(struct page *page, const struct run_diff *diff)
{
    char *texts[] = {diff_verdict(diff), promise_text(diff), memory_text(diff)};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (texts[i])
            html(page, "<p class=\"%s\">%s</p>\n", i ? "" : "verdict", texts[i]);
        free(texts[i]);
    }
    FOR_EACH (problem, diff->problems)
        html(page, "<p class=\"warning\">%s</p>\n", *problem);
}

static void write_change(struct page *page, const char *name, const char *style, int64_t before_ns,
                         int64_t after_ns, double longest_ns)
{
    html(page, "<tr><td>%s</td>", name);
    cell_duration(page, (double)before_ns);
    cell_duration(page, (double)after_ns);
    html(page,
         "<td class=\"n\">%s</td><td class=\"twin %s\">"
         "<div class=\"track old\"><i style=\"width:%.2f%%\"></i></div>"
         "<div class=\"track\"><i style=\"width:%.2f%%\"></i></div></td></tr>\n",
         change_text((double)(after_ns - before_ns)).text, style,
         100 * ratio_or((double)before_ns, longest_ns, 0),
         100 * ratio_or((double)after_ns, longest_ns, 0));
}

static void write_classes(struct page *page, const struct accounting *before,
                          const struct accounting *after)
{
    double longest_ns = (double)max_i64(before->wall_ns, after->wall_ns);
    table_begin(page, "class|>old|>new|>change|old (hatched) above new");
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        enum cost_class class = class_display_order[i];
        write_change(page, class_name(class), class_style(class), before->classes[class],
                     after->classes[class], longest_ns);
    }
    write_change(page, "wall time, as recorded", "wall", before->wall_ns, after->wall_ns,
                 longest_ns);
    table_end(page, 0);
}

static void write_fate(struct page *page, enum fate fate, const char *id, struct estimate saving_ns,
                       const char *why, const char *places)
{
    html(page,
         "<tr><td class=\"word\"><b>%s</b></td><td class=\"word\">%s</td><td class=\"n\">%s</td>"
         "<td>%s</td><td><code>%s</code></td></tr>\n",
         fate_name(fate), id, saving_text(saving_ns).text, why, places);
}

static void write_finding(struct page *page, enum fate fate, const struct finding *finding)
{
    write_fate(page, fate, finding->id, finding->saving_ns, finding->evidence, finding->places);
}

static void write_findings(struct page *page, const struct run_diff *diff, size_t top)
{
    size_t others = page_rows(diff->other_fates.count, top);
    if (!diff->promises.count && !diff->new_findings.count && !others)
        return;
    html(page, "<h2>Findings</h2>\n");
    table_begin(page, "now|finding|>saving|why|where");
    FOR_EACH (promise, diff->promises)
        write_finding(page, promise->remaining ? FATE_REMAINS : FATE_GONE,
                      promise->remaining ? promise->remaining : promise->finding);
    FOR_EACH (finding, diff->new_findings)
        write_finding(page, FATE_NEW, *finding);
    for (size_t i = 0; i < others; i++) {
        const struct other_fate *other = &diff->other_fates.items[i];
        const struct finding_summary *finding = other->finding->finding;
        char *holders = holders_text(other->finding), *why = format_string("In %s", holders);
        write_fate(page, other->fate, finding->id, finding->saving_ns, why, finding->places);
        free(why);
        free(holders);
    }
    table_end(page, diff->other_fates.count - others);
}

static void write_sites(struct page *page, const struct run_diff *diff, size_t top)
{
    size_t changed = 0;
    FOR_EACH (change, diff->sites)
        changed += site_change_ns(change) != 0;
    size_t rows = page_rows(changed, top);
    if (!rows)
        return;
    html(page, "<h2>Sites, with the host code before each</h2>\n");
    table_begin(page, "what|>old|>new|>change|where");
    for (size_t i = 0; i < rows; i++) {
        const struct site_change *change = &diff->sites.items[i];
        const struct site *site = change->after.site ? change->after.site : change->before.site;
        html(page,
             "<tr><td>%s</td><td class=\"n\">%s</td><td class=\"n\">%s</td><td class=\"n\">%s</td>"
             "<td><code>%s</code></td></tr>\n",
             site_action(site, NAME_WIDTH).text, share_text(&change->before).text,
             share_text(&change->after).text, change_text((double)site_change_ns(change)).text,
             site->where);
    }
    table_end(page, changed - rows);
}

static void write_timelines(struct page *page, const struct run *before, const struct run *after)
{
    int64_t axis_ns = max_i64(run_wall_ns(before), run_wall_ns(after));
    html(page, "<h2>Timelines, to one scale</h2>\n<h3>Old</h3>\n");
    draw_timeline(page, before, axis_ns);
    html(page, "<h3>New</h3>\n");
    draw_timeline(page, after, axis_ns);
    explain_timeline(page);
}

bool write_diff_page(const char *path, const struct run_diff *diff, size_t top)
{
    const struct report *before = diff->before->report, *after = diff->after->report;
    const struct priced_run runs[] = {{", old", before->run, diff->before->costs},
                                      {", new", after->run, diff->after->costs}};
    struct page page;
    if (!page_open(&page, path, "Comparison", after->run))
        return false;
    write_runs(&page, runs);
    write_verdict(&page, diff);
    write_classes(&page, &before->accounting, &after->accounting);
    write_findings(&page, diff, top);
    write_timelines(&page, before->run, after->run);
    draw_copy_rates(&page, runs, COUNT_OF(runs));
    write_sites(&page, diff, top);
    page_notes(&page, "Notes", &diff->notes);
    return page_close(&page);
}
