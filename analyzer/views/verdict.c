/* The head of the report: its verdict, and the classes of time behind that. */
#include "analyzer/views/parts.h"

#include <string.h>

#include "analyzer/run/names.h"

/* What the screen has left beside a bar, and of that for a kernel's name. */
enum { DETAIL_COLUMNS = 42, NAME_COLUMNS = 32, PAGE_NAME_COLUMNS = 48 };

/* From this share of the wall time on, the headline would not add up without a word about it. */
#define VISIBLE_RECORDER_SHARE 0.01

/* Percentages of the host time from which a state of the process is listed, and is named in the
 * verdict. */
enum { LISTED_PERCENT = 2, NAMED_PERCENT = 10 };

static bool is_notable(const struct accounting *accounting, int64_t ns, int percent)
{
    return ns > accounting->classes[CLASS_HOST] / 100 * percent;
}

/* "Compute-bound: kernels take", to be followed by "60% of 830 ms". */
static const char *verdict_opening(const struct report *report)
{
    static const char *const openings[VERDICT_COUNT] = {
        [VERDICT_NO_GPU_WORK] = "No GPU work:",
        [VERDICT_COMPUTE] = "Compute-bound: kernels take",
        [VERDICT_TRANSFER] = "Transfer-bound: copies hold up",
        [VERDICT_HOST] = "Host-bound: the GPU is idle while host code runs for",
        [VERDICT_START_UP] = "Start-up-bound: starting, loading and tearing down take",
        [VERDICT_CALLS] = "Call-bound: the fixed cost of launches and other calls takes",
        [VERDICT_MEMORY] = "Allocation-bound: allocating and pinning memory take",
        [VERDICT_COMMUNICATION] = "Communication-bound: collectives take",
        [VERDICT_IDLE] = "Idle: the process sleeps, or waits for input or another process, for",
        [VERDICT_UNFINISHED] = "Unfinished: work whose times never came may have run for the last"};
    if (report->verdict == VERDICT_HOST && run_main_device(report->run)->is_cpu)
        return "Host-bound: no kernel runs while host code does for";
    const struct accounting *accounting = &report->accounting;
    if (report->verdict == VERDICT_HOST &&
        is_notable(accounting, accounting->host_ns[HOST_QUEUED], NAMED_PERCENT))
        return "Host-bound: the GPU is idle while host code runs, or waits for a core, for";
    if (report->verdict == VERDICT_IDLE &&
        is_notable(accounting, accounting->host_ns[HOST_OFF_CORE], NAMED_PERCENT))
        return "Idle: the process is blocked or waits for a core (the trace cannot tell which) for";
    if (report->verdict == VERDICT_CALLS && 2 * accounting->stalled_ns > report->verdict_ns)
        return "Call-bound: calls, mostly waiting for queued work while nothing that was recorded "
               "runs (as in a graph with gaps, a host function or another process's turn), take";
    return openings[report->verdict];
}

