#include "analyzer/output/html/report_sections.h"

#include "analyzer/output/html/pictures.h"

static void write_process_name(struct page *page, const struct process_summary *process)
{
    if (process->rank != ABSENT)
        html(page, "rank %.0f, ", (double)process->rank);
    html(page, "%s", file_name_of(process->trace));
    if (process->pid != ABSENT)
        html(page, " <span class=\"faint\">pid %.0f</span>", (double)process->pid);
}

static void write_roll_call(struct page *page, const struct job *job)
{
    html(page, "<p>Job%s%s: %s", job->id ? " " : "", job->id ? job->id : "",
         count_text((double)job->rank_count).text);
    if (job->world_size != ABSENT)
        html(page, " of %s", count_text((double)job->world_size).text);
    html(page, " ranks.</p>\n");
    size_t spans = page_rows(job->missing.count, DEFAULT_PAGE_ROWS);
    if (!spans)
        return;
    html(page, "<p class=\"warning\">MISSING ranks: ");
    for (size_t i = 0; i < spans; i++) {
        const struct rank_span *span = &job->missing.items[i];
        html(page, "%s%.0f", i ? ", " : "", (double)span->first);
        if (span->last != span->first)
            html(page, "-%.0f", (double)span->last);
    }
    html(page, "%s.</p>\n", spans < job->missing.count ? " and more" : "");
}

static void write_spreads(struct page *page, const struct job *job)
{
    table_begin(page, "over the ranks|>least|>median|>most|most in");
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        const struct spread *spread = &job->spreads[measure];
        if (!spread->most_ns)
            continue;
        html(page, "<tr><td>%s</td>", measure_name(measure));
        cell_duration(page, (double)spread->least_ns);
        cell_duration(page, (double)spread->median_ns);
        cell_duration(page, (double)spread->most_ns);
        html(page, "<td>");
        write_process_name(page, spread->most);
        html(page, "</td></tr>\n");
    }
    table_end(page, 0);
    if (!job->straggler)
        return;
    html(page, "<p class=\"warning\">The others probably wait for ");
    write_process_name(page, job->straggler);
    html(page, ", which spends the least time in collectives.</p>\n");
}

static void write_processes(struct page *page, const struct job *job, size_t top)
{
    size_t rows = page_rows(job->processes.count, top);
    table_begin(page, "trace|>wall|>kernels|>copies|verdict");
    for (size_t i = 0; i < rows; i++) {
        const struct process_summary *process = &job->processes.items[i];
        html(page, "<tr><td>");
        write_process_name(page, process);
        html(page, "</td>");
        cell_duration(page, (double)process->wall_ns);
        cell_duration(page, (double)process->totals.kernel_ns);
        cell_duration(page, (double)process->totals.copy_ns);
        html(page, "<td>%s%s</td></tr>\n", verdict_key(process->verdict),
             process->complete ? "" : ", INCOMPLETE");
    }
    table_end(page, job->processes.count - rows);
}

void write_job(struct page *page, const struct job *job, size_t top)
{
    if (!job_has_several(job))
        return;
    html(page, "<h2>All %s processes</h2>\n", count_text((double)job->processes.count).text);
    if (job->has_ranks) {
        write_roll_call(page, job);
        write_spreads(page, job);
    }
    write_processes(page, job, top);
    page_notes(page, NULL, &job->notes);
}
