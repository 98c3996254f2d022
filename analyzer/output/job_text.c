/* The part of the report's screen that is about several processes. */
#include "analyzer/output/report_output.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/base/units.h"
#include "analyzer/output/job_words.h"
#include "analyzer/output/screen.h"
#include "analyzer/summary/job_runs.h"

enum { TRACE_COLUMNS = 38, LEAST_ROWS = 8, LISTED_SPANS = 8 };
enum { ID_COLUMNS = 24, SAVING_COLUMNS = 20, HOLDERS_COLUMNS = 20 };

static struct label rank_label(const struct process_summary *process)
{
    struct label label;
    snprintf(label.text, sizeof label.text, process->rank == ABSENT ? "no rank" : "rank %" PRId64,
             process->rank);
    return label;
}

/* The file's name. Where others have it too, the path from the first folder that differs. */
static const char *trace_name(const struct job *job, const char *trace)
{
    const char *file = file_name_of(trace), *name = file;
    FOR_EACH (other, job->processes) {
        if (strcmp(file_name_of(other->trace), file) != 0)
            continue;
        const char *folder = trace;
        for (size_t i = 0; trace[i] && trace[i] == other->trace[i]; i++)
            folder = trace[i] == '/' ? trace + i + 1 : folder;
        name = folder < name ? folder : name;
    }
    return name;
}

/* One Nsight export may hold several processes. The caller frees the name. */
static char *process_name(const struct job *job, size_t index)
{
    const struct process_summary *process = &job->processes.items[index];
    const char *file = trace_name(job, process->trace);
    bool shares_file =
        (index > 0 && strcmp(process[-1].trace, process->trace) == 0) ||
        (index + 1 < job->processes.count && strcmp(process[1].trace, process->trace) == 0);
    if (job->has_ranks)
        return format_string("%s, %s", rank_label(process).text, file);
    return shares_file ? format_string("pid %" PRId64 ", %s", process->pid, file)
                       : format_string("%s", file);
}

static void print_traces(const struct job *job, size_t top)
{
    printf("  %-*s %8s %8s %8s  verdict\n", TRACE_COLUMNS, "trace", "wall", "kernels", "copies");
    size_t rows = (size_t)min_i64((int64_t)job->processes.count, max_i64((int64_t)top, LEAST_ROWS));
    for (size_t i = 0; i < rows; i++) {
        const struct process_summary *process = &job->processes.items[i];
        char *name = process_name(job, i);
        printf("  ");
        print_cell(name, TRACE_COLUMNS);
        free(name);
        printf(" %8s %8s %8s  %s%s\n", duration_text((double)process->summary.wall_ns).text,
               duration_text((double)process->summary.totals.kernel_ns).text,
               duration_text((double)process->summary.totals.copy_ns).text,
               verdict_key(process->verdict), process->complete ? "" : ", incomplete");
    }
    if (rows < job->processes.count)
        printf("  and %zu more; %zu of all are incomplete\n", job->processes.count - rows,
               job->incomplete_count);
    putchar('\n');
}

struct rank_list {
    char text[LISTED_SPANS * 48];
    size_t count;
};

static void list_ranks(struct rank_list *list, int64_t first, int64_t last)
{
    size_t length = strlen(list->text), room = sizeof list->text - length;
    if (list->count < LISTED_SPANS)
        snprintf(list->text + length, room, first == last ? "%s%" PRId64 : "%s%" PRId64 "-%" PRId64,
                 length ? ", " : "", first, last);
    else if (list->count == LISTED_SPANS)
        snprintf(list->text + length, room, " and more");
    list->count++;
}

static void print_roll_call(const struct job *job)
{
    struct rank_list missing = {0}, incomplete = {0}, failed = {0};
    FOR_EACH (span, job->missing)
        list_ranks(&missing, span->first, span->last);
    FOR_EACH (process, job->processes) {
        if (process->rank != ABSENT && (process_failed(process) || !process->complete))
            list_ranks(process_failed(process) ? &failed : &incomplete, process->rank,
                       process->rank);
    }
    char world[64] = "";
    if (job->world_size != ABSENT)
        snprintf(world, sizeof world, " of %s", count_text((double)job->world_size).text);
    print_paragraph("", "Job%s%.60s: %s%s ranks.%s%s%s%s%s%s%s%s%s", job->id ? " " : "",
                    job->id ? job->id : "", count_text((double)job->rank_count).text, world,
                    failed.count ? " FAILED: " : "", failed.text, failed.count ? "." : "",
                    missing.count ? " MISSING: " : "", missing.text, missing.count ? "." : "",
                    incomplete.count ? " INCOMPLETE: " : "", incomplete.text,
                    incomplete.count ? "." : "");
    putchar('\n');
}

