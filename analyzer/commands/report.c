#include "analyzer/commands/commands.h"
#include "analyzer/commands/reporting.h"
#include "analyzer/commands/studying.h"
#include "analyzer/model/growth/predictor.h"
#include "analyzer/output/html/pages.h"
#include "analyzer/output/report_output.h"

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
static struct growth_classes *growth_of(const trace_list *traces, const struct job *job,
                                        struct size_curve *curve)
{
    const struct report *report = job->diagnosed;
    if (traces->count < LEAST_SIZES_TO_CLASSIFY || report->run->rank != ABSENT)
        return NULL;
    struct study study = {0};
    struct growth_classes *growth = NULL;
    char *problem = NULL;
    if (study_load(traces, &study) && !(problem = study_settle(&study)))
        growth = classify_by_growth(&study, report);
    if (growth)
        *curve = size_curve_measured(&study, job);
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

/* Work whose call the trace lacks cannot be replayed, and so cannot be scaled. */
static bool replay_misses_work(const struct report *report)
{
    return report->run->gaps.work_without_call &&
           report->replayed_ns < 0.9 * (double)report->accounting.wall_ns;
}

static bool work_out(const trace_list *traces, const struct report_options *options,
                     struct report_result *result, struct size_curve *curve)
{
    result->job.wanted_id = options->job_id;
    if (!job_load(traces, &result->job))
        return false;
    const struct report *report = result->job.diagnosed;
    result->growth = growth_of(traces, &result->job, curve);
    if (report->verdict != VERDICT_NO_GPU_WORK && report->verdict != VERDICT_IDLE &&
        run_is_complete(report->run) && !replay_misses_work(report))
        result->first_guess_ns = abridged_first_guess_ns(*report);
    result->diagnosis = diagnose(report, options->machine_path);
    return result->diagnosis != NULL;
}

static int run_report(int argc, char **argv)
{
    struct report_options options = {0};
    struct size_curve curve = {0};
    trace_list traces = {0};
    struct report_result result = {0};
    bool ok =
        read_options(argc, argv, &options) &&
        traces_find(argv + optind, (size_t)(argc - optind), &traces) &&
        work_out(&traces, &options, &result, &curve) &&
        (!options.html_path || write_report_page(options.html_path, &result, &curve,
                                                 options.top ? options.top : DEFAULT_PAGE_ROWS));
    if (ok && options.json)
        json_print(json_report(&result));
    else if (ok)
        print_report(&result, options.top ? options.top : DEFAULT_TOP_SITES);
    size_curve_destroy(&curve);
    diagnosis_destroy(result.diagnosis);
    growth_classes_destroy(result.growth);
    job_destroy(&result.job);
    traces_destroy(&traces);
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const struct command report_command = {
    "report",
    "Explains where a GPU program's time goes, from a trace that libgpuprof.so recorded.\n"
    "\n"
    "Usage: gpuanalyze [OPTIONS] TRACE...\n"
    "\n"
    "A TRACE is a file or a folder.\n"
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
