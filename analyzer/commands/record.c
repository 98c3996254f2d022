#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "analyzer/commands/commands.h"
#include "analyzer/commands/recording.h"
#include "proto/ancestors.h"
#include "proto/earlier_traces.h"

/* Options that stand for the recorder's settings. */
static const struct limit {
    int option;
    const char *variable, *rule;
} limits[] = {
    {'d', "GPUPROF_DELAY", "--delay takes a time, such as 2.5s, 500ms or 10min"},
    {'u', "GPUPROF_DURATION", "--duration takes a time above 0, such as 2.5s, 500ms or 10min"},
    {'w', "GPUPROF_WINDOW", "--window takes all or profiler"},
    {'m', "GPUPROF_MAX_SIZE", "--max-size takes a size of at least 4K, such as 500M or 2G"}};

/* The recorder would refuse a bad one only once the program runs, and so cost the whole run. */
static bool set_limit(const char *shim, const struct limit *limit, const char *value)
{
    if (!recording_accepts(shim, limit->variable, value))
        return complain("%s, not '%s'", limit->rule, value);
    setenv(limit->variable, value, 1);
    return true;
}

/* The recorder knows a folder only by its slash. The caller frees the result. */
static char *output_pattern(const char *given)
{
    struct stat status;
    bool lacks_slash =
        stat(given, &status) == 0 && S_ISDIR(status.st_mode) && given[strlen(given) - 1] != '/';
    return format_string("%s%s", given, lacks_slash ? "/" : "");
}

static void do_nothing(int number)
{
    (void)number;
}

/* The exit status is the program's, even if our own writes fail. Unlike an ignored signal, a
 * handler is not passed on to the program. */
static void survive(int number)
{
    if (signal(number, do_nothing) == SIG_IGN)
        signal(number, SIG_IGN);
}

static void tell_of_move(const char *from, const char *to, int error)
{
    if (error)
        complain("%s is from an EARLIER run, and cannot be moved aside: %s", from, strerror(error));
    else
        complain("moved %s, which is from an earlier run, to %s", from, to);
}

/* Left in place, an earlier run's traces would pass for this one's in the next step of a script. */
static void clear_output(const char *pattern, struct timespec start)
{
    struct newcomer newcomer = {.launch = launch_read(""),
                                .destination = {.pattern = pattern, .folder = ""},
                                .tell = tell_of_move};
    newcomer.destination.rank_variable = newcomer.launch.rank_variable;
    move_earlier_runs(&newcomer, start.tv_sec * INT64_C(1000000000) + start.tv_nsec);
}

static bool prepare(const char *const *values)
{
    const char *shim = recording_prepare();
    bool ok = shim != NULL;
    for (size_t i = 0; ok && i < COUNT_OF(limits); i++)
        ok = !values[i] || set_limit(shim, &limits[i], values[i]);
    return ok;
}

static int record(char *const *command, const char *output, const char *const *values)
{
    survive(SIGPIPE);
    survive(SIGXFSZ);
    struct timespec start;
    clock_gettime(CLOCK_REALTIME, &start);
    char *pattern = output ? output_pattern(output) : NULL;
    struct recording_request request = {.command = command, .output = pattern, .log = -1};
    struct recording recording = {.child.exit_status = EXIT_BAD_INPUT};
    if (prepare(values) && recording_make(&request, &recording)) {
        if (recording.has_failed)
            complain("recording failed%s",
                     recording.trace_count ? ", at least in part" : ", and no trace was written");
        else if (!recording.trace_count)
            complain("no trace was written: %s did not start CUDA or OpenCL", command[0]);
    }
    if (recording.has_failed || !recording.trace_count)
        clear_output(!pattern ? setting("GPUPROF_OUTPUT") : *pattern ? pattern : NULL, start);
    free(pattern);
    int status = recording.child.exit_status;
    return !status && recording.has_failed ? EXIT_BAD_INPUT : status;
}

static int run_record(int argc, char **argv, const struct selection *selection)
{
    (void)selection;
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},   {"delay", required_argument, NULL, 'd'},
        {"duration", required_argument, NULL, 'u'}, {"window", required_argument, NULL, 'w'},
        {"max-size", required_argument, NULL, 'm'}, {0}};
    const char *output = NULL, *values[COUNT_OF(limits)] = {0};
    for (int option; (option = next_option(argc, argv, "+o:", options)) != OPTIONS_END;) {
        if (option == OPTION_BAD)
            return EXIT_BAD_INPUT;
        if (option == 'o')
            output = optarg;
        for (size_t i = 0; i < COUNT_OF(limits); i++)
            values[i] = option == limits[i].option ? optarg : values[i];
    }
    if (optind == argc) {
        complain("name the program to record: gpuanalyze record -- ./app");
        return EXIT_BAD_INPUT;
    }
    return record(argv + optind, output, values);
}

const struct command record_command = {
    "record",
    "Runs a program under the recorder, then stores source lines in its trace. Unlike a bare\n"
    "LD_PRELOAD, it also times loading and tear-down. Signals are passed on to the program.\n"
    "\n"
    "Usage: gpuanalyze record [OPTION...] -- COMMAND [ARGUMENT...]\n"
    "\n"
    "  -o, --output PATH   default trace.pb; may hold %p (pid), %h (host), %r (rank), "
    "%q{VARIABLE}\n"
    "                      FOLDER/ gives the default names in that folder: one for each rank\n"
    "  --delay TIME        start recording this long after the program, such as 30s\n"
    "  --duration TIME     stop recording after this long; the program runs on\n"
    "  --window profiler   record only from cudaProfilerStart to cudaProfilerStop\n"
    "  --max-size SIZE     keep each trace under this size, such as 500M\n"
    "\n"
    "Examples:\n"
    "  gpuanalyze record -o big.pb -- ./app --size 1000000\n"
    "  gpuanalyze record -o job/ -- mpirun -n 4 ./app     on one machine\n"
    "  srun gpuanalyze record -o job/ -- ./app            on any number\n"
    "\n"
    "Exit status: the program's (128 + N after signal N). It is 2 if the program succeeded but\n"
    "recording was refused or failed, if an option is wrong, or if the recorder does not load.\n",
    run_record};
