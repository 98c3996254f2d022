#include "analyzer/commands/sweep_run.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/folder.h"
#include "analyzer/commands/recording.h"
#include "analyzer/commands/sweep_folder.h"
#include "analyzer/commands/sweep_watch.h"
#include "analyzer/input/cpu_timings.h"
#include "analyzer/input/load.h"
#include "analyzer/run/failures.h"
#include "analyzer/summary/grouping.h"

/* Traces wait in a folder of their own until the run has proved good, so that those of all its
 * processes are found, on whichever machine they ran, and a failed run's are never read. */
struct attempt {
    struct sweep_run *run;
    char *folder;
    struct watch watch;
    bool recording_failed;
    trace_list traces;
    struct grouping grouping; /* in the order of `traces` */
    char *fault;              /* that killed a context */
    bool is_incomplete;
};

/* GPUPROF_OUTPUT is a pattern, and the program may change its folder before it starts CUDA. */
static char *output_pattern(const char *path)
{
    AUTO_FREE char *folder = *path == '/' ? NULL : getcwd(NULL, 0);
    AUTO_FREE char *absolute =
        format_string("%s%s%s", folder ? folder : "", folder ? "/" : "", path);
    char *pattern = allocate(strlen(absolute) + 1, 2), *end = pattern;
    for (const char *at = absolute; *at; at++)
        end = *at == '%' ? stpcpy(end, "%%") : mempcpy(end, at, 1);
    return pattern;
}

/* What a failed attempt left stays to be looked at, until the next one. */
static bool clear_folder(const char *folder)
{
    struct stat left;
    if (stat(folder, &left) != 0)
        return true;
    if (!S_ISDIR(left.st_mode))
        return sweep_move_to_earlier(folder);
    const char *name = file_name_of(folder);
    AUTO_FREE char *earlier = format_string("%.*searlier", (int)(name - folder), folder);
    AUTO_FREE char *place = format_string("%s/%s-XXXXXX", earlier, name);
    mkdir(earlier, 0777); /* if this fails, so does the move */
    return (mkdtemp(place) && rename(folder, place) == 0) ||
           complain("cannot move %s to %s: %s", folder, earlier, strerror(errno));
}

static void run_program(struct attempt *attempt)
{
    struct sweep_run *run = attempt->run;
    char *const *command = run->point->command.items;
    if (run->expectation == EXPECT_TIME) {
        run->started = child_run(command, run->log, &run->child);
        return;
    }
    AUTO_FREE char *folder = format_string("%s/", attempt->folder),
                   *pattern = output_pattern(folder);
    struct recording recording;
    run->started = recording_make(
        &(struct recording_request){command, pattern, &run->point->params, run->log, false, NULL},
        &recording);
    run->child = recording.child;
    attempt->recording_failed = recording.has_failed;
}

static void read_traces(struct attempt *attempt)
{
    if (folder_has(attempt->folder, "*.pb"))
        traces_find(&attempt->folder, 1, &attempt->traces);
    attempt->run->trace_count = attempt->traces.count;
    FOR_EACH (trace, attempt->traces) {
        AUTO(run_release) struct run *run = run_load(trace->path, NULL);
        attempt->is_incomplete |= !run || !run_is_complete(run);
        if (!run)
            continue;
        if (run->lost_context && !attempt->fault)
            attempt->fault = format_string("%s", lost_context_reason(run));
        grouping_add(&attempt->grouping, run);
        watch_expect(&attempt->watch, run);
    }
    grouping_settle(&attempt->grouping, UNDATED_ARE_REPEATS);
}

/* Processes without ranks may as well have run one after the other. */
static bool is_one_run(const struct grouping *grouping)
{
    bool has_ranks = false;
    FOR_EACH (process, grouping->processes)
        has_ranks |= is_rank(process);
    return grouping->processes.count == 1 || (has_ranks && grouping->run_count == 1);
}