static const char *no_work_text(struct view *view, const struct run *run, double wall_ns)
{
    const struct narrowing *narrowing = &run->narrowing;
    if (!run_is_whole(run))
        return say(view, "No GPU work belongs to this part of the run, which takes %s.",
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

static const char *fixes_text(struct view *view, const struct diagnosis *diagnosis)
{
    size_t count = diagnosis->advised_count;
    if (!count)
        return "";
    const struct report *report = diagnosis->report;
    double before_ns = wall_without_recorder_ns(report);
    double after_ns = before_ns - diagnosis->combined_ns.value;
    double speed_up = ratio_or(before_ns, after_ns, 1);
    const char *fixes =
        count > 1 ? say(view, "fixes 1 %s %zu", count == 2 ? "and" : "to", count) : "fix 1";
    /* The saving is a replay's, so what is left is known no better than the replay is right. */
    double miss_ns = replay_error(report) * (double)report->accounting.wall_ns;
    if (after_ns <= miss_ns)
        return say(view, " With %s the run takes at most about %s.", fixes,
                   duration_text(fmax(after_ns, 0) + miss_ns).text);
    const char *unrecorded = "";
    if (before_ns < (1 - VISIBLE_RECORDER_SHARE) * (double)report->accounting.wall_ns)
        unrecorded = say(view, " than its %s without the recorder", duration_text(before_ns).text);
    return say(view, " With %s the run takes about %s (%.*fx faster%s).", fixes,
               duration_text(after_ns).text, speed_up < 1.5 ? 2 : 1, speed_up, unrecorded);
}

void add_verdict(struct view *view, const struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    double wall_ns = (double)report->accounting.wall_ns;
    if (report->verdict == VERDICT_NO_GPU_WORK)
        add_part(view, VIEW_VERDICT, no_work_text(view, report->run, wall_ns));
    else if (report->verdict == VERDICT_FAILED)
        add_text(view, VIEW_VERDICT,
                 "No verdict and no advice: work was lost in the fault, so these %s do not show "
                 "what the program costs.",
                 duration_text(wall_ns).text);
    else
        add_text(view, VIEW_VERDICT, "%s %s of %s.%s%s", verdict_opening(report),
                 percent_text(ratio_or((double)report->verdict_ns, wall_ns, 0)).text,
                 duration_text(wall_ns).text,
                 report->verdict == report->busy_verdict
                     ? ""
                     : say(view, " The rest is %s.", verdict_key(report->busy_verdict)),
                 fixes_text(view, diagnosis));
}

/* The largest parts of a class, as "uploads 4.90 s, downloads 800 ms". */
static struct cell parts_cell(struct view *view, const struct accounting *accounting,
                              enum cost_class class)
{
    struct cell cell = {"", .brief = ""};
    for (bool shown[PART_COUNT] = {0};;) {
        enum part largest = PART_COUNT;
        for (enum part part = 0; part < PART_COUNT; part++) {
            if (part_class(part) == class && !shown[part] &&
                (largest == PART_COUNT || accounting->parts[part] > accounting->parts[largest]))
                largest = part;
        }
        if (largest == PART_COUNT || accounting->parts[largest] <= accounting->classes[class] / 50)
            return cell;
        shown[largest] = true;
        cell.text = say(view, "%s%s%s %s", cell.text, *cell.text ? ", " : "", part_name(largest),
                        duration_text((double)accounting->parts[largest]).text);
        cell.brief = strlen(cell.text) <= DETAIL_COLUMNS ? cell.text : cell.brief;
    }
}

static const char *top_kernel_text(struct view *view, const struct report *report, int width)
{
    struct short_name name = site_action(report->top_kernel, (size_t)width);
    bool is_long = strlen(name.text) > (size_t)width;
    return say(view, "%.*s%s %s", width - 3 * is_long, name.text, is_long ? "..." : "",
               duration_text((double)report->top_kernel_ns).text);
}

static struct cell top_kernel_cell(struct view *view, const struct report *report)
{
    return (struct cell){top_kernel_text(view, report, PAGE_NAME_COLUMNS),
                         .brief = top_kernel_text(view, report, NAME_COLUMNS)};
}

static struct cell host_cell(struct view *view, const struct report *report)
{
    const struct accounting *accounting = &report->accounting;
    const char *leader = host_leader_text(view, report->run, &accounting->idle.whole);
    if (leader)
        return CELL(leader);
    uint32_t site = report->busiest_host_site;
    int64_t ns =
        site == NONE ? accounting->host_after_last_ns : accounting->sites[site].host_before_ns;
    if (!ns || !accounting->totals.calls)
        return CELL("");
    bool is_most = ns > accounting->classes[CLASS_HOST] / 2;
    return CELL(say(view, "%s %s %s", is_most ? "mostly" : duration_text((double)ns).text,
                    site == NONE ? "after" : "before", busiest_host_place(report)));
}

/* "running 1.20 s, sleeping 300 ms", unless host time is slight or was not sampled. */
static void add_host_states(struct view *view, const struct accounting *accounting)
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
    const char *text = say(view, "running %s", duration_text((double)ns[HOST_RUNNING]).text);
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        if (is_notable(accounting, states[i].ns, LISTED_PERCENT))
            text = say(view, "%s, %s %s", text, states[i].name,
                       duration_text((double)states[i].ns).text);
    }
    only(ON_SCREEN, add_labelled(view, "    ", "%s", text));
    add_text(view, VIEW_CAPTION, "The host's time: %s.", text);
}

void add_classes(struct view *view, const struct report *report)
{
    const struct accounting *accounting = &report->accounting;
    struct view *section = add_section(view, NULL), *bars = add_bars(section);
    bool names_kernel = report->top_kernel && !accounting->parts[PART_COMMUNICATION];
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        enum cost_class class = class_display_order[i];
        add_bar(bars, class, (double)accounting->classes[class], (double)accounting->wall_ns,
                class == CLASS_HOST                          ? host_cell(view, report)
                : class == CLASS_COMPUTATION && names_kernel ? top_kernel_cell(view, report)
                                                             : parts_cell(view, accounting, class));
    }
    add_host_states(section, accounting);
}
