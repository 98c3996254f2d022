#include "analyzer/summary/job.h"

#include "analyzer/base/units.h"
#include "analyzer/summary/job_runs.h"
#include "analyzer/summary/ranks.h"
#include "analyzer/summary/straggler.h"

static void add_totals(struct totals *sum, const struct totals *more)
{
    sum->calls += more->calls;
    sum->kernels += more->kernels;
    sum->kernel_ns += more->kernel_ns;
    sum->copies += more->copies;
    sum->copy_bytes += more->copy_bytes;
    sum->copy_ns += more->copy_ns;
    sum->memsets += more->memsets;
    sum->memset_bytes += more->memset_bytes;
    sum->memset_ns += more->memset_ns;
    sum->upload_bytes += more->upload_bytes;
    sum->download_bytes += more->download_bytes;
}

struct process_summary *job_add(struct job *job, const struct report *report)
{
    grouping_add(&job->grouping, report->run);
    struct process_summary *process = &APPEND(job->all);
    *process = process_summarise(report, &job->texts);
    return process;
}

/* A launcher or parent that started CUDA but queued nothing outlives the processes that work. */
bool process_is_slower(const struct process_summary *process, const struct process_summary *other)
{
    if (!other)
        return true;
    int order = COMPARE(!process->selection_problem, !other->selection_problem);
    if (!order)
        order =
            COMPARE(process->verdict != VERDICT_NO_GPU_WORK, other->verdict != VERDICT_NO_GPU_WORK);
    return order ? order > 0 : process->wall_ns > other->wall_ns;
}

void job_describe_troubles(const struct job *job, enum trouble end,
                           const struct process_summary *except, note_list *notes)
{
    for (enum trouble trouble = 0; trouble < end; trouble++) {
        const char *first = NULL;
        double others = 0;
        FOR_EACH (process, job->processes) {
            const char *sentence = process == except ? NULL : process->troubles[trouble];
            others += first && sentence;
            first = first ? first : sentence;
        }
        if (others)
            notes_add(notes, "%s The same goes for %s more trace%s.", first,
                      count_text(others).text, plural(others));
        else if (first)
            notes_add(notes, "%s", first);
    }
}

/* What the report on the chosen process cannot say about the others. */
static void note_other_processes(struct job *job)
{
    const struct process_summary *chosen = job->choice.process, *failing = NULL, *unknown = NULL;
    job_describe_troubles(job, TROUBLE_WORK_FAILED, chosen, &job->notes);
    if (job->choice.reason == CHOSEN_FAULTED)
        return;
    double failing_count = 0, unknown_count = 0;
    FOR_EACH (process, job->processes) {
        if (process != chosen && process->failed_calls && !failing_count++)
            failing = process;
        if (process != chosen && process->withheld && !unknown_count++)
            unknown = process;
    }
    if (failing)
        notes_add(&job->notes, "Calls failed in %s other trace%s: see the report on %s.",
                  count_text(failing_count).text, plural(failing_count), failing->trace);
    if (unknown)
        notes_add(&job->notes, "The findings of %s other trace%s are unknown. For %s: %s",
                  count_text(unknown_count).text, plural(unknown_count), unknown->name,
                  unknown->withheld);
}

bool job_settle(struct job *job, const char *given)
{
    if (!job->all.count)
        return !job->unreadable_count &&
               complain("none of the traces is of the job '%s'", job->wanted_id);
    if (!job_take_one_run(job, given))
        return false;
    FOR_EACH (process, job->processes) {
        add_totals(&job->totals, &process->totals);
        job->incomplete_count += !process->complete;
        job->slowest = process_is_slower(process, job->slowest) ? process : job->slowest;
    }
    if (job->slowest->selection_problem)
        return complain("%s: %s", job->slowest->path, job->slowest->selection_problem);
    if (!ranks_settle(job))
        return false;
    job->choice = choose_process(job);
    note_other_processes(job);
    return true;
}

/* One line can have the same fault twice, as with an upload and a download. */
static uint32_t key_of_finding(struct interner *keys, const struct process_summary *process,
                               const struct finding_summary *finding)
{
    struct {
        const char *id, *where;
        size_t earlier;
    } key = {finding->id, finding->where, 0};
    for (const struct finding_summary *other = process->findings.items; other < finding; other++)
        key.earlier += other->id == key.id && other->where == key.where;
    return intern(keys, &key, sizeof key);
}

