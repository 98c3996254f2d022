#include "analyzer/commands/commands.h"
#include "analyzer/commands/job_loading.h"
#include "analyzer/commands/study_loading.h"
#include "analyzer/output/json.h"
#include "analyzer/output/show.h"
#include "analyzer/predict/predictor.h"

/* NULL unless the traces are one program at several sizes. The ranks of one job are not, although
 * their amounts of data may differ a little. `curve` is filled along with it. */
static struct growth_classes *growth_of(const struct diagnosed_job *run, struct size_curve *curve)
{
    AUTO(study_destroy) struct study study = {0};
    if (run->traces.count < LEAST_SIZES_TO_CLASSIFY || run->report->run->rank != ABSENT ||
        !study_load(&run->traces, &run->selection, &study))
        return NULL;
    AUTO_FREE char *problem = study_settle(&study, NONE);
    struct growth_classes *growth = problem ? NULL : classify_by_growth(&study, run->report);
    if (growth)
        *curve = size_curve_measured(&study, &run->job);
    return growth;
}

/* The result borrows from the loaded job, but for its growth and curve. */
static struct report_result work_out(const struct diagnosed_job *run)
{
    const struct report *report = run->report;
    struct report_result result = {.job = run->job, .diagnosis = run->diagnosis};
    result.growth = growth_of(run, &result.curve);
    if (report->verdict != VERDICT_NO_GPU_WORK && report->verdict != VERDICT_IDLE &&
        run_is_complete(report->run) && !report->run->is_capture && replay_holds(report))
        result.first_guess_ns = first_guess_ns(report, FIRST_GUESS_SCALE);
    return result;
}

/* Takes `report`. A script that finds no findings must be able to trust that no rank has any. */
static bool print_with_all_findings(json_t *report, struct diagnosed_job *run)
{
    const struct job *job = &run->job;
    json_t *findings = json_object_get(report, "findings");
    for (size_t i = 0; i < job->findings.count; i++) {
        const struct job_finding *finding = &job->findings.items[i];
        if (i >= first_other_finding(job)) {
            if (!diagnosed_job_hold(run, finding->process)) {
                json_decref(report);
                return false;
            }
            json_t *own = json_findings(run->diagnosis);
            json_array_append(findings, json_array_get(json_object_get(own, "findings"),
                                                       job_finding_index(finding)));
            json_decref(own);
        }
        json_place_in_job(json_array_get(findings, i), job, finding);
    }
    json_print(report);
    return true;
}

static bool present(struct diagnosed_job *run, const struct arguments *arguments)
{
    struct report_result result = work_out(run);
    bool ok =
        show_view(report_view(&result, (struct view_options){arguments->top, arguments->html_path}),
                  !arguments->json) &&
        (!arguments->json || print_with_all_findings(json_report(&result), run));
    size_curve_destroy(&result.curve);
    growth_classes_destroy(result.growth);
    return ok;
}

int report_main(const struct arguments *arguments)
{
    AUTO(diagnosed_job_destroy) struct diagnosed_job run = {.job.may_choose_run = true};
    bool ok =
        diagnosed_job_load(arguments->operands.items, arguments->operands.count, arguments, &run) &&
        present(&run, arguments);
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}
