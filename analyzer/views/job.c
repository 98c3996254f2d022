/* What a report says about several runs or processes. */
#include "analyzer/views/parts.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/summary/job_settling.h"

enum { USUAL_ROWS = 8, LATE_ROWS = 3, LISTED_SPANS = 8 };

/* A sample alone may fall this short of the whole. */
#define MOSTLY_MATCHED_SHARE 0.9

static const char *rank_text(struct view *view, const struct process_summary *process)
{
    return process->rank == ABSENT ? "no rank" : say(view, "rank %" PRId64, process->rank);
}

static const char *and_more_text(struct view *view, const struct process_summary *first,
                                 size_t count)
{
    return count > 1 ? say(view, "%s and %zu more", first->name, count - 1) : first->name;
}

const char *holders_text(struct view *view, const struct job_finding *finding)
{
    return and_more_text(view, finding->process, finding->process_count);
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

/* One Nsight export may hold several processes. */
static const char *process_name(struct view *view, const struct job *job, size_t index)
{
    const struct process_summary *process = &job->processes.items[index];
    const char *file = trace_name(job, process->trace);
    bool shares_file =
        (index > 0 && strcmp(process[-1].trace, process->trace) == 0) ||
        (index + 1 < job->processes.count && strcmp(process[1].trace, process->trace) == 0);
    if (job->has_ranks)
        return say(view, "%s, %s", rank_text(view, process), file);
    return shares_file ? say(view, "pid %" PRId64 ", %s", process->pid, file) : file;
}

static void add_processes(struct view *view, const struct job *job)
{
    struct view *table = ADD_TABLE(
        view, USUAL_ROWS, {"trace", COLUMN_TEXT, 38}, {"wall", COLUMN_NUMBER, 8},
        {"kernels", COLUMN_NUMBER, 8}, {"copies", COLUMN_NUMBER, 8},
        {"pid", COLUMN_NUMBER | COLUMN_ON_PAGE, 0},
        {"device memory", COLUMN_NUMBER | COLUMN_ON_PAGE, 0}, {"verdict", COLUMN_WORD, 0});
    for (size_t i = 0; i < job->processes.count; i++) {
        const struct process_summary *process = &job->processes.items[i];
        ADD_ROW(table, CELL(table_is_full(table) ? "" : process_name(view, job, i)),
                CELL_NS(process->summary.wall_ns), CELL_NS(process->summary.totals.kernel_ns),
                CELL_NS(process->summary.totals.copy_ns),
                CELL(process->pid == ABSENT ? "-" : say(view, "%" PRId64, process->pid)),
                CELL_OF(UNIT_BYTES, process->figures.device_bytes),
                CELL(say(view, "%s%s", verdict_key(process->verdict),
                         process->complete ? "" : ", incomplete")));
    }
    if (job->incomplete_count && job->processes.count > table->table->screen_rows)
        add_text(view, VIEW_REMARK, "%zu of all are incomplete", job->incomplete_count);
}

/* It starts with what is wrong with them, as in " MISSING: ". */
struct rank_list {
    const char *text;
    size_t count;
};

static void list_ranks(struct view *view, struct rank_list *list, int64_t first, int64_t last)
{
    if (list->count < LISTED_SPANS)
        list->text = say(view, "%s%s%" PRId64 "%s", list->text, list->count ? ", " : "", first,
                         first == last ? "" : say(view, "-%" PRId64, last));
    else if (list->count == LISTED_SPANS)
        list->text = say(view, "%s and more", list->text);
    list->count++;
}

static void add_roll_call(struct view *view, const struct job *job)
{
    struct rank_list lists[] = {{" FAILED: ", 0}, {" MISSING: ", 0}, {" INCOMPLETE: ", 0}};
    struct rank_list *failed = &lists[0], *missing = &lists[1], *incomplete = &lists[2];
    FOR_EACH (span, job->missing)
        list_ranks(view, missing, span->first, span->last);
    FOR_EACH (process, job->processes) {
        if (process->rank != ABSENT && (process_failed(process) || !process->complete))
            list_ranks(view, process_failed(process) ? failed : incomplete, process->rank,
                       process->rank);
    }
    const char *troubles = "", *world = "";
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        troubles = lists[i].count ? say(view, "%s%s.", troubles, lists[i].text) : troubles;
    if (job->world_size != ABSENT)
        world = say(view, " of %s", count_text((double)job->world_size).text);
    add_text(view, *troubles ? VIEW_WARNING : VIEW_PARAGRAPH, "Job%s%.60s: %s%s ranks.%s",
             job->id ? " " : "", job->id ? job->id : "", count_text((double)job->rank_count).text,
             world, troubles);
}

static void add_spreads(struct view *view, const struct job *job)
{
    struct view *table = ADD_TABLE(view, ALL_ROWS, {"over the ranks", COLUMN_WORD, 14},
                                   {"least", COLUMN_NUMBER, 9}, {"median", COLUMN_NUMBER, 9},
                                   {"most", COLUMN_NUMBER, 9}, {"most in", COLUMN_TEXT, 0});
    for (enum rank_metric metric = 0; metric < COUNT_OF(job->spreads); metric++) {
        const struct spread *spread = &job->spreads[metric];
        if (spread->most_ns)
            ADD_ROW(table, CELL(rank_metric_name(metric)), CELL_NS(spread->least_ns),
                    CELL_NS(spread->median_ns), CELL_NS(spread->most_ns),
                    CELL(rank_text(view, spread->most)));
    }
    struct job_figure memory = JOB_FIGURE(job, device_bytes, COMBINE_LARGEST);
    if (memory.value > 0)
        ADD_ROW(table, CELL("device memory"), CELL(""), CELL(""), CELL_OF(UNIT_BYTES, memory.value),
                CELL(rank_text(view, memory.process)));
}

/* The latest ones, and the one that the report is on. */
static void add_runs(struct view *view, const struct job *job)
{
    size_t rows = (size_t)max_i64((int64_t)view->options.top, USUAL_ROWS);
    struct view *table = ADD_TABLE(only(ON_SCREEN, add_section(view, NULL)), ALL_ROWS,
                                   {NULL, COLUMN_WORD, 4}, {NULL, COLUMN_TEXT, 0});
    for (size_t i = 0; i < job->runs.count; i++) {
        const struct run_summary *run = &job->runs.items[i];
        if (i + rows >= job->runs.count || run == job->run)
            ADD_ROW(table, CELL(say(view, "@%zu", i + 1)),
                    CELL(keep(view, run_summary_text(job, run))));
    }
    struct view *choice = add_section(view, NULL);
    add_text(choice, VIEW_PARAGRAPH,
             "The traces are of %zu runs, and this report is on @%zu, the %s. For another, put its "
             "number after the last name, as in FOLDER@1.",
             job->runs.count, (size_t)(job->run - job->runs.items) + 1,
             job_runs_differ_in_size(job) ? "slowest" : "latest");
    add_text(choice, VIEW_CAPTION, "This one: %s.", keep(view, run_summary_text(job, job->run)));
}

static void add_other_findings(struct view *view, const struct job *job)
{
    if (first_other_finding(job) == job->findings.count)
        return;
    struct view *table = ADD_TABLE(view, USUAL_ROWS, {"findings elsewhere", COLUMN_WORD, 28},
                                   {"saving there", COLUMN_WORD, 20}, {"in", COLUMN_TEXT, 20},
                                   {"where", COLUMN_PLACE, 0});
    for (size_t i = first_other_finding(job); i < job->findings.count; i++) {
        const struct finding_summary *finding = job->findings.items[i].finding;
        ADD_ROW(table, CELL(say(view, "%2zu. %s", i + 1, finding->id)),
                CELL(saving_text(finding->saving_ns).text),
                CELL(holders_text(view, &job->findings.items[i])), CELL(finding->places));
    }
    add_part(view, VIEW_REMARK,
             "gpuanalyze explain takes these numbers too, after the same traces.");
}

static const char *culprit_text(struct view *view, const struct culprit *culprit)
{
    return !culprit->where    ? "no one line"
           : culprit->is_host ? say(view, "host code before %s", culprit->where)
                              : culprit->where;
}

static void add_late_lines(struct view *view, const struct waiting *waiting)
{
    if (!waiting->lines.count)
        return;
    struct view *table =
        ADD_TABLE(view, LATE_ROWS, {"late for collectives", COLUMN_TEXT, 28},
                  {"others wait", COLUMN_NUMBER, 11}, {"because of", COLUMN_PLACE, 0});
    FOR_EACH (line, waiting->lines)
        ADD_ROW(table, CELL(and_more_text(view, line->process, line->process_count)),
                CELL_NS(line->culprit.ns), CELL(culprit_text(view, &line->culprit)));
    if (waiting->is_sampled)
        add_part(view, VIEW_REMARK, "Estimated from a sample of the collectives.");
    if (waiting->matched_share < MOSTLY_MATCHED_SHARE)
        add_text(view, VIEW_REMARK,
                 "Only %.0f%% of the time in collectives could be matched across ranks.",
                 100 * waiting->matched_share);
}

/* Which process the report is on, and why. */
static const char *choice_text(struct view *view, const struct job *job)
{
    static const char *const evidence[CHOICE_REASON_COUNT][2] = {
        [CHOSEN_COLLECTIVES] = {"they spend", "longer in collectives"},
        [CHOSEN_LATE_START] = {"it starts late, and they lose", "to it"},
        [CHOSEN_GPU_TIME] = {"they spend", "longer on the host, while it is busy with its GPU"},
        [CHOSEN_HOST_TIME] = {"they sleep", "longer, while it keeps running"}};
    const struct process_summary *process = job->choice.process;
    enum choice_reason reason = job->choice.reason;
    const struct culprit *line = job_stragglers_line(job);
    if (reason >= CHOSEN_COLLECTIVES)
        return say(view, "The others probably wait for %s: %s %s %s%s. So this report is on %s.",
                   process->name, evidence[reason][0],
                   duration_text((double)job->choice.wait_ns).text, evidence[reason][1],
                   line ? say(view, ", because of %s", culprit_text(view, line)) : "",
                   process->trace);
    if (reason == CHOSEN_FAULTED)
        return say(view, "A fault stopped %s, so this report is on %s.", process->name,
                   process->trace);
    if (reason == CHOSEN_SLOWEST_NOT_WAITING)
        return say(view, "The slowest, %s, waits for the rest. Of those, the slowest is %s, in %s.",
                   job->slowest->name, process->name, process->trace);
    if (job->has_ranks && process->rank != ABSENT)
        return say(view, "No rank is seen to hold the others up. The slowest is %s, in %s.",
                   process->name, process->trace);
    return say(view, "The slowest of the %zu traces is %s.", job->processes.count, process->trace);
}

void add_job(struct view *view, const struct job *job)
{
    if (job_chose_run(job))
        add_runs(view, job);
    if (!job_has_several(job))
        return;
    if (job->has_ranks) {
        add_roll_call(add_section(view, NULL), job);
        add_spreads(add_section(view, NULL), job);
    }
    add_late_lines(add_section(view, NULL), &job->waiting);
    bool is_folded = job->has_ranks && !view->options.top;
    add_processes(is_folded ? add_part(view, VIEW_FOLD, "Each process") : add_section(view, NULL),
                  job);
    add_other_findings(add_section(view, NULL), job);
    struct view *section = add_section(view, NULL);
    add_list(section, "", &job->notes);
    add_part(section, VIEW_PARAGRAPH, choice_text(view, job));
}
