/* The head of the report: its verdict, and the classes of time behind that. */
#include "analyzer/views/parts.h"

#include "analyzer/run/stack.h"

/* Beside a bar, its largest parts are named, down to this share of it. */
enum { NAMED_PARTS = 2 };
#define NAMED_PART_SHARE 0.1

/* From this share of the wall time on, the headline would not add up without a word about it. */
#define VISIBLE_RECORDER_SHARE 0.01

/* Likewise of a step, for what the fixes save. */
#define VISIBLE_GAIN 0.01

/* A compiled program's loop with less of the run is not what the run is about. */
#define LEADING_LOOP_SHARE 0.01

/* Percentages of the host time from which a state of the process is listed, and is named in the
 * verdict. */
enum { LISTED_PERCENT = 2, NAMED_PERCENT = 10 };

static bool is_notable(const struct accounting *accounting, int64_t ns, int percent)
{
    return ns > accounting->classes[CLASS_HOST] / 100 * percent;
}

/* "Compute-bound: kernels take", to be followed by "60% of 830 ms". */
static const char *verdict_opening(const struct run *run, const struct accounting *accounting,
                                   enum verdict verdict, int64_t verdict_ns)
{
    static const char *const openings[VERDICT_COUNT] = {
        [VERDICT_NO_GPU_WORK] = "No GPU work:",
        [VERDICT_COMPUTE] = "Compute-bound: kernels take",
        [VERDICT_TRANSFER] = "Transfer-bound: the program waits on copies for",
        [VERDICT_HOST] = "Host-bound: the GPU is idle while host code runs for",
        [VERDICT_START_UP] = "Start-up-bound: starting, loading and tearing down take",
        [VERDICT_CALLS] = "Call-bound: the fixed cost of launches and other calls takes",
        [VERDICT_MEMORY] = "Allocation-bound: allocating and pinning memory take",
        [VERDICT_COMMUNICATION] = "Communication-bound: collectives take",
        [VERDICT_IDLE] = "Idle: the process sleeps, or waits for input or another process, for",
        [VERDICT_UNFINISHED] = "Unfinished: work whose times never came may have run for the last"};
    if (verdict == VERDICT_HOST && run_main_device(run)->is_cpu)
        return "Host-bound: no kernel runs while host code does for";
    if (verdict == VERDICT_HOST &&
        is_notable(accounting, accounting->host_ns[HOST_QUEUED], NAMED_PERCENT))
        return "Host-bound: the GPU is idle while host code runs, or waits for a core, for";
    if (verdict == VERDICT_IDLE &&
        is_notable(accounting, accounting->host_ns[HOST_OFF_CORE], NAMED_PERCENT))
        return "Idle: the process is blocked or waits for a core (the trace cannot tell which) for";
    if (verdict == VERDICT_CALLS && 2 * accounting->stalled_ns > verdict_ns)
        return "Call-bound: calls, mostly waiting for queued work while nothing that was recorded "
               "runs (as in a graph with gaps, a host function or another process's turn), take";
    return openings[verdict];
}

static bool is_bound_by_dispatch(const struct report *report)
{
    return report->turns.figures.verdict == VERDICT_CALLS &&
           3 * report->turns.steady.dispatch_ns > report->turns.figures.verdict_ns;
}

/* A step has its own verdicts for a host that sleeps, and for one that does little but launch. */
static const char *turn_verdict_opening(const struct report *report)
{
    const struct accounting *steady = &report->turns.steady;
    enum verdict verdict = (enum verdict)report->turns.figures.verdict;
    int64_t verdict_ns = report->turns.figures.verdict_ns;
    if (verdict == VERDICT_HOST && 2 * host_idle_ns(steady) > verdict_ns)
        return is_notable(steady, steady->host_ns[HOST_OFF_CORE], NAMED_PERCENT)
                   ? "Host-bound: the GPU is idle while the host is blocked or waits for a core for"
                   : "Host-bound: the GPU is idle while the host sleeps, or waits for input or "
                     "another process, for";
    if (is_bound_by_dispatch(report))
        return "Call-bound: the GPU waits for the host to launch many small operations for";
    return verdict_opening(report->run, steady, verdict, verdict_ns);
}

