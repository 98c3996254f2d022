#include "analyzer/commands/commands.h"
#include "analyzer/commands/job_loading.h"
#include "analyzer/commands/study_loading.h"
#include "analyzer/output/html/pages.h"
#include "analyzer/output/job_words.h"
#include "analyzer/output/report_output.h"
#include "analyzer/predict/predictor.h"

struct report_options {
    bool json;
    size_t top; /* 0 if not given */
    const char *machine_path, *job_id, *html_path;
};

static bool read_options(int argc, char **argv, struct report_options *chosen)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},      {"html", required_argument, NULL, 'P'},
        {"top", required_argument, NULL, 't'}, {"machine", required_argument, NULL, 'm'},
        {"job", required_argument, NULL, 'J'}, {0}};
    for (int option; (option = next_option(argc, argv, "", options)) != OPTIONS_END;) {
        if (option == 'j')
            chosen->json = true;
        else if (option == 'P')
            chosen->html_path = optarg;
        else if (option == 'm')
            chosen->machine_path = optarg;
        else if (option == 'J')
            chosen->job_id = optarg;
        else if (option != 't' || !count_option("--top", 1000000, &chosen->top))
            return false;
    }
    return !chosen->html_path || page_path_is_free(chosen->html_path);
}

/* NULL unless the traces are one program at several sizes. The ranks of one job are not, although
 * their amounts of data may differ a little. `curve` is filled along with it. */
static struct growth_classes *growth_of(const struct diagnosed_job *run, struct size_curve *curve)
{
    const struct report *report = run->report;
    if (run->traces.count < LEAST_SIZES_TO_CLASSIFY || report->run->rank != ABSENT)
        return NULL;
    struct study study = {0};
    struct growth_classes *growth = NULL;
    char *problem = NULL;
    if (study_load(&run->traces, &run->selection, &study) && !(problem = study_settle(&study)))
        growth = classify_by_growth(&study, report);
    if (growth)
        *curve = size_curve_measured(&study, &run->job);
    free(problem);
    study_destroy(&study);
    return growth;
}

/* It scales each cost by a factor, for which excerpts are enough. */
static double abridged_first_guess_ns(struct report report)
{
    report.schedule = (struct schedule *)schedule_abridged(report.schedule);
    return first_guess_ns(&report, FIRST_GUESS_SCALE);
}

/* The result borrows from the loaded job, but for its growth. */
static struct report_result work_out(const struct diagnosed_job *run, struct size_curve *curve)
{
    const struct report *report = run->report;
    struct report_result result = {
        .job = run->job, .diagnosis = run->diagnosis, .growth = growth_of(run, curve)};
    if (report->verdict != VERDICT_NO_GPU_WORK && report->verdict != VERDICT_IDLE &&
        run_is_complete(report->run) && replay_holds(report))
        result.first_guess_ns = abridged_first_guess_ns(*report);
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

static bool present(struct diagnosed_job *run, const struct report_options *options)
{
    struct size_curve curve = {0};
    struct report_result result = work_out(run, &curve);
    bool ok =
        !options->html_path || write_report_page(options->html_path, &result, &curve,
                                                 options->top ? options->top : DEFAULT_PAGE_ROWS);
    if (ok && options->json)
        ok = print_with_all_findings(json_report(&result), run);
    else if (ok)
        print_report(&result, options->top ? options->top : DEFAULT_TOP_SITES);
    size_curve_destroy(&curve);
    growth_classes_destroy(result.growth);
    return ok;
}

static int run_report(int argc, char **argv, const struct selection *selection)
{
    struct report_options options = {0};
    bool ok = read_options(argc, argv, &options);
    struct diagnosed_job run = {.selection = *selection,
                                .machine_path = options.machine_path,
                                .job = {.wanted_id = options.job_id, .may_choose_run = true}};
    ok = ok && diagnosed_job_load(argv + optind, (size_t)(argc - optind), &run) &&
         present(&run, &options);
    diagnosed_job_destroy(&run);
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const struct command report_command = {
    "report",
    "Explains where a GPU program's time goes, from a trace that libgpuprof.so recorded.\n"
    "\n"
    "Usage: gpuanalyze [OPTIONS] TRACE...\n"
    "\n"
    "A TRACE is a file or a folder. Of several runs in a folder, FOLDER@2 is the second.\n"
    "\n"
    "  --json          print JSON, with times in nanoseconds\n"
    "  --html FILE     also write the report as a page with charts\n"
    "  --job ID        of the traces of several jobs, take this one's\n"
    "  --machine FILE  price fixes with this profile from gpuprof-calibrate\n"
    "  --top N         list up to N rows in each table\n"
    "  --help          this text, or a command's\n"
    "  --version\n"
    "\n"
    "Examples:\n"
    "  LD_PRELOAD=libgpuprof.so ./app && gpuanalyze trace.pb\n"
    "  gpuanalyze record -o run.pb -- ./app --size 4096 && gpuanalyze --json run.pb\n"
    "  gpuanalyze sweep n=1M,2M,4M,8M,16M -- ./app --size {n} && gpuanalyze predict --at n=160M "
    "sweep\n"
    "\n"
    "Exit status: 0 done, 2 bad usage or input.\n",
    run_report};
