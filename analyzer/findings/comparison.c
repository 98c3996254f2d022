#include "analyzer/findings/comparison.h"

#include <string.h>

#include "analyzer/findings/merging.h"
#include "analyzer/findings/pricing.h"
#include "analyzer/model/matching.h"

double working_ns(const struct report *report)
{
    const int64_t *parts = report->accounting.parts;
    return fmax(report->unrecorded_ns - (double)(parts[PART_START_UP] + parts[PART_TEAR_DOWN]), 0);
}

static struct site_state state_of(const struct report *report, uint32_t site)
{
    return site == NONE ? (struct site_state){0}
                        : (struct site_state){&report->run->sites.items[site],
                                              report->accounting.sites[site]};
}

static int larger_change_first(const void *left, const void *right)
{
    return COMPARE(llabs(site_change_ns(right)), llabs(site_change_ns(left)));
}

static void compare_sites(struct comparison *comparison, const uint32_t *partners)
{
    const struct report *before = comparison->before->report, *after = comparison->after->report;
    bool *matched = allocate(after->run->sites.count, sizeof *matched);
    for (uint32_t site = 0; site < before->run->sites.count; site++) {
        APPEND(comparison->sites) =
            (struct site_change){state_of(before, site), state_of(after, partners[site])};
        if (partners[site] != NONE)
            matched[partners[site]] = true;
    }
    for (uint32_t site = 0; site < after->run->sites.count; site++) {
        if (!matched[site])
            APPEND(comparison->sites) = (struct site_change){.after = state_of(after, site)};
    }
    free(matched);
    SORT(comparison->sites, larger_change_first);
}

static const struct finding *advice_at(const struct diagnosis *diagnosis, const char *id,
                                       uint32_t site)
{
    for (size_t i = 0; i < diagnosis->advised_count; i++) {
        const struct finding *finding = diagnosis->findings.items[i];
        if (strcmp(finding->id, id) == 0 && finding_covers(finding, site))
            return finding;
    }
    return NULL;
}

/* Fixes overlap, so a part of the advice is priced by a replay of its own. Its range is as wide as
 * that of the whole. */
static struct estimate promised_by(const struct diagnosis *diagnosis, finding_set fixes)
{
    struct pricing pricing = {.diagnosis = diagnosis};
    double saving_ns = diagnosis->report->unrecorded_ns - pricing_wall_ns(&pricing, fixes, TYPICAL);
    pricing_destroy(&pricing);
    const struct estimate *all = &diagnosis->combined_ns;
    double share = ratio_or(saving_ns, all->value, 0);
    return (struct estimate){saving_ns, share * all->low, share * all->high};
}

static void compare_findings(struct comparison *comparison, const uint32_t *partners)
{
    const struct diagnosis *before = comparison->before, *after = comparison->after;
    finding_set gone = 0, remaining = 0;
    for (size_t i = 0; i < before->advised_count; i++) {
        const struct finding *finding = before->findings.items[i];
        const struct finding *again = NULL;
        for (size_t part = 0; !again && part < finding->parts.count; part++) {
            uint32_t site = run_site_of(before->report->run, finding->parts.items[part].origin);
            again = advice_at(after, finding->id, partners[site]);
        }
        APPEND(comparison->promises) = (struct promise){finding, again};
        comparison->gone_count += !again;
        gone |= again ? 0 : finding->self;
        remaining |= again ? again->self : 0;
    }
    for (size_t i = 0; i < after->advised_count; i++) {
        if (!(after->findings.items[i]->self & remaining))
            APPEND(comparison->new_findings) = after->findings.items[i];
    }
    comparison->promised_ns = promised_by(before, gone);
}

static bool differ(const char *left, const char *right)
{
    return left && right && strcmp(left, right) != 0;
}

static void add_notes(note_list *notes, const struct run *before, const struct run *after)
{
    const char *names[] = {run_main_device(before)->name, run_main_device(after)->name};
    if (differ(names[0], names[1]))
        notes_add(notes, "The runs are on different GPUs: %s and %s.", names[0], names[1]);
    else if (differ(before->host, after->host))
        notes_add(notes, "The runs are on different hosts, whose copies and host code may differ.");
    if (differ(before->params, after->params))
        notes_add(notes, "The runs have different sizes: %s and %s.", before->params,
                  after->params);
    if (before->seen_by_parent != after->seen_by_parent)
        notes_add(notes, "Only one of the wall times includes loading and tear-down.");
    if (before->is_foreign != after->is_foreign)
        notes_add(notes,
                  "Only one of the runs is another profiler's. Its overhead and its sites differ, "
                  "and it hides some faults, so a finding may only seem gone or new.");
    const struct run *runs[] = {before, after};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        if (!run_is_complete(runs[i]))
            notes_add(notes, "%s is incomplete, so its figures are too low.", runs[i]->path);
        else if (runs[i]->signal != ABSENT || runs[i]->exit_status > 0)
            notes_add(notes, "The program failed in %s.", runs[i]->path);
        note_cpu_device(runs[i], notes);
        if (!runs[i]->work.count)
            notes_add(notes, "%s has no GPU work.", runs[i]->path);
    }
}

struct comparison comparison_of(const struct diagnosis *before, const struct diagnosis *after)
{
    struct comparison comparison = {
        before, after, .achieved_ns = working_ns(before->report) - working_ns(after->report)};
    uint32_t *partners = sites_match(before->report, after->report);
    compare_sites(&comparison, partners);
    compare_findings(&comparison, partners);
    free(partners);
    add_notes(&comparison.notes, before->report->run, after->report->run);
    return comparison;
}

void comparison_destroy(struct comparison *comparison)
{
    free(comparison->sites.items);
    free(comparison->promises.items);
    free(comparison->new_findings.items);
    notes_destroy(&comparison->notes);
}