static const char *no_work_text(struct view *view, const struct run *run, double wall_ns)
{
    const struct narrowing *narrowing = &run->narrowing;
    if (!run_is_whole(run))
        return say(view, "No GPU work belongs to this part of the run, which takes %s.",
                   duration_text(wall_ns).text);
    if (run->is_capture)
        return say(view, "The process gave the GPU no work in the %s of this capture.",
                   duration_text(wall_ns).text);
    if (narrowing->paused_ns)
        return say(view,
                   "No GPU work was recorded. Recording was off for %s of %s, through a delay, a "
                   "duration or --window profiler: the work probably fell there.",
                   duration_text((double)narrowing->paused_ns).text,
                   duration_text((double)narrowing->whole_ns).text);
    return say(view,
               "No GPU work was recorded in these %s, so they say nothing about the GPU. Likely "
               "causes: %sthe program took a CPU path or failed before its first launch; or "
               "another process did the work, and has a trace of its own.",
               duration_text(wall_ns).text,
               run_is_complete(run) ? ""
                                    : "the work is in the part of the trace that is missing, or a "
                                      "delay had not ended; ");
}

/* " (1.5x faster than its 2 s without the recorder)" */
static const char *gain_text(struct view *view, double recorded_ns, double before_ns,
                             double after_ns)
{
    double speed_up = ratio_or(before_ns, after_ns, 1);
    const char *unrecorded = "";
    if (before_ns < (1 - VISIBLE_RECORDER_SHARE) * recorded_ns)
        unrecorded = say(view, " than its %s without the recorder", duration_text(before_ns).text);
    return say(view, " (%.*fx faster%s)", speed_up < 1.5 ? 2 : 1, speed_up, unrecorded);
}

/* "a step takes about 2 ms (1.5x faster), and ", or "" if it gains next to nothing. */
static const char *turn_fixes_text(struct view *view, const struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    double before_ns = turn_without_recorder_ns(report);
    /* What a slow replay has too much of may be in the saving, so it is not taken off twice. */
    double after_ns =
        fmax(before_ns, diagnosis->ceilings.unchanged.turn_ns) - diagnosis->combined_turn_ns.value;
    if (!leads_with_steps(report) || after_ns <= 0 || after_ns > (1 - VISIBLE_GAIN) * before_ns)
        return "";
    return say(view, "a step %s %s%s, and ",
               report->run->loop.is_parallel ? "ends about every" : "takes about",
               duration_text(after_ns).text,
               gain_text(view, turns_mean_ns(&report->turns.figures), before_ns, after_ns));
}

static const char *fixes_text(struct view *view, const struct diagnosis *diagnosis)
{
    size_t count = diagnosis->advised_count;
    const struct report *report = diagnosis->report;
    double wall_ns = (double)report->accounting.wall_ns;
    double before_ns = wall_without_recorder_ns(report);
    double after_ns =
        fmin(fmax(before_ns, report->unrecorded_ns) - diagnosis->combined_ns.value, before_ns);
    const char *fixes =
        count > 1 ? say(view, "fixes 1 %s %zu", count == 2 ? "and" : "to", count) : "fix 1";
    /* The saving is a replay's, so what is left is known no better than the replay is right. */
    double miss_ns = replay_error(report) * wall_ns;
    if (after_ns <= miss_ns)
        return say(view, "With %s the run takes at most about %s.", fixes,
                   duration_text(fmax(after_ns, 0) + miss_ns).text);
    const char *turn = turn_fixes_text(view, diagnosis);
    return say(view, "With %s %sthe run takes about %s%s.", fixes, turn,
               duration_text(after_ns).text,
               *turn ? "" : gain_text(view, wall_ns, before_ns, after_ns));
}

static bool has_steps(const struct report *report)
{
    return report->turns.figures.count && report->verdict != VERDICT_NO_GPU_WORK &&
           report->verdict != VERDICT_UNFINISHED && report->verdict != VERDICT_FAILED;
}

/* A script is often recorded for a few steps of a long job, so its loop leads however brief it is.
 */
bool leads_with_steps(const struct report *report)
{
    const struct turn_figures *figures = &report->turns.figures;
    double loop_ns = (double)(figures->steady_ns + figures->opening_ns) +
                     (double)figures->warm_up_count * turns_mean_ns(figures);
    return has_steps(report) &&
           (run_is_interpreted(report->run) ||
            loop_ns >= LEADING_LOOP_SHARE * (double)report->accounting.wall_ns);
}