static void print_spreads(const struct job *job)
{
    printf("  %-14s %9s %9s %9s  most in\n", "over the ranks", "least", "median", "most");
    for (enum rank_metric metric = 0; metric < RANK_METRIC_COUNT; metric++) {
        const struct spread *spread = &job->spreads[metric];
        if (spread->most_ns)
            printf("  %-14s %9s %9s %9s  %s\n", rank_metric_name(metric),
                   duration_text((double)spread->least_ns).text,
                   duration_text((double)spread->median_ns).text,
                   duration_text((double)spread->most_ns).text, rank_label(spread->most).text);
    }
    struct job_figure memory = JOB_FIGURE(job, device_bytes, COMBINE_LARGEST);
    if (memory.value > 0)
        printf("  %-14s %9s %9s %9s  %s\n", "device memory", "", "", bytes_text(memory.value).text,
               rank_label(memory.process).text);
    putchar('\n');
}

/* Takes `text`. */
static void print_block(char *text)
{
    print_paragraph("", "%s", text);
    putchar('\n');
    free(text);
}

static void print_runs(const struct job *job, size_t top)
{
    size_t rows = (size_t)max_i64((int64_t)top, LEAST_ROWS);
    size_t first = job->runs.count > rows ? job->runs.count - rows : 0;
    for (size_t i = 0; i < job->runs.count; i++) {
        if (i < first && &job->runs.items[i] != job->run)
            continue;
        char *text = run_summary_text(job, &job->runs.items[i]);
        printf("  @%-4zu", i + 1);
        print_last_cell(text, SCREEN_COLUMNS - 7);
        free(text);
    }
    putchar('\n');
    print_block(run_choice_text(job));
}

static void print_other_findings(const struct job *job, size_t top)
{
    size_t first = first_other_finding(job), count = job->findings.count - first;
    size_t rows = (size_t)min_i64((int64_t)count, max_i64((int64_t)top, LEAST_ROWS));
    if (!count)
        return;
    printf("  %-*s %-*s %-*s where\n", ID_COLUMNS + 4, "findings elsewhere", SAVING_COLUMNS,
           "saving there", HOLDERS_COLUMNS, "in");
    for (size_t i = first; i < first + rows; i++) {
        const struct finding_summary *finding = job->findings.items[i].finding;
        char *holders = holders_text(&job->findings.items[i]);
        printf("  %2zu. %-*s %-*s ", i + 1, ID_COLUMNS, finding->id, SAVING_COLUMNS,
               saving_text(finding->saving_ns).text);
        print_cell(holders, HOLDERS_COLUMNS);
        putchar(' ');
        print_last_cell(finding->places,
                        SCREEN_COLUMNS - 9 - ID_COLUMNS - SAVING_COLUMNS - HOLDERS_COLUMNS);
        free(holders);
    }
    if (rows < count)
        printf("  and %zu more\n", count - rows);
    puts("  gpuanalyze explain takes these numbers too, after the same traces.\n");
}

void print_job(const struct job *job, size_t top)
{
    if (job_chose_run(job))
        print_runs(job, top);
    if (!job_has_several(job))
        return;
    if (job->has_ranks) {
        print_roll_call(job);
        print_spreads(job);
    }
    if (!job->has_ranks || top != DEFAULT_TOP_SITES)
        print_traces(job, top);
    print_other_findings(job, top);
    FOR_EACH (note, job->notes)
        print_paragraph("", "%s", *note);
    print_block(choice_text(job));
}

void print_place_in_job(const struct job *job, const struct job_finding *finding)
{
    if (!job_has_several(job) && !job_chose_run(job))
        return;
    char *holders = holders_text(finding);
    print_block(format_string("This is in %s. The figures and numbers below are those of %s.",
                              holders, finding->process->trace));
    free(holders);
}
