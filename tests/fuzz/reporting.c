#include "tests/fuzz/reporting.h"

#include <stdio.h>

#include "analyzer/findings/diagnose.h"
#include "analyzer/findings/diagnosed_job.h"
#include "analyzer/input/load.h"
#include "analyzer/output/export_formats.h"
#include "analyzer/output/json.h"
#include "analyzer/output/show.h"
#include "analyzer/predict/predictor.h"
#include "analyzer/run/stack.h"
#include "analyzer/summary/job_settling.h"

enum option { BY_RANGE = 1, BY_TIME = 2 };

/* Symbols are not resolved: that would open whatever files the input names. */
static void prepare(struct run *run, uint8_t options)
{
    stack_classify_modules(run);
    struct selection selection = {.by_time = options & BY_TIME};
    if (options & BY_RANGE)
        selection.range =
            run->ranges.count ? run->ranges.items[run->ranges.count - 1].name : "none";
    if (selection.by_time) {
        selection.from_ns = run_wall_ns(run) / 8 * (options >> 2 & 7);
        selection.to_ns = selection.from_ns + run_wall_ns(run) / 8 * (options >> 5) + 1;
    }
    run_prepare(run, &selection);
}

static void require(bool holds, const char *property)
{
    if (holds)
        return;
    fprintf(stderr, "broken: %s\n", property);
    abort();
}

static void check_parts(const struct accounting *accounting)
{
    int64_t sum_ns = 0;
    for (enum part part = 0; part < PART_COUNT; part++) {
        require(accounting->parts[part] >= 0, "no part is negative");
        sum_ns += accounting->parts[part];
    }
    require(sum_ns == accounting->wall_ns, "the parts add up to the wall time");
    require(accounting->idle.whole.named_ns <= 1.000001 * (double)accounting->parts[PART_HOST],
            "no more is charged to functions than the host's time");
}

static void render(const struct report_result *result)
{
    char *text = NULL;
    size_t size = 0;
    FILE *real = stdout;
    stdout = open_memstream(&text, &size);
    show_view(report_view(result, (struct view_options){.page_path = "/dev/null"}), true);
    json_print(json_report(result));
    folded_write(stdout, result->diagnosis->report);
    FOR_EACH (finding, result->job.findings) {
        show_view(explain_view(&result->job, finding, result->diagnosis), true);
        json_print(json_explanation(result->diagnosis, job_finding_index(finding)));
    }
    fclose(stdout);
    stdout = real;
    for (size_t i = 0; i < size; i++)
        require((uint8_t)text[i] >= ' ' || text[i] == '\n', "the output has no control codes");
    free(text);
}

void fuzz_report(struct run *run, uint8_t options)
{
    prepare(run, options);
    struct report_result result = {0};
    struct report *report = NULL;
    result.diagnosis = diagnose_run(run, NULL, &report);
    check_parts(&report->accounting);
    job_add(&result.job, diagnosis_summarise(result.diagnosis, &result.job.texts), run->path);
    if (job_settle(&result.job, run->path)) {
        job_focus(&result.job, result.job.choice.process);
        /* The guess replays a short run thousands of times over, so only some inputs get one. */
        if (report->verdict != VERDICT_NO_GPU_WORK && report->run->census.calls % 16 == 1)
            result.first_guess_ns = first_guess_ns(report, FIRST_GUESS_SCALE);
        render(&result);
    }
    diagnosis_destroy(result.diagnosis);
    report_destroy(report);
    job_destroy(&result.job);
}
