#include "analyzer/summary/job_settling.h"

#include "analyzer/base/units.h"

/* What the report on the chosen process cannot say about the others. */
static void note_other_processes(struct job *job)
{
    const struct process_summary *chosen = job->choice.process, *failing = NULL, *unknown = NULL;
    job_describe_troubles(job, TROUBLE_CALL_FAILED, chosen, &job->notes);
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
    AUTO_FREE finding_summaries known = {0};
    FOR_EACH (process, job->processes) {
        summary_identify_findings(&process->summary, (uint32_t)(process - job->processes.items),
                                  &known);
        summary_merge(&job->sum, &process->summary);
        job->incomplete_count += !process->complete;
        job->slowest = process_is_slower(process, job->slowest) ? process : job->slowest;
    }
    if (job->slowest->selection_problem)
        return complain("%s: %s", job->slowest->path, job->slowest->selection_problem);
    if (!ranks_settle(job))
        return false;
    job->waiting = waiting_of(&job->processes, &job->sum);
    job->choice = choose_process(job);
    note_other_processes(job);
    return true;
}