static void add_turn_verdict(struct view *view, const struct report *report)
{
    const struct turn_figures *figures = &report->turns.figures;
    double wall_ns = (double)report->accounting.wall_ns;
    double again_ns = steady_steps_ns(report);
    add_text(
        view, VIEW_VERDICT, "%s %s %s of a step.", step_time_text(view, report),
        turn_verdict_opening(report),
        percent_text(ratio_or((double)figures->verdict_ns, (double)figures->steady_ns, 0)).text);
    if (2 * again_ns < wall_ns)
        add_text(view, VIEW_PARAGRAPH, "But the steps after warm-up take only %s of the run's %s.",
                 duration_text(again_ns).text, duration_text(wall_ns).text);
}

void add_verdict(struct view *view, const struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    double wall_ns = (double)report->accounting.wall_ns;
    if (leads_with_steps(report))
        add_turn_verdict(view, report);
    else if (report->verdict == VERDICT_NO_GPU_WORK)
        add_part(view, VIEW_VERDICT, no_work_text(view, report->run, wall_ns));
    else if (report->verdict == VERDICT_FAILED)
        add_text(view, VIEW_VERDICT,
                 "No verdict and no advice: work was lost in the fault, so these %s do not show "
                 "what the program costs.",
                 duration_text(wall_ns).text);
    else
        add_text(
            view, VIEW_VERDICT, "%s %s of %s.%s",
            verdict_opening(report->run, &report->accounting, report->verdict, report->verdict_ns),
            percent_text(ratio_or((double)report->verdict_ns, wall_ns, 0)).text,
            duration_text(wall_ns).text,
            report->verdict == report->busy_verdict
                ? ""
                : say(view, " The rest is %s.", verdict_key(report->busy_verdict)));
    if (diagnosis->advised_count)
        add_part(view, VIEW_PARAGRAPH, fixes_text(view, diagnosis));
    if (has_steps(report) && !leads_with_steps(report))
        add_text(view, VIEW_PARAGRAPH, "Its loop is under %s of that, with %s",
                 percent_text(LEADING_LOOP_SHARE).text, step_time_text(view, report));
}

const char *part_words(enum part part)
{
    static const char *const words[PART_COUNT] = {
        [PART_HOST] = "host code", [PART_START_UP] = "GPU start-up", [PART_CALLS] = "API calls"};
    return words[part] ? words[part] : part_name(part);
}

struct cell parts_cell(struct view *view, const int64_t parts[PART_COUNT], enum cost_class class)
{
    struct cell cell = CELL("");
    bool is_left[PART_COUNT];
    int64_t all_ns = 0;
    for (enum part part = 0; part < PART_COUNT; part++) {
        is_left[part] = class == CLASS_COUNT || part_class(part) == class;
        all_ns += is_left[part] ? parts[part] : 0;
    }
    for (int named = 0; named < NAMED_PARTS; named++) {
        enum part largest = PART_COUNT;
        for (enum part part = 0; part < PART_COUNT; part++) {
            if (is_left[part] && (largest == PART_COUNT || parts[part] > parts[largest]))
                largest = part;
        }
        if (largest == PART_COUNT || (double)parts[largest] <= NAMED_PART_SHARE * (double)all_ns)
            break;
        is_left[largest] = false;
        cell.text = say(view, "%s%s%s %s", cell.text, *cell.text ? ", " : "", part_words(largest),
                        duration_text((double)parts[largest]).text);
    }
    return cell;
}

/* What the bars are drawn of: the whole run, or the mean of its steady turns. */
struct subject {
    const struct accounting *accounting;
    const struct leaders *leaders;
    const struct idle_ranking *idle;
    const char *host_place;
    int64_t count;
};

/* A leader's time, in proportion: the sites' times of a loop include those between its rounds. */
static struct label leader_time(const struct subject *subject, enum cost_class class, int64_t ns,
                                int64_t all_ns)
{
    return duration_text(ratio_or((double)ns, (double)all_ns, 0) *
                         (double)subject->accounting->classes[class] / (double)subject->count);
}

