#include "analyzer/findings/longer_run.h"

#include <string.h>

#include "analyzer/run/cursor.h"
#include "analyzer/run/stack.h"

/* Half-widths of 90% ranges, as shares: by how much another run on the same machine differs in its
 * kernels, and in what it does once. */
#define KERNEL_PACE_SHARE 0.02
#define ONCE_SHARE 0.15
/* Of a script's step outside its kernels, up to this much has been recording's cost beyond what the
 * replay takes out. */
#define UNSEEN_RECORDER_SHARE 0.25
/* Student's t at 90%, for errors that come from six blocks of steps. */
#define RANGE_IN_BLOCK_ERRORS 2.0

/* With fewer, what comes every tenth or twentieth step cannot show twice. */
enum { FEW_TURNS = 20, CURVE_POINTS = 32 };
#define NOTABLE_SHARE 0.02

const struct process_summary *run_model_process(const struct job *job)
{
    FOR_EACH (process, job->processes) {
        if (process->troubles[TROUBLE_LOST_CONTEXT]) {
            AUTO_FREE char *text = trouble_text(process, TROUBLE_LOST_CONTEXT);
            complain("cannot predict from a run that went wrong. %s", text);
            return NULL;
        }
    }
    struct job_pace pace = job_pace_of(job, true);
    if (!pace.has_loop)
        complain("--steps needs a loop, and none was found in %s. Record more steps, or ask for "
                 "more data with --scale",
                 pace.process->trace);
    return pace.has_loop ? pace.process : NULL;
}

/* Where a stretch has turns of both kinds, they share its time evenly. */
static struct device_pace device_pace_of(const struct report *report, int64_t operation,
                                         struct pace pace, int64_t all_ns)
{
    const struct run *run = report->run;
    const struct turns *turns = &report->turns;
    AUTO_FREE double *amounts = allocate(turns->stretches.count, sizeof *amounts);
    double loop_ns = 0, steady_ns = 0;
    FOR_EACH_SEGMENT (segment, run) {
        FOR_EACH (work, segment->work) {
            if (!work->call || !is_steady_call(&run->loop, work->call->number) ||
                !work_is_timed(work) || run->origins.items[work->origin].operation != operation)
                continue;
            size_t index = COUNT_UP_TO(turns->stretches, first_call, work->call->number) - 1;
            const struct turn_stretch *stretch = &turns->stretches.items[index];
            double ns =
                (double)(work->duration_ns * stretch->steady_turns) / (double)stretch->turns;
            amounts[index] += ns;
            steady_ns += ns;
            loop_ns += (double)work->duration_ns;
        }
    }
    pace.turn_ns = trend_over(turns, amounts);
    pace.opening_ns =
        ratio_or(loop_ns - steady_ns - pace.openings * pace.turn_ns.mean, pace.openings, 0);
    pace.lone_ns = 0;
    return (struct device_pace){fmax((double)all_ns - loop_ns, 0), pace};
}

static void add_notes(struct run_model *model, const struct job *job)
{
    const struct process_summary *process = model->pace.process;
    const struct run *run = model->diagnosis->report->run;
    note_list *notes = &model->notes;
    job_describe_troubles(job, TROUBLE_NO_WORK, NULL, notes);
    if (!process_is_whole(process) || process_failed(process))
        notes_add(notes, "The trace may hold only a part of the run. What the program does before "
                         "or after that, such as loading or saving, is not counted.");
    if (job_has_several(job))
        notes_add(notes, "The steps, kernels, copies and classes are those of %s.", process->name);
    if (job_chose_run(job))
        notes_add(notes, "Of %zu runs, this goes by that of %s.", job->runs.count, process->trace);
    if (run->is_foreign)
        notes_add(notes, "Times from another profiler's file include its overhead.");
    if (model->keeps_recorder)
        notes_add(notes, "The recorder's cost is left in, since a replay does not hold.");
    if (process->turns.steady_count < FEW_TURNS)
        notes_add(notes,
                  "Only %s steps are steady: too few to show what comes now and then, such as "
                  "logging or a loader that runs dry.",
                  count_text((double)process->turns.steady_count).text);
    note_cpu_device(run, notes);
}

struct run_model run_model_of(const struct diagnosed_job *loaded)
{
    const struct job *job = &loaded->job;
    const struct report *report = loaded->report;
    bool keeps_recorder = isnan(JOB_FIGURE(job, working_ns, COMBINE_ELAPSED).value);
    struct run_model model = {loaded->diagnosis, job_pace_of(job, keeps_recorder),
                              .keeps_recorder = keeps_recorder};
    const struct pace *pace = &model.pace.process->pace;
    model.wall_ns = JOB_FIGURE(job, wall_ns, COMBINE_ELAPSED).value -
                    JOB_FIGURE(job, recorded_working_ns, COMBINE_ELAPSED).value +
                    model.pace.working_ns;
    model.once_ns = fmax(model.wall_ns - model.pace.share * pace_loop_ns(pace, pace->turns), 0);
    model.kernels = device_pace_of(report, OP_LAUNCH, *pace, report->accounting.totals.kernel_ns);
    model.copies = device_pace_of(report, OP_COPY, *pace, report->accounting.totals.copy_ns);
    add_notes(&model, job);
    return model;
}

