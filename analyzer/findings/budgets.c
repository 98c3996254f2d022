#include "analyzer/findings/budgets.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "analyzer/base/params.h"
#include "analyzer/findings/baseline.h"
#include "analyzer/findings/fault.h"

enum source { FROM_FIGURES, FROM_FINDINGS, FROM_STEPS, FROM_ONCE };

struct gauge {
    const char *name;
    enum budget_unit unit;
    enum combining combining;
    size_t offset; /* in struct process_figures */
    enum source source;
};

#define FIGURE(member) .offset = offsetof(struct process_figures, member)

static const struct gauge gauges[] = {
    {"wall", BUDGET_NS, COMBINE_ELAPSED, FIGURE(wall_ns)},
    {"working-time", BUDGET_NS, COMBINE_ELAPSED, FIGURE(working_ns)},
    {"step-time", BUDGET_NS, COMBINE_LARGEST, FIGURE(working_ns), FROM_STEPS},
    {"once-time", BUDGET_NS, COMBINE_ELAPSED, FIGURE(working_ns), FROM_ONCE},
    {"transfer-time", BUDGET_NS, COMBINE_ELAPSED, FIGURE(transfer_ns)},
    {"kernel-time", BUDGET_NS, COMBINE_SUM, FIGURE(kernel_ns)},
    {"copy-time", BUDGET_NS, COMBINE_SUM, FIGURE(copy_ns)},
    {"copy-bytes", BUDGET_BYTES, COMBINE_SUM, FIGURE(copy_bytes)},
    {"upload-bytes", BUDGET_BYTES, COMBINE_SUM, FIGURE(upload_bytes)},
    {"download-bytes", BUDGET_BYTES, COMBINE_SUM, FIGURE(download_bytes)},
    {"device-memory", BUDGET_BYTES, COMBINE_LARGEST, FIGURE(device_bytes)},
    {"kernels", BUDGET_COUNT, COMBINE_SUM, FIGURE(kernels)},
    {"copies", BUDGET_COUNT, COMBINE_SUM, FIGURE(copies)},
    {"waits", BUDGET_COUNT, COMBINE_SUM, FIGURE(waits)},
    {"allocations", BUDGET_COUNT, COMBINE_SUM, FIGURE(allocations)},
    {"findings", BUDGET_COUNT, COMBINE_SUM, FIGURE(working_ns), FROM_FINDINGS},
};

static bool parse_amount(const char *text, struct budget *budget)
{
    char *end = NULL;
    budget->allowance = strtod(text, &end);
    if (!(isdigit((unsigned char)*text) || *text == '.') || end == text)
        return false;
    budget->is_share = strcmp(end, "%") == 0;
    if (budget->is_share || (budget->allowance == 0 && !*end))
        return isfinite(budget->allowance) && (budget->is_relative || !budget->is_share);
    if (budget->unit != BUDGET_NS)
        return size_parse(text, &budget->allowance);
    int64_t ns = 0;
    bool is_time = duration_parse(text, &ns);
    budget->allowance = (double)ns;
    return is_time;
}

bool check_add_budget(struct check *check, const char *text)
{
    static const char *const examples[] = {
        [BUDGET_NS] = "2.5s or 40ms", [BUDGET_BYTES] = "100MB", [BUDGET_COUNT] = "500"};
    size_t length = strcspn(text, "=");
    for (const struct gauge *gauge = gauges; gauge < gauges + COUNT_OF(gauges); gauge++) {
        if (strlen(gauge->name) != length || strncmp(gauge->name, text, length) != 0)
            continue;
        const char *limit = text + length + (text[length] == '=');
        struct budget budget = {gauge, gauge->name, gauge->unit, .is_relative = *limit == '+'};
        if (!parse_amount(limit + budget.is_relative, &budget))
            return complain("--max %s: give a limit such as %s, or +10%% over a baseline", text,
                            examples[gauge->unit]);
        APPEND(check->budgets) = budget;
        return true;
    }
    return complain("--max %s: there is no such budget; gpuanalyze check --help lists them", text);
}

bool check_allow(struct check *check, const char *finding_id)
{
    for (size_t i = 0; i < fault_count; i++) {
        if (strcmp(faults[i]->id, finding_id) == 0) {
            APPEND(check->allowed_ids) = finding_id;
            return true;
        }
    }
    return complain("--allow %s: there is no such finding; use an id from the report, such as %s",
                    finding_id, faults[0]->id);
}

