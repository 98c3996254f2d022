#include "analyzer/findings/run_diff.h"

#include <string.h>

#include "analyzer/findings/merging.h"
#include "analyzer/findings/pricing.h"
#include "analyzer/replay/matching.h"

static const struct process_summary *same_rank_in(const struct job *job,
                                                  const struct process_summary *like)
{
    const struct process_summary *slowest = NULL;
    FOR_EACH (process, job->processes) {
        if (process->rank == like->rank && process_is_slower(process, slowest))
            slowest = process;
    }
    return slowest;
}

/* Ranks may do different things, so a rank is compared with itself. A fix shows in the rank that
 * held the old run up, and a regression in the one that holds up the new. */
const struct process_summary *process_to_compare(const struct job *job, const struct job *old_job,
                                                 const struct job *new_job)
{
    const struct process_summary *leader =
        (job_straggler(old_job) && !job_straggler(new_job) ? old_job : new_job)->choice.process;
    bool both_have_it = same_rank_in(old_job, leader) && same_rank_in(new_job, leader);
    return both_have_it && job->choice.reason != CHOSEN_FAULTED ? same_rank_in(job, leader)
                                                                : job->choice.process;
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

static void compare_sites(struct run_diff *diff, const uint32_t *partners)
{
    const struct report *before = diff->before->report, *after = diff->after->report;
    bool *matched = allocate(after->run->sites.count, sizeof *matched);
    for (uint32_t site = 0; site < before->run->sites.count; site++) {
        APPEND(diff->sites) =
            (struct site_change){state_of(before, site), state_of(after, partners[site])};
        if (partners[site] != NONE)
            matched[partners[site]] = true;
    }
    for (uint32_t site = 0; site < after->run->sites.count; site++) {
        if (!matched[site])
            APPEND(diff->sites) = (struct site_change){.after = state_of(after, site)};
    }
    free(matched);
    SORT(diff->sites, larger_change_first);
}

/* Its index among the advised findings, or NONE. */
static uint32_t advice_at(const struct diagnosis *diagnosis, const char *id, uint32_t site)
{
    for (uint32_t i = 0; i < diagnosis->advised_count; i++) {
        const struct finding *finding = diagnosis->findings.items[i];
        if (strcmp(finding->id, id) == 0 && finding_covers(finding, site))
            return i;
    }
    return NONE;
}

static void add_fate(struct run_diff *diff, enum fate fate, size_t index)
{
    const struct job *job = fate == FATE_GONE ? diff->old_job : diff->new_job;
    const struct diagnosis *diagnosis = fate == FATE_GONE ? diff->before : diff->after;
    APPEND(diff->fates) = (struct finding_fate){
        fate, &job->findings.items[index],
        index < diagnosis->advised_count ? diagnosis->findings.items[index]->evidence : NULL};
}

/* Fixes overlap, so a part of the advice is priced by a replay of its own. Its range is as wide as
 * that of the whole. */
static struct estimate promised_by(const struct diagnosis *diagnosis, finding_set fixes)
{
    struct pricing pricing = {.diagnosis = diagnosis};
    double saving_ns =
        diagnosis->report->unrecorded_ns - pricing_timing(&pricing, fixes, TYPICAL).wall_ns;
    pricing_destroy(&pricing);
    const struct estimate *all = &diagnosis->combined_ns;
    double share = ratio_or(saving_ns, all->value, 0);
    return (struct estimate){saving_ns, share * all->low, share * all->high};
}

static void compare_findings(struct run_diff *diff, const uint32_t *partners)
{
    const struct diagnosis *before = diff->before, *after = diff->after;
    finding_set gone = 0, remaining = 0;
    for (size_t i = 0; i < before->advised_count; i++) {
        const struct finding *finding = before->findings.items[i];
        uint32_t again = NONE;
        for (size_t part = 0; again == NONE && part < finding->parts.count; part++) {
            uint32_t site = run_site_of(before->report->run, finding->parts.items[part].origin);
            again = advice_at(after, finding->id, partners[site]);
        }
        if (again == NONE) {
            add_fate(diff, FATE_GONE, i);
            diff->gone_count++;
            gone |= finding->self;
        } else {
            add_fate(diff, FATE_REMAINS, again);
            remaining |= after->findings.items[again]->self;
        }
    }
    for (size_t i = 0; i < after->advised_count; i++) {
        if (!(after->findings.items[i]->self & remaining))
            add_fate(diff, FATE_NEW, i);
    }
    diff->promised_ns = promised_by(before, gone);
}

/* Lines move between builds, so findings at the very same site pair up first, and then the rest by
 * their function. Returns for each of the old run's its partner in the new, or NONE. */
static uint32_t *match_job_findings(const struct job *old_job, const struct job *new_job,
                                    bool *is_taken)
{
    uint32_t *partners = allocate(old_job->findings.count, sizeof *partners);
    memset(partners, 0xff, old_job->findings.count * sizeof *partners);
    for (int by_scope = 0; by_scope < 2; by_scope++) {
        for (size_t i = 0; i < old_job->findings.count; i++) {
            const struct finding_summary *old = old_job->findings.items[i].finding;
            for (uint32_t j = 0; partners[i] == NONE && j < new_job->findings.count; j++) {
                const struct finding_summary *new = new_job->findings.items[j].finding;
                if (!is_taken[j] && strcmp(old->id, new->id) == 0 &&
                    (by_scope ? strcmp(old->scope, new->scope) : strcmp(old->where, new->where)) ==
                        0)
                    is_taken[partners[i] = j] = true;
            }
        }
    }
    return partners;
}

static void compare_other_findings(struct run_diff *diff)
{
    const struct job *old_job = diff->old_job, *new_job = diff->new_job;
    bool *was_there = allocate(new_job->findings.count, sizeof *was_there);
    uint32_t *partners = match_job_findings(old_job, new_job, was_there);
    for (size_t i = old_job->focus->summary.findings.count; i < old_job->findings.count; i++) {
        if (partners[i] == NONE)
            add_fate(diff, FATE_GONE, i);
    }
    for (size_t i = new_job->focus->summary.findings.count; i < new_job->findings.count; i++)
        add_fate(diff, was_there[i] ? FATE_REMAINS : FATE_NEW, i);
    free(partners);
    free(was_there);
}

static bool differ(const char *left, const char *right)
{
    return left && right && strcmp(left, right) != 0;
}

static void note_unfairness(note_list *notes, const struct run *before, const struct run *after)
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
    note_cpu_device(before, notes);
    note_cpu_device(after, notes);
}

