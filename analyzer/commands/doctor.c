#include <string.h>

#include "analyzer/base/text.h"
#include "analyzer/commands/commands.h"
#include "analyzer/commands/doctor/checks.h"
#include "analyzer/commands/doctor/probe.h"
#include "analyzer/output/doctor_output.h"

static int run_doctor(int argc, char **argv, const struct selection *selection)
{
    (void)selection;
    if (argc == 3 && strcmp(argv[1], PROBE_OPTION) == 0)
        return probe_main(argv[2]);
    static const struct option options[] = {{"json", no_argument, NULL, 'j'}, {0}};
    bool as_json = false;
    for (int option; (option = next_option(argc, argv, "", options)) != OPTIONS_END;) {
        if (option == OPTION_BAD)
            return EXIT_BAD_INPUT;
        as_json = true;
    }
    if (optind < argc) {
        complain("doctor takes no arguments, but was given %s", argv[optind]);
        return EXIT_BAD_INPUT;
    }
    struct readiness readiness = {0};
    if (!checks_run(&readiness))
        return EXIT_BAD_INPUT;
    (as_json ? readiness_print_json : readiness_print_text)(&readiness);
    bool is_healthy = readiness_is_healthy(&readiness);
    readiness_destroy(&readiness);
    return is_healthy ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command doctor_command = {
    "doctor",
    "Says whether this machine can record, and if not, why and what to do. It ends with a trial\n"
    "recording of one small upload, and leaves no file behind. Run it in the folder, and with the\n"
    "variables, that the program will have.\n"
    "\n"
    "Usage: gpuanalyze doctor [--json]\n"
    "\n"
    "  --json   print JSON\n"
    "\n"
    "Examples:\n"
    "  gpuanalyze doctor\n"
    "  GPUPROF_OUTPUT=/scratch/run.%r.pb srun --gpus 1 gpuanalyze doctor\n"
    "\n"
    "Exit status: 0 it can record and no check failed, 1 otherwise, 2 bad usage.\n",
    run_doctor};
