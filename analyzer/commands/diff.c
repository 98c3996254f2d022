#include "analyzer/commands/commands.h"
#include "analyzer/commands/job_loading.h"
#include "analyzer/output/diff_output.h"
#include "analyzer/output/html/pages.h"

struct diff_options {
    bool json;
    size_t top;
    const char *machine_path, *html_path;
};

static bool read_options(int argc, char **argv, struct diff_options *chosen)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"html", required_argument, NULL, 'P'},
                                            {"top", required_argument, NULL, 't'},
                                            {"machine", required_argument, NULL, 'm'},
                                            {0}};
    for (int option; (option = next_option(argc, argv, "", options)) != OPTIONS_END;) {
        if (option == 'j')
            chosen->json = true;
        else if (option == 'P')
            chosen->html_path = optarg;
        else if (option == 'm')
            chosen->machine_path = optarg;
        else if (option != 't' || !count_option("--top", 1000000, &chosen->top))
            return false;
    }
    if (chosen->html_path && !page_path_is_free(chosen->html_path))
        return false;
    return argc - optind == 2 || complain("diff needs two traces: gpuanalyze diff OLD NEW");
}

static int diff_main(int argc, char **argv, const struct selection *selection)
{
    struct diff_options options = {.top = DEFAULT_TOP_CHANGES};
    bool ok = read_options(argc, argv, &options);
    struct diagnosed_job before = {.selection = *selection, .machine_path = options.machine_path},
                         after = before;
    ok = ok && diagnosed_job_load(argv + optind, 1, &before) &&
         diagnosed_job_load(argv + optind + 1, 1, &after) &&
         diagnosed_job_focus(&before, process_to_compare(&before.job, &before.job, &after.job)) &&
         diagnosed_job_focus(&after, process_to_compare(&after.job, &before.job, &after.job));
    if (ok) {
        struct run_diff diff = run_diff_of(&before, &after);
        ok = !options.html_path || write_diff_page(options.html_path, &diff, options.top);
        if (ok && options.json)
            json_print(json_run_diff(&diff));
        else if (ok)
            print_run_diff(&diff, options.top);
        run_diff_destroy(&diff);
    }
    diagnosed_job_destroy(&before);
    diagnosed_job_destroy(&after);
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const struct command diff_command = {
    "diff",
    "Shows what changed between two runs, by cost class and by site, and puts the saving that the\n"
    "old run's findings promised beside the one achieved. Sites match across rebuilds.\n"
    "\n"
    "Usage: gpuanalyze diff [OPTIONS] OLD NEW\n"
    "\n"
    "Each is one run: a file or a folder. Of several runs in a folder, FOLDER@2 is the second.\n"
    "\n"
    "  --json          print JSON, with times in nanoseconds\n"
    "  --html FILE     also write a page with the two runs side by side\n"
    "  --machine FILE  price fixes with this profile from gpuprof-calibrate\n"
    "  --top N         list up to N sites\n"
    "\n"
    "Example, after a second recording has moved the first to trace.1.pb:\n"
    "  gpuanalyze diff trace.1.pb trace.pb\n",
    diff_main};
