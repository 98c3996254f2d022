#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/base/folder.h"
#include "analyzer/base/units.h"
#include "analyzer/commands/commands.h"
#include "analyzer/commands/recording.h"
#include "analyzer/commands/sweep_folder.h"
#include "analyzer/commands/sweep_run.h"
#include "analyzer/commands/sweep_watch.h"
#include "analyzer/input/run_inputs.h"

struct sweep {
    struct sweep_plan plan;
    const char *folder;
    size_t repeats, recorded, kept, failed;
    bool cpu_only;       /* --cpu: the recorder is not loaded */
    bool reads_counters; /* with the first repeat of each size */
    bool has_traces;     /* so the command is known to use the GPU */
    size_t timed;        /* of the recorded and kept runs, those with a time and no trace */
    bool keeps;          /* --keep: earlier runs count, whatever has changed */
    bool is_outdated;    /* something changed while the sweep ran */
    const char *unseen;  /* as in struct sweep_run, of any run */
    int stop_status;     /* once it is not 0, no further run starts */
};

static bool read_plan(const struct arguments *arguments, struct sweep_plan *plan)
{
    plan->command = arguments->program;
    if (!*plan->command)
        return complain(
            "put the command after --, as in: gpuanalyze sweep n=1M,2M,4M -- ./app {n}");
    bool ok = arguments->operands.count || complain("name the sizes before --, as in n=1M,2M,4M");
    FOR_EACH (axis, arguments->operands)
        ok = ok && sweep_plan_add(plan, *axis);
    return ok;
}

static void tell_of_counters(struct sweep *sweep, const struct counter_outcome *outcome)
{
    if (outcome->read_count)
        fprintf(stderr, "  run again to read the counters of %zu launch%s: %s\n",
                outcome->read_count, outcome->read_count == 1 ? "" : "es",
                duration_text((double)outcome->run_ns).text);
    if (outcome->problem)
        complain("%s: %s",
                 outcome->is_hopeless ? "going on without counters" : "counters are missing",
                 outcome->problem);
    sweep->reads_counters &= !outcome->is_hopeless;
    free(outcome->problem);
}

static void run_point(struct sweep *sweep, const struct sweep_point *point, const char *stem,
                      const char *label, bool is_first_repeat)
{
    AUTO_FREE char *log_path = format_string("%s.log", stem);
    int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (log < 0) {
        complain("cannot write %s: %s", log_path, strerror(errno));
        sweep->stop_status = EXIT_BAD_INPUT;
        return;
    }
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "%s ...\r", label);
    struct sweep_run run = {.point = point,
                            .stem = stem,
                            .expectation = sweep->cpu_only     ? EXPECT_TIME
                                           : sweep->has_traces ? EXPECT_TRACE
                                                               : EXPECT_EITHER,
                            .log = log,
                            .reads_counters = sweep->reads_counters && is_first_repeat};
    AUTO_FREE char *failure = sweep_run_make(&run);
    close(log);
    if (failure)
        complain("%s failed: %s. Its output is in %s", label, failure, log_path);
    else
        fprintf(stderr, "%s: %s%s\n", label,
                duration_text((double)(run.child.exit_ns - run.child.spawn_ns)).text,
                run.trace_count || sweep->cpu_only ? "" : ", no trace");
    tell_of_counters(sweep, &run.counters);
    sweep->has_traces |= !failure && run.trace_count;
    sweep->timed += !failure && !run.trace_count;
    sweep->unseen = run.unseen ? run.unseen : sweep->unseen;
    sweep->stop_status = !run.started          ? EXIT_BAD_INPUT
                         : run.child.interrupt ? 128 + run.child.interrupt
                                               : 0;
    (*(failure ? &sweep->failed : &sweep->recorded))++;
}

/* Once the command is known to use the GPU, a run that left only its time is still to do. */
static bool is_done(struct sweep *sweep, const char *stem)
{
    bool is_timed = (sweep->cpu_only || !sweep->has_traces) && sweep_has_run(stem, "csv");
    sweep->timed += is_timed;
    return is_timed || (!sweep->cpu_only && sweep_has_run(stem, "pb"));
}

