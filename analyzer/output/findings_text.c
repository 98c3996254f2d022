#include "analyzer/output/findings_output.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/output/screen.h"

enum {
    SHOWN_FINDINGS = 3,
    SAVING_COLUMNS = 20,
    LEAD_COLUMNS = SAVING_COLUMNS + 3,
    MOST_WHY_COLUMNS = 56
};

/* From this share of the wall time, the reader will wonder why the transfers get no advice. */
#define NOTABLE_TRANSFER_SHARE 0.1

struct label saving_text(struct estimate ns)
{
    struct label label = duration_text(ns.value);
    double shown = strtod(label.text, NULL), scale = ratio_or(shown, ns.value, 0);
    int decimals = shown < 10 ? 1 : 0;
    size_t length = strlen(label.text);
    snprintf(label.text + length, sizeof label.text - length, " (%.*f-%.*f)", decimals,
             ns.low * scale, decimals, ns.high * scale);
    return label;
}

struct label after_text(const struct diagnosis *diagnosis, const struct finding *finding)
{
    struct label label = {""};
    int left = __builtin_popcount(finding->needs);
    const char *joint = left == 1 ? ", after fix " : ", after fixes ";
    for (size_t i = 0; i < diagnosis->advised_count; i++) {
        if (!(finding->needs & diagnosis->findings.items[i]->self))
            continue;
        size_t length = strlen(label.text);
        snprintf(label.text + length, sizeof label.text - length, "%s%zu", joint, i + 1);
        joint = --left == 1 ? " and " : ", ";
    }
    return label;
}

/* From this share of the wall time on, the headline would not add up without a word about it. */
#define VISIBLE_RECORDER_SHARE 0.01

char *findings_headline(const struct diagnosis *diagnosis)
{
    size_t count = diagnosis->advised_count;
    if (!count)
        return format_string("%s", "");
    const struct report *report = diagnosis->report;
    double before_ns = wall_without_recorder_ns(report);
    double after_ns = before_ns - diagnosis->combined_ns.value;
    double speed_up = ratio_or(before_ns, after_ns, 1);
    char fixes[48] = "fix 1";
    if (count > 1)
        snprintf(fixes, sizeof fixes, "fixes 1 %s %zu", count == 2 ? "and" : "to", count);
    /* The saving is a replay's, so what is left is known no better than the replay is right. */
    double miss_ns = replay_error(report) * (double)report->accounting.wall_ns;
    if (after_ns <= miss_ns)
        return format_string(" With %s the run takes at most about %s.", fixes,
                             duration_text(fmax(after_ns, 0) + miss_ns).text);
    char unrecorded[96] = "";
    if (before_ns < (1 - VISIBLE_RECORDER_SHARE) * (double)report->accounting.wall_ns)
        snprintf(unrecorded, sizeof unrecorded, " than its %s without the recorder",
                 duration_text(before_ns).text);
    return format_string(" With %s the run takes about %s (%.*fx faster%s).", fixes,
                         duration_text(after_ns).text, speed_up < 1.5 ? 2 : 1, speed_up,
                         unrecorded);
}

/* Returns the lines that it printed, or one too few if long words broke them early. */
__attribute__((format(printf, 2, 3))) static size_t print_counted(const char *lead,
                                                                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_arguments(format, arguments);
    va_end(arguments);
    print_paragraph(lead, "%s", text);
    size_t lines = 1 + (size_t)((text_width(text) - 1) / (SCREEN_COLUMNS - text_width(lead)));
    free(text);
    return lines;
}

/* The place may lose its function's name to fit, but never its line: then it gets a row of its own.
 */
static size_t print_finding(const struct diagnosis *diagnosis, size_t index, int why_columns)
{
    const struct finding *finding = diagnosis->findings.items[index];
    int where_columns = SCREEN_COLUMNS - LEAD_COLUMNS - why_columns - 2;
    bool fits = text_width(finding->places) <= where_columns ||
                (!finding->other_lines.count &&
                 strcspn(finding->where, " ") + strlen(" ...") <= (size_t)where_columns);
    printf("%zu ", index + 1);
    print_cell(saving_text(finding->saving_ns).text, SAVING_COLUMNS);
    putchar(' ');
    if (fits) {
        print_cell(finding->evidence, why_columns);
        printf("  ");
    } else {
        print_last_cell(finding->evidence, SCREEN_COLUMNS - LEAD_COLUMNS);
        printf("%*s", LEAD_COLUMNS, "");
    }
    print_last_cell(finding->places, fits ? where_columns : SCREEN_COLUMNS - LEAD_COLUMNS);
    char lead[SCREEN_COLUMNS];
    snprintf(lead, sizeof lead, "  %-*s ", SAVING_COLUMNS, finding->id);
    return (fits ? 1 : 2) + print_counted(lead, "%s%s, if %s.%s%s", finding->fix,
                                          after_text(diagnosis, finding).text,
                                          finding->precondition, finding->in_python ? " " : "",
                                          finding->in_python ? finding->in_python : "");
}

