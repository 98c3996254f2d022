#include "analyzer/replay/report.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/run/narrow.h"
#include "analyzer/run/stack.h"
#include "analyzer/summary/collectives.h"

#define MOST_REPLAY_ERROR 0.1

struct exposure {
    int64_t ns[VERDICT_COUNT];
};

static struct exposure exposure_of(const struct accounting *accounting)
{
    const int64_t *parts = accounting->parts;
    int64_t fixed_transfer_ns =
        accounting->transfer_ns - parts[PART_UPLOADS] - parts[PART_DOWNLOADS];
    int64_t idle_ns = host_idle_ns(accounting) - accounting->blind_idle_ns;
    return (struct exposure){
        {[VERDICT_COMPUTE] = parts[PART_KERNELS],
         [VERDICT_TRANSFER] = accounting->transfer_ns + parts[PART_DEVICE_MEMORY],
         [VERDICT_HOST] = parts[PART_HOST] - idle_ns - accounting->blind_ns,
         [VERDICT_START_UP] = parts[PART_START_UP] + parts[PART_TEAR_DOWN],
         [VERDICT_CALLS] = parts[PART_CALLS] - fixed_transfer_ns - accounting->blind_waiting_ns,
         [VERDICT_MEMORY] = parts[PART_ALLOCATION],
         [VERDICT_COMMUNICATION] = parts[PART_COMMUNICATION],
         [VERDICT_IDLE] = idle_ns,
         [VERDICT_UNFINISHED] = accounting->blind_ns + accounting->blind_waiting_ns}};
}

/* Of the verdicts before `end`. */
static enum verdict most_exposed(const struct exposure *exposure, enum verdict end)
{
    enum verdict most = VERDICT_COMPUTE;
    for (enum verdict verdict = VERDICT_COMPUTE; verdict < end; verdict++)
        most = exposure->ns[verdict] > exposure->ns[most] ? verdict : most;
    return most;
}

static void judge(struct report *report)
{
    const struct accounting *accounting = &report->accounting;
    const struct totals *totals = &accounting->totals;
    if (report->run->lost_context) {
        report->verdict = report->busy_verdict = VERDICT_FAILED;
        return;
    }
    if (!totals->kernels && !totals->copies && !totals->memsets && !accounting->unfinished.calls)
        return;
    struct exposure exposure = exposure_of(accounting);
    report->verdict = most_exposed(&exposure, VERDICT_FAILED);
    report->busy_verdict = most_exposed(&exposure, VERDICT_IDLE);
    report->verdict_ns = exposure.ns[report->verdict];
}

/* Within a turn, a host that sleeps waits for a loader or the like, which is host code too. And the
 * host code between calls that follow each other closely is the cost of making them. */
static void judge_turns(struct turns *turns)
{
    if (!turns->figures.count)
        return;
    struct exposure exposure = exposure_of(&turns->steady);
    int64_t dispatch_ns = min_i64(turns->steady.dispatch_ns, exposure.ns[VERDICT_HOST]);
    exposure.ns[VERDICT_HOST] += exposure.ns[VERDICT_IDLE] - dispatch_ns;
    exposure.ns[VERDICT_CALLS] += dispatch_ns;
    exposure.ns[VERDICT_IDLE] = 0;
    turns->figures.verdict = most_exposed(&exposure, VERDICT_FAILED);
    exposure.ns[VERDICT_HOST] += dispatch_ns;
    turns->figures.verdict_ns = exposure.ns[turns->figures.verdict];
}

static int costlier_first(const void *left_site, const void *right_site, void *times)
{
    uint32_t left = *(const uint32_t *)left_site, right = *(const uint32_t *)right_site;
    const struct site_time *sites = times;
    int order = COMPARE(site_cost_ns(&sites[right]), site_cost_ns(&sites[left]));
    return order ? order : COMPARE(left, right);
}

/* A first launch that loads its module is costly, but says nothing about the kernel. */
static int longer_on_device_first(const void *left_site, const void *right_site, void *times)
{
    uint32_t left = *(const uint32_t *)left_site, right = *(const uint32_t *)right_site;
    const struct site_time *sites = times;
    int order = COMPARE(sites[right].device_ns, sites[left].device_ns);
    return order ? order : costlier_first(left_site, right_site, times);
}