/* Every size once, then every size again: drift in the machine then falls on all of them alike. */
static void run_all(struct sweep *sweep)
{
    sweep->has_traces = folder_has(sweep->folder, "*.pb");
    size_t points = sweep_point_count(&sweep->plan), total = points * sweep->repeats;
    for (size_t i = 0; i < total && !sweep->stop_status; i++) {
        AUTO(sweep_point_destroy) struct sweep_point point = sweep_point(&sweep->plan, i % points);
        AUTO_FREE char *stem =
            format_string("%s/%s.%zu", sweep->folder, point.name, i / points + 1);
        AUTO_FREE char *size = params_text(&point.params);
        AUTO_FREE char *label =
            format_string("[%zu/%zu] %s, repeat %zu", i + 1, total, size, i / points + 1);
        if (is_done(sweep, stem))
            sweep->kept++;
        else
            run_point(sweep, &point, stem, label, i / points == 0);
    }
}

static int summarise(const struct sweep *sweep)
{
    AUTO_FREE char *folder = shell_quoted(sweep->folder);
    bool is_mixed = sweep->timed && sweep->has_traces && !sweep->cpu_only;
    bool lacks_runs = sweep->failed || is_mixed || sweep->is_outdated;
    complain("%zu %s, %zu already there, %zu failed", sweep->recorded,
             sweep->cpu_only || (sweep->timed && !is_mixed) ? "timed" : "recorded", sweep->kept,
             sweep->failed);
    if (is_mixed)
        complain("%zu of those runs wrote no trace, though the others used the GPU", sweep->timed);
    else if (sweep->timed && !sweep->cpu_only)
        complain("no run wrote a trace, so their times are kept as those of a CPU command. If it "
                 "does use the GPU, it was NOT RECORDED: see the logs in %s, and remove the *.csv "
                 "there before trying again",
                 folder);
    if (sweep->unseen)
        complain("a later sweep keeps these runs only with --keep: %s", sweep->unseen);
    if (lacks_runs || sweep->stop_status)
        complain("run the same command again to redo only what is missing%s",
                 sweep->is_outdated
                     ? " or out of date, or with --keep if the change does not matter"
                     : "");
    else if (sweep->timed)
        complain("next: gpuanalyze offload --cpu %s TRACE...", folder);
    else
        complain("next: gpuanalyze predict --at %s=SIZE%s%s%s %s",
                 sweep->plan.axes[0].items[0].param.name, sweep->plan.axis_count > 1 ? "," : "",
                 sweep->plan.axis_count > 1 ? sweep->plan.axes[1].items[0].param.name : "",
                 sweep->plan.axis_count > 1 ? "=SIZE" : "", folder);
    return sweep->stop_status ? sweep->stop_status : lacks_runs ? EXIT_BAD_INPUT : EXIT_SUCCESS;
}

static bool prepare(const struct sweep *sweep)
{
    inputs_note_settings();
    if (!sweep->cpu_only && !recording_prepare())
        return complain("to time a CPU command, which needs no recorder, add --cpu");
    watch_prepare();
    return sweep_folder_claim(sweep->folder, sweep->plan.command) &&
           sweep_folder_review(sweep->folder, sweep->plan.axes[0].items[0].param.name,
                               sweep->keeps ? REVIEW_WHOLENESS : REVIEW_STRICTLY);
}

int sweep_main(const struct arguments *arguments)
{
    struct sweep sweep = {.folder = arguments->output ? arguments->output : "sweep",
                          .repeats = arguments->repeats ? arguments->repeats : 3,
                          .cpu_only = arguments->cpu_only,
                          .reads_counters = !arguments->no_counters,
                          .keeps = arguments->keep};
    int status = EXIT_BAD_INPUT;
    if (read_plan(arguments, &sweep.plan) && prepare(&sweep)) {
        run_all(&sweep);
        sweep.is_outdated =
            !sweep_folder_is_current(sweep.folder, sweep.plan.axes[0].items[0].param.name) &&
            !sweep.keeps;
        status = summarise(&sweep);
    }
    sweep_plan_destroy(&sweep.plan);
    return status;
}