static char *failure_of(const struct attempt *attempt)
{
    const struct sweep_run *run = attempt->run;
    if (attempt->fault) {
        size_t length = strlen(attempt->fault);
        return format_string("%.*s", (int)length - (attempt->fault[length - 1] == '.'),
                             attempt->fault);
    }
    if (run->child.signal)
        return format_string("ended by signal %d", run->child.signal);
    if (run->child.exit_status)
        return format_string("exit status %d", run->child.exit_status);
    if (run->child.interrupt)
        return format_string("interrupted");
    if (!run->trace_count)
        return attempt->recording_failed || run->expectation == EXPECT_TRACE
                   ? format_string("no trace was written: it %s",
                                   attempt->recording_failed ? "could not be recorded"
                                                             : "did not start CUDA or OpenCL")
                   : NULL;
    if (attempt->is_incomplete)
        return format_string("its trace is incomplete");
    if (attempt->recording_failed)
        return format_string("not all of it could be recorded");
    return is_one_run(&attempt->grouping)
               ? NULL
               : format_string("%zu processes used the GPU, and they are not the ranks of one job",
                               run->trace_count);
}

static char *final_name(const struct attempt *attempt, size_t index)
{
    const struct process_identity *process = &attempt->grouping.processes.items[index];
    const char *stem = attempt->run->stem;
    return is_rank(process) ? format_string("%s.rank%lld.pb", stem, (long long)process->rank)
           : attempt->traces.count == 1 ? format_string("%s.pb", stem)
                                        : format_string("%s.part%zu.pb", stem, index);
}

static char *keep_result(const struct attempt *attempt, size_t index)
{
    const struct sweep_run *run = attempt->run;
    AUTO_FREE char *path =
        run->trace_count ? final_name(attempt, index) : format_string("%s.csv", run->stem);
    double wall_ns = (double)(run->child.exit_ns - run->child.spawn_ns);
    bool kept = (access(path, F_OK) != 0 || sweep_move_to_earlier(path)) &&
                (run->trace_count ? rename(attempt->traces.items[index].path, path) == 0
                                  : cpu_timing_write(path, &run->point->params, wall_ns));
    return kept ? NULL : format_string("cannot write %s: %s", path, strerror(errno));
}

/* The list comes first, so that a job whose traces did not all get their names is found out. */
static char *keep_results(const struct attempt *attempt)
{
    const struct sweep_run *run = attempt->run;
    size_t count = run->trace_count ? run->trace_count : 1;
    AUTO_FREE char *list =
        format_string("%s.%s.inputs", run->stem, run->trace_count ? "pb" : "csv");
    char *failure =
        watch_save(&attempt->watch, list, count) ? NULL : format_string("cannot write %s", list);
    for (size_t i = 0; !failure && i < count; i++)
        failure = keep_result(attempt, i);
    return failure;
}

static void read_counters(const struct attempt *attempt)
{
    struct sweep_run *run = attempt->run;
    AUTO_FREE string_list paths = {0};
    FOR_EACH (trace, attempt->traces)
        APPEND(paths) = trace->path;
    run->counters = counter_run(&(struct counter_request){
        run->point->command.items, &paths, run->child.exit_ns - run->child.spawn_ns, -1});
    run->child.interrupt = run->counters.interrupt;
}

char *sweep_run_make(struct sweep_run *run)
{
    struct attempt attempt = {.run = run, .folder = format_string("%s.unfinished", run->stem)};
    char *failure;
    if (clear_folder(attempt.folder) && watch_start(&attempt.watch)) {
        run_program(&attempt);
        watch_stop(&attempt.watch, run->point->command.items);
        read_traces(&attempt);
        failure = failure_of(&attempt);
        if (!failure && run->reads_counters)
            read_counters(&attempt);
        failure = failure ? failure : keep_results(&attempt);
        run->unseen = failure ? NULL : attempt.watch.unseen;
        rmdir(attempt.folder);
    } else {
        failure = format_string("it was not started");
    }
    watch_destroy(&attempt.watch);
    traces_destroy(&attempt.traces);
    grouping_destroy(&attempt.grouping);
    free(attempt.fault);
    free(attempt.folder);
    return failure;
}
