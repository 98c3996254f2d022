#include "analyzer/output/html/report_sections.h"

#include "analyzer/base/units.h"
#include "analyzer/output/report_output.h"
#include "analyzer/run/names.h"

enum { NAME_WIDTH = 80 };

static void begin_site_row(struct page *page, const struct site *site, int64_t count)
{
    html(page, "<tr><td title=\"%s\">%s</td><td class=\"n\">%s</td>",
         site->kernel ? site->kernel : "", site_action(site, NAME_WIDTH).text,
         count_text((double)count).text);
}

static void end_site_row(struct page *page, const struct site *site)
{
    html(page, "<td><code>%s</code></td></tr>\n", site->where);
}

void write_failures(struct page *page, const struct run *run, size_t top)
{
    char *text = failures_text(run);
    if (text)
        html(page, "<p class=\"warning\">%s</p>\n", text);
    free(text);
    size_t count = failures_to_list(run), rows = page_rows(count, top);
    if (!rows)
        return;
    table_begin(page, "failed call|error|>count|where");
    for (size_t i = 0; i < rows; i++) {
        const struct failure *failure = &run->failures.rows.items[i];
        html(page, "<tr><td>%s</td><td>%s</td><td class=\"n\">%s</td>", failure->site.api,
             failure->error ? failure->error : "not recorded",
             count_text((double)failure->count).text);
        end_site_row(page, &failure->site);
    }
    table_end(page, count - rows);
}

static void write_unfinished(struct page *page, const struct report *report, size_t top)
{
    const struct unfinished *unfinished = &report->accounting.unfinished;
    size_t rows = page_rows(unfinished->sites.count, top);
    if (!rows)
        return;
    html(page, "<h2>Unfinished work</h2>\n");
    table_begin(page, "no device time came for|>calls|>first, before the end|where");
    for (size_t i = 0; i < rows; i++) {
        const struct unfinished_site *row = &unfinished->sites.items[i];
        const struct site *site = &report->run->sites.items[row->site];
        begin_site_row(page, site, row->calls);
        cell_duration(page, (double)(report->run->end_ns - row->first_start_ns));
        end_site_row(page, site);
    }
    table_end(page, unfinished->sites.count - rows);
}

static void write_kernel_cells(struct page *page, const struct site_time *time)
{
    cell_duration(page, (double)time->device_ns);
    cell_duration(page, (double)time->exposed_ns);
}

static void write_copy_cells(struct page *page, const struct site_time *time)
{
    double ns = (double)time->device_ns;
    html(page, "<td class=\"n\">%s</td><td class=\"n\">%s</td>",
         bytes_text((double)time->bytes).text, copy_rate_text(time).text);
    cell_duration(page, ns);
    cell_duration(page, (double)(time->exposed_ns + time->call_exposed_ns));
}

static const struct site_table {
    const char *heading, *columns;
    void (*write_cells)(struct page *page, const struct site_time *time);
} kernel_table = {"Kernels", "kernel|>launches|>total|>exposed|where", write_kernel_cells},
  copy_table = {"Copies", "copy|>count|>bytes|>rate|>total|>holds up|where", write_copy_cells};

static void write_ranking(struct page *page, const struct site_table *table,
                          const struct report *report, const site_ranking *ranking, size_t top)
{
    size_t rows = page_rows(ranking->count, top);
    if (!rows)
        return;
    html(page, "<h2>%s</h2>\n", table->heading);
    table_begin(page, table->columns);
    for (size_t i = 0; i < rows; i++) {
        const struct site *site = &report->run->sites.items[ranking->items[i]];
        const struct site_time *time = &report->accounting.sites[ranking->items[i]];
        begin_site_row(page, site, time->operations);
        table->write_cells(page, time);
        end_site_row(page, site);
    }
    table_end(page, ranking->count - rows);
}

static void write_ranges(struct page *page, const struct run *run, size_t top)
{
    size_t rows = page_rows(run->ranges.count, top);
    if (!rows || !run_is_whole(run))
        return;
    html(page, "<h2>Ranges</h2>\n");
    table_begin(page, "name, for --range|>instances|>open|>kernels|>copies");
    for (size_t i = 0; i < rows; i++) {
        const struct named_range *range = &run->ranges.items[i];
        html(page, "<tr><td>%s</td><td class=\"n\">%s</td>", range->name,
             count_text((double)range->instances).text);
        cell_duration(page, (double)range->open_ns);
        if (range->kernel_ns == ABSENT) {
            html(page, "<td colspan=\"2\"></td>");
        } else {
            cell_duration(page, (double)range->kernel_ns);
            cell_duration(page, (double)range->copy_ns);
        }
        html(page, "</tr>\n");
    }
    table_end(page, run->ranges.count - rows);
}

void write_site_tables(struct page *page, const struct report *report, size_t top)
{
    write_unfinished(page, report, top);
    write_ranking(page, &kernel_table, report, &report->kernels, top);
    write_ranking(page, &copy_table, report, &report->copies, top);
    write_ranges(page, report->run, top);
}