static bool counts(const struct check *check, const struct job_finding *finding)
{
    FOR_EACH (id, check->allowed_ids) {
        if (strcmp(*id, finding->finding->id) == 0)
            return false;
    }
    for (size_t i = 0; i < fault_count; i++) {
        if (strcmp(faults[i]->id, finding->finding->id) == 0)
            return !faults[i]->is_trade;
    }
    return true;
}

static struct job_figure read_gauge(const struct check *check, const struct gauge *gauge,
                                    const struct job *job)
{
    struct job_figure figure = job_figure_at(job, gauge->offset, gauge->combining);
    if (gauge->source == FROM_FIGURES || (gauge->source != FROM_FINDINGS && isnan(figure.value)))
        return figure;
    if (gauge->source != FROM_FINDINGS) {
        struct job_pace pace = job_pace_of(job, false);
        return (struct job_figure){gauge->source == FROM_STEPS ? pace.step_ns : pace.once_ns,
                                   pace.process};
    }
    FOR_EACH (process, job->processes) {
        if (process->withheld)
            return (struct job_figure){NAN, process};
    }
    double count = 0;
    FOR_EACH (finding, job->findings)
        count += counts(check, finding);
    return (struct job_figure){count, job->focus};
}

/* Such a figure is unknown for what the run did. Any other is one that the file lacks. */
static bool needs_replay(const struct gauge *gauge)
{
    return gauge->offset == offsetof(struct process_figures, working_ns);
}

/* The caller frees it. */
static char *unknown_text(const struct gauge *gauge, const struct process_summary *process)
{
    if (!needs_replay(gauge))
        return format_string("%s does not record %s, so that limit cannot be checked.",
                             process->trace, gauge->name);
    if (gauge->source >= FROM_STEPS && !isnan(process->figures.working_ns))
        return format_string("The limit on %s cannot be checked, since no loop was found in %s.",
                             gauge->name, process->trace);
    return format_string("The limit on %s cannot be checked, since the replay of %s does not hold. "
                         "Limits on wall time, device time, bytes and other counts need none.",
                         gauge->name, process->trace);
}

/* A run that stopped early would meet every budget. */
static void add_problems(const struct job *job, note_list *problems)
{
    job_describe_troubles(job, TROUBLE_COUNT, NULL, problems);
    if (job->missing.count)
        notes_add(problems,
                  "Some of the job's ranks have no trace, the first being rank %" PRId64 ".",
                  job->missing.items[0].first);
}

static bool is_usable(const struct job *baseline)
{
    note_list problems = {0};
    add_problems(baseline, &problems);
    bool usable = !problems.count || complain("cannot use the baseline: %s", problems.items[0]);
    notes_destroy(&problems);
    return usable;
}

/* Counts and bytes repeat exactly, and kernels almost; the rest moves with the host's load. */
static void add_default_budgets(struct check *check)
{
    static const char *const always[] = {"copy-bytes=+1%", "copies=+1%", "kernels=+1%",
                                         "kernel-time=+10%", "working-time=+25%"};
    for (size_t i = 0; i < COUNT_OF(always); i++)
        check_add_budget(check, always[i]);
    /* Steps that are erratic, or a trifle of the run, would only make the gate flaky. And a solver
     * may do well to take fewer and longer ones. */
    const struct pace_diff *paces = &check->paces;
    if (paces->step_decides || (paces->are_alike && !pace_diff_has_own_counts(paces) &&
                                paces->step_noise_ns < 0.25 * paces->old.step_ns))
        check_add_budget(check, "step-time=+25%");
    check_add_budget(check, "findings=+0");
}

/* Steps may lengthen, so runs with more and fewer of them are compared over as many. */
static bool is_over_same_steps(const struct check *check, const struct budget *budget)
{
    return budget->gauge->source == FROM_STEPS && budget->is_relative && check->paces.are_alike;
}

/* A step, or what happens once, does not depend on how many steps there are. */
static bool is_comparable(struct check *check, const struct budget *budget,
                          const struct diagnosed_job *baseline, const struct diagnosed_job *run)
{
    const struct pace_diff *paces = &check->paces;
    if (budget->gauge->source < FROM_STEPS || !paces->counts_differ)
        return baseline_is_comparable(baseline, run, 1, &check->notes);
    double old_turns = paces->old.process->pace.turns, new_turns = paces->new.process->pace.turns;
    if (paces->are_alike)
        return baseline_is_comparable(baseline, run, old_turns / new_turns, &check->notes);
    return complain("cannot use the baseline for %s: its %s steps are not the same work as the "
                    "run's %s. Limit working-time instead",
                    budget->name, count_text(old_turns).text, count_text(new_turns).text);
}