static void rank_sites(struct report *report)
{
    const struct run *run = report->run;
    struct site_time *times = report->accounting.sites;
    for (uint32_t i = 0; i < run->sites.count; i++)
        APPEND(report->sites) = i;
    if (report->sites.count)
        qsort_r(report->sites.items, report->sites.count, sizeof(uint32_t), costlier_first, times);
    FOR_EACH (site, report->sites) {
        if (times[*site].operations && run->sites.items[*site].operation == OP_LAUNCH)
            APPEND(report->kernels) = *site;
        else if (times[*site].operations && run->sites.items[*site].operation == OP_COPY)
            APPEND(report->copies) = *site;
    }
    if (report->kernels.count)
        qsort_r(report->kernels.items, report->kernels.count, sizeof(uint32_t),
                longer_on_device_first, times);
}

static struct leaders leaders_of(const struct report *report, const struct accounting *accounting)
{
    const struct run *run = report->run;
    struct leaders leaders = {.host_site = NONE,
                              .host_ns = accounting->host_after_last_ns,
                              .all_host_ns = accounting->host_after_last_ns};
    for (uint32_t i = 0; i < run->sites.count; i++) {
        int64_t ns = accounting->sites[i].host_before_ns;
        leaders.all_host_ns += ns;
        if (ns > leaders.host_ns) {
            leaders.host_ns = ns;
            leaders.host_site = i;
        }
    }
    struct interner names = {0};
    int64_t *sums_ns = allocate(report->kernels.count, sizeof *sums_ns);
    FOR_EACH (index, report->kernels) {
        const struct site *site = &run->sites.items[*index];
        int64_t *sum_ns = &sums_ns[intern(&names, &site->kernel, sizeof site->kernel)];
        *sum_ns += accounting->sites[*index].exposed_ns;
        leaders.all_kernels_ns += accounting->sites[*index].exposed_ns;
        if (!leaders.kernel || *sum_ns > leaders.kernel_ns) {
            leaders.kernel = site;
            leaders.kernel_ns = *sum_ns;
        }
    }
    free(sums_ns);
    interner_destroy(&names);
    return leaders;
}

/* A script starts its interpreter and imports before its first call, whose line is not to blame. */
const char *busiest_host_place(const struct report *report)
{
    const struct run *run = report->run;
    uint32_t site = report->leaders.host_site;
    if (site == NONE)
        return "the last call";
    bool is_start = run_is_interpreted(run) && !run->narrowing.applied &&
                    run_site_of(run, run->census.first_origin) == site &&
                    run->census.first_call_ns - run->start_ns >
                        report->accounting.sites[site].host_before_ns / 2;
    return is_start ? "the first GPU call" : run->sites.items[site].where;
}

void note_cpu_device(const struct run *run, note_list *notes)
{
    if (run_main_device(run)->is_cpu)
        notes_add(notes,
                  "The device is a CPU, not a GPU: its kernels share cores with the program, "
                  "and its copies cross no link.");
}

static void describe_recording(const struct run *run, note_list *notes)
{
    if (run->unknown_interpreter)
        notes_add(notes,
                  "The recorder cannot read the frames of this interpreter (%.60s), so sites name "
                  "native code, not script lines.",
                  run->unknown_interpreter);
    note_cpu_device(run, notes);
}

