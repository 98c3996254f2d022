#include <getopt.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/units.h"
#include "analyzer/commands/commands.h"
#include "analyzer/commands/counter_run.h"
#include "analyzer/commands/recording.h"
#include "proto/ancestors.h"
#include "proto/earlier_traces.h"

/* The recorder would refuse a bad one only once the program runs, and so cost the whole run. */
static bool set_limit(const char *shim, const char *variable, const char *value, const char *rule)
{
    if (value && !recording_accepts(shim, variable, value))
        return complain("%s, not '%s'", rule, value);
    return !value || setenv(variable, value, 1) == 0;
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
static void clear_output(const char *given, int64_t start_ns)
{
    const char *pattern = !given ? setting("GPUPROF_OUTPUT") : *given ? given : NULL;
    struct newcomer newcomer = {.launch = launch_read(""),
                                .destination = {.pattern = pattern, .folder = ""},
                                .tell = tell_of_move};
    newcomer.destination.rank_variable = newcomer.launch.rank_variable;
    move_earlier_runs(&newcomer, start_ns);
}

static bool is_armed(const struct arguments *arguments)
{
    const char *window = arguments->window ? arguments->window : setting("GPUPROF_WINDOW");
    return window && strcmp(window, "manual") == 0;
}

static bool suits_counters(const struct arguments *arguments, const struct launch *launch)
{
    if (arguments->delay || arguments->duration ||
        (arguments->window && strcmp(arguments->window, "all") != 0) || is_armed(arguments))
        return complain("--counters needs a whole run, to find its launches again: drop --delay, "
                        "--duration and --window, and give the program less to do");
    if (launch_has_peers(launch))
        return complain("--counters runs the command twice, which one rank of a job cannot do: put "
                        "gpuanalyze record --counters before the launcher");
    return true;
}

/* Returns the signal that interrupted it, or 0. */
static int read_counters(const struct counter_request *request)
{
    struct counter_outcome outcome = counter_run(request);
    if (outcome.read_count)
        complain("read the counters of %zu of %zu chosen launches, in a second run of %s",
                 outcome.read_count, outcome.planned_count,
                 duration_text((double)outcome.run_ns).text);
    if (outcome.problem)
        complain("%s: %s", outcome.read_count ? "counters are missing" : "no counters were read",
                 outcome.problem);
    else if (!outcome.read_count && !outcome.interrupt)
        complain("no counters were read: %s",
                 outcome.planned_count ? "the second run did not make the same launches"
                                       : "the program has no CUDA kernel that is safe to read");
    free(outcome.problem);
    return outcome.interrupt;
}

static bool prepare(const struct arguments *arguments, const struct launch *launch)
{
    if (arguments->counters && !suits_counters(arguments, launch))
        return false;
    if (is_armed(arguments) && (arguments->output || arguments->delay || arguments->duration))
        return complain("--window manual takes no -o, --delay or --duration: each gpuanalyze "
                        "capture has its own");
    const char *shim = recording_prepare();
    return shim &&
           set_limit(shim, "GPUPROF_DELAY", arguments->delay,
                     "--delay takes a time, such as 2.5s, 500ms or 10min") &&
           set_limit(shim, "GPUPROF_DURATION", arguments->duration,
                     "--duration takes a time above 0, such as 2.5s, 500ms or 10min") &&
           set_limit(shim, "GPUPROF_WINDOW", arguments->window,
                     "--window takes all, profiler or manual") &&
           set_limit(shim, "GPUPROF_SAMPLE", arguments->sample, "--sample takes on or off") &&
           set_limit(shim, "GPUPROF_MAX_SIZE", arguments->max_size,
                     "--max-size takes a size of at least 4K, such as 500M or 2G");
}

/* After a wrong word there is no telling where the options end, so all before -- are searched. */
void record_clear_after_bad_usage(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'}, {0}};
    int64_t now_ns = clock_ns(CLOCK_REALTIME);
    bool names_output = false;
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, "-:o:", options, NULL)) != -1;) {
        if (code != 'o')
            continue;
        AUTO_FREE char *pattern = output_pattern(optarg);
        clear_output(pattern, now_ns);
        names_output = true;
    }
    if (!names_output)
        clear_output(NULL, now_ns);
}

/* Only a file can be read twice. */
static int64_t input_offset(void)
{
    struct stat input;
    return fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode)
               ? lseek(STDIN_FILENO, 0, SEEK_CUR)
               : -1;
}

static bool start(const struct arguments *arguments, const struct recording_request *request,
                  struct recording *recording)
{
    if (arguments->counters)
        complain("the program will run twice: to be timed, and then, with its output hidden, to "
                 "read hardware counters");
    return recording_make(request, recording);
}

int record_main(const struct arguments *arguments)
{
    char *const *command = arguments->program;
    survive(SIGPIPE);
    survive(SIGXFSZ);
    int64_t start_ns = clock_ns(CLOCK_REALTIME);
    AUTO_FREE char *pattern = arguments->output ? output_pattern(arguments->output) : NULL;
    struct launch launch = launch_read("");
    AUTO(strings_destroy) string_list traces = {0};
    struct counter_request second_run = {command, &traces, .input_offset = input_offset()};
    struct recording_request request = {.command = command,
                                        .traces = &traces,
                                        .output = pattern,
                                        .log = -1,
                                        .makes_shares = launch_has_peers(&launch)};
    struct recording recording = {.child.exit_status = EXIT_BAD_INPUT};
    if (!*command) {
        complain("name the program to record: gpuanalyze record -- ./app");
    } else if (prepare(arguments, &launch) && start(arguments, &request, &recording)) {
        if (recording.has_failed)
            complain("recording failed%s",
                     recording.trace_count ? ", at least in part" : ", and no trace was written");
        else if (!recording.trace_count && !is_armed(arguments))
            complain("no trace was written: %s did not start CUDA or OpenCL", command[0]);
    }
    if ((recording.has_failed || !recording.trace_count) && !is_armed(arguments))
        clear_output(pattern, start_ns);
    int status = recording.child.exit_status;
    second_run.plain_ns = recording.child.exit_ns - recording.child.spawn_ns;
    if (arguments->counters && traces.count) {
        if (status || recording.child.interrupt || recording.has_failed)
            complain("no counters were read: the first run did not end well");
        else if ((status = read_counters(&second_run)))
            status += 128;
    }
    return !status && recording.has_failed ? EXIT_BAD_INPUT : status;
}
