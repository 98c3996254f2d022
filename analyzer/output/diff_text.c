#include <stdio.h>

#include "analyzer/output/diff_output.h"
#include "analyzer/output/diff_words.h"
#include "analyzer/output/findings_output.h"
#include "analyzer/output/job_words.h"
#include "analyzer/output/screen.h"
#include "analyzer/run/names.h"

enum { WHAT_COLUMNS = 26, TIME_COLUMNS = 10, ID_COLUMNS = 25, SAVING_COLUMNS = 22 };

static void print_times(const char *name, const char *before, const char *after, const char *change)
{
    fputs("  ", stdout);
    print_cell(name, WHAT_COLUMNS);
    printf("%*s%*s%*s", TIME_COLUMNS, before, TIME_COLUMNS, after, TIME_COLUMNS, change);
}

static void print_change(const char *name, double before_ns, double after_ns)
{
    print_times(name, duration_text(before_ns).text, duration_text(after_ns).text,
                change_text(after_ns - before_ns).text);
    putchar('\n');
}

static void print_verdict(const struct run_diff *diff)
{
    char *texts[] = {diff_verdict(diff), promise_text(diff), memory_text(diff)};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (texts[i])
            print_paragraph("", "%s", texts[i]);
        free(texts[i]);
    }
    FOR_EACH (problem, diff->problems)
        print_paragraph("", "%s", *problem);
}

static void print_classes(const struct accounting *before, const struct accounting *after)
{
    putchar('\n');
    print_times("", "old", "new", "change");
    putchar('\n');
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        enum cost_class class = class_display_order[i];
        print_change(class_name(class), (double)before->classes[class],
                     (double)after->classes[class]);
    }
    print_change("wall time, as recorded", (double)before->wall_ns, (double)after->wall_ns);
}

static void print_fate(enum fate fate, const char *id, struct estimate saving_ns,
                       const char *places)
{
    printf("  %-9s%-*s%-*s", fate_name(fate), ID_COLUMNS, id, SAVING_COLUMNS,
           saving_text(saving_ns).text);
    print_last_cell(places, SCREEN_COLUMNS - 11 - ID_COLUMNS - SAVING_COLUMNS);
}

static void print_finding(enum fate fate, const struct finding *finding)
{
    print_fate(fate, finding->id, finding->saving_ns, finding->places);
}

static void print_finding_changes(const struct run_diff *diff)
{
    if (diff->promises.count || diff->new_findings.count || diff->other_fates.count)
        printf("\n  %-*s%-*swhere\n", 9 + ID_COLUMNS, "findings", SAVING_COLUMNS, "saving");
    FOR_EACH (promise, diff->promises)
        print_finding(promise->remaining ? FATE_REMAINS : FATE_GONE,
                      promise->remaining ? promise->remaining : promise->finding);
    FOR_EACH (finding, diff->new_findings)
        print_finding(FATE_NEW, *finding);
    FOR_EACH (other, diff->other_fates) {
        const struct finding_summary *finding = other->finding->finding;
        char *holders = holders_text(other->finding);
        char *places = format_string("%s: %s", holders, finding->places);
        print_fate(other->fate, finding->id, finding->saving_ns, places);
        free(places);
        free(holders);
    }
}

static void print_sites(const struct run_diff *diff, size_t top)
{
    size_t shown = 0;
    int64_t rest_ns = 0;
    FOR_EACH (change, diff->sites) {
        if (shown == top || !site_change_ns(change)) {
            rest_ns += site_change_ns(change);
            continue;
        }
        if (!shown++)
            puts("\n  sites, with the host code before each");
        const struct site *site = change->after.site ? change->after.site : change->before.site;
        print_times(site_action(site, WHAT_COLUMNS).text, share_text(&change->before).text,
                    share_text(&change->after).text,
                    change_text((double)site_change_ns(change)).text);
        fputs("  ", stdout);
        print_last_cell(site->where, SCREEN_COLUMNS - 4 - WHAT_COLUMNS - 3 * TIME_COLUMNS);
    }
    double others = (double)(diff->sites.count - shown);
    if (rest_ns)
        printf("  and %s more site%s, %s in all\n", count_text(others).text, plural(others),
               change_text((double)rest_ns).text);
}

void print_run_diff(const struct run_diff *diff, size_t top)
{
    print_verdict(diff);
    print_classes(&diff->before->report->accounting, &diff->after->report->accounting);
    print_finding_changes(diff);
    print_sites(diff, top);
    print_notes(&diff->notes);
}
