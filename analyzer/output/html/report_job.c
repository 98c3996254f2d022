#include "analyzer/output/html/report_sections.h"

#include "analyzer/output/findings_output.h"
#include "analyzer/output/html/pictures.h"
#include "analyzer/output/job_words.h"
#include "analyzer/summary/job_runs.h"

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
    for (enum rank_metric metric = 0; metric < RANK_METRIC_COUNT; metric++) {
        const struct spread *spread = &job->spreads[metric];
        if (!spread->most_ns)
            continue;
        html(page, "<tr><td>%s</td>", rank_metric_name(metric));
        cell_duration(page, (double)spread->least_ns);
        cell_duration(page, (double)spread->median_ns);
        cell_duration(page, (double)spread->most_ns);
        html(page, "<td>");
        write_process_name(page, spread->most);
        html(page, "</td></tr>\n");
    }
    table_end(page, 0);
}

static void write_processes(struct page *page, const struct job *job, size_t top)
{
    size_t rows = page_rows(job->processes.count, top);
    table_begin(page, "trace|>wall|>kernels|>copies|>device memory|verdict");
    for (size_t i = 0; i < rows; i++) {
        const struct process_summary *process = &job->processes.items[i];
        html(page, "<tr><td>");
        write_process_name(page, process);
        html(page, "</td>");
        cell_duration(page, (double)process->summary.wall_ns);
        cell_duration(page, (double)process->summary.totals.kernel_ns);
        cell_duration(page, (double)process->summary.totals.copy_ns);
        double bytes = process->figures.device_bytes;
        html(page, "<td class=\"n\">%s</td>", isnan(bytes) ? "-" : bytes_text(bytes).text);
        html(page, "<td>%s%s</td></tr>\n", verdict_key(process->verdict),
             process->complete ? "" : ", INCOMPLETE");
    }
    table_end(page, job->processes.count - rows);
}

static void write_runs(struct page *page, const struct job *job)
{
    char *choice = run_choice_text(job), *run = run_summary_text(job, job->run);
    html(page, "<p>%s This one: %s.</p>\n", choice, run);
    free(choice);
    free(run);
}

void write_selection(struct page *page, const struct job *job)
{
    if (job_chose_run(job))
        write_runs(page, job);
    if (!job_has_several(job))
        return;
    size_t failed = 0, elsewhere = job->findings.count - first_other_finding(job);
    FOR_EACH (process, job->processes)
        failed += process_failed(process);
    bool has_gaps = failed || job->incomplete_count || job->missing.count;
    char *choice = choice_text(job);
    html(page, "<p class=\"%s\">This is %s of %s processes. %s", has_gaps ? "warning" : "",
         job->choice.reason == CHOSEN_SLOWEST ? "the slowest" : "one",
         count_text((double)job->processes.count).text, choice);
    free(choice);
    if (elsewhere)
        html(page, " Findings in the others, listed at the end: %zu.", elsewhere);
    if (failed)
        html(page, " FAILED processes: %zu.", failed);
    if (job->incomplete_count)
        html(page, " INCOMPLETE traces: %zu.", job->incomplete_count);
    html(page, "%s</p>\n", job->missing.count ? " Some ranks are MISSING." : "");
}

static void write_other_findings(struct page *page, const struct job *job, size_t top)
{
    size_t first = first_other_finding(job), count = job->findings.count - first;
    size_t rows = page_rows(count, top);
    if (!rows)
        return;
    table_begin(page, ">number|finding elsewhere|>saving there|in|where");
    for (size_t i = first; i < first + rows; i++) {
        const struct finding_summary *finding = job->findings.items[i].finding;
        char *holders = holders_text(&job->findings.items[i]);
        html(page,
             "<tr><td class=\"n\">%zu</td><td class=\"word\">%s</td><td class=\"n\">%s</td>"
             "<td>%s</td><td><code>%s</code></td></tr>\n",
             i + 1, finding->id, saving_text(finding->saving_ns).text, holders, finding->places);
        free(holders);
    }
    table_end(page, count - rows);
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
    struct job_figure memory = JOB_FIGURE(job, device_bytes, COMBINE_LARGEST);
    if (memory.value > 0)
        html(page, "<p>The most device memory is %s, in %s.</p>\n", bytes_text(memory.value).text,
             memory.process->name);
    write_other_findings(page, job, top);
    write_processes(page, job, top);
    page_notes(page, NULL, &job->notes);
}