static struct cell kernel_cell(struct view *view, const struct subject *subject)
{
    const struct leaders *leaders = subject->leaders;
    struct label time =
        leader_time(subject, CLASS_COMPUTATION, leaders->kernel_ns, leaders->all_kernels_ns);
    return (struct cell){leaders->kernel->kernel, .is_symbol = true,
                         .after = say(view, "%s", time.text)};
}

static struct cell host_cell(struct view *view, const struct run *run,
                             const struct subject *subject)
{
    const char *leader = host_leader_text(view, run, subject->idle, (double)subject->count);
    if (leader)
        return CELL(leader);
    const struct leaders *leaders = subject->leaders;
    if (leaders->host_ns <= 0 || !run->census.calls)
        return CELL("");
    struct label time = leader_time(subject, CLASS_HOST, leaders->host_ns, leaders->all_host_ns);
    return CELL(
        say(view, "%s code %s %s",
            leaders->host_ns > leaders->all_host_ns / 2 ? "mostly" : say(view, "%s in", time.text),
            leaders->host_site == NONE ? "after" : "before", subject->host_place));
}

/* "running 1.20 s, sleeping 300 ms", unless host time is slight or was not sampled. */
static void add_host_states(struct view *view, const struct accounting *accounting, double count)
{
    const int64_t *ns = accounting->host_ns, host_ns = accounting->classes[CLASS_HOST];
    const struct {
        const char *name;
        int64_t ns;
    } states[] = {{"waiting for a core", ns[HOST_QUEUED]},
                  {"sleeping", ns[HOST_ASLEEP]},
                  {"blocked or waiting for a core", ns[HOST_OFF_CORE]},
                  {"not sampled", host_unsampled_ns(accounting)}};
    if (host_unsampled_ns(accounting) == host_ns || host_ns < accounting->wall_ns / 50)
        return;
    if (count > 1 && !is_notable(accounting, host_ns - ns[HOST_RUNNING], NAMED_PERCENT))
        return;
    const char *text =
        say(view, "running %s", duration_text((double)ns[HOST_RUNNING] / count).text);
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        if (is_notable(accounting, states[i].ns, LISTED_PERCENT))
            text = say(view, "%s, %s %s", text, states[i].name,
                       duration_text((double)states[i].ns / count).text);
    }
    add_text(view, VIEW_REMARK, "Of the host's time: %s.", text);
}

static void add_class_bars(struct view *view, const struct run *run, struct subject subject)
{
    const struct accounting *accounting = subject.accounting;
    double count = (double)subject.count;
    int64_t parts[PART_COUNT];
    for (enum part part = 0; part < PART_COUNT; part++)
        parts[part] = accounting->parts[part] / subject.count;
    struct view *bars = add_bars(view);
    bool names_kernel = subject.leaders->kernel && !accounting->parts[PART_COMMUNICATION];
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        enum cost_class class = class_display_order[i];
        struct cell detail =
            class == CLASS_HOST ? host_cell(view, run, &subject) : parts_cell(view, parts, class);
        if (class == CLASS_COMPUTATION && names_kernel)
            detail = kernel_cell(view, &subject);
        add_bar(bars, class, (double)accounting->classes[class] / count,
                (double)accounting->wall_ns / count, detail);
    }
    add_host_states(view, accounting, count);
}

void add_classes(struct view *view, const struct report *report)
{
    add_class_bars(add_section(view, NULL), report->run,
                   (struct subject){&report->accounting, &report->leaders,
                                    &report->accounting.idle.whole, busiest_host_place(report), 1});
}

void add_turn_classes(struct view *view, const struct report *report)
{
    uint32_t site = report->turn_leaders.host_site;
    add_class_bars(view, report->run,
                   (struct subject){&report->turns.steady, &report->turn_leaders,
                                    &report->accounting.idle.scopes[IDLE_IN_LOOP],
                                    site == NONE ? NULL : report->run->sites.items[site].where,
                                    report->turns.figures.steady_count});
    if (is_bound_by_dispatch(report))
        add_text(
            view, VIEW_REMARK,
            "Short gaps between launches make up %s of the host's time, and count as call-bound.",
            duration_text((double)report->turns.steady.dispatch_ns /
                          (double)report->turns.figures.steady_count)
                .text);
}
