#include "analyzer/output/job_words.h"

#include "analyzer/base/units.h"
#include "analyzer/summary/job_runs.h"

static char *waiting_text(const struct job *job)
{
    static const char *const evidence[CHOICE_REASON_COUNT][2] = {
        [CHOSEN_COLLECTIVES] = {"they spend", "longer in collectives"},
        [CHOSEN_LATE_START] = {"it starts late, and they lose", "to it"},
        [CHOSEN_GPU_TIME] = {"they spend", "longer on the host, while it is busy with its GPU"},
        [CHOSEN_HOST_TIME] = {"they sleep", "longer, while it keeps running"}};
    const struct choice *choice = &job->choice;
    return format_string("The others probably wait for %s: %s %s %s. So this report is on %s.",
                         choice->process->name, evidence[choice->reason][0],
                         duration_text((double)choice->wait_ns).text, evidence[choice->reason][1],
                         choice->process->trace);
}

char *choice_text(const struct job *job)
{
    const struct process_summary *process = job->choice.process;
    if (job->choice.reason >= CHOSEN_COLLECTIVES)
        return waiting_text(job);
    if (job->choice.reason == CHOSEN_FAULTED)
        return format_string("A fault stopped %s, so this report is on %s.", process->name,
                             process->trace);
    if (job->choice.reason == CHOSEN_SLOWEST_NOT_WAITING)
        return format_string("The slowest, %s, waits for the rest. Of those, the slowest is %s, in "
                             "%s.",
                             job->slowest->name, process->name, process->trace);
    if (job->has_ranks && process->rank != ABSENT)
        return format_string("No rank is seen to hold the others up. The slowest is %s, in %s.",
                             process->name, process->trace);
    return format_string("The slowest of the %zu traces is %s.", job->processes.count,
                         process->trace);
}

char *run_choice_text(const struct job *job)
{
    return format_string("The traces are of %zu runs, and this report is on @%zu, the %s. For "
                         "another, put its number after the last name, as in FOLDER@1.",
                         job->runs.count, (size_t)(job->run - job->runs.items) + 1,
                         job_runs_differ_in_size(job) ? "slowest" : "latest");
}

char *holders_text(const struct job_finding *finding)
{
    return finding->process_count > 1 ? format_string("%s and %zu more", finding->process->name,
                                                      finding->process_count - 1)
                                      : format_string("%s", finding->process->name);
}
