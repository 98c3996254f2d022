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
#include "analyzer/commands/sweep_ladder.h"
#include "analyzer/commands/sweep_run.h"
#include "analyzer/commands/sweep_watch.h"
#include "analyzer/input/run_inputs.h"

#define DEFAULT_BUDGET_NS (5 * INT64_C(60000000000))

struct sweep {
    struct sweep_plan plan;
    struct param target;  /* of --for; its value is 0 without that */
    struct ladder ladder; /* which then adds the plan's sizes */
    const char *folder;
    size_t repeats, recorded, kept, failed;
    bool cpu_only;       /* --cpu: the recorder is not loaded */
    bool reads_counters; /* with the first repeat of each size */
    bool has_traces;     /* so the command is known to use the GPU */
    size_t timed;        /* of the recorded and kept runs, those with a time and no trace */
    bool keeps;          /* --keep: earlier runs count, whatever has changed */
    bool is_outdated;    /* something changed while the sweep ran */
    bool is_cut_short;   /* --for could not choose the next size */
    const char *unseen;  /* as in struct sweep_run, of any run */
    int stop_status;     /* once it is not 0, no further run starts */
};

/* The plan gets the first size, which an operand may give. */
static bool read_ladder(const struct arguments *arguments, struct sweep *sweep)
{
    struct param *target = &sweep->target;
    const char *value = param_name_parse(arguments->sweep_for, target);
    if (!value || !size_parse(value, &target->value) || target->value < 2)
        return complain("--for takes one name and a number from 2 up, such as n=160M, not '%s'",
                        arguments->sweep_for);
    if (sweep->cpu_only)
        return complain("--for chooses sizes by what the GPU does, so it cannot go with --cpu");
    int64_t budget_ns = DEFAULT_BUDGET_NS;
    if (arguments->time_budget &&
        (!duration_parse(arguments->time_budget, &budget_ns) || !budget_ns))
        return complain("--budget takes a time, such as 90s or 10min, not '%s'",
                        arguments->time_budget);
    sweep->ladder = (struct ladder){target->value, (double)budget_ns,
                                    .runs_each = (double)sweep->repeats + sweep->reads_counters};
    AUTO_FREE char *first = format_string("%s=%.16g", target->name, ladder_first(target->value));
    if (!sweep_plan_add(&sweep->plan,
                        arguments->operands.count ? arguments->operands.items[0] : first))
        return false;
    const struct param *start = &sweep->plan.axes[0].items[0].param;
    return (arguments->operands.count <= 1 && sweep->plan.axes[0].count == 1 && !start->in_bytes &&
            strcmp(start->name, target->name) == 0 && start->value < target->value) ||
           complain("with --for, give at most the size to start from, which must be smaller: %s",
                    first);
}

static bool read_plan(const struct arguments *arguments, struct sweep *sweep)
{
    sweep->plan.command = arguments->program;
    if (!*arguments->program)
        return complain(
            "put the command after --, as in: gpuanalyze sweep n=1M,2M,4M -- ./app {n}");
    if (arguments->sweep_for)
        return read_ladder(arguments, sweep);
    if (arguments->time_budget)
        return complain(
            "--budget limits the sizes that --for chooses; sizes that are named all run");
    bool ok =
        arguments->operands.count ||
        complain("name the sizes before --, as in n=1M,2M,4M, or the one to predict: --for n=1G");
    FOR_EACH (axis, arguments->operands)
        ok = ok && sweep_plan_add(&sweep->plan, *axis);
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

/* Returns the stem of its files, which the caller frees. */
static char *run_unless_done(struct sweep *sweep, size_t index, size_t repeat, const char *progress)
{
    AUTO(sweep_point_destroy) struct sweep_point point = sweep_point(&sweep->plan, index);
    char *stem = format_string("%s/%s.%zu", sweep->folder, point.name, repeat);
    AUTO_FREE char *size = params_text(&point.params);
    AUTO_FREE char *label = format_string("[%s] %s, repeat %zu", progress, size, repeat);
    if (is_done(sweep, stem))
        sweep->kept++;
    else
        run_point(sweep, &point, stem, label, repeat == 1);
    return stem;
}

/* Makes the first run of each size, and leaves in the plan those that it could learn from. */
static void climb(struct sweep *sweep)
{
    AUTO_FREE char *stem = NULL, *why = NULL;
    const size_t *count = &sweep->plan.axes[0].count;
    while (!why) {
        AUTO_FREE char *before = stem, *progress = format_string("%zu", *count);
        stem = run_unless_done(sweep, *count - 1, 1, progress);
        if (sweep->stop_status || sweep->failed || sweep->timed ||
            !ladder_add(&sweep->ladder, sweep->folder, stem, before)) {
            sweep_plan_drop_last(&sweep->plan);
            sweep->is_cut_short = true;
            if (!*count && !sweep->stop_status)
                complain("if the program needs a larger size, give the one to start from: --for "
                         "%s=%.16g %s=SIZE",
                         sweep->target.name, sweep->target.value, sweep->target.name);
            return;
        }
        double next = ladder_next(&sweep->ladder, &why);
        if (next > 0)
            sweep_plan_extend(&sweep->plan, next);
    }
    complain("stopping at %zu size%s: %s", *count, plural((double)*count), why);
}

/* Every size once, then every size again: drift in the machine then falls on all of them alike. */
static void run_all(struct sweep *sweep)
{
    sweep->has_traces = folder_has(sweep->folder, "*.pb");
    if (sweep->target.value > 0)
        climb(sweep);
    size_t points = sweep_point_count(&sweep->plan), total = points * sweep->repeats;
    for (size_t i = sweep->target.value > 0 ? points : 0; i < total && !sweep->stop_status; i++) {
        AUTO_FREE char *progress = format_string("%zu/%zu", i + 1, total);
        free(run_unless_done(sweep, i % points, i / points + 1, progress));
    }
}

static int summarise(const struct sweep *sweep)
{
    AUTO_FREE char *folder = shell_quoted(sweep->folder);
    bool is_mixed = sweep->timed && sweep->has_traces && !sweep->cpu_only;
    bool lacks_runs = sweep->failed || is_mixed || sweep->is_outdated || sweep->is_cut_short;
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
    else if (sweep->target.value > 0)
        complain("next: gpuanalyze predict --at %s=%.16g %s", sweep->target.name,
                 sweep->target.value, folder);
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
                          .reads_counters = !arguments->no_counters && !arguments->cpu_only,
                          .keeps = arguments->keep};
    int status = EXIT_BAD_INPUT;
    if (read_plan(arguments, &sweep) && prepare(&sweep)) {
        run_all(&sweep);
        sweep.is_outdated =
            !sweep_folder_is_current(sweep.folder, sweep.plan.axes[0].items[0].param.name) &&
            !sweep.keeps;
        status = summarise(&sweep);
    }
    sweep_plan_destroy(&sweep.plan);
    free(sweep.ladder.rungs.items);
    return status;
}
