#include "analyzer/summary/job.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/base/units.h"

const struct process_summary *job_add(struct job *job, struct process_summary process,
                                      const char *path)
{
    AUTO_FREE char *trace = printable(path, strlen(path)),
                   *rank = format_string("rank %" PRId64, process.rank);
    process.path = intern_string(&job->texts, path);
    process.trace = process.identity.trace = intern_string(&job->texts, trace);
    process.name =
        process.rank == ABSENT ? file_name_of(process.trace) : intern_string(&job->texts, rank);
    process.number = job->all.count;
    APPEND(job->all) = process;
    return &job->all.items[process.number];
}

void job_describe_troubles(const struct job *job, enum trouble end,
                           const struct process_summary *except, note_list *notes)
{
    for (enum trouble trouble = 0; trouble < end; trouble++) {
        AUTO_FREE char *first = NULL;
        double others = 0;
        FOR_EACH (process, job->processes) {
            if (process == except || !process->troubles[trouble])
                continue;
            others += first != NULL;
            first = first ? first : trouble_text(process, trouble);
        }
        if (others)
            notes_add(notes, "%s The same goes for %s more trace%s.", first,
                      count_text(others).text, plural(others));
        else if (first)
            notes_add(notes, "%s", first);
    }
}

static int larger_saving_first(const void *left_finding, const void *right_finding)
{
    const struct job_finding *left = left_finding, *right = right_finding;
    int order = COMPARE(right->finding->saving_ns.value, left->finding->saving_ns.value);
    order = order ? order : COMPARE(left->process, right->process);
    return order ? order : COMPARE(left->finding, right->finding);
}

static void list_finding(struct job *job, const struct process_summary *process, uint32_t identity)
{
    APPEND(job->findings) =
        (struct job_finding){process, summary_finding(&process->summary, identity),
                             (size_t)summary_finding(&job->sum, identity)->part_count};
}

void job_focus(struct job *job, const struct process_summary *process)
{
    job->focus = process;
    job->findings.count = 0;
    /* When one rank dies, what the others go on to do is no measure of the program. */
    if (job->choice.reason == CHOSEN_FAULTED)
        return;
    FOR_EACH (finding, process->summary.findings)
        list_finding(job, process, finding->identity);
    size_t own = job->findings.count;
    FOR_EACH (finding, job->sum.findings) {
        if (!summary_finding(&process->summary, finding->identity))
            list_finding(job, &job->processes.items[finding->part], finding->identity);
    }
    if (job->findings.count > own)
        qsort(job->findings.items + own, job->findings.count - own, sizeof *job->findings.items,
              larger_saving_first);
}

size_t job_finding_number(const struct job *job, const struct finding_summary *finding)
{
    FOR_EACH (listed, job->findings) {
        if (listed->finding->identity == finding->identity)
            return (size_t)(listed - job->findings.items) + 1;
    }
    return 0;
}

struct stint {
    const char *host;
    int64_t start_ns, end_ns;
    double ns;
};

static double figure_of(const struct process_summary *process, size_t offset)
{
    return *(const double *)((const char *)&process->figures + offset);
}

/* The most that a chain of one host's processes adds up to, if each starts after the one before has
 * ended. */
static double longest_chain_ns(const struct job *job, size_t offset)
{
    AUTO_FREE ARRAY(struct stint) stints = {0};
    FOR_EACH (process, job->processes) {
        const struct process_identity *identity = &process->identity;
        if (identity->is_dated && !is_bystander(process))
            APPEND(stints) = (struct stint){identity->host, identity->start_ns, identity->end_ns,
                                            figure_of(process, offset)};
    }
    SORT_BY(stints, start_ns, RISING);
    double longest_ns = 0;
    FOR_EACH (stint, stints) {
        double before_ns = 0;
        for (const struct stint *earlier = stints.items; earlier < stint; earlier++) {
            if (earlier->end_ns < stint->start_ns && earlier->host == stint->host)
                before_ns = fmax(before_ns, earlier->ns);
        }
        longest_ns = fmax(longest_ns, stint->ns += before_ns);
    }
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
        process_summary_destroy(process);
    summary_destroy(&job->sum);
    waiting_destroy(&job->waiting);
    void *arrays[] = {job->all.items, job->processes.items, job->runs.items, job->missing.items,
                      job->findings.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    notes_destroy(&job->notes);
    interner_destroy(&job->texts);
}