static void note_processes(note_list *notes, const struct job *old_job, const struct job *new_job)
{
    if (!job_has_several(old_job) && !job_has_several(new_job))
        return;
    if (old_job->processes.count != new_job->processes.count)
        notes_add(notes, "The runs have different numbers of processes: %zu and %zu.",
                  old_job->processes.count, new_job->processes.count);
    notes_add(notes,
              "The verdict, the memory and the findings cover every process. The classes and "
              "sites are those of %s and %s.",
              old_job->focus->trace, new_job->focus->trace);
}

/* One rank's file may be compared by itself, and a helper process need not use the GPU. */
static void add_problems(const struct job *job, note_list *problems)
{
    bool has_work = job->slowest->verdict != VERDICT_NO_GPU_WORK;
    FOR_EACH (process, job->processes)
        has_work &= process->verdict != VERDICT_NO_GPU_WORK || is_bystander(process);
    job_describe_troubles(job, has_work ? TROUBLE_NO_WORK : TROUBLE_COUNT, NULL, problems);
    if (job_has_several(job) && job->missing.count)
        notes_add(problems, "Some ranks are missing from the job of %s.", job->focus->trace);
}

static void judge(struct run_diff *diff, const struct diagnosed_job *before,
                  const struct diagnosed_job *after)
{
    const struct job *old_job = diff->old_job, *new_job = diff->new_job;
    add_problems(old_job, &diff->problems);
    add_problems(new_job, &diff->problems);
    diff->keeps_recorder = isnan(JOB_FIGURE(old_job, working_ns, COMBINE_ELAPSED).value +
                                 JOB_FIGURE(new_job, working_ns, COMBINE_ELAPSED).value);
    diff->paces = pace_diff_of(before, after, diff->keeps_recorder);
    const struct pace_diff *paces = &diff->paces;
    if (diff->problems.count)
        return;
    diff->change = paces->change;
    if (!diff->keeps_recorder)
        diff->achieved_ns = paces->old.working_ns -
                            (paces->counts_were_given
                                 ? job_pace_working_ns(&paces->new, paces->old.process->pace.turns)
                                 : paces->new.working_ns);
}

/* Findings that are withheld are neither gone nor there. */
static bool findings_are_known(const struct job *job, note_list *notes)
{
    FOR_EACH (process, job->processes) {
        if (process->withheld) {
            notes_add(notes, "Findings are not compared, since those of %s are unknown. %s",
                      process->trace, process->withheld);
            return false;
        }
    }
    return true;
}

struct run_diff run_diff_of(const struct diagnosed_job *before, const struct diagnosed_job *after)
{
    struct run_diff diff = {&before->job,
                            &after->job,
                            before->diagnosis,
                            after->diagnosis,
                            .promised_ns = {NAN, NAN, NAN},
                            .achieved_ns = NAN};
    const struct report *old = before->report, *new = after->report;
    judge(&diff, before, after);
    uint32_t *partners = sites_match(old, new);
    compare_sites(&diff, partners);
    if (!diff.problems.count && findings_are_known(&before->job, &diff.notes) &&
        findings_are_known(&after->job, &diff.notes)) {
        compare_findings(&diff, partners);
        compare_other_findings(&diff);
    }
    free(partners);
    note_unfairness(&diff.notes, old->run, new->run);
    note_processes(&diff.notes, &before->job, &after->job);
    return diff;
}

void run_diff_destroy(struct run_diff *diff)
{
    free(diff->sites.items);
    free(diff->fates.items);
    notes_destroy(&diff->problems);
    notes_destroy(&diff->notes);
}
