#include <ctype.h>

#include "analyzer/commands/commands.h"
#include "analyzer/commands/job_loading.h"
#include "analyzer/output/findings_output.h"
#include "analyzer/output/job_output.h"

struct explain_options {
    bool json;
    const char *machine_path, *job_id, *number_text;
    size_t number;
};

static bool read_options(int argc, char **argv, struct explain_options *chosen)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"machine", required_argument, NULL, 'm'},
                                            {"job", required_argument, NULL, 'J'},
                                            {0}};
    for (int option; (option = next_option(argc, argv, "", options)) != OPTIONS_END;) {
        if (option == 'j')
            chosen->json = true;
        else if (option == 'm')
            chosen->machine_path = optarg;
        else if (option == 'J')
            chosen->job_id = optarg;
        else
            return false;
    }
    if (argc - optind < 2)
        return complain("explain needs a trace and the number of a finding: "
                        "gpuanalyze explain trace.pb 1");
    char *end = NULL;
    const char *text = chosen->number_text = argv[argc - 1];
    chosen->number = strtoul(text, &end, 10);
    return (isdigit((unsigned char)*text) && !*end && chosen->number > 0) ||
           complain("findings are numbered from 1, as in the report; '%s' is no such number", text);
}

static bool explain(struct diagnosed_job *run, const struct explain_options *options)
{
    const struct job *job = &run->job;
    if (!job->findings.count && run->diagnosis->withheld)
        return complain("there is no finding %s in %s. %s", options->number_text, job->focus->path,
                        run->diagnosis->withheld);
    if (options->number > job->findings.count)
        return complain("there is no finding %s: the report on %s has %s", options->number_text,
                        job_has_several(job) ? "these traces" : job->focus->path,
                        job->findings.count ? count_text((double)job->findings.count).text
                                            : "none");
    const struct job_finding *finding = &job->findings.items[options->number - 1];
    if (!diagnosed_job_hold(run, finding->process))
        return false;
    if (options->json) {
        json_t *explanation = json_explanation(run->diagnosis, job_finding_index(finding));
        json_object_set_new(explanation, "number", json_integer((json_int_t)options->number));
        json_place_in_job(explanation, job, finding);
        json_print(explanation);
    } else {
        print_place_in_job(job, finding);
        print_explanation(run->diagnosis, job_finding_index(finding));
    }
    return true;
}

static int run_explain(int argc, char **argv, const struct selection *selection)
{
    struct explain_options options = {0};
    bool ok = read_options(argc, argv, &options);
    struct diagnosed_job run = {.selection = *selection,
                                .machine_path = options.machine_path,
                                .job = {.wanted_id = options.job_id, .may_choose_run = true}};
    ok = ok && diagnosed_job_load(argv + optind, (size_t)(argc - optind - 1), &run) &&
         explain(&run, &options);
    diagnosed_job_destroy(&run);
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const struct command explain_command = {
    "explain",
    "Shows the stack and the arithmetic behind a finding, and a sketch of its fix.\n"
    "\n"
    "Usage: gpuanalyze explain [OPTIONS] TRACE... N\n"
    "\n"
    "N is the finding's number in the report on the same traces, with the same options.\n"
    "\n"
    "  --json          print JSON, with times in nanoseconds\n"
    "  --job ID        of the traces of several jobs, take this one's\n"
    "  --machine FILE  price the fix with this profile from gpuprof-calibrate\n"
    "\n"
    "Example:\n"
    "  gpuanalyze explain trace.pb 1\n",
    run_explain};