/* By how much the added turns take less, if they stop lengthening or go on shortening. */
static double slope_doubt_ns(const struct pace *pace, double added)
{
    double slope = pace->turn_ns.slope;
    if (slope >= 0)
        return slope * added * added / 2;
    double last_ns = fmax(pace->turn_ns.mean + slope * (pace->turns - pace->warm_up_turns) / 2, 0);
    double falling = fmin(added, last_ns / -slope);
    return last_ns * (added - falling) - slope * falling * falling / 2;
}

/* By how much they differ from that if they go at the whole loop's mean, and not its last level. */
static double shift_doubt_ns(const struct pace *pace, double added)
{
    return -pace->turn_ns.shift * added * pace->turn_ns.early_turns /
           (pace->turns - pace->warm_up_turns);
}

/* At the high end, a delay that only one turn had recurs. Another run differs by `share`. */
static struct estimate loop_estimate(struct pace pace, double turns, double share)
{
    const struct trend *trend = &pace.turn_ns;
    double ns = pace_loop_ns(&pace, turns), added = fmax(turns - pace.turns, 0);
    double sloping = trend->slope > 0 ? added : pace.turns;
    double error_ns = hypot(trend->error, trend->slope_error * sloping / 2);
    double step_ns = fmax(trend->mean, pace_turn_ns(&pace, turns));
    double width = hypot(share, RANGE_IN_BLOCK_ERRORS * ratio_or(error_ns, step_ns, 0));
    double shift_ns = shift_doubt_ns(&pace, added);
    double least_ns = fmax(ns - slope_doubt_ns(&pace, added), 0);
    double lone_ns = pace.lone_ns * added / (pace.turns - pace.warm_up_turns);
    return (struct estimate){ns, fmin(least_ns * exp(-width), ns + shift_ns),
                             fmax(ns * exp(width), ns + shift_ns) + lone_ns};
}

static struct estimate device_estimate(const struct device_pace *device, double turns, double share)
{
    struct estimate ns = exactly(device->once_ns);
    estimate_add(&ns, loop_estimate(device->pace, turns, share), 1);
    return ns;
}

/* Kernels that lengthen may hide behind the host at first, but then set the pace. */
static struct estimate steps_estimate(const struct run_model *model, double turns)
{
    const struct pace *pace = &model->pace.process->pace, *kernels = &model->kernels.pace;
    double recorded_ns = model->pace.share * pace_loop_ns(pace, pace->turns);
    double busy = ratio_or(pace_loop_ns(kernels, pace->turns), recorded_ns, 0);
    struct estimate ns = {0}, least = {0};
    estimate_add(
        &ns,
        loop_estimate(*pace, turns, hypot(KERNEL_PACE_SHARE, HOST_PACE_SHARE * fmax(1 - busy, 0))),
        model->pace.share);
    const struct run *run = model->diagnosis->report->run;
    if (run_is_interpreted(run) || run->is_foreign)
        ns.low *= 1 - UNSEEN_RECORDER_SHARE * fmax(1 - busy, 0);
    estimate_add(&least, loop_estimate(*kernels, turns, KERNEL_PACE_SHARE), 1 / fmax(busy, 1));
    return (struct estimate){fmax(ns.value, least.value), fmax(ns.low, least.low),
                             fmax(ns.high, least.high)};
}

/* The recorder's cost, which the wall time is without, was not the kernels'. */
static void share_out(const struct run_model *model, double turns, struct times *times)
{
    const struct process_summary *process = model->pace.process;
    const struct pace *pace = &process->pace, *kernels = &model->kernels.pace;
    double more = ratio_or(pace_loop_ns(pace, turns) - pace_loop_ns(pace, pace->turns),
                           (double)process->turns.steady_ns, 0);
    double more_kernels =
        ratio_or(pace_loop_ns(kernels, turns) - pace_loop_ns(kernels, pace->turns),
                 kernels->turn_ns.mean * (double)process->turns.steady_count, 0);
    double *classes = times->classes, others_ns = 0;
    for (enum cost_class class = 0; class < CLASS_COUNT; class ++) {
        classes[class] = fmax((double)process->summary.classes[class] +
                                  (class == CLASS_COMPUTATION ? more_kernels : more) *
                                      (double)process->turns.classes[class],
                              0);
        others_ns += class == CLASS_COMPUTATION ? 0 : classes[class];
    }
    double kernel_ns = others_ns > 0 ? fmin(classes[CLASS_COMPUTATION], times->wall_ns.value)
                                     : times->wall_ns.value;
    for (enum cost_class class = 0; class < CLASS_COUNT; class ++)
        classes[class] *= ratio_or(times->wall_ns.value - kernel_ns, others_ns, 0);
    classes[CLASS_COMPUTATION] = kernel_ns;
}