static void add_notes(struct report *report)
{
    const struct run *run = report->run;
    note_list *notes = &report->notes;
    run_describe_gaps(run, notes);
    narrowing_describe(&run->narrowing, notes);
    describe_recording(run, notes);
    if (report->from_excerpts)
        notes_add(
            notes,
            "Savings in a run this long are estimated from excerpts; --exact replays it all.");
    if (run->signal != ABSENT)
        notes_add(notes, "The program was ended by signal %" PRId64 ".", run->signal);
    else if (run->exit_status > 0)
        notes_add(notes, "The program failed, with exit status %" PRId64 ".", run->exit_status);
    else if (run->command_status)
        notes_add(notes,
                  "The command that started the program failed, with exit status %" PRId64 ".",
                  run->command_status);
    if (run->recording_failed)
        notes_add(notes, "Recording failed in some process of this command.");
    if (report->footprint.uses_managed)
        notes_add(
            notes,
            "Managed memory: migrations not measured. Their time is inside kernels and host code.");
    if (report->footprint.uses_mapped)
        notes_add(notes,
                  "Host memory is mapped into the device, so kernel time may hide transfers.");
    FOR_EACH (note, run->format_notes)
        notes_add(notes, "%s", *note);
    FOR_EACH (note, run->symbol_notes)
        notes_add(notes, "%s", *note);
    if (!run->seen_by_parent && !run->is_capture && !run->gaps.no_end && !run->gaps.size_limit &&
        run_is_whole(run))
        notes_add(notes,
                  "Wall time leaves out loading and tear-down; gpuanalyze record sees those too.");
}

double replay_error(const struct report *report)
{
    double wall_ns = (double)report->accounting.wall_ns;
    return ratio_or(fabs(report->replayed_ns - wall_ns), wall_ns, 0);
}

double wall_without_recorder_ns(const struct report *report)
{
    double wall_ns = (double)report->accounting.wall_ns;
    return clamp(wall_ns - (report->replayed_ns - report->unrecorded_ns), 0, wall_ns);
}

double turn_without_recorder_ns(const struct report *report)
{
    const struct turn_figures *figures = &report->turns.figures;
    double share =
        ratio_or(report->loop_recorder_ns, (double)(figures->steady_ns + figures->opening_ns), 0);
    return turns_mean_ns(figures) * clamp(1 - share, 0, 1);
}

bool replay_holds(const struct report *report)
{
    return replay_error(report) <= MOST_REPLAY_ERROR && !report->run->lost_context;
}

struct report *report_create(struct run *run)
{
    return report_create_with(run, NULL, NULL);
}

struct report *report_create_with(struct run *run, report_survey *survey, void *context)
{
    struct report *report = allocate(1, sizeof *report);
    report->run = run;
    report->footprint = footprint_of(run);
    report->schedule = schedule_create(run);
    report->from_excerpts = schedule_has_excerpts(report->schedule);
    struct turn_tally *tally = turns_begin(run, &report->accounting, &report->turns);
    struct cursor *cursor = cursor_open(run);
    cursor_listen(cursor, turns_listen, tally);
    cursor_listen(cursor, schedule_listen, report->schedule);
    report->collectives = collectives_begin(run);
    if (report->collectives)
        cursor_listen(cursor, collectives_listen, report->collectives);
    struct operator_tally *operators = operators_begin(run, &report->operators);
    if (operators)
        cursor_listen(cursor, operators_listen, operators);
    if (survey)
        survey(context, report, schedule_survey(report->schedule, cursor));
    while (!survey && cursor_next_segment(cursor))
        continue;
    turns_end(tally);
    if (operators)
        operators_end(operators);
    schedule_settle(report->schedule);
    struct replay_result recorded = schedule_replay(report->schedule, AS_RECORDED);
    struct replay_result unrecorded = schedule_replay(report->schedule, WITHOUT_RECORDER);
    report->replayed_ns = recorded.wall_ns;
    report->unrecorded_ns = unrecorded.wall_ns;
    report->loop_recorder_ns = recorded.loop_ns - unrecorded.loop_ns;
    judge(report);
    judge_turns(&report->turns);
    rank_sites(report);
    report->leaders = leaders_of(report, &report->accounting);
    report->turn_leaders = leaders_of(report, &report->turns.steady);
    report->slowdown = slowdown_of(run, &report->turns);
    add_notes(report);
    return report;
}

void report_destroy(struct report *report)
{
    if (!report)
        return;
    notes_destroy(&report->notes);
    free(report->kernels.items);
    free(report->copies.items);
    free(report->sites.items);
    collective_survey_destroy(report->collectives);
    operators_destroy(&report->operators);
    schedule_destroy(report->schedule);
    turns_destroy(&report->turns);
    accounting_destroy(&report->accounting);
    run_destroy(report->run);
    free(report);
}