static void gather_findings(struct job *job, const struct process_summary *process,
                            struct interner *keys)
{
    FOR_EACH (finding, process->findings) {
        uint32_t number = key_of_finding(keys, process, finding);
        if (number == job->findings.count)
            APPEND(job->findings) = (struct job_finding){process, finding, 0};
        struct job_finding *same = &job->findings.items[number];
        if (same->process != job->focus &&
            finding->saving_ns.value > same->finding->saving_ns.value)
            same->process = process, same->finding = finding;
        same->process_count++;
    }
}

static int larger_saving_first(const void *left_finding, const void *right_finding)
{
    const struct job_finding *left = left_finding, *right = right_finding;
    int order = COMPARE(right->finding->saving_ns.value, left->finding->saving_ns.value);
    order = order ? order : COMPARE(left->process, right->process);
    return order ? order : COMPARE(left->finding, right->finding);
}

void job_focus(struct job *job, const struct process_summary *process)
{
    job->focus = process;
    job->findings.count = 0;
    /* When one rank dies, what the others go on to do is no measure of the program. */
    if (job->choice.reason == CHOSEN_FAULTED)
        return;
    struct interner keys = {0};
    gather_findings(job, process, &keys);
    size_t own = job->findings.count;
    FOR_EACH (other, job->processes) {
        if (other != process)
            gather_findings(job, other, &keys);
    }
    if (job->findings.count > own)
        qsort(job->findings.items + own, job->findings.count - own, sizeof *job->findings.items,
              larger_saving_first);
    interner_destroy(&keys);
}

size_t job_finding_number(const struct job *job, const struct finding_summary *finding)
{
    size_t number = 0;
    for (size_t i = 0; i < job->findings.count; i++) {
        const struct finding_summary *listed = job->findings.items[i].finding;
        if (listed == finding ||
            (!number && listed->id == finding->id && listed->where == finding->where))
            number = i + 1;
    }
    return number;
}

struct stint {
    const struct process_identity *process;
    double ns;
};

static int earlier_stint_first(const void *left, const void *right)
{
    return COMPARE(((const struct stint *)left)->process->start_ns,
                   ((const struct stint *)right)->process->start_ns);
}

static double figure_of(const struct process_summary *process, size_t offset)
{
    return *(const double *)((const char *)&process->figures + offset);
}

/* The most that a chain of one host's processes adds up to, if each starts after the one before has
 * ended. */
static double longest_chain_ns(const struct job *job, size_t offset)
{
    ARRAY(struct stint) stints = {0};
    FOR_EACH (process, job->processes) {
        const struct process_identity *identity = process->identity;
        if (identity->is_dated && !is_bystander(process))
            APPEND(stints) = (struct stint){identity, figure_of(process, offset)};
    }
    SORT(stints, earlier_stint_first);
    double longest_ns = 0;
    FOR_EACH (stint, stints) {
        double before_ns = 0;
        for (const struct stint *earlier = stints.items; earlier < stint; earlier++) {
            if (earlier->process->end_ns < stint->process->start_ns &&
                earlier->process->host == stint->process->host)
                before_ns = fmax(before_ns, earlier->ns);
        }
        longest_ns = fmax(longest_ns, stint->ns += before_ns);
    }
    free(stints.items);
    return longest_ns;
}

struct job_figure job_figure_at(const struct job *job, size_t offset, enum combining combining)
{
    const struct process_summary *largest = job->slowest;
    double sum = 0;
    FOR_EACH (process, job->processes) {
        double value = figure_of(process, offset);
        /* An idle helper's time is spent waiting for the rest, and it has no copies to size. */
        if (is_bystander(process) && process != job->slowest &&
            (combining == COMBINE_ELAPSED || isnan(value)))
            continue;
        if (isnan(value))
            return (struct job_figure){NAN, process};
        sum += value;
        largest = value > figure_of(largest, offset) ? process : largest;
    }
    double value = combining == COMBINE_SUM ? sum : figure_of(largest, offset);
    if (combining == COMBINE_ELAPSED)
        value = fmax(value, longest_chain_ns(job, offset));
    return (struct job_figure){value, largest};
}

void job_destroy(struct job *job)
{
    FOR_EACH (process, job->all)
        free(process->findings.items);
    void *arrays[] = {job->all.items, job->processes.items, job->runs.items, job->missing.items,
                      job->findings.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    notes_destroy(&job->notes);
    grouping_destroy(&job->grouping);
    interner_destroy(&job->texts);
    report_destroy(job->diagnosed);
}
