#include "analyzer/commands/commands.h"
#include "analyzer/commands/job_loading.h"
#include "analyzer/output/check_output.h"

enum { EXIT_CHECK_FAILED = 1 };

struct check_options {
    bool json;
    char *baseline;
    const char *machine_path;
};

static bool read_options(int argc, char **argv, struct check_options *chosen, struct check *check)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},          {"max", required_argument, NULL, 'x'},
        {"allow", required_argument, NULL, 'a'},   {"baseline", required_argument, NULL, 'b'},
        {"machine", required_argument, NULL, 'm'}, {0}};
    for (int option; (option = next_option(argc, argv, "", options)) != OPTIONS_END;) {
        if (option == 'j')
            chosen->json = true;
        else if (option == 'b')
            chosen->baseline = optarg;
        else if (option == 'm')
            chosen->machine_path = optarg;
        else if (!(option == 'x' ? check_add_budget(check, optarg)
                                 : option == 'a' && check_allow(check, optarg)))
            return false;
    }
    return true;
}

static int run_check(int argc, char **argv, const struct selection *selection)
{
    struct check_options options = {0};
    struct check check = {0};
    bool ok = read_options(argc, argv, &options, &check);
    struct diagnosed_job run = {.selection = *selection, .machine_path = options.machine_path},
                         baseline = run;
    ok = ok && diagnosed_job_load(argv + optind, (size_t)(argc - optind), &run) &&
         (!options.baseline || diagnosed_job_load(&options.baseline, 1, &baseline)) &&
         check_run(&check, &run, options.baseline ? &baseline.job : NULL);
    if (ok && options.json)
        json_print(json_check(&check));
    else if (ok)
        print_check(&check);
    int status = !ok ? EXIT_BAD_INPUT : check.passed ? EXIT_SUCCESS : EXIT_CHECK_FAILED;
    check_destroy(&check);
    diagnosed_job_destroy(&run);
    diagnosed_job_destroy(&baseline);
    return status;
}

const struct command check_command = {
    "check",
    "Holds a run to budgets, for CI, over all its ranks. A run never passes if its program or its\n"
    "GPU work failed, if a trace is missing, incomplete or has no GPU work, or if a figure is "
    "unknown.\n"
    "\n"
    "Usage: gpuanalyze check [OPTIONS] TRACE...\n"
    "\n"
    "The traces must be of one run. Of several in a folder, FOLDER@last is the latest.\n"
    "\n"
    "  --max NAME=LIMIT  a budget; may be repeated. LIMIT is an amount (2.5s, 100MB, 500), or "
    "what\n"
    "                    may be added to the baseline's figure (+10%, +20ms, +0)\n"
    "  --baseline TRACE  an earlier run to compare with\n"
    "  --allow ID        do not count findings of this kind; may be repeated\n"
    "  --machine FILE    price fixes with this profile from gpuprof-calibrate\n"
    "  --json            print JSON, with times in nanoseconds\n"
    "\n"
    "Times: wall, working-time, transfer-time, kernel-time, copy-time\n"
    "Bytes: copy-bytes, upload-bytes, download-bytes, device-memory\n"
    "Counts: kernels, copies, waits, allocations, findings\n"
    "\n"
    "Without --max, the budget is findings=0. With a baseline, it is copy-bytes=+1%, copies=+1%,\n"
    "kernels=+1%, kernel-time=+10%, working-time=+25% and findings=+0.\n"
    "\n"
    "Examples:\n"
    "  gpuanalyze check --max copy-bytes=2GB --max findings=0 trace.pb\n"
    "  gpuanalyze check --baseline main.pb trace.pb\n"
    "\n"
    "Exit status: 0 passed, 1 failed, 2 bad usage or input.\n",
    run_check};
