#include "analyzer/findings/budgets.h"

#include <ctype.h>
#include <string.h>

#include "analyzer/base/params.h"
#include "analyzer/findings/comparison.h"
#include "analyzer/findings/fault.h"
#include "analyzer/run/footprint.h"

struct subject {
    const struct check *check;
    const struct job *job;
    const struct diagnosis *diagnosis;
};

struct gauge {
    const char *name;
    enum budget_unit unit;
    double (*read)(const struct subject *subject, size_t argument);
    size_t argument;
};

static double read_total(const struct subject *subject, size_t offset)
{
    return (double)*(const int64_t *)((const char *)&subject->job->totals + offset);
}

static double read_slowest(const struct subject *subject, size_t offset)
{
    return (double)*(const int64_t *)((const char *)subject->job->diagnosed + offset);
}

static double read_working(const struct subject *subject, size_t unused)
{
    (void)unused;
    return working_ns(subject->job->diagnosed);
}

/* NAN if the file does not say. */
static double read_device_memory(const struct subject *subject, size_t unused)
{
    (void)unused;
    const struct report *report = subject->job->diagnosed;
    return footprint_is_known(report->run, &report->footprint)
               ? (double)report->footprint.peak_device_bytes
               : NAN;
}

static double read_calls(const struct subject *subject, size_t operations)
{
    double count = 0;
    FOR_EACH (call, subject->job->diagnosed->run->calls)
        count += (double)(operations >> call->operation & 1);
    return count;
}

static bool counts(const struct check *check, const struct finding *finding)
{
    FOR_EACH (id, check->allowed_ids) {
        if (strcmp(*id, finding->id) == 0)
            return false;
    }
    return finding->advised;
}

static double read_findings(const struct subject *subject, size_t unused)
{
    (void)unused;
    double count = 0;
    FOR_EACH (finding, subject->diagnosis->findings)
        count += counts(subject->check, *finding);
    return count;
}

#define TOTAL(field) read_total, offsetof(struct totals, field)
#define SLOWEST(field) read_slowest, offsetof(struct report, field)

static const struct gauge gauges[] = {
    {"wall", BUDGET_NS, SLOWEST(accounting.wall_ns)},
    {"working-time", BUDGET_NS, read_working, 0},
    {"transfer-time", BUDGET_NS, SLOWEST(accounting.transfer_ns)},
    {"kernel-time", BUDGET_NS, TOTAL(kernel_ns)},
    {"copy-time", BUDGET_NS, TOTAL(copy_ns)},
    {"copy-bytes", BUDGET_BYTES, TOTAL(copy_bytes)},
    {"upload-bytes", BUDGET_BYTES, TOTAL(upload_bytes)},
    {"download-bytes", BUDGET_BYTES, TOTAL(download_bytes)},
    {"device-memory", BUDGET_BYTES, read_device_memory, 0},
    {"kernels", BUDGET_COUNT, TOTAL(kernels)},
    {"copies", BUDGET_COUNT, TOTAL(copies)},
    {"waits", BUDGET_COUNT, read_calls,
     1 << OP_WAIT_DEVICE | 1 << OP_WAIT_STREAM | 1 << OP_WAIT_EVENT},
    {"allocations", BUDGET_COUNT, read_calls,
     1 << OP_ALLOCATE_DEVICE | 1 << OP_ALLOCATE_PINNED | 1 << OP_ALLOCATE_MANAGED | 1 << OP_PIN},
    {"findings", BUDGET_COUNT, read_findings, 0},
};

/* Counts and bytes repeat exactly, and kernels almost; the rest moves with the host's load. */
static const char *const baseline_defaults[] = {"copy-bytes=+1%",    "copies=+1%",
                                                "kernels=+1%",       "kernel-time=+10%",
                                                "working-time=+25%", "findings=+0"};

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

/* A run that stopped early would meet every budget. */
static void add_problems(const struct job *job, note_list *problems)
{
    FOR_EACH (process, job->processes) {
        if (!process->complete)
            notes_add(problems, "%s is incomplete.", process->trace);
        if (process->verdict == VERDICT_NO_GPU_WORK)
            notes_add(problems, "%s has no GPU work.", process->trace);
    }
    if (job->missing.count)
        notes_add(problems, "Some of the job's ranks have no trace.");
    const struct run *run = job->diagnosed->run;
    if (run->signal != ABSENT || run->exit_status > 0)
        notes_add(problems, "The program failed in %s.", run->path);
}

static bool is_usable(const struct examination *baseline)
{
    note_list problems = {0};
    add_problems(&baseline->job, &problems);
    bool usable = !problems.count || complain("cannot use the baseline: %s", problems.items[0]);
    notes_destroy(&problems);
    return usable;
}

static double measured(const struct check *check, const struct budget *budget,
                       const struct examination *examination)
{
    struct subject subject = {check, &examination->job, examination->diagnosis};
    return budget->gauge->read(&subject, budget->gauge->argument);
}

static bool refuse_unknown(const struct budget *budget, const struct examination *examination)
{
    return complain("%s does not record %s, so that limit cannot be checked",
                    examination->job.diagnosed->run->path, budget->name);
}

bool check_run(struct check *check, const struct examination *run,
               const struct examination *baseline)
{
    if (baseline && !is_usable(baseline))
        return false;
    if (!check->budgets.count && !baseline)
        check_add_budget(check, "findings=0");
    for (size_t i = check->budgets.count ? COUNT_OF(baseline_defaults) : 0;
         i < COUNT_OF(baseline_defaults); i++)
        check_add_budget(check, baseline_defaults[i]);

    add_problems(&run->job, &check->problems);
    note_cpu_device(run->job.diagnosed->run, &check->notes);
    check->passed = !check->problems.count;
    FOR_EACH (budget, check->budgets) {
        if (budget->is_relative && !baseline)
            return complain("the limit on %s is relative, so it needs --baseline", budget->name);
        budget->value = measured(check, budget, run);
        budget->baseline = baseline ? measured(check, budget, baseline) : NAN;
        if (isnan(budget->value))
            return refuse_unknown(budget, run);
        if (baseline && isnan(budget->baseline))
            return refuse_unknown(budget, baseline);
        if (budget->gauge->read == read_findings && run->job.diagnosed->run->is_foreign)
            notes_add(&check->notes, "Another profiler's file has no content hashes or copy "
                                     "addresses, so some faults cannot be found.");
        budget->limit = budget->allowance * (budget->is_share ? budget->baseline / 100 : 1) +
                        (budget->is_relative ? budget->baseline : 0);
        budget->passed = budget->value <= budget->limit;
        check->passed &= budget->passed;
    }
    FOR_EACH (finding, run->diagnosis->findings) {
        if (counts(check, *finding))
            APPEND(check->counted) = *finding;
    }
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
