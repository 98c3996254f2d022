/* The report's verdict, in the words that the screen and the HTML page share. */
#include "analyzer/output/report_output.h"

#include "analyzer/output/screen.h"
#include "analyzer/run/failures.h"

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

char *host_states_text(const struct accounting *accounting)
{
    const int64_t *ns = accounting->host_ns, host_ns = accounting->classes[CLASS_HOST];
    const struct {
        const char *name;
        int64_t ns;
    } states[] = {{"running", ns[HOST_RUNNING]},
                  {"waiting for a core", ns[HOST_QUEUED]},
                  {"sleeping", ns[HOST_ASLEEP]},
                  {"blocked or waiting for a core", ns[HOST_OFF_CORE]},
                  {"not sampled", host_unsampled_ns(accounting)}};
    if (host_unsampled_ns(accounting) == host_ns || host_ns < accounting->wall_ns / 50)
        return NULL;
    char *text = format_string("%s", "");
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        if (i && !is_notable(accounting, states[i].ns, LISTED_PERCENT))
            continue;
        char *longer = format_string("%s%s%s %s", text, *text ? ", " : "", states[i].name,
                                     duration_text((double)states[i].ns).text);
        free(text);
        text = longer;
    }
    return text;
}

struct label copy_rate_text(const struct site_time *time)
{
    return time->rated_ns ? rate_text(site_copy_rate(time)) : (struct label){"unknown"};
}

struct label first_guess_text(const struct report_result *result)
{
    struct label text;
    bool seems_quicker =
        result->first_guess_ns < (double)result->diagnosis->report->accounting.wall_ns;
    snprintf(text.text, sizeof text.text, "%.16s%s", duration_text(result->first_guess_ns).text,
             seems_quicker ? " without the recorder" : "");
    return text;
}

static char *no_work_text(const struct run *run, double wall_ns)
{
    const struct narrowing *narrowing = &run->narrowing;
    if (!run_is_whole(run))
        return format_string("No GPU work belongs to this part of the run, which takes %s.",
                             duration_text(wall_ns).text);
    if (narrowing->paused_ns)
        return format_string(
            "No GPU work was recorded. Recording was off for %s of %s, through a "
            "delay, a duration or --window profiler: the work probably fell there.",
            duration_text((double)narrowing->paused_ns).text,
            duration_text((double)narrowing->whole_ns).text);
    return format_string(
        "No GPU work was recorded in these %s, so they say nothing about the GPU. "
        "Likely causes: %sthe program took a CPU path or failed before its first "
        "launch; or another process did the work, and has a trace of its own.",
        duration_text(wall_ns).text,
        run_is_complete(run)
            ? ""
            : "the work is in the part of the trace that is missing, or a delay had not ended; ");
}

char *failures_text(const struct run *run)
{
    const struct failures *failures = &run->failures;
    const struct failure *first = failures->rows.items;
    if (!failures->rows.count)
        return NULL;
    const char *whole = run_is_whole(run) ? "" : " Failures are those of the whole run.";
    if (run->lost_context) {
        char later[96] = "";
        double count = (double)failures->calls_after_fault;
        if (count > 0)
            snprintf(later, sizeof later, " %s later call%s failed too.", count_text(count).text,
                     plural(count));
        return format_string("%s%s%s", lost_context_reason(run), later, whole);
    }
    char times[64] = "", *failure = failure_text(first);
    if (first->count > 1)
        snprintf(times, sizeof times, ", %s times", count_text((double)first->count).text);
    char *text = format_string("%s%s. The times below lack what failed calls should have done.%s",
                               failure, times, whole);
    free(failure);
    return text;
}

size_t failures_to_list(const struct run *run)
{
    size_t count = 0;
    while (count < run->failures.rows.count && !run->failures.rows.items[count].follows_fault)
        count++;
    return count > 1 ? count : 0;
}

char *verdict_text(const struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    double wall_ns = (double)report->accounting.wall_ns;
    if (report->verdict == VERDICT_NO_GPU_WORK)
        return no_work_text(report->run, wall_ns);
    if (report->verdict == VERDICT_FAILED)
        return format_string(
            "No verdict and no advice: work was lost in the fault, so these %s do not "
            "show what the program costs.",
            duration_text(wall_ns).text);
    char *fixes = findings_headline(diagnosis), rest[64] = "";
    if (report->verdict != report->busy_verdict)
        snprintf(rest, sizeof rest, " The rest is %s.", verdict_key(report->busy_verdict));
    char *text = format_string("%s %s of %s.%s%s", verdict_opening(report),
                               percent_text(ratio_or((double)report->verdict_ns, wall_ns, 0)).text,
                               duration_text(wall_ns).text, rest, fixes);
    free(fixes);
    return text;
}