static bool set_limit(const struct check *check, struct budget *budget, const struct job *baseline)
{
    struct job_figure figure =
        baseline ? read_gauge(check, budget->gauge, baseline) : (struct job_figure){NAN, NULL};
    if (is_over_same_steps(check, budget))
        figure.value = check->paces.old.step_ns;
    budget->baseline = figure.value;
    budget->limit = budget->allowance;
    if (!budget->is_relative)
        return true;
    if (!baseline)
        return complain("the limit on %s is relative, so it needs --baseline", budget->name);
    if (isnan(figure.value)) {
        char *text = unknown_text(budget->gauge, figure.process);
        complain("cannot use the baseline: %s", text);
        free(text);
        return false;
    }
    budget->limit = figure.value + budget->allowance * (budget->is_share ? figure.value / 100 : 1);
    return true;
}

/* An unknown figure never passes. In a run that went wrong, it needs no words of its own. */
static bool hold_to_limit(struct check *check, struct budget *budget, const struct job *job,
                          bool went_wrong)
{
    struct job_figure figure = read_gauge(check, budget->gauge, job);
    if (is_over_same_steps(check, budget))
        figure.value = check->paces.new.step_ns;
    budget->value = figure.value;
    budget->passed = figure.value <= budget->limit;
    if (check->has_several && budget->gauge->combining == COMBINE_LARGEST)
        budget->largest = figure.process;
    if (!isnan(figure.value) || went_wrong)
        return true;
    char *text = unknown_text(budget->gauge, figure.process);
    bool is_usable_input = needs_replay(budget->gauge) || complain("%s", text);
    notes_add(&check->problems, "%s", text);
    free(text);
    return is_usable_input;
}

static void add_notes(struct check *check, const struct diagnosed_job *loaded)
{
    const struct job *job = &loaded->job;
    bool counts_findings = false;
    FOR_EACH (budget, check->budgets)
        counts_findings |= budget->gauge->source == FROM_FINDINGS;
    note_cpu_device(loaded->report->run, &check->notes);
    FOR_EACH (process, job->processes) {
        if (counts_findings && process->is_foreign)
            notes_add(&check->notes, "Another profiler's file has no content hashes or copy "
                                     "addresses, so some faults cannot be found.");
        if (process->has_pauses)
            notes_add(&check->notes, "Recording was paused, so the figures are those of a part.");
    }
}

bool check_run(struct check *check, const struct diagnosed_job *loaded,
               const struct diagnosed_job *loaded_baseline)
{
    const struct job *run = &loaded->job,
                     *baseline = loaded_baseline ? &loaded_baseline->job : NULL;
    if (baseline && !is_usable(baseline))
        return false;
    if (baseline)
        check->paces = pace_diff_of(loaded_baseline, loaded, false);
    if (!check->budgets.count && baseline)
        add_default_budgets(check);
    if (!check->budgets.count)
        check_add_budget(check, "findings=0");
    add_problems(run, &check->problems);
    bool went_wrong = check->problems.count > 0;
    check->has_several = job_has_several(run);
    check->passed = !went_wrong;
    FOR_EACH (budget, check->budgets) {
        if (!set_limit(check, budget, baseline) ||
            (baseline && budget->is_relative && !went_wrong &&
             !is_comparable(check, budget, loaded_baseline, loaded)) ||
            !hold_to_limit(check, budget, run, went_wrong))
            return false;
        check->passed &= budget->passed;
        check->shows_paces |= budget->value > budget->limit && budget->unit == BUDGET_NS &&
                              check->paces.are_alike && !went_wrong &&
                              !isnan(check->paces.old_ns + check->paces.new_ns);
    }
    FOR_EACH (finding, run->findings) {
        if (counts(check, finding))
            APPEND(check->counted) = finding;
    }
    add_notes(check, loaded);
    return true;
}

void check_destroy(struct check *check)
{
    free(check->budgets.items);
    free(check->allowed_ids.items);
    free(check->counted.items);
    notes_destroy(&check->problems);
    notes_destroy(&check->notes);
}