static enum cost_source source_of_advice(const struct diagnosis *diagnosis)
{
    price_set prices = 0;
    for (size_t i = 0; i < diagnosis->advised_count; i++)
        prices |= diagnosis->findings.items[i]->tally.prices;
    return costs_source(diagnosis->costs, prices);
}

static size_t print_advice(const struct diagnosis *diagnosis)
{
    size_t count = diagnosis->advised_count, lines = 2;
    int why_columns = 0;
    for (size_t i = 0; i < count && i < SHOWN_FINDINGS; i++)
        why_columns = (int)clamp_i64(text_width(diagnosis->findings.items[i]->evidence),
                                     why_columns, MOST_WHY_COLUMNS);
    printf("\n  %-*s %-*s  where\n", SAVING_COLUMNS, "saves", why_columns, "why");
    for (size_t i = 0; i < count && i < SHOWN_FINDINGS; i++)
        lines += print_finding(diagnosis, i, why_columns);
    char more[48] = "";
    if (count > SHOWN_FINDINGS)
        snprintf(more, sizeof more, "%zu more. ", count - SHOWN_FINDINGS);
    char free_transfers[80] = "";
    if (diagnosis->free_transfers_ns >= 1)
        snprintf(free_transfers, sizeof free_transfers, "Free transfers would save %s. ",
                 duration_text(diagnosis->free_transfers_ns).text);
    return lines + print_counted("  ", "%s%sPriced from %s; see gpuanalyze explain.", more,
                                 free_transfers, source_name(source_of_advice(diagnosis)));
}

static size_t print_no_advice(const struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    bool notable = diagnosis->free_transfers_ns > NOTABLE_TRANSFER_SHARE * report->unrecorded_ns;
    putchar('\n');
    if (!report->copies.count)
        return 1 + print_counted("", "No fix to advise.");
    if (diagnosis->free_transfers_ns < 1)
        return 1 + print_counted("", "No fix to advise. Even free transfers would save nothing.");
    return 1 + print_counted("", "No fix %s. %s %stransfers would save %s%s.",
                             notable ? "was found that is worth making" : "to advise",
                             notable ? "Free" : "Even free",
                             report->footprint.uses_managed ? "explicit " : "",
                             notable ? "" : "only ",
                             duration_text(diagnosis->free_transfers_ns).text);
}

static size_t print_false_alarm(const struct diagnosis *diagnosis, const struct false_alarm *alarm)
{
    const struct site *site = &diagnosis->report->run->sites.items[alarm->site];
    return print_counted(
        "", "Not a transfer problem: %.40s at %.60s blocks for %s, but %s of that %s.",
        site->api ? site->api : "the copy", site->where, duration_text(alarm->call_ns).text,
        percent_text(fmin(alarm->cause_ns / alarm->call_ns, 1)).text,
        alarm->is_start_up ? "is start-up" : "waits for kernels");
}

size_t print_findings(const struct diagnosis *diagnosis)
{
    if (diagnosis->report->verdict == VERDICT_NO_GPU_WORK)
        return 0;
    if (diagnosis->withheld) {
        putchar('\n');
        return 1 + print_counted("", "%s", diagnosis->withheld);
    }
    size_t lines = diagnosis->advised_count ? print_advice(diagnosis) : print_no_advice(diagnosis);
    if (diagnosis->advised_count && (diagnosis->false_alarms.count || diagnosis->caveats.count)) {
        putchar('\n');
        lines++;
    }
    if (diagnosis->false_alarms.count)
        lines += print_false_alarm(diagnosis, diagnosis->false_alarms.items);
    FOR_EACH (caveat, diagnosis->caveats)
        lines += print_counted("", "%s", *caveat);
    return lines;
}