static struct times times_with(const struct run_model *model, double turns)
{
    struct times times = {
        {model->once_ns, (1 - ONCE_SHARE) * model->once_ns, (1 + ONCE_SHARE) * model->once_ns},
        device_estimate(&model->kernels, turns, KERNEL_PACE_SHARE),
        .copy_ns = device_estimate(&model->copies, turns, HOST_PACE_SHARE)};
    estimate_add(&times.wall_ns, steps_estimate(model, turns), 1);
    times.device_ns = times.kernel_ns;
    estimate_add(&times.device_ns, times.copy_ns, 1);
    share_out(model, turns, &times);
    return times;
}

static void add_cautions(const struct run_model *model, struct longer_run *run)
{
    const struct pace *pace = &model->pace.process->pace;
    double added = fmax(run->turns - pace->turns, 0);
    double notable_ns = NOTABLE_SHARE * run->times.wall_ns.value;
    const struct pace *sloping = pace->turn_ns.slope != 0 ? pace : &model->kernels.pace;
    double slope = sloping->turn_ns.slope;
    if (slope_doubt_ns(sloping, added) > notable_ns && (slope > 0 || sloping == pace))
        notes_add(&run->cautions, "%s %s by %s every 1,000 steps. %s, expect the low end.",
                  sloping == pace ? "Steps" : "A step's kernels",
                  slope > 0 ? "lengthen" : "shorten", duration_text(1000 * fabs(slope)).text,
                  slope > 0 ? "That is taken to go on; if it stops"
                            : "That is taken to stop; if it goes on");
    if (fabs(shift_doubt_ns(pace, added)) > notable_ns)
        notes_add(&run->cautions,
                  "After step %s, steps took %s %s, and that pace is taken to last. The range also "
                  "covers the mean of the whole recording.",
                  count_text(pace->warm_up_turns + pace->turn_ns.early_turns).text,
                  duration_text(model->pace.share * fabs(pace->turn_ns.shift)).text,
                  pace->turn_ns.shift > 0 ? "more" : "less");
    if (pace->lone_ns * added / pace->turns > notable_ns)
        notes_add(&run->cautions,
                  "One step took %s more than any other. If that recurs, as a checkpoint does, "
                  "expect the high end.",
                  duration_text(pace->lone_ns).text);
}

static projected_savings findings_with(const struct run_model *model, double turns)
{
    projected_savings savings = {0};
    FOR_EACH (entry, model->diagnosis->findings) {
        const struct finding *finding = *entry;
        double ns = finding->saving_ns.value +
                    (turns - model->pace.process->pace.turns) * finding->turn_saving_ns.value;
        if (ns >= WORTH_FIXING_NS && finding->advised)
            APPEND(savings) = (struct projected_saving){
                finding->id,           finding->where, ns, finding->saving_ns.value,
                finding->device_bytes, finding};
    }
    SORT_BY(savings, saving_ns, FALLING);
    return savings;
}

struct longer_run longer_run_of(const struct run_model *model, double turns)
{
    struct longer_run run = {turns, times_with(model, turns),
                             .findings = findings_with(model, turns)};
    estimate_add(&run.step_ns, steps_estimate(model, turns),
                 1 / (turns - model->pace.process->pace.warm_up_turns));
    add_cautions(model, &run);
    return run;
}

void longer_run_destroy(struct longer_run *run)
{
    free(run->findings.items);
    notes_destroy(&run->cautions);
}

struct size_curve longer_run_curve(const struct run_model *model, double least, double most)
{
    double recorded = model->pace.process->pace.turns;
    struct size_curve curve = {.axes = {{{.name = "steps", .value = recorded}}, 1}};
    APPEND(curve.measured) = (struct measured_size){{{recorded, 1}}, exactly(model->wall_ns), 1};
    least = fmin(least, recorded);
    most = fmax(most, 2 * recorded);
    for (int i = 0; i < CURVE_POINTS; i++) {
        double turns = least * pow(most / least, i / (CURVE_POINTS - 1.0));
        struct times times = times_with(model, turns);
        APPEND(curve.points) = (struct size_point){turns, .wall_ns = times.wall_ns};
        memcpy(LAST(curve.points).classes, times.classes, sizeof times.classes);
    }
    return curve;
}
